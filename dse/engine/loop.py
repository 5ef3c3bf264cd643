"""The timing step as a compiled vector loop, made from the equations that NumPy runs.

A *cell* is a set of GPUs that differ only in rates and latencies, so that a launch has one `Demand` on them all.
The innermost loops run over a tile of a cell's GPUs, and hold nothing but the equations and selects.
"""

import numpy as np

from dse.engine.tiles import TILE, buffer, load_tile, reader, unit
from dse.model import ops
from dse.model.demand import Demand
from dse.model.timing import Speeds, launch_time_s, timing
from dse.workload.record import Values

GROUP = 64  # neighbouring GPUs, on all of which one bound can rule a launch out
ROUNDING = np.float32(1.0001)  # far more than float32 can put between a time and its bound
OUTPUTS = ("time_s", "cycles", "bottleneck", "mwp", "cwp")
TIME, CYCLES, BOTTLENECK, MWP, CWP = (TILE * at for at in range(len(OUTPUTS)))  # where each starts in a scratch row

compiled, inlined = unit.compiled, unit.inlined
_demand, _speeds = reader(Demand, 1), reader(Speeds, TILE)
_tile, _row, _rows = buffer(len(Speeds._fields)), buffer(1), buffer(len(OUTPUTS))


@inlined
def add_times(demand: np.ndarray, weights: np.ndarray, tile: np.ndarray, count: int, time_s: np.ndarray) -> None:
    for step in range(len(weights) - 1, -1, -1):
        weight, asked = weights[step], _demand(demand[step], 0)
        if weight > 0:
            for gpu in range(count):
                time_s[gpu] += weight * launch_time_s(asked, _speeds(tile, gpu))


@compiled
def all_points(
    demand: np.ndarray, weights: np.ndarray, speeds: np.ndarray, speeds_of: np.ndarray, results: np.ndarray
) -> None:
    """Fills `results` with `OUTPUTS`, as [output, launch, cell, GPU].

    `demand` is [cell, launch, step, field] and `weights` [cell, launch, step]. A cell's speeds are
    `speeds[speeds_of[cell]]`, as [field, GPU]. Times and cycles add up over the steps; the rest is the first step's.
    """
    cells, launches, steps = weights.shape
    gpus, tile, row = speeds.shape[2], _tile(), _rows()
    for cell in range(cells):
        for start in range(0, gpus, TILE):
            count = min(TILE, gpus - start)
            load_tile(tile, speeds[speeds_of[cell]], start, count)
            for launch in range(launches):
                row[:BOTTLENECK] = 0
                for step in range(steps - 1, -1, -1):
                    weight, asked = weights[cell, launch, step], _demand(demand[cell, launch, step], 0)
                    if weight > 0 or step == 0:
                        for gpu in range(count):
                            timed = timing(asked, _speeds(tile, gpu))
                            row[TIME + gpu] += weight * timed.time_s
                            row[CYCLES + gpu] += weight * timed.cycles
                            row[BOTTLENECK + gpu] = timed.bottleneck
                            row[MWP + gpu] = timed.mwp
                            row[CWP + gpu] = timed.cwp
                for output in range(len(OUTPUTS)):
                    source, target = row[output * TILE :], results[output, launch, cell, start:]
                    for gpu in range(count):
                        target[gpu] = source[gpu]


def corners(speeds: np.ndarray) -> np.ndarray:
    """For each group of GPUs, one on which no launch takes more cycles than on any of them, and the slowest clock.

    Cycles never fall as a field of `Speeds` rises. So a launch's time on a GPU is at least its time on the corner,
    times the GPU's cycle over the corner's.
    """
    starts, clock = np.arange(0, speeds.shape[2], GROUP), Speeds._fields.index("seconds_per_cycle")
    table = np.minimum.reduceat(speeds, starts, axis=2)
    table[:, clock] = np.maximum.reduceat(speeds[:, clock], starts, axis=1)
    return table


