"""Chooses the blocks of a grid to count and to log."""

import functools
import math
from typing import NamedTuple

import numpy as np

from dse.ptx.codes import ATOMIC, STORE
from dse.ptx.lowering.program import Program
from dse.trace.interpreter.state import PREVIEWING, WARPS
from dse.trace.rare import rare_places
from dse.trace.records import GLOBAL_SPACE, NO_RUN, Accesses, BlockSample, Crowd, Run
from dse.trace.runner import Counted, Runner
from dse.trace.summary.log import active_lanes, first_lanes
from dse.trace.summary.shifts import scattered_buffers
from dse.workload.record import LINE_BYTES

MAX_COUNTED = 512
MAX_SAMPLES = 32
_FEW_SAMPLES = 8  # enough where the blocks' requests have the same lanes
_SAMPLED_ROWS = 20_000
_ENOUGH_ROWS = 2_000  # of so many samples
_MOST_SHIFTS = 16  # between two blocks' requests; more are those of a gather
_MANY_BLOCKS = 32
_RUN_BLOCKS = 49  # so that groups of any size that divides 48 are seen in their true proportion
_COMPANIONS = 37, 101, 229  # blocks after the first sample: no neighbours of it, but in the same wave
_CROWDS = 3  # of consecutive blocks, of the whole grid, and of a stretch between the two
_FEWEST_IN_CROWD, _MOST_IN_CROWD, _CROWD_ROWS = 8, 128, 16_000
_SMALL_BUFFER_BYTES, _SMALL_TABLE_BYTES = 1 << 16, 1 << 12  # that fit any cache; that atomics crowd on anyway
_STANDARD_ERROR = 0.002  # of the mean work, at which counting more blocks stops
# Efforts, which are about 10 ns each.
_SEARCH_EFFORT = 200_000  # to look for blocks that differ from the first few
_UNEVEN_EFFORT = 8_000_000  # to count blocks that differ, and up to three times that if they differ greatly
_HEAVY_EFFORT = 40_000_000  # if they are so heavy that the last gives fewer than _MANY_BLOCKS
_SAMPLES_EFFORT = 600_000  # beyond two samples
_RUN_EFFORT = 4_000_000
_COMPANION_EFFORT = 1_000_000  # of each
_CROWD_EFFORT = 2_000_000  # of each
_LAUNCH_EFFORT = 150_000_000  # beyond this, only what cannot be done without
_SURVEY_EFFORT = 400_000_000  # to count every block, where the data has rare values
_DOUBTFUL_SURVEY_EFFORT = 30_000_000  # and where it has none, but keeps the sampled blocks from a loop
_SEARCHED_BLOCK_EFFORT = 60_000_000

_LIGHT_SHARE = 0.25  # of the typical block's work
_STRAGGLER, _RARE_SHARE = 4, 0.1  # such a block's path is so many times that of all but this share of the blocks
_UNSEEN = (
    "a buffer that steers it has rare values, and the launch is too large to look at all of it; "
    "if they make a few threads run far longer than the rest, that time is missing"
)

# The n-th powers of these inverses spread points evenly in one, two and three dimensions (Roberts's sequences).
_RATIOS = (1.618033988749895, 1.324717957244746, 1.2207440846057596)

Grid = tuple[int, int, int]


class Census(NamedTuple):
    means: np.ndarray  # over the grid: [basic block, counter]
    indices: np.ndarray  # of each block that was counted
    outcomes: np.ndarray
    candidates: np.ndarray  # blocks that do work: a typical one, then others far apart
    sampled: int = 0  # if only some were counted, the first so many stand for the rest, and the others for themselves


@functools.lru_cache(maxsize=256)
def spread(grid: Grid) -> np.ndarray:
    """Up to MAX_COUNTED distinct blocks other than the first and the last, of which any first few are well spread.

    Each is followed by its mirror image, which cancels a linear trend and, in an even grid, has the other parity.
    """
    extents, blocks = np.array(grid), math.prod(grid)
    long_axes = np.cumsum(extents > 1)
    steps = _RATIOS[long_axes[-1] - 1] ** -long_axes.astype(float)
    points = ((0.5 + np.arange(1, MAX_COUNTED)[:, np.newaxis] * steps) % 1 * extents).astype(np.int64)
    if blocks <= MAX_COUNTED:
        points = np.concatenate([points, np.indices(grid).reshape(3, -1).T])
    mirrored = np.stack([points, extents - 1 - points], axis=1).reshape(-1, 3)
    numbers = np.ravel_multi_index(tuple(mirrored.T), grid)
    firsts = np.sort(np.unique(numbers, return_index=True)[1])
    return mirrored[firsts[(numbers[firsts] > 0) & (numbers[firsts] < blocks - 1)]][: MAX_COUNTED - 2]


