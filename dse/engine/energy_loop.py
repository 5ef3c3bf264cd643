"""As `loop.py`, for energy. A tile has a GPU's `Supply` after its speeds, and a step its `Charge` after its demand."""

import numpy as np

from dse.engine.loop import describe_winners
from dse.engine.tiles import TILE, buffer, load_tile, reader, unit
from dse.model import energy, ops
from dse.model.demand import Demand
from dse.model.timing import Speeds, timing

SPEEDS, DEMANDS = len(Speeds._fields), len(Demand._fields)
SUPPLY = SPEEDS * TILE  # where that starts in a tile
TIME, ENERGY, SUSTAINED, LOSS = (TILE * at for at in range(4))  # where each starts in a scratch row

compiled, inlined = unit.compiled, unit.inlined
_demand, _speeds = reader(Demand, 1), reader(Speeds, TILE)
_charge, _supply = reader(energy.Charge, 1), reader(energy.Supply, TILE)
_tile, _rows = buffer(SPEEDS + len(energy.Supply._fields)), buffer(4)


@inlined
def _rough_energies(demand: np.ndarray, weights: np.ndarray, tile: np.ndarray, count: int, row: np.ndarray) -> None:
    """As `_burst_energies`, were only the busiest resource to take any time."""
    row[ENERGY:LOSS] = 0
    for step in range(len(weights) - 1, -1, -1):
        weight, asked, charge = weights[step], _demand(demand[step], 0), _charge(demand[step], DEMANDS)
        if weight > 0:
            for gpu in range(count):
                speeds = _speeds(tile, gpu)
                cycles = energy.least_cycles(asked, speeds)
                _add_burst(row, gpu, weight, charge, cycles * speeds.seconds_per_cycle, cycles, tile)


@inlined
def _burst_energies(demand: np.ndarray, weights: np.ndarray, tile: np.ndarray, count: int, row: np.ndarray) -> bool:
    """As if the limit cut the power and cost no time. Gives whether it cuts none, so that these are exact."""
    row[:LOSS], are_exact = 0, True
    for step in range(len(weights) - 1, -1, -1):
        weight, asked, charge = weights[step], _demand(demand[step], 0), _charge(demand[step], DEMANDS)
        if weight > 0:
            for gpu in range(count):
                timed = timing(asked, _speeds(tile, gpu))
                row[TIME + gpu] += weight * timed.time_s
                are_exact &= _add_burst(row, gpu, weight, charge, timed.time_s, timed.cycles, tile)
    return are_exact


@inlined
def _add_burst(
    row: np.ndarray, gpu: int, weight: float, charge: energy.Charge, time_s: float, cycles: float, tile: np.ndarray
) -> bool:
    supply = _supply(tile, SUPPLY + gpu)
    energy_j, allowed_j = energy.burst(charge, time_s, cycles, supply).energy_j, supply.limit_w * time_s
    row[ENERGY + gpu] += weight * ops.minimum(energy_j, allowed_j)
    row[SUSTAINED + gpu] += weight * time_s
    return (energy_j <= allowed_j) & (supply.limit_w > supply.idle_w)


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
    results: np.ndarray,
) -> None:
    """As `loop.all_points`, for the energy and the sustained time.

    A GPU's speeds and supply are split in any way between the tables `speeds` and `rest`.
    """
    (cells, launches, _), gpus = weights.shape, speeds.shape[2]
    tile, row = _tile(), _rows()
    for cell in range(cells):
        for start in range(0, gpus, TILE):
            count = min(TILE, gpus - start)
            load_tile(tile, speeds[speeds_of[cell]], start, count)
            load_tile(tile[speeds.shape[1] * TILE :], rest[rest_of[cell]], start, count)
            for launch in range(launches):
                if not _burst_energies(demand[cell, launch], weights[cell, launch], tile, count, row):
                    _exact_energies(demand[cell, launch], weights[cell, launch], tile, count, row)
                for output in range(2):
                    source, target = row[ENERGY + output * TILE :], results[output, launch, cell, start:]
                    for gpu in range(count):
                        target[gpu] = source[gpu]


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
    with_delay: int,
    favourites: np.ndarray,
    kept: np.ndarray,
    winners: np.ndarray,
    bottlenecks: np.ndarray,
) -> None:
    """As `loop.best_points`, by energy or energy times time. `kept` gets the time, the energy and the sustained time.

    `favourites` has any launch of each problem.
    """
    cells, problems, gpus = len(weights), len(problem_starts) - 1, speeds.shape[2]
    tile, row, best, delayed = _tile(), _rows(), _rows(), with_delay != 0
    for cell in range(cells):
        for start in range(0, gpus, TILE):
            count = min(TILE, gpus - start)
            load_tile(tile, speeds[speeds_of[cell]], start, count)
            load_tile(tile[speeds.shape[1] * TILE :], rest[rest_of[cell]], start, count)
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
                    # Each dearer step is taken only by a launch that could still win.
                    if turn >= first and not _leads_roughly(asked, steps, done, delayed, tile, count, row, best):
                        continue
                    are_exact = _burst_energies(asked, steps, tile, count, row)
                    if turn >= first and not _leads(row, done, delayed, count, best):
                        continue
                    if not are_exact:
                        _exact_energies(asked, steps, tile, count, row)
                    _keep_thriftier(row, done, delayed, launch, count, best, winner)
                favourites[problem] = winner[count // 2]
                for output in range(3):
                    source, target = best[output * TILE :], kept[output, problem, cell, start:]
                    for gpu in range(count):
                        target[gpu] = source[gpu]
                bottleneck = bottlenecks[problem, cell, start:]
                describe_winners(demand[cell], tile, count, stop, numbers, winner, bottleneck, row)


@inlined
def _leads_roughly(
    demand: np.ndarray,
    weights: np.ndarray,
    work: float,
    with_delay: bool,
    tile: np.ndarray,
    count: int,
    row: np.ndarray,
    best: np.ndarray,
) -> bool:
    """`_leads` of `_rough_energies`. Most launches fail here, so the usual kind is judged without storing a row."""
    if len(weights) > 1 or with_delay or not np.isnan(work) or not weights[0] > 0:
        _rough_energies(demand, weights, tile, count, row)
        return _leads(row, work, with_delay, count, best)
    weight, asked, charge, leads = weights[0], _demand(demand[0], 0), _charge(demand[0], DEMANDS), False
    for gpu in range(count):
        speeds, supply = _speeds(tile, gpu), _supply(tile, SUPPLY + gpu)
        cycles = energy.least_cycles(asked, speeds)
        time_s = cycles * speeds.seconds_per_cycle
        energy_j = ops.minimum(energy.burst(charge, time_s, cycles, supply).energy_j, supply.limit_w * time_s)
        leads |= weight * energy_j <= best[LOSS + gpu]
    return leads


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
