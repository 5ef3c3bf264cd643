"""The rows of `dse table`: points, the best points, or programs."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from dse.analysis import bands, sizing, tuning
from dse.analysis.configurations import kernel_s
from dse.analysis.jobs import Job, alone, conformed, distinct, jobs, problem_axes
from dse.analysis.selection import ROWS, Selection, filtered, select
from dse.engine.frames import frames as point_frames
from dse.engine.frames import gpu_columns, points
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import READING
from dse.engine.models import wants_energy
from dse.engine.outdated import has_only_winners, warn_of_gap
from dse.errors import InputError
from dse.progress import tracked
from dse.spec.suggest import unknown
from dse.store.columns import ENERGY, TIME_BAND
from dse.store.folder import RunFolder

_WIDE = 2  # a row with every column takes the memory of about this many of those that tuning holds
_FRAMES_OF_A_REGION = 2  # arrays take less, and computing a region again has a cost whatever its size

_PROGRAM_RESULTS: dict[str, pl.DataType] = {
    "status": pl.String(),
    "reason": pl.String(),
    "time_s": pl.Float64(),
    "kernel_s": pl.Float64(),
    "transfer_s": pl.Float64(),
    "work_per_s": pl.Float64(),
    "bottleneck": pl.String(),
    **dict.fromkeys(ENERGY, pl.Float64()),
}


@dataclass(frozen=True)
class Table:
    """Rows that may not fit in memory. `read` gives frames that have at least the columns that it is asked for."""

    schema: dict[str, pl.DataType]
    read: Callable[[Sequence[str]], Iterator[pl.DataFrame]]

    def frames(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        schema = {name: self.schema[name] for name in columns or self.schema}
        return (conformed(frame, schema) for frame in self.read(list(schema)) if not frame.is_empty())

    def collect(self) -> pl.DataFrame:
        return pl.concat([pl.DataFrame(schema=self.schema), *self.frames()])

    def lazy(self) -> pl.LazyFrame:
        def source(
            columns: list[str] | None, keep: pl.Expr | None, rows: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            for frame in self.frames(columns):
                wanted = frame if rows is None else frame.head(rows)
                yield wanted if keep is None else wanted.filter(keep)
                if rows is not None and (rows := rows - frame.height) <= 0:
                    return

        return register_io_source(source, schema=self.schema)

    def write_parquet(self, file: Path | BinaryIO) -> None:
        try:
            self.lazy().sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # such as a full disk or a closed pipe
            raise OSError(str(error)) from error


def table(run: RunFolder, by: str = "point", where: str | None = None, best: int | None = None) -> Table:
    tables = {"point": _point_table, "program": _program_table}
    if by not in tables:
        raise InputError(f"--by: {unknown('kind of row', by, tables)}")
    if best is not None and best < 1:
        raise InputError(f"--best must be 1 or more, not {best}")
    return tables[by](run, where, best)


def _point_table(run: RunFolder, where: str | None, best: int | None) -> Table:
    """With `best`, the best of the points that meet `where`."""
    selection = select(run, where)

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        wanted = {*columns, *(name for condition in selection.conditions for name in condition.names)}
        results = bands.results_behind(run, wanted | {"time_s"})
        frames = _all_points(selection, results) if best is None else _best_points(selection, results, best)
        return (filtered(run, bands.with_point_bands(run, frame, wanted), selection.conditions) for frame in frames)

    types = {name: kind for name, kind in schema_of(run).items() if name not in ("gpu", "problem")}
    return Table(bands.types_with_band(run, types), read)


def _all_points(selection: Selection, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    run = selection.run
    own = [condition for condition in selection.conditions if condition.names <= {"kernel", "program"}]
    kernels = filtered(run, pl.DataFrame({"kernel": list(run.kernels)}), (c for c in own if not c.gpu_fields))
    if selection.arch != [] and kernels.height:
        chosen = kernels["kernel"].to_list()
        yield from point_frames(run, kernels=chosen, arch=selection.arch, at=selection.at, columns=columns)


def _best_points(selection: Selection, columns: Sequence[str], best: int) -> Iterator[pl.DataFrame]:
    run = selection.run
    if has_only_winners(run) and best > 1:
        warn_of_gap(run, "the launches that are not the best")
    for job in tracked(READING, [part for whole in jobs(run) for part in _rankable(selection, whole)]):
        if job.is_plain and ((best == 1 and not selection.conditions) or has_only_winners(run)):
            kernels = [kernel.name for kernel in job.kernels]
            problems = sum(len(kernel.problems) for kernel in job.kernels)
            for region in selection.regions(_WIDE * math.ceil(problems / _FRAMES_OF_A_REGION)):
                frames = point_frames(
                    run, best=True, kernels=kernels, region=region, columns=columns, most_rows=ROWS // _WIDE
                )
                yield from (frame.drop_nulls("time_s") if frame["time_s"].has_nulls() else frame for frame in frames)
            continue
        answers = best * sum(len(kernel.problems) for kernel in job.kernels)
        for region in sizing.regions(selection, [job], best, beside=answers):
            chosen = tuning.best_launches(selection, job, region, best)
            if chosen.height:
                yield points(run, chosen["launch"].to_numpy(), chosen["gpu"].to_numpy(), columns)


def _rankable(selection: Selection, job: Job) -> list[Job]:
    """The job; or, where an old run cannot rank its configurations, each of its kernels as a job by itself."""
    run = selection.run
    tied = has_only_winners(run) and any(program.tied and len(program.kernels) > 1 for program in job.programs)
    if not tied and all(tuning.can_tune(selection, job, program) for program in job.programs):
        return [job]
    warn_of_gap(run, f"what it takes to rank the launches of {job.name}, so these are each kernel's own best")
    return [alone(run, kernel.name) for kernel in job.kernels]


def _program_table(run: RunFolder, where: str | None, best: int | None) -> Table:
    """Each program, tuned for each problem and GPU. With `best`, only that many of the rivals for a job.

    A condition on a result of the program picks rows; any other limits the launches that it is tuned over.
    """
    kinds = {name: kind for name, kind in _PROGRAM_RESULTS.items() if name not in ENERGY or name in run.columns}
    results = bands.types_with_band(run, kinds)
    selection = select(run, where, {"variant_of": pl.String(), **results})
    all_jobs, types = jobs(run), schema_of(run, [])
    programs = [program for job in all_jobs for program in job.programs]
    axes = distinct([*problem_axes(all_jobs), *(axis for program in programs for axis in program.tied)])
    schema: dict[str, pl.DataType] = {"program": pl.String(), "variant_of": pl.String()}
    schema |= {name: types[name] for name in ["arch", *axes, *run.vary]} | results

    on_programs = [c for c in selection.conditions if c.names & {"variant_of", *results}]
    for condition in on_programs:
        for name in sorted(condition.names.difference(schema)):
            raise InputError(f"--where: `{condition}` mixes a program's results with {name}, which launches have")
    on_launches = replace(selection, conditions=[c for c in selection.conditions if c not in on_programs])

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        wanted = {*columns, *(name for condition in on_programs for name in condition.names)}
        for job in tracked(READING, jobs(run, energy=wants_energy(wanted))):
            for region in sizing.regions(on_launches, [job]):
                rows = _program_rows(run, job, tuning.tuned_programs(on_launches, job, region), best)
                yield filtered(run, conformed(rows, schema | {"gpu": pl.Int64()}), on_programs)

    return Table(schema, read)


def _program_rows(run: RunFolder, job: Job, tuned: pl.DataFrame, best: int | None) -> pl.DataFrame:
    if best is not None:
        tuned = tuned.filter(pl.col("#place") < best).drop_nulls("time_s")
    tuned = tuned.sort(*job.problem_axes, "gpu", "#place")
    tuned = bands.with_ends(run, tuned, "time_s", TIME_BAND, bands.program_log_widths(run, tuned))
    tuned = tuned.rename({f"#{name}": name for name in run.unclaimed(ENERGY)}, strict=False)
    is_variant = job.has_rivals or job.name != job.programs[0].name
    gpus = gpu_columns(run, tuned["gpu"].to_numpy())
    return tuned.with_columns(*gpus, kernel_s(run, job, tuned), variant_of=pl.lit(job.name if is_variant else None))