def ends(grid: Grid) -> np.ndarray:
    """The first and the last block. Kernels often single them out, so each stands only for itself."""
    return np.array([(0, 0, 0), np.array(grid) - 1][: math.prod(grid)])


def _indices(numbers: np.ndarray, grid: Grid) -> np.ndarray:
    """Of the blocks at these places in launch order."""
    return np.array(np.unravel_index(numbers, grid[::-1])).T[:, ::-1]


def _joined(*parts: Counted) -> Counted:
    indices, outcomes, totals = zip(*parts, strict=True)
    return Counted(np.concatenate(indices), np.concatenate(outcomes), np.sum(totals, axis=0))


def _variation(*parts: Counted) -> float:
    """The standard deviation of the blocks' work over its mean."""
    outcomes = np.concatenate([part.outcomes for part in parts])
    if not outcomes["work"].any():
        return 0
    return round(max(outcomes[field].std() / outcomes[field].mean() for field in ("work", "lane_work")), 9)


def take_census(runner: Runner, grid: Grid) -> Census:
    inner = spread(grid)
    if not any(runner.program.steering_axes):
        one = runner.count(ends(grid)[:1])
        return Census(one.totals, one.indices, one.outcomes, _interior_first(np.concatenate([inner, ends(grid)]), grid))
    outer = runner.count(ends(grid))
    counted = runner.count(inner[:2] if runner.effort < _LAUNCH_EFFORT / 2 else inner[:1])

    def count_more(limit: int, budget: int) -> Counted:
        left = inner[len(counted.indices) : limit]
        return (
            _joined(counted, runner.count(left, budget - runner.effort))
            if len(left) and budget > runner.effort
            else counted
        )

    counted = count_more(MAX_COUNTED, _SEARCH_EFFORT)
    if _variation(outer, counted):
        counted = count_more(_MANY_BLOCKS, _HEAVY_EFFORT)
    blocks, variation = math.prod(grid), _variation(counted)
    if variation:
        enough = blocks if blocks <= MAX_COUNTED else 2 * math.ceil((variation / _STANDARD_ERROR) ** 2 / 2)
        counted = count_more(enough, int(_UNEVEN_EFFORT * (1 + 2 * min(variation, 1))))
    everything, effort = _joined(counted, outer), runner.effort
    found = _survey(runner, grid, everything)
    runner.effort = effort  # the survey has a budget of its own
    if found:
        if len(found.indices) == blocks:
            return Census(found.totals / blocks, found.indices, found.outcomes, _working(everything, grid))
        outer = _joined(found, outer)
    stands_for = (blocks - len(outer.indices)) / max(1, len(counted.indices))
    means = (outer.totals + stands_for * counted.totals) / blocks
    _, outcomes, _ = both = _joined(counted, outer)
    return Census(
        means, both.indices, outcomes, _working(everything, grid), sampled=len(counted.indices) * (stands_for > 1)
    )


def _survey(runner: Runner, grid: Grid, sample: Counted) -> Counted | None:
    """If the data may make a few blocks heavy: all blocks or, where that is too dear, the likeliest ones."""
    blocks, given = math.prod(grid), [buffer for buffer in runner.read_buffers() if buffer.fill or buffer.file]
    if not len(runner.program.steered_blocks) or not given:
        return None
    if len(sample.indices) == blocks and not runner.state["skimmed"]:
        return None
    places = np.concatenate([rare_places(buffer) for buffer in given])
    if not len(places) and not _leaves_a_loop_unrun(runner.program, sample.totals[:, WARPS] > 0):
        return None
    budget = _SURVEY_EFFORT if len(places) else _DOUBTFUL_SURVEY_EFFORT
    runner.state["search_effort"], runner.state["skimmed"] = (
        _SEARCHED_BLOCK_EFFORT if len(places) else budget // blocks,
        False,
    )
    usual = runner.count(sample.indices[:1])
    if blocks * min(usual.outcomes["effort"][0], _SEARCHED_BLOCK_EFFORT) <= budget:
        found = runner.count(np.indices(grid[::-1]).reshape(3, -1).T[:, ::-1], 2 * budget)
        if len(found.indices) == blocks:
            if runner.state["skimmed"] and len(places) and not are_stragglers(found.outcomes["path"]).any():
                runner.caveats.append(_UNSEEN)
            return found
    if not len(places):
        return None
    # Blocks mostly take a buffer's parts in turn.
    numbers = np.clip((places * blocks).astype(np.int64)[:, np.newaxis] + (0, -1, 1), 0, blocks - 1).ravel()
    numbers = numbers[np.sort(np.unique(numbers, return_index=True)[1])]
    numbers = numbers[~np.isin(numbers, np.ravel_multi_index(tuple(sample.indices.T[::-1]), grid[::-1]))]
    found = runner.count(_indices(numbers, grid), _HEAVY_EFFORT)
    paths = np.append(found.outcomes["path"], sample.outcomes["path"])
    if paths.max() <= _STRAGGLER * np.median(sample.outcomes["path"]):
        runner.caveats.append(_UNSEEN)
    return found


