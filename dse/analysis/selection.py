"""Which points of a run a question is about: some of its GPUs, and a `--where`."""

from __future__ import annotations

import ast
import logging
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from dse.arch.catalog import match_id
from dse.engine.gpus import Region, gpu_figures, gpu_labels, regions, vary_labels
from dse.engine.outdated import NotStoredError, lost_columns
from dse.errors import InputError
from dse.spec.expression import Expression, gpu_scope, truth, with_gpu_fields
from dse.spec.suggest import unknown
from dse.store.columns import TIME_BAND
from dse.store.folder import RunFolder

if TYPE_CHECKING:  # `dse pareto` mostly does without it
    import polars as pl

ROWS = 200_000  # about the most that a frame should hold


@dataclass(frozen=True)
class Selection:
    run: RunFolder
    arch: Sequence[str] | None = None
    at: Mapping[str, int] = field(default_factory=dict)  # positions on the axes of [vary]
    conditions: Sequence[Expression] = ()  # all must hold

    def regions(self, rows_per_gpu: int) -> Iterator[Region]:
        """The GPUs, in pieces small enough to hold that many rows for each."""
        if self.arch is None or self.arch:
            yield from regions(self.run, max(1, ROWS // rows_per_gpu), arch=self.arch, at=self.at)


def select(run: RunFolder, where: str | None = None, more_types: Mapping[str, pl.DataType] | None = None) -> Selection:
    """Conditions that single out GPUs narrow the selection at once, so that the other GPUs are never computed."""
    run.require_finished()
    if where is None:
        return Selection(run)
    import polars as pl

    from dse.engine.frames import schema as schema_of

    types = {**dict.fromkeys(TIME_BAND, pl.Float64()), **schema_of(run), "program": pl.String(), **(more_types or {})}
    whole = checked_expression(run, "--where", where, types, [name for name in types if types[name] == pl.String])
    if lost := sorted(whole.names & lost_columns(run)):
        raise InputError(f"--where: {NotStoredError(run, lost[0])}")
    with with_gpu_fields(run.gpu_fields):
        conditions = _conjuncts(whole.tree)

    def meeting(name: str, values: np.ndarray) -> np.ndarray:
        own = [condition for condition in conditions if condition.names == {name} and not condition.gpu_fields]
        return filtered(run, pl.DataFrame({name: values}).with_row_index("#at"), own)["#at"].to_numpy()

    ids = gpu_labels(run)["arch"]
    kept = {name: meeting(name, values) for name, values in vary_labels(run).items()}
    arch = ids[meeting("arch", ids)].tolist() if all(map(len, kept.values())) else []
    return Selection(run, arch, {name: int(at[0]) for name, at in kept.items() if len(at) == 1}, conditions)


def _conjuncts(tree: ast.expr) -> list[Expression]:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [condition for part in tree.values for condition in _conjuncts(part)]
    return [Expression(ast.unparse(tree))]


def checked_expression(
    run: RunFolder, option: str, text: str, names: Collection[str], texts: Collection[str]
) -> Expression:
    """It may read these names, of which some hold text, and the fields that the run's GPUs have."""
    try:
        with with_gpu_fields(run.gpu_fields):
            expression = Expression(text)
        for name in sorted(expression.names.difference(names)):
            raise InputError(f"{unknown('name', name, names)} (text goes in quotes, as in \"arch == 'k20'\")")
        expression.refuse_text_against_numbers(set(texts))
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
    return expression


def filtered(run: RunFolder, frame: pl.DataFrame, conditions: Iterable[Expression]) -> pl.DataFrame:
    import polars as pl

    for condition in conditions:
        cells = frame
        if "program" in condition.names and "program" not in frame:
            programs = {kernel: run.sweep.program_of(kernel) for kernel in run.kernels}
            cells = frame.with_columns(program=pl.col("kernel").replace_strict(programs))
        has_gaps = cells.select(
            pl.any_horizontal(pl.repeat(False, pl.len()), *(pl.col(name).is_null() for name in condition.names))
        ).to_series()
        holds = np.zeros(frame.height, bool)
        holds[~has_gaps.to_numpy()] = _holds(run, cells.filter(~has_gaps), condition)
        # An empty cell is NaN, which compares false. What cannot be worked out on it, such as `BX & 1`, is false too.
        with suppress(InputError):
            holds[has_gaps.to_numpy()] = _holds(run, cells.filter(has_gaps), condition)
        frame = frame.filter(holds)
    return frame


def _holds(run: RunFolder, rows: pl.DataFrame, condition: Expression) -> np.ndarray:
    if rows.is_empty():
        return np.zeros(0, bool)
    scope = {name: rows[name].to_numpy() for name in condition.names}
    if condition.gpu_fields:
        scope |= gpu_scope(gpu_figures(run, rows["gpu"].to_numpy(), condition.gpu_fields))
    return truth(condition.column(scope, rows.height))


def find_arch(run: RunFolder, name: str) -> str:
    """The id of the run's GPU that a user means by `name`."""
    return match_id(name, [gpu.id for gpu in run.gpus])


def find_variation(run: RunFolder, at: Mapping[str, float | str] | None) -> dict[str, int]:
    """Positions on the axes of [vary], from their values. Four digits of a value are enough, as text shows them."""
    positions = {}
    for name, given in (at or {}).items():
        if name not in run.vary:
            cause = unknown("[vary] field", name, run.vary) if run.vary else "the run has no [vary]"
            raise InputError(f"--at {name}: {cause}")
        labels = vary_labels(run)[name]
        if labels.dtype.kind == "U" and (word := str(given).lower()) in labels:
            positions[name] = labels.tolist().index(word)
            continue
        try:
            value = float({"true": 1, "false": 0}.get(str(given).lower(), given))
        except ValueError:
            wanted = f"one of {', '.join(labels)}" if labels.dtype.kind == "U" else "a number"
            raise InputError(f"--at {name}: it must be {wanted}, not {given!r}") from None
        positions[name] = int(np.abs(run.vary[name] - value).argmin())
        if not np.isclose(run.vary[name][positions[name]], value, rtol=5e-4, atol=0):
            cause = f"{value:g} was not swept; the nearest is {_shown(run, name, positions[name])}"
            raise InputError(f"--at {name}: {cause}")
    return positions


def _shown(run: RunFolder, name: str, position: int) -> str:
    label = vary_labels(run)[name][position]
    return label if isinstance(label, str) else f"{label:g}"


def one_gpu(run: RunFolder, arch: str, at: Mapping[str, float | str] | None = None) -> Selection:
    """A single GPU. A field of [vary] that `at` leaves open takes the value nearest to the real card's."""
    run.require_finished()
    arch, positions = find_arch(run, arch), find_variation(run, at)
    real = run.gpus[arch_number(run, arch)].values
    for name, axis in run.vary.items():
        if name not in positions:
            positions[name] = int(np.abs(axis - real[name]).argmin())
            if axis[positions[name]] != real[name]:
                logging.getLogger("dse").warning(f"{arch} is taken with {name} = {_shown(run, name, positions[name])}")
    return Selection(run, [arch], positions)


def arch_number(run: RunFolder, arch: str) -> int:
    return [gpu.id for gpu in run.gpus].index(arch)


def variations(run: RunFolder) -> int:
    return math.prod(run.manifest.gpu_shape[1:])


def located(run: RunFolder, gpu: int) -> tuple[str, dict[str, int]]:
    """The id and the positions on the axes of [vary] that a GPU's number stands for."""
    arch, *at = map(int, np.unravel_index(gpu, run.manifest.gpu_shape))
    return run.gpus[arch].id, dict(zip(run.vary, at, strict=True))
