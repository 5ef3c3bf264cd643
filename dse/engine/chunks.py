"""Computing the points of some launches on a box of GPUs, and with that one whole chunk of a run."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from dse.engine.batches import WINDOW, fields_read, job_of, pieces, space_of
from dse.engine.gpus import Region, movers, positions, region_shape, values_at
from dse.engine.models import CELL_FIELDS, Columns, evaluate, model_of, wants_energy
from dse.engine.winners import Winners, blank_columns, loss
from dse.store.folder import Chunk, Leader, Receipt, RunFolder, Tally
from dse.store.manifest import KernelEntry

MOST_POINTS = 1 << 20  # in memory at once
# The loop takes seconds to compile, and needs enough GPUs in a cell to fill its vectors.
LOOP_FROM_POINTS, LOOP_FROM_GPUS = 10_000_000, 16
SUMMARY_PROBLEMS = 24


class Box:
    """A region of a run's GPUs, on which launches are evaluated for the columns `names`."""

    def __init__(self, run: RunFolder, region: Region, names: Sequence[str]) -> None:
        self.run, self.shape, self.names = run, region_shape(region), names
        self.with_energy = wants_energy(names)
        self.where = positions(region)
        self.gpus = math.prod(self.shape)
        read = CELL_FIELDS.union(*fields_read(run).values())
        self.values = values_at(run.gpus, run.vary, self.where, read | {"power_limit_w"} if self.with_energy else read)
        self.cells = math.prod(compress(self.shape, movers(run.vary, read)))
        many = run.points >= LOOP_FROM_POINTS and self.gpus >= LOOP_FROM_GPUS * self.cells
        self.looped = many and not model_of(run).classic
        self.tally: Tally = Counter()  # of all that it has evaluated

    def points(self, launches: np.ndarray) -> Columns:
        columns = blank_columns(self.names, (len(launches), *self.shape))
        for at, computed in self._evaluate(launches):
            for name in columns.keys() & computed.keys():
                columns[name][at] = computed[name]
        return columns

    def add_all(self, winners: Winners, launches: np.ndarray, problems: np.ndarray) -> None:
        """With every column, of which only the winners' values are spread over the GPUs."""
        for at, computed in self._evaluate(launches):
            winners.add(launches[at], problems[at], blank_columns(self.names, ()) | computed)

    def add_best(self, winners: Winners, launches: np.ndarray, problems: np.ndarray) -> None:
        """Of what `--keep best` stores."""
        if not self.looped:
            self.add_all(winners, launches, problems)
            return
        from dse.engine.vector import best_points

        for piece in pieces(self.run, launches, self.cells, len(launches)):
            job = job_of(self.run, piece, self.where, self.values)
            outcome, best = best_points(job, self.values, piece.launches, problems[piece.at], self.run.objective)
            self.tally += outcome.tally(len(piece.launches) * self.gpus)
            winners.add_best(np.unique(problems[piece.at]), best)

    def _evaluate(self, launches: np.ndarray) -> Iterator[tuple[slice, Columns]]:
        loop = None
        if self.looped:
            from dse.engine.vector import all_points

            loop = all_points
        cells = self.cells if self.looped else self.gpus
        for piece in pieces(self.run, launches, cells, MOST_POINTS // self.gpus):
            job = job_of(self.run, piece, self.where, self.values)
            outcome = evaluate(model_of(self.run), job, self.values, loop, self.with_energy)
            self.tally += outcome.tally(len(piece.launches) * self.gpus)
            yield piece.at, outcome.columns


def overlap(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))


def compute_chunk(run: RunFolder, chunk: Chunk) -> None:
    slices = run.chunk_slices(chunk)
    rows, box = range(slices[0].start, slices[0].stop), Box(run, slices[1:], run.manifest.stored)
    if run.keep == "best":
        winners = Winners(rows, box.shape, run.manifest.stored, run.objective)
        for kernel in run.kernels.values():
            for launches, problems in launches_of(run, kernel, rows):
                box.add_best(winners, launches, problems)
        columns, problems = winners.columns, np.array(rows)
    else:
        columns = box.points(np.arange(rows.start, rows.stop))
        problems = np.concatenate([_problems(run, k, overlap(k.launches, rows)) for k in run.kernels.values()])
    run.require_unchanged()
    run.results.write(chunk, columns)
    run.write_receipt(chunk, Receipt(box.tally, list(_leaders(run, slices, problems, columns))))


def launches_of(run: RunFolder, kernel: KernelEntry, problems: range) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A kernel's launches in these problems, and the problem of each, a window at a time."""
    for start in range(0, len(kernel.launches) if overlap(kernel.problems, problems) else 0, WINDOW):
        window = kernel.launches[start : start + WINDOW]
        numbers = _problems(run, kernel, window)
        inside = np.flatnonzero((problems.start <= numbers) & (numbers < problems.stop))
        yield window.start + inside, numbers[inside]


def _problems(run: RunFolder, kernel: KernelEntry, launches: range) -> np.ndarray:
    if len(kernel.problems) == 1 or not launches:
        return np.full(len(launches), kernel.problems.start)
    start = launches.start - kernel.launches.start
    return kernel.problems.start + space_of(run, kernel.name).problems.of(start, start + len(launches))


def summary_problems(run: RunFolder) -> list[int]:
    each = max(1, SUMMARY_PROBLEMS // len(run.kernels))
    return [problem for kernel in run.kernels.values() for problem in kernel.problems[:each]]


def _leaders(run: RunFolder, slices: Region, problems: np.ndarray, columns: Columns) -> Iterator[Leader]:
    losses = loss(columns, run.objective)
    for problem in summary_problems(run):
        rows = np.flatnonzero(problems == problem)
        for arch in range(losses.shape[1] if len(rows) else 0):
            candidates = losses[rows, arch]
            row, *variation = np.unravel_index(candidates.argmin(), candidates.shape)
            point: tuple[Any, ...] = (rows[row], arch, *variation)
            if np.isfinite(losses[point]):
                launch, gpu, *others = (int(part.start + at) for part, at in zip(slices, point, strict=True))
                launch = int(columns["best_launch"][point]) if run.keep == "best" else launch
                time_s, bottleneck = columns["time_s"][point].item(), columns["bottleneck"][point].item()
                yield Leader(problem, gpu, losses[point].item(), launch, tuple(others), time_s, bottleneck)