def _leaves_a_loop_unrun(program: Program, has_run: np.ndarray) -> bool:
    """Whether a branch on data has so far kept every block from some loop."""
    headers, reached = set(program.loops["header"].tolist()), set[int]()
    unvisited = program.steered_blocks[has_run[program.steered_blocks]].tolist()
    while unvisited:
        block = program.blocks[unvisited.pop()]
        following = {block["next"], *program.targets[block["first_target"] :][: block["targets"]]} - {-1} - reached
        unvisited += (to for to in following if not has_run[to])
        reached.update(unvisited)
    return not reached.isdisjoint(headers)


def without_chance(census: Census, field: str) -> np.ndarray:
    """Each counted block's work or path. Those that stand for the grid differ less than their sampled loops say."""
    values, sampled = census.outcomes[field].copy(), census.outcomes[: census.sampled or None]
    if sampled["work"].var():
        real_share = math.sqrt(max(0.0, 1 - sampled["work_sway"].var() / sampled["work"].var()))
        values[: len(sampled)] -= (1 - real_share) * (sampled[field] - sampled[field].mean())
    return values


def are_stragglers(paths: np.ndarray, sampled: int | None = None, factor: float = _STRAGGLER) -> np.ndarray:
    """Which blocks are rare, and far longer than the others. The first `sampled` stand for the grid."""
    return paths > factor * np.quantile(paths[: sampled or None], 1 - _RARE_SHARE, method="lower")


def _interior_first(indices: np.ndarray, grid: Grid) -> np.ndarray:
    edges = ((indices == 0) | (indices == np.array(grid) - 1)).sum(axis=1)
    best = int(edges.argmin())
    return indices[[best, *range(best), *range(best + 1, len(indices))]]


def _working(counted: Counted, grid: Grid) -> np.ndarray:
    """The blocks that touch memory. The first does the median work of those, as near as can be."""
    works = counted.outcomes["requests"] > 0
    indices, work = (
        (counted.indices[works], counted.outcomes["work"][works]) if works.any() else (counted.indices[:1], np.ones(1))
    )
    ordered = np.sort(work)
    median = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)]  # half the work is in heavier blocks
    typical = _interior_first(indices[abs(work - median) <= 0.02 * median], grid)[0]
    # There may be room for only two samples, and a block that leaves early shows little.
    indices = indices[np.argsort(work < _LIGHT_SHARE * median, kind="stable")]
    return np.concatenate([[typical], indices[(indices != typical).any(axis=1)]])


def take_samples(runner: Runner, candidates: np.ndarray) -> tuple[BlockSample, ...]:
    samples: list[BlockSample] = []
    start = runner.effort
    for index in candidates[:MAX_SAMPLES]:
        samples.append(runner.sample(index))
        growth = 1 + 1 / len(samples)
        rows = sum(len(sample.accesses.weight) for sample in samples)
        is_enough = growth * rows > _SAMPLED_ROWS or growth * (runner.effort - start) > _SAMPLES_EFFORT
        if len(samples) == 2 and rows > _ENOUGH_ROWS:
            is_enough |= _are_copies(*(sample.accesses for sample in samples))
        if len(samples) >= _FEW_SAMPLES:
            is_enough |= rows > _ENOUGH_ROWS or len({sample.accesses.mask.tobytes() for sample in samples}) <= 3
        if (is_enough and len(samples) > 1) or runner.effort > _LAUNCH_EFFORT:
            break
    return tuple(samples)


def _are_copies(one: Accesses, other: Accesses) -> bool:
    """Whether two blocks make the same requests, each moved by whole lines. A third would then say little more."""
    if not np.array_equal(one.mask, other.mask):
        return False
    moved = first_lanes(other) - first_lanes(one)
    is_off = active_lanes(one.mask) & (other.addresses - one.addresses != moved[:, np.newaxis])
    return not (is_off.any() or (moved % LINE_BYTES).any()) and len(np.unique(moved)) <= _MOST_SHIFTS


