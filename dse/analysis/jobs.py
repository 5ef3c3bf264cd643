"""How a run's kernels make up programs, and its programs jobs. A job is one program, or several rivals."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from dse.analysis.energy import no_energy
from dse.model.extended import Copies
from dse.store.folder import KernelEntry, RunFolder

if TYPE_CHECKING:  # `dse pareto` mostly does without it
    import polars as pl


@dataclass(frozen=True)
class Program:
    name: str
    kernels: tuple[KernelEntry, ...]
    problem_axes: list[str]
    tied: list[str]
    has_work: bool
    has_copies: bool
    has_streams: bool  # more than one
    has_energy: bool = False  # whether its configurations carry theirs
    by_product: bool = False  # whether it is ranked by energy times time, which no kernel can settle alone

    def keys(self, kernel: KernelEntry) -> list[str]:
        """The axes on which this kernel is matched with the others."""
        return distinct([*kernel.problem_axes, *(axis for axis in self.tied if axis in kernel.axes)])

    @property
    def width(self) -> int:
        """The memory that one configuration takes, in points. Overlapping needs every figure of its GPU."""
        return len(self.kernels) + 16 * self.has_streams

    @property
    def is_separable(self) -> bool:
        """Whether, once the tied axes are fixed, each kernel's own best launch is also the best for the program."""
        return len(self.kernels) == 1 or not (self.has_streams or self.has_work or self.by_product)


@dataclass(frozen=True)
class Job:
    name: str
    programs: tuple[Program, ...]
    weight: float

    @property
    def kernels(self) -> list[KernelEntry]:
        return [kernel for program in self.programs for kernel in program.kernels]

    @property
    def problem_axes(self) -> list[str]:
        return distinct(axis for program in self.programs for axis in program.problem_axes)

    @property
    def has_rivals(self) -> bool:
        return len(self.programs) > 1

    @property
    def has_work(self) -> bool:
        return all(program.has_work for program in self.programs)

    @property
    def is_plain(self) -> bool:
        """Whether the engine's winner in each kernel's problem is also the job's."""
        program = self.programs[0]
        return not (self.has_rivals or program.tied or program.has_copies) and program.is_separable


def jobs(run: RunFolder, energy: bool = False) -> list[Job]:
    """In the file's order. Rivals weigh what the first of them that states a weight does.

    Energy takes time to work out, so programs have it only if it is asked for, or is the objective.
    """
    members: dict[str, list[str]] = {}
    for kernel in run.kernels:
        members.setdefault(stated(run, "kernels", kernel).get("program") or kernel, []).append(kernel)
    rivals: dict[str, list[Program]] = {}
    for name, kernels in members.items():
        job = stated(run, "programs", name).get("variant_of") or name
        rivals.setdefault(job, []).append(_program(run, name, kernels, energy))

    def weight(names: Iterable[str]) -> float:
        weights = (stated(run, "programs", name).get("weight", 1) for name in names)
        return next((weight for weight in weights if weight != 1), 1.0)

    return [
        Job(name, tuple(programs), weight([name, *(program.name for program in programs)]))
        for name, programs in rivals.items()
    ]


def alone(run: RunFolder, kernel: str) -> Job:
    """A kernel as a job of its own, with no ties and without its copies."""
    return Job(kernel, (replace(_program(run, kernel, [kernel]), tied=[], has_copies=False),), 1.0)


def _program(run: RunFolder, name: str, kernels: Sequence[str], energy: bool = False) -> Program:
    entries = tuple(run.kernels[kernel] for kernel in kernels)
    specs = [stated(run, "kernels", kernel) for kernel in kernels]
    problem_axes = distinct(axis for entry in entries for axis in entry.problem_axes)
    tied = stated(run, "programs", name).get("tied", [])
    return Program(
        name=name,
        kernels=entries,
        problem_axes=problem_axes,
        tied=[axis for axis in tied if any(axis in entry.axes for entry in entries)],
        has_work=any("work" in spec for spec in specs),
        has_copies=any(key in spec for spec in specs for key in Copies._fields),
        has_streams=len({spec.get("stream", 0) for spec in specs}) > 1,
        has_energy=(energy or run.objective != "time") and not no_energy(run),
        by_product=run.objective == "edp",
    )


def stated(run: RunFolder, table: str, name: str) -> dict[str, Any]:
    """As the run has stored it, checked and without defaults. Checking it again is a sixth of a quick question."""
    return run.manifest.sweep.get(table, {}).get(name, {})


def problem_axes(jobs: Iterable[Job]) -> list[str]:
    return distinct(axis for job in jobs for axis in job.problem_axes)


def distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def conformed(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    """Exactly these columns, empty where the frame lacks them."""
    import polars as pl

    has = frame.schema
    if all(has.get(name) == kind for name, kind in schema.items()):  # no query, which would wait for Polars's threads
        return pl.DataFrame([frame.get_column(name) for name in schema])
    absent = [pl.lit(None).alias(name) for name in schema if name not in has]
    return frame.with_columns(absent).select(pl.col(name).cast(kind) for name, kind in schema.items())
