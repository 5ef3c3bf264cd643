"""The timing step as a compiled vector loop, made from the equations that NumPy runs.

A *cell* is a set of GPUs that differ only in rates and latencies, so that a launch has one `Demand` on them all.
The innermost loops run over a tile of a cell's GPUs, and hold nothing but the equations and selects.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite.binding import set_option
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

import dse.model
from dse.jit import compiler
from dse.model import energy, ops
from dse.model.demand import Demand
from dse.model.timing import Speeds, launch_time_s, timing

TILE = 256  # GPUs whose speeds stay in the processor's L1 while every launch passes over them
OUTPUTS = ("time_s", "cycles", "bottleneck", "mwp", "cwp")
TIME, CYCLES, BOTTLENECK, MWP, CWP = (TILE * at for at in range(len(OUTPUTS)))  # where each starts in a scratch row
SPEEDS, DEMANDS = len(Speeds._fields), len(Demand._fields)
# For energy, a tile has a GPU's `Supply` after its speeds, and a step its `Charge` after its demand.
SUPPLY, FIGURES = SPEEDS * TILE, SPEEDS + len(energy.Supply._fields)
ENERGY, SUSTAINED, LOSS = (TILE * at for at in range(1, 4))  # in a scratch row, after TIME

compiled = compiler(__file__, *sorted(Path(dse.model.__file__).parent.glob("*.py")))
INLINE: Any = {"error_model": "numpy", "forceinline": True}
inlined = register_jitable(**INLINE)

overload(ops.where, jit_options=INLINE)(lambda condition, a, b: lambda condition, a, b: a if condition else b)
overload(ops.minimum, jit_options=INLINE)(lambda a, b: lambda a, b: a if a < b else b)
overload(ops.maximum, jit_options=INLINE)(lambda a, b: lambda a, b: a if a > b else b)
for equation in ops.EQUATIONS:
    inlined(equation)


@contextlib.contextmanager
def interleaved() -> Iterator[None]:
    """For calls that may compile. A point is one long chain of roots and divisions, so four vectors take turns."""
    set_option("", "-force-vector-interleave=4")
    try:
        yield
    finally:
        set_option("", "-force-vector-interleave=0")


def _reader(record: Any, stride: int) -> Any:
    """Makes `read(array, start)`, which fills `record` from every `stride`-th number of a float32 array."""
    result = types.NamedUniTuple(types.float32, len(record._fields), record)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        first = builder.gep(array.data, [arguments[1]])
        fields = [builder.load(cgutils.gep(builder, first, at * stride)) for at in range(result.count)]
        return context.make_tuple(builder, result, fields)

    return intrinsic(lambda typing, array, start: (result(array, types.intp), generate))


_demand, _speeds = _reader(Demand, 1), _reader(Speeds, TILE)
_charge, _supply = _reader(energy.Charge, 1), _reader(energy.Supply, TILE)


@inlined
def _load_tile(tile: np.ndarray, speeds: np.ndarray, start: int, count: int) -> None:
    # Fixed distances between the fields let the compiler see that the loops' stores cannot touch them.
    for field in range(len(speeds)):
        source, target = speeds[field, start:], tile[field * TILE :]
        for gpu in range(count):
            target[gpu] = source[gpu]


@inlined
def add_times(demand: np.ndarray, weights: np.ndarray, tile: np.ndarray, count: int, time_s: np.ndarray) -> None:
    for step in range(len(weights) - 1, -1, -1):
        weight, asked = weights[step], _demand(demand[step], 0)
        if weight > 0:
            for gpu in range(count):
                time_s[gpu] += weight * launch_time_s(asked, _speeds(tile, gpu))


@compiled
def all_points(demand: np.ndarray, weights: np.ndarray, speeds: np.ndarray, speeds_of: np.ndarray) -> np.ndarray:
    """`OUTPUTS`, as [output, launch, cell, GPU].

    `demand` is [cell, launch, step, field] and `weights` [cell, launch, step]. A cell's speeds are
    `speeds[speeds_of[cell]]`, as [field, GPU]. Times and cycles add up over the steps; the rest is the first step's.
    """
    cells, launches, steps = weights.shape
    gpus = speeds.shape[2]
    results = np.empty((len(OUTPUTS), launches, cells, gpus), np.float32)
    tile, row = np.empty(SPEEDS * TILE, np.float32), np.empty(len(OUTPUTS) * TILE, np.float32)
    for cell in range(cells):
        for start in range(0, gpus, TILE):
            count = min(TILE, gpus - start)
            _load_tile(tile, speeds[speeds_of[cell]], start, count)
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
    return results


@compiled
def best_points(
    demand: np.ndarray,
    weights: np.ndarray,
    speeds: np.ndarray,
    speeds_of: np.ndarray,
    ok: np.ndarray,
    work: np.ndarray,
    problem_starts: np.ndarray,
    numbers: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The time, number and bottleneck of each problem's best launch, as [problem, cell, GPU].

    Launches are sorted by problem, then by `numbers`. `ok` and `work` (NaN for none) are [cell, launch]. A problem
    with no launch that is ok gives its first, with a time of NaN.
    """
    cells, problems, gpus = len(weights), len(problem_starts) - 1, speeds.shape[2]
    shape = (problems, cells, gpus)
    times, winners, bottlenecks = np.empty(shape, np.float32), np.empty(shape, np.int32), np.empty(shape, np.uint8)
    tile, time_s, lowest = np.empty(SPEEDS * TILE, np.float32), np.empty(TILE, np.float32), np.empty(TILE, np.float32)
    for cell in range(cells):
        for start in range(0, gpus, TILE):
            count = min(TILE, gpus - start)
            _load_tile(tile, speeds[speeds_of[cell]], start, count)
            for problem in range(problems):
                first, stop = problem_starts[problem], problem_starts[problem + 1]
                best_s, winner = times[problem, cell, start:], winners[problem, cell, start:]
                best_s[:count], winner[:count], lowest[:] = np.nan, first, np.inf
                for launch in range(first, stop):
                    if ok[cell, launch]:
                        time_s[:] = 0
                        add_times(demand[cell, launch], weights[cell, launch], tile, count, time_s)
                        _keep_better(time_s, work[cell, launch], launch, count, lowest, best_s, winner)
                asked, bottleneck = demand[cell], bottlenecks[problem, cell, start:]
                _describe_winners(asked, tile, count, stop, numbers, winner, bottleneck, time_s)
    return times, winners, bottlenecks