@compiled
def best_points(
    demand: np.ndarray,
    weights: np.ndarray,
    speeds: np.ndarray,
    speeds_of: np.ndarray,
    corner_speeds: np.ndarray,
    ok: np.ndarray,
    work: np.ndarray,
    problem_starts: np.ndarray,
    numbers: np.ndarray,
    bounds: np.ndarray,
    times: np.ndarray,
    winners: np.ndarray,
    bottlenecks: np.ndarray,
) -> None:
    """Fills in the time, number and bottleneck of each problem's best launch, as [problem, cell, GPU].

    Launches are sorted by problem, then by `numbers`. `ok` and `work` (NaN for none) are [cell, launch]. A problem
    with no launch that is ok gives its first, with a time of NaN. `bounds` is room for [launch, a tile of corners].

    The launch with the lowest bound is timed first, and then only those that their bounds leave a chance against it.
    """
    cells, problems, gpus = len(weights), len(problem_starts) - 1, speeds.shape[2]
    tile, corner_tile, time_s, favourite_s, lowest = _tile(), _tile(), _row(), _row(), _row()
    for cell in range(cells):
        asked, steps, runs, done = demand[cell], weights[cell], ok[cell], work[cell]
        for start in range(0, gpus, GROUP):
            count, corner = min(GROUP, gpus - start), start // GROUP % TILE
            if corner == 0:
                groups = min(TILE, corner_speeds.shape[2] - start // GROUP)
                load_tile(corner_tile, corner_speeds[speeds_of[cell]], start // GROUP, groups)
                _bound_losses(asked, steps, done, corner_tile, groups, time_s, bounds)
            load_tile(tile, speeds[speeds_of[cell]], start, count)
            for problem in range(problems):
                first, stop = problem_starts[problem], problem_starts[problem + 1]
                best_s, winner = times[problem, cell, start:], winners[problem, cell, start:]
                for gpu in range(count):
                    best_s[gpu], winner[gpu], lowest[gpu], favourite_s[gpu] = np.nan, first, np.inf, 0
                favourite, least = first, np.float32(np.inf)
                for launch in range(first, stop):
                    if runs[launch] and bounds[launch, corner] < least:
                        favourite, least = launch, bounds[launch, corner]
                add_times(asked[favourite], steps[favourite], tile, count, favourite_s)
                longest_s = _longest_at(_speeds(corner_tile, corner).seconds_per_cycle, favourite_s, tile, count)
                to_beat = _loss(ROUNDING * longest_s, done[favourite]) if runs[favourite] else np.float32(np.inf)
                for launch in range(first, stop):
                    if not runs[launch] or (launch != favourite and bounds[launch, corner] > to_beat):
                        continue
                    if launch != favourite:
                        time_s[:GROUP] = 0
                        add_times(asked[launch], steps[launch], tile, count, time_s)
                    own_s = favourite_s if launch == favourite else time_s
                    _keep_better(own_s, done[launch], launch, count, lowest, best_s, winner)
                describe_winners(asked, tile, count, stop, numbers, winner, bottlenecks[problem, cell, start:], time_s)


@inlined
def _loss(time_s: Values, work: float) -> Values:
    return time_s if np.isnan(work) else -work / time_s


@inlined
def _bound_losses(
    demand: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    corner_tile: np.ndarray,
    groups: int,
    time_s: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """NaN, which rules nothing out, where the time overflows or a longer time would be no greater loss."""
    for launch in range(len(work)):
        time_s[:groups] = 0
        add_times(demand[launch], weights[launch], corner_tile, groups, time_s)
        done, bound = work[launch], bounds[launch]
        for group in range(groups):
            holds = (time_s[group] < np.float32(np.inf)) & ~(done < 0)
            bound[group] = ops.where(holds, _loss(time_s[group], done), np.float32(np.nan))


@inlined
def _longest_at(seconds_per_cycle: float, time_s: np.ndarray, tile: np.ndarray, count: int) -> Values:
    """The longest of these times, were each GPU's cycle as long as this."""
    # Compared by their bits, which vectorises, and which puts NaN above all else.
    longest = np.uint32(0)
    for gpu in range(count):
        scaled_s = np.float32(time_s[gpu] * (seconds_per_cycle / _speeds(tile, gpu).seconds_per_cycle))
        longest = ops.maximum(longest, scaled_s.view(np.uint32))
    return np.uint32(longest).view(np.float32)


@inlined
def describe_winners(
    demand: np.ndarray,
    tile: np.ndarray,
    count: int,
    stop: int,
    numbers: np.ndarray,
    winner: np.ndarray,
    bottleneck: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Few launches win anywhere in a tile, so only they pay for the rest of the equations."""
    launch = _next_winner(winner, count, -1, stop)
    while launch < stop:
        asked = _demand(demand[launch, 0], 0)
        for gpu in range(count):
            scratch[gpu] = timing(asked, _speeds(tile, gpu)).bottleneck
        for gpu in range(count):
            bottleneck[gpu] = ops.where(winner[gpu] == launch, np.uint8(scratch[gpu]), bottleneck[gpu])
        launch = _next_winner(winner, count, launch, stop)
    for gpu in range(count):
        winner[gpu] = numbers[np.uint32(winner[gpu])]


@inlined
def _keep_better(
    time_s: np.ndarray, work: float, launch: int, count: int, lowest: np.ndarray, best_s: np.ndarray, winner: np.ndarray
) -> None:
    for gpu in range(count):
        loss = _loss(time_s[gpu], work)
        # A bare select would become a masked store, which costs some processors half as much as the model does.
        better = loss < lowest[gpu]
        best_s[gpu] = ops.where(better, time_s[gpu], best_s[gpu]) + np.float32(0)
        winner[gpu] = ops.maximum(winner[gpu], ops.where(better, np.int32(launch), np.int32(0)))
        lowest[gpu] = ops.minimum(loss, lowest[gpu])


@inlined
def _next_winner(winner: np.ndarray, count: int, after: int, stop: int) -> int:
    following = stop
    for gpu in range(count):
        following = min(following, winner[gpu] if winner[gpu] > after else stop)
    return following