def take_neighbours(runner: Runner, typical: Grid, grid: Grid) -> tuple[BlockSample, ...]:
    neighbours = []
    for axis in np.flatnonzero(np.array(grid) > 1):
        index = np.array(typical)
        index[axis] += 1 if index[axis] + 1 < grid[axis] else -1
        neighbours.append(runner.sample(index, PREVIEWING))
    return tuple(neighbours)


def take_companions(runner: Runner, typical: Grid, grid: Grid, census: Census) -> tuple[BlockSample, ...]:
    """Where addresses are looked up, only other blocks' addresses can say how much they have in common."""
    blocks, first = math.prod(grid), np.ravel_multi_index(typical[::-1], grid[::-1])
    is_dear = np.median(census.outcomes["effort"]) > _COMPANION_EFFORT or runner.effort > _LAUNCH_EFFORT
    if is_dear or blocks <= max(_COMPANIONS) or not runner.read_buffers():
        return ()
    way = 1 if first + max(_COMPANIONS) < blocks else -1
    numbers = (first + way * np.array(_COMPANIONS)) % blocks
    return tuple(map(runner.sample, _indices(numbers, grid)))


def take_crowds(
    runner: Runner, typical: BlockSample, neighbours: tuple[BlockSample, ...], grid: Grid
) -> tuple[Crowd, ...]:
    """Where lanes go their own ways through a large buffer, it takes many blocks to show how much of it they use."""
    sizes, blocks = runner.buffer_bytes(), math.prod(grid)
    small_bytes = _SMALL_TABLE_BYTES if (typical.accesses.kind == ATOMIC).any() else _SMALL_BUFFER_BYTES
    scattered = scattered_buffers(typical, neighbours).intersection(range(len(sizes)))
    if runner.effort > _LAUNCH_EFFORT or all(sizes[buffer] <= small_bytes for buffer in scattered):
        return ()
    count = int(min(_MOST_IN_CROWD, _CROWD_EFFORT / typical.effort, _CROWD_ROWS / len(typical.accesses.mask)))
    count, crowds = (blocks, 1) if blocks <= _CROWDS * count else (count, _CROWDS)
    if count < _FEWEST_IN_CROWD:
        return ()
    centre, found = np.ravel_multi_index(typical.index[::-1], grid[::-1]), list[Crowd]()
    limit = runner.effort + 2 * _CROWDS * _CROWD_EFFORT  # others may be far heavier than the typical one
    # Each lies anywhere in the middle half of its place, so that they do not all fall on one column of the grid.
    places = np.arange(count) + 0.25 + 0.5 * np.random.default_rng(0).random(count)
    for stretch in np.geomspace(count, blocks, crowds):
        numbers = int(np.clip(centre - stretch / 2, 0, blocks - stretch)) + (places * stretch / count).astype(np.int64)
        logs = [runner.sample(index).accesses for index in _indices(numbers, grid) if runner.effort < limit]
        if len(logs) < count:
            break
        block = np.repeat(np.arange(count), [len(each.mask) for each in logs])
        found.append(Crowd(count, stretch, block, Accesses(*map(np.concatenate, zip(*logs, strict=True)))))
    return tuple(found)


def take_run(runner: Runner, typical: BlockSample, grid: Grid) -> Run:
    """Consecutive blocks along x, each until its load instructions have all run once."""
    rows = typical.accesses
    loads = (rows.space == GLOBAL_SPACE) & (rows.kind < STORE)
    if not runner.program.regroups_blocks or not loads.any():
        return NO_RUN
    firsts = np.unique(rows.instruction[loads], return_index=True)[1]
    last_step, limit = 1 + int(rows.step[loads][firsts].max()), min(runner.effort + _RUN_EFFORT, _LAUNCH_EFFORT)
    first = max(0, min(typical.index[0], grid[0] - _RUN_BLOCKS))
    indices = (np.array([x, *typical.index[1:]]) for x in range(first, min(first + _RUN_BLOCKS, grid[0])))
    begun = [runner.sample(index, PREVIEWING, last_step).accesses for index in indices if runner.effort < limit]
    if not begun:
        return NO_RUN
    rows = Accesses(*map(np.concatenate, zip(*begun, strict=True)))
    return Run(
        np.repeat(np.arange(len(begun)), [len(each.mask) for each in begun]), rows.instruction, first_lanes(rows)
    )


def check_bounds(runner: Runner, grid: Grid) -> None:
    """A buffer that is too small shows in the first or the last block."""
    for index in ends(grid):
        if runner.effort < _LAUNCH_EFFORT:
            runner.sample(index, PREVIEWING)
