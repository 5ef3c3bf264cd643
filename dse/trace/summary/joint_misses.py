"""How often any load of a round misses. Loads that walk along in step miss together, and cost one wait between them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dse.trace.records import Round, Trace
from dse.trace.summary.ages import Loaded
from dse.trace.summary.log import Log
from dse.trace.summary.sharing import survival
from dse.workload.record import AGES, KNOTS

MOST_SECTORS = 30_000  # beyond these, only some runs of trips are kept
RUN_TRIPS = 16  # the most that the assembler writes out as one
_SCRAMBLE = 0.6180339887498949  # picks runs of every phase
_MERGED, _APART = -1, -2  # in place of a round: the load is part of a wider one; it is several that are awaited apart


class Trips(NamedTuple):
    """A row for each sector of each load. A trip is a warp's way down the code, until it jumps back."""

    warp: np.ndarray  # numbered through all samples
    trip: np.ndarray  # of its warp
    place: np.ndarray  # the same for one trip's loads of one sector, which are in the order of the PTX
    ptx_line: np.ndarray
    runs: np.ndarray  # of that line, by the slowest warp
    stream: np.ndarray
    weight: np.ndarray
    knot: np.ndarray  # the sector's age, as a position among the knots


def find_trips(trace: Trace, log: Log, loaded: Loaded, step_weights: np.ndarray, stream_of_site: np.ndarray) -> Trips:
    rows, warps = log.rows, log.sample * (1 + int(log.rows.warp.max(initial=0))) + log.rows.warp
    by_warp = np.argsort(warps, kind="stable")
    moved, stepped, begins = (np.diff(each[by_warp], prepend=-1) for each in (rows.instruction, rows.step, warps))
    is_matrix = trace.matching("^wmma")[rows.instruction[by_warp]]  # which is several steps
    numbers = np.cumsum((moved < 0) | ((moved == 0) & (stepped != 0) & ~is_matrix) | (begins != 0))
    trips, own_trips = np.empty((2, len(warps)), np.int64)
    trips[by_warp], own_trips[by_warp] = numbers, numbers - np.maximum.accumulate(numbers * (begins != 0))

    is_kept = (trips - own_trips % RUN_TRIPS - 1) * _SCRAMBLE % 1 * len(loaded.rows) <= MOST_SECTORS
    kept = np.flatnonzero(is_kept[loaded.rows])
    kept = kept[np.lexsort((loaded.sectors[kept], trips[loaded.rows[kept]]))]
    row, sector, age = (column[kept] for column in loaded)
    return Trips(
        warp=warps[row],
        trip=own_trips[row],
        place=np.cumsum((np.diff(trips[row], prepend=-1) | np.diff(sector, prepend=-1)) != 0),
        ptx_line=trace.ptx_lines[rows.instruction[row]],
        runs=trace.path_counts[rows.instruction[row]],
        stream=stream_of_site[log.site[row]],
        weight=step_weights[row],
        knot=np.interp(age, AGES[1:], np.arange(1, KNOTS), right=KNOTS),
    )


def joint_chances(trips: Trips, rounds: Sequence[Round], order: np.ndarray) -> tuple[np.ndarray, set[tuple[int, int]]]:
    """By round, stream and age: that the stream is the first of `order` to miss. And each round and line in that."""
    lines, first, line = np.unique(trips.ptx_line, return_index=True, return_inverse=True)
    copies = _copies(rounds, dict(zip(lines.tolist(), trips.runs[first].tolist(), strict=True)))
    counts = np.array(list(map(len, copies.values())), np.int64)
    copy = trips.trip % counts[line]
    number = np.fromiter(chain(*copies.values()), np.int64)[(counts.cumsum() - counts)[line] + copy]
    trips = trips._replace(trip=(trips.trip - copy) * (1 + trips.warp.max(initial=0)) + trips.warp)
    trip, place, stream, weight, knot, number = (
        column[number != _APART] for column in (trips.trip, trips.place, trips.stream, trips.weight, trips.knot, number)
    )

    # The assembler reorders loads, and the first one to ask for a sector is the one that misses.
    slots, ranks = len(rounds) + 1, np.argsort(order)
    number = np.sort(place * slots + number % slots) % slots
    waits, first, wait = np.unique(trip * slots + number, return_index=True, return_inverse=True)
    oldest = np.zeros((len(waits), len(order)))
    np.maximum.at(oldest.ravel(), wait * len(order) + ranks[stream], knot)

    any_so_far = _older_shares(np.maximum.accumulate(oldest, axis=1), waits % slots, weight[first], slots)
    chances, seen = np.diff(any_so_far[:-1], axis=1, prepend=0)[:, ranks], set(number[first].tolist())
    return chances, {(each, line) for line, own in copies.items() for each in seen.intersection(own)}


def _copies(rounds: Sequence[Round], runs: dict[int, float]) -> dict[int, list[int]]:
    """For each line, the rounds that wait for it in turn: several if the assembler has written its loop out."""
    waits: dict[int, list[int]] = defaultdict(list)
    for number, (_, lines) in enumerate(rounds):
        for line in lines:
            waits[line].append(number)

    def in_turn(line: int) -> list[int]:
        if line not in waits:
            return [_MERGED]
        most = max(rounds[number].times for number in waits[line])
        usual = [number for number in waits[line] if rounds[number].times >= most / 2]  # not a first trip or a rest
        if most * len(usual) < 1.5 * runs[line]:
            return usual
        return usual[:1] if usual[0] == usual[-1] else [_APART]

    return {line: in_turn(line) for line in runs}


def _older_shares(knots: np.ndarray, groups: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """For each group of rows, and each column, the curve over ages."""
    beyond, knot = np.modf(knots)
    shape = count, knots.shape[1], KNOTS + 2
    cells = np.ravel_multi_index((groups[:, None], np.arange(shape[1]), knot.astype(np.int64)), shape).ravel()
    shares = (weights[:, None] * np.array([1 - beyond, beyond])).ravel()
    older = survival(np.bincount(np.append(cells, cells + 1), shares, np.prod(shape)).reshape(shape))
    return older[..., 1:-1] / np.maximum(older[..., :1], 1e-9)