@inlined
def _describe_winners(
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
        loss = time_s[gpu] if np.isnan(work) else -work / time_s[gpu]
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


@inlined
def _least_energies(
    demand: np.ndarray, weights: np.ndarray, tile: np.ndarray, count: int, row: np.ndarray, rough: bool
) -> None:
    """As if the limit cut the power and cost no time; if `rough`, also as if only the busiest resource took any."""
    row[ENERGY:LOSS] = 0
    for step in range(len(weights) - 1, -1, -1):
        weight, asked, charge = weights[step], _demand(demand[step], 0), _charge(demand[step], DEMANDS)
        if weight > 0 and rough:
            for gpu in range(count):
                speeds = _speeds(tile, gpu)
                cycles = energy.least_cycles(asked, speeds)
                _add_least(row, gpu, weight, charge, cycles * speeds.seconds_per_cycle, cycles, tile)
        elif weight > 0:
            for gpu in range(count):
                timed = timing(asked, _speeds(tile, gpu))
                _add_least(row, gpu, weight, charge, timed.time_s, timed.cycles, tile)


@inlined
def _add_least(
    row: np.ndarray, gpu: int, weight: float, charge: energy.Charge, time_s: float, cycles: float, tile: np.ndarray
) -> None:
    supply = _supply(tile, SUPPLY + gpu)
    energy_j = energy.burst(charge, time_s, cycles, supply).energy_j
    row[ENERGY + gpu] += weight * ops.minimum(energy_j, supply.limit_w * time_s)
    row[SUSTAINED + gpu] += weight * time_s


@inlined
def _exact_energies(demand: np.ndarray, weights: np.ndarray, tile: np.ndarray, count: int, row: np.ndarray) -> None:
    row[:LOSS] = 0
    for step in range(len(weights) - 1, -1, -1):
        weight, asked, charge = weights[step], _demand(demand[step], 0), _charge(demand[step], DEMANDS)
        if weight > 0:
            for gpu in range(count):
                speeds = _speeds(tile, gpu)
                timed = timing(asked, speeds)
                steady = energy.repeated(asked, charge, timed, speeds, _supply(tile, SUPPLY + gpu))
                row[TIME + gpu] += weight * timed.time_s
                row[ENERGY + gpu] += weight * steady.energy_j
                row[SUSTAINED + gpu] += weight * steady.sustained_s


@compiled
def all_energies(
    demand: np.ndarray,
    weights: np.ndarray,
    speeds: np.ndarray,
    speeds_of: np.ndarray,
    rest: np.ndarray,
    rest_of: np.ndarray,
) -> np.ndarray:
    """As `all_points`, for the energy and the sustained time.

    A GPU's speeds and supply are split in any way between the tables `speeds` and `rest`.
    """
    (cells, launches, _), gpus = weights.shape, speeds.shape[2]
    results = np.empty((2, launches, cells, gpus), np.float32)
    tile, row = np.empty(FIGURES * TILE, np.float32), np.empty(LOSS, np.float32)
    for cell in range(cells):
        for start in range(0, gpus, TILE):
            count = min(TILE, gpus - start)
            _load_tile(tile, speeds[speeds_of[cell]], start, count)
            _load_tile(tile[speeds.shape[1] * TILE :], rest[rest_of[cell]], start, count)
            for launch in range(launches):
                _exact_energies(demand[cell, launch], weights[cell, launch], tile, count, row)
                for output in range(2):
                    source, target = row[ENERGY + output * TILE :], results[output, launch, cell, start:]
                    for gpu in range(count):
                        target[gpu] = source[gpu]
    return results


@compiled
def thriftiest_points(
    demand: np.ndarray,
    weights: np.ndarray,
    speeds: np.ndarray,
    speeds_of: np.ndarray,
    rest: np.ndarray,
    rest_of: np.ndarray,
    ok: np.ndarray,
    work: np.ndarray,
    problem_starts: np.ndarray,
    numbers: np.ndarray,
    with_delay: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """As `best_points`, by energy or by energy times time; and then the winners' energy and sustained time."""
    cells, problems, gpus = len(weights), len(problem_starts) - 1, speeds.shape[2]
    shape = (problems, cells, gpus)
    kept, winners, bottlenecks = np.empty((3, *shape), np.float32), np.empty(shape, np.int32), np.empty(shape, np.uint8)
    tile, row = np.empty(FIGURES * TILE, np.float32), np.empty(LOSS, np.float32)
    best, favourites = np.empty(LOSS + TILE, np.float32), problem_starts.copy()
    for cell in range(cells):
        for start in range(0, gpus, TILE):
            count = min(TILE, gpus - start)
            _load_tile(tile, speeds[speeds_of[cell]], start, count)
            _load_tile(tile[speeds.shape[1] * TILE :], rest[rest_of[cell]], start, count)
            for problem in range(problems):
                first, stop = problem_starts[problem], problem_starts[problem + 1]
                winner = winners[problem, cell, start:]
                best[:LOSS], best[LOSS:], winner[:count] = np.nan, np.inf, first
                # The winner of the tile before goes first, so that few others ever lead.
                favourite = favourites[problem]
                for turn in range(first - 1, stop):
                    launch = favourite if turn < first else turn
                    if turn == favourite or not ok[cell, launch]:
                        continue
                    asked, steps, done = demand[cell, launch], weights[cell, launch], work[cell, launch]
                    if turn >= first:  # each dearer step is taken only by a launch that could still win
                        _least_energies(asked, steps, tile, count, row, True)
                        if not _leads(row, done, with_delay, count, best):
                            continue
                        _least_energies(asked, steps, tile, count, row, False)
                        if not _leads(row, done, with_delay, count, best):
                            continue
                    _exact_energies(asked, steps, tile, count, row)
                    _keep_thriftier(row, done, with_delay, launch, count, best, winner)
                favourites[problem] = winner[count // 2]
                for output in range(3):
                    source, target = best[output * TILE :], kept[output, problem, cell, start:]
                    for gpu in range(count):
                        target[gpu] = source[gpu]
                bottleneck = bottlenecks[problem, cell, start:]
                _describe_winners(demand[cell], tile, count, stop, numbers, winner, bottleneck, row)
    return kept[0], winners, bottlenecks, kept[1], kept[2]


@inlined
def _leads(row: np.ndarray, work: float, with_delay: bool, count: int, best: np.ndarray) -> bool:
    """Whether the launch in `row` is as good as the best so far on any GPU."""
    leads = False
    if np.isnan(work) and not with_delay:  # apart, so that it takes no root and no division
        for gpu in range(count):
            leads |= row[ENERGY + gpu] <= best[LOSS + gpu]
    else:
        for gpu in range(count):
            leads |= energy.loss(row[ENERGY + gpu], row[SUSTAINED + gpu], work, with_delay) <= best[LOSS + gpu]
    return leads


@inlined
def _keep_thriftier(
    row: np.ndarray, work: float, with_delay: bool, launch: int, count: int, best: np.ndarray, winner: np.ndarray
) -> None:
    for gpu in range(count):
        loss, lowest = energy.loss(row[ENERGY + gpu], row[SUSTAINED + gpu], work, with_delay), best[LOSS + gpu]
        better = (loss < lowest) | ((loss == lowest) & (launch < winner[gpu]))
        winner[gpu] += np.int32(better) * (np.int32(launch) - winner[gpu])
        best[TIME + gpu] = ops.where(better, row[TIME + gpu], best[TIME + gpu]) + np.float32(0)
        best[ENERGY + gpu] = ops.where(better, row[ENERGY + gpu], best[ENERGY + gpu]) + np.float32(0)
        best[SUSTAINED + gpu] = ops.where(better, row[SUSTAINED + gpu], best[SUSTAINED + gpu]) + np.float32(0)
        best[LOSS + gpu] = ops.minimum(loss, lowest)
