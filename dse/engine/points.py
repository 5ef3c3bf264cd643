"""Reading a run's points as arrays. What was stored is read; what `--keep` left out is computed again.

Once the model has changed, it is left blank instead.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dse.engine import models
from dse.engine.batches import MOST_SOLVES, Piece, job_of, pieces
from dse.engine.chunks import MOST_POINTS, Box, overlap
from dse.engine.gpus import READING, Positions, Region, gpu_values, one_gpu, positions, region_shape, regions, values_at
from dse.engine.models import Columns
from dse.engine.outdated import is_outdated, read_launches, read_pairs, read_rows, require_model
from dse.engine.winners import Winners, blank_columns, ranked_by
from dse.errors import CompileError, InputError, InternalError, UnsupportedError
from dse.progress import tracked
from dse.spec.suggest import unknown
from dse.store.columns import COMPILE_FAILED, INTERNAL_ERROR, OK
from dse.store.folder import RunFolder
from dse.workload.record import Site, Workload, take

# A point by itself takes its own traffic step, which the points of a box share.
POINTS_FOR_A_PAIR, FEW_PAIRS = 16, 1000

At = Mapping[str, int] | None  # a position on some of the `vary` axes


class Block(NamedTuple):
    rows: np.ndarray  # launches, or the problems whose best these are
    region: Region
    columns: Columns  # [row, arch, *vary], with codes for words


class Terms(NamedTuple):
    """A launch's workloads, the heaviest first. Its time is `scale` times the weighted sum of the extended model's."""

    work: Workload
    weights: np.ndarray
    sites: tuple[tuple[Site, ...], ...]
    values: dict[str, float]
    scale: float


def blocks(
    run: RunFolder,
    *,
    best: bool = False,
    numbered: bool = True,
    kernels: Sequence[str] | None = None,
    launches: Sequence[int] | np.ndarray | None = None,
    arch: Sequence[str] | None = None,
    at: At = None,
    region: Region | None = None,
    columns: Sequence[str] | None = None,
) -> Iterator[Block]:
    """All the rows of one region come before the next region.

    `best` gives each problem's winner among `launches`, and its `best_launch` if it is `numbered`.
    """
    run.require_finished()
    names = _checked(run, columns)
    for name in kernels or ():
        if name not in run.kernels:
            raise InputError(unknown("kernel", name, run.kernels))
    entries = [kernel for kernel in run.kernels.values() if kernels is None or kernel.name in kernels]
    spans = _joined([kernel.problems if best else kernel.launches for kernel in entries])
    chosen = None if launches is None else np.unique(np.asarray(launches, np.int64))
    rows = len(chosen) if chosen is not None and not best else sum(map(len, spans))
    most_gpus = MOST_POINTS // max(1, min(rows, run.manifest.chunk_shape[0]))
    for box in [region] if region else regions(run, most_gpus, arch, at):
        most_rows = max(1, MOST_POINTS // math.prod(region_shape(box)))
        for span in tracked(READING, spans):
            if best:
                for start in tracked(READING, range(0, len(span), most_rows)):
                    yield _best(run, span[start : start + most_rows], box, names, chosen, numbered)
                continue
            numbers = span if chosen is None else chosen[(span.start <= chosen) & (chosen < span.stop)]
            for start in tracked(READING, range(0, len(numbers), most_rows)):
                part = numbers[start : start + most_rows]
                part = np.arange(part.start, part.stop) if isinstance(part, range) else part
                yield Block(part, box, _points(run, part, box, names))


def _checked(run: RunFolder, columns: Sequence[str] | None) -> list[str]:
    for name in columns or ():
        if name not in run.columns:
            raise InputError(unknown("column", name, run.columns))
    return list(run.columns if columns is None else dict.fromkeys(columns))


def _joined(spans: list[range]) -> list[range]:
    joined: list[range] = []
    for span in tracked(READING, spans):
        joined.append(range(joined.pop().start if joined and joined[-1].stop == span.start else span.start, span.stop))
    return joined


def _at_hand(run: RunFolder, names: Sequence[str]) -> bool:
    return set(names) <= {*run.manifest.stored, *run.manifest.blank}


def _is_read(run: RunFolder, names: Sequence[str]) -> bool:
    return is_outdated(run) or (run.keep != "best" and _at_hand(run, names))


def _points(run: RunFolder, launches: np.ndarray, region: Region, names: Sequence[str]) -> Columns:
    if _is_read(run, names):
        return read_launches(run, launches, region, names)
    box = Box(run, region, names)
    if box.cells <= MOST_SOLVES:
        return box.points(launches)
    axis = int(np.argmax(box.shape))
    start, stop = region[axis].start, region[axis].stop
    halves = (slice(start, (start + stop) // 2), slice((start + stop) // 2, stop))
    parts = [_points(run, launches, (*region[:axis], half, *region[axis + 1 :]), names) for half in halves]
    return {name: np.concatenate([part[name] for part in parts], axis=1 + axis) for name in names}


def _best(
    run: RunFolder, problems: range, region: Region, names: list[str], chosen: np.ndarray | None, numbered: bool = True
) -> Block:
    rows, given = np.arange(problems.start, problems.stop), [*names, *["best_launch"] * numbered]
    if run.keep == "best" and chosen is None and run.objective == run.manifest.objective:
        if is_outdated(run) or _at_hand(run, names):
            return Block(rows, region, read_rows(run, rows, region, given))
        chosen = np.unique(run.results.read("best_launch", rows, region))  # no other launch can win
    ranking = [name for name in ranked_by(run.objective) if name not in run.manifest.blank]
    if run.keep != "best" and _at_hand(run, ranking) and not (_at_hand(run, names) or is_outdated(run)):
        # Only the launches that win somewhere are computed again.
        chosen = np.flatnonzero(np.bincount(_best(run, problems, region, [], chosen).columns["best_launch"].ravel()))
    ranked = list(dict.fromkeys([*names, *ranking]))
    winners = Winners(problems, region_shape(region), ranked, run.objective, numbered)
    box = None if _is_read(run, ranked) else Box(run, region, ranked)
    most = max(1, MOST_POINTS // math.prod(region_shape(region)))
    for span in _joined([kernel.launches for kernel in run.kernels.values() if overlap(kernel.problems, problems)]):
        for start in range(span.start, span.stop, MOST_POINTS):
            numbers = run.problems_of(range(start, min(start + MOST_POINTS, span.stop)))
            inside = np.flatnonzero((problems.start <= numbers) & (numbers < problems.stop))
            launches, numbers = start + inside, numbers[inside]
            if chosen is not None:
                launches, numbers = (column[np.isin(launches, chosen)] for column in (launches, numbers))
            for part in (slice(at, at + most) for at in range(0, len(launches), most)):
                if box and box.cells <= MOST_SOLVES:
                    box.add_all(winners, launches[part], numbers[part])
                else:
                    winners.add(launches[part], numbers[part], _points(run, launches[part], region, ranked))
    return Block(rows, region, {name: winners.columns[name] for name in given})


def pairs(run: RunFolder, launch: np.ndarray, gpu: np.ndarray, columns: Sequence[str] | None = None) -> Columns:
    """The points of these launches, each on the GPU of the same place."""
    run.require_finished()
    names = _checked(run, columns)
    where = np.unravel_index(gpu, run.manifest.gpu_shape)
    if len(launch) and _is_read(run, names):
        return read_pairs(run, launch, where, names)
    if len(launch) > FEW_PAIRS and (found := _pairs_from_a_box(run, launch, where, names)):
        return found
    found = blank_columns(names, launch.shape)
    order = np.argsort(launch, kind="stable")
    for piece in pieces(run, launch[order], 1, MOST_SOLVES):
        own = tuple(at[order[piece.at]] for at in where)
        values = values_at(run.gpus, run.vary, own)
        job = job_of(run, piece, own, values)
        computed = models.evaluate(models.model_of(run), job, values, with_energy=models.wants_energy(names)).columns
        for name in found.keys() & computed.keys():
            found[name][order[piece.at]] = computed[name]
    return found


def _pairs_from_a_box(run: RunFolder, launch: np.ndarray, where: Positions, names: Sequence[str]) -> Columns | None:
    """Every one of the launches on the box around the GPUs, unless that is dearer than the pairs alone."""
    distinct, rows = np.unique(launch, return_inverse=True)
    region = tuple(slice(int(at.min()), int(at.max()) + 1) for at in where)
    gpus = math.prod(shape := region_shape(region))
    if gpus > MOST_POINTS or len(distinct) * gpus > POINTS_FOR_A_PAIR * len(launch):
        return None
    inside = np.ravel_multi_index([at - part.start for at, part in zip(where, region, strict=True)], shape)
    found, most = blank_columns(names, launch.shape), max(1, MOST_POINTS // 4 // gpus)
    for start in range(0, len(distinct), most):
        own = np.flatnonzero((start <= rows) & (rows < start + most))
        for name, values in _points(run, distinct[start : start + most], region, names).items():
            found[name][own] = values.take((rows[own] - start) * gpus + inside[own])
    return found


def evaluate(
    run: RunFolder,
    launches: Sequence[int] | np.ndarray,
    arch: str,
    values: Mapping[str, Any],
    at: At = None,
    columns: Sequence[str] = ("time_s",),
) -> Columns:
    """The workloads that these launches have on one of the run's GPUs, on GPUs with other `values`."""
    run.require_finished()
    require_model(run, "times on other GPUs")
    shape = np.broadcast_shapes(*map(np.shape, values.values()))
    own = tuple(np.full((1,) * (1 + len(shape)), part.start) for part in one_gpu(run, arch, at))
    own_values = values_at(run.gpus, run.vary, own)
    changed = {name: np.asarray(value) for name, value in values.items()}
    found = blank_columns(_checked(run, columns), (len(launches), *shape))
    order = np.argsort(launches, kind="stable")
    for piece in pieces(run, np.asarray(launches, np.int64)[order], math.prod(shape), MOST_SOLVES):
        job = job_of(run, piece, own, own_values)
        computed = models.evaluate(models.model_of(run), job, changed, with_energy=models.wants_energy(columns)).columns
        for name in found.keys() & computed.keys():
            found[name][order[piece.at]] = computed[name]
    return found


def terms(run: RunFolder, launch: int, arch: str, at: At = None) -> Terms:
    run.require_finished()
    require_model(run, "what today's model needs of a launch")
    where = positions(one_gpu(run, arch, at))
    piece = Piece(run.kernel_of(launch), np.array([launch]), slice(0, 1))
    job = job_of(run, piece, where, values_at(run.gpus, run.vary, where), models.EXTENDED)
    batch = job.batch
    used = (batch.weights.ravel() > 0) | (np.arange(batch.weights.size) == 0)
    which = batch.which.ravel()[used]
    for status, reason in zip(batch.status[which], batch.reason[which], strict=True):
        if status != OK:
            failure = {COMPILE_FAILED: CompileError, INTERNAL_ERROR: InternalError}.get(status, UnsupportedError)
            raise failure(batch.reasons[reason])
    sites = tuple(batch.sites[one] if batch.sites else () for one in which)
    return Terms(
        take(batch.work, which), batch.weights.ravel()[used], sites, gpu_values(run, arch, at), job.scale.item()
    )
