"""One cache, by the average-eviction-time model (Hu et al., 2016).

A cache keeps a line for the *retention time*: the time in which the blocks that use it touch as many lines as it holds.
An access misses if its data was last touched longer ago than that, by its own block or by another. Time is in block
lifetimes. Within one the resident blocks are taken to be in step; beyond it, earlier blocks' data is there too.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dse.standalone import Unit
from dse.workload import record
from dse.workload.record import AGES, DISTANCES, FROM_POOL, KNOTS, LOCAL, Streams, Values

_unit = Unit(__file__, record.__file__)
compiled, inlined = _unit.compiled, _unit.inlined

SECTORS, LINES, WAITS, PIECES, STORES = range(5)  # what is counted; the first three are all that L1 needs
LAST, GRID = KNOTS - 1, KNOTS
RECYCLED_AGE = 0.5  # in lifetimes, from this to twice this: when local memory was last touched by the block before
OCTAVES = 32  # the retention time is sought within this many doublings either side of one lifetime
_LIFETIMES = 2.0 ** np.arange(-OCTAVES, OCTAVES)


class Tables(NamedTuple):
    """A batch of streams' curves and their integrals; the dimensions are workload, stream, (what is counted,) knot."""

    older: np.ndarray  # accesses of a block by age
    new: np.ndarray  # share of its first touches, by distance in blocks
    growth: np.ndarray  # footprint of so many consecutive blocks, in footprints of one; then at `GRID`, of all
    held: np.ndarray  # lines that a block touches in so much of its lifetime
    draws_from: np.ndarray
    recycled: np.ndarray  # 1 for local memory, which a block takes over from the one whose place it has


def tabulate(streams: Streams, blocks: np.ndarray) -> Tables:
    def integral(curve: np.ndarray, knots: np.ndarray) -> np.ndarray:
        steps = np.diff(knots).astype(np.float32)
        return np.concatenate([np.zeros_like(curve[..., :1]), np.cumsum(curve[..., :-1] * steps, axis=-1)], axis=-1)

    s = streams
    # A traced round can be charged to another stream at each age, and a larger cache must not then miss more.
    waits = np.maximum.accumulate(s.waits[..., ::-1], axis=-1)[..., ::-1]
    older = np.stack([s.load_sectors, s.load_lines, waits, s.load_pieces, s.store_sectors], axis=2)
    new = np.stack([s.new_sectors, s.new_lines, s.new_waits, s.new_pieces, s.new_sectors], axis=2)
    growth = integral(new, DISTANCES)
    grid_footprint = np.maximum(1, blocks[:, None, None, None] * new[..., -1:])
    lines = s.load_lines + s.store_lines
    tables = (
        older,
        new,
        np.concatenate([growth, np.minimum(growth[..., -1:], grid_footprint)], axis=-1),
        np.minimum(integral(lines, AGES), lines[..., -1:]),
        s.draws_from,
        s.route == LOCAL,
    )
    return Tables(*(np.ascontiguousarray(table, np.float32) for table in tables))


@inlined
def _log2(x: float) -> float:
    """Exact at powers of two and linear between them, as interpolation between the knots needs."""
    return np.float32(x).view(np.int32) / 2.0**23 - 127


@inlined
def _at(curve: np.ndarray, knot: float) -> float:
    knot = min(max(knot, 0.0), LAST)
    below = min(int(knot), LAST - 1)
    return curve[below] + (knot - below) * (curve[below + 1] - curve[below])


@inlined
def _footprint(growth: np.ndarray, blocks: float) -> float:
    """The grid's limit comes after interpolation. On the knots it would also cut what fewer blocks touch."""
    return max(1.0, min(_at(growth, _log2(blocks) + 1), growth[GRID]))


@inlined
def _growth(growth: np.ndarray, blocks: float, caches: float) -> float:
    """Footprint of `blocks` blocks in one of `caches` caches, to which consecutive blocks are dealt out."""
    footprint_of_all = _footprint(growth, blocks * caches)
    if caches == 1:
        return footprint_of_all
    # A block's data has x other users in the same cache: (1 - exp(-x)) / x of it counts, as a ratio of polynomials.
    x = max(0.0, blocks * caches / footprint_of_all - 1) / caches
    return max(1.0, blocks * (1 + x / 2) / (1 + x * (1 + x / 2)))


@inlined
def _footprints(held: np.ndarray, retention: float) -> float:
    """How many of a block's footprints it and its successors touch in this time."""
    return retention if retention > 1 else _at(held, _log2(retention) + LAST) / max(held[LAST], 1e-9)


@inlined
def _missed_in_pool(new: np.ndarray, growth: np.ndarray, others: float, total: float, caches: float) -> float:
    """The share of random accesses that so many footprints of other blocks don't cover."""
    steady = _at(new, _log2(others / 1.5) + 1) if others > 1.5 else 1 - others / 1.5 * (1 - new[1])
    return max(steady, _growth(growth, total, 1.0) / total if caches > 1 else 0.0)


@inlined
def _occupied_lines(
    held: np.ndarray,
    growth: np.ndarray,
    draws_from: np.ndarray,
    recycled: np.ndarray,
    copies: np.ndarray,
    retention: float,
    resident: float,
    caches: float,
) -> float:
    lines = 0.0
    for s in range(len(copies)):
        if copies[s] == 0:
            continue
        if draws_from[s]:
            draws = resident * _footprints(held[s], retention)
            among = 1.0 if draws_from[s] == FROM_POOL else caches  # it does not matter which blocks draw
            lines += copies[s] * held[s, LAST] * min(draws, _growth(growth[s, LINES], max(1.0, draws), among))
        else:
            blocks = resident if recycled[s] else resident * max(1.0, retention)
            lines += copies[s] * _at(held[s], _log2(retention) + LAST) * _growth(growth[s, LINES], blocks, caches)
    return lines


@inlined
def _none_came_here(growth: np.ndarray, blocks: float, total: float, caches: float) -> float:
    """The share of a block's data that none of so many earlier blocks on the same cache has used."""
    window = min(blocks, total) * caches
    sharers = max(0.0, window / _footprint(growth, window) - 1) / caches
    unused = (1 - 1 / max(1.0, growth[GRID])) / (1 + sharers * (1 + sharers / 2))
    return max(unused, _growth(growth, total, caches) / total)


@inlined
def _missed_share(
    new: np.ndarray, growth: np.ndarray, in_step: float, retention: float, resident: float, total: float, caches: float
) -> float:
    """Of the accesses that a block's own past does not cover, the share that other blocks don't either."""
    if retention < 1:
        return in_step
    remembered = resident * retention
    if caches == 1:
        return min(in_step, _at(new, _log2(remembered / 1.5) + 1))
    return min(in_step, _none_came_here(growth, remembered, total, caches))


class Users(NamedTuple):
    """Each of the `caches` caches serves `resident` blocks at once and `total` in all."""

    resident: Values
    total: Values
    caches: Values
    longest_retention: Values = np.inf  # if they invalidate it; local memory stays
    pinned_retention: Values = 0  # of the lines that a block is waiting for, as far as one block's fit


class Room(NamedTuple):
    """A `warm` cache keeps all of the launch before up to `kept_share` of its capacity, and none past `lost_share`.

    Sets fill unevenly and replacement is not true LRU, so misses are averaged over three capacities, which are
    `unevenness` times each other.
    """

    capacity_lines: Values
    warm: Values
    unevenness: Values
    kept_share: Values
    lost_share: Values


def footprint_lines(tables: Tables, which: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """What so many consecutive blocks touch, by stream and point."""
    shape = np.broadcast_shapes(which.shape, blocks.shape)
    lines = np.empty((tables.held.shape[1], math.prod(shape)), np.float32)
    which, blocks = (np.broadcast_to(each, shape).flatten() for each in (which, blocks))
    _fill_footprints(tables, which, blocks.astype(np.float32), lines)
    return lines.reshape(len(lines), *shape)


@compiled
def _fill_footprints(tables: Tables, which: np.ndarray, blocks: np.ndarray, lines: np.ndarray) -> None:
    for p in range(len(which)):
        w = which[p]
        for s in range(len(lines)):
            lines[s, p] = tables.held[w, s, LAST] * _growth(tables.growth[w, s, LINES], float(blocks[p]), 1.0)


def misses(tables: Tables, which: np.ndarray, copies: np.ndarray, users: Users, room: Room, counted: int) -> np.ndarray:
    """Misses of a block, by what is counted, stream and point. All arguments broadcast to the points.

    `copies[stream]` is how many times a stream's line is held, and 0 if it bypasses the cache. Points that differ only
    in their `room` are a *group*, and share most of the work.
    """
    shape = np.broadcast_shapes(which.shape, copies.shape[1:], *map(np.shape, (*users, *room)))
    of_groups = np.broadcast_shapes((1,) * len(shape), which.shape, copies.shape[1:], *map(np.shape, users))
    order = sorted(range(len(shape)), key=lambda axis: of_groups[axis] == 1)
    groups, streams = math.prod(of_groups), len(copies)

    def packed(fields: Sequence[Values], over: tuple[int, ...]) -> np.ndarray:
        table = np.empty((len(fields), *(over[axis] for axis in order)), np.float32)
        for row, field in enumerate(fields):
            table[row, ...].transpose(np.argsort(order))[...] = field
        return table.reshape(len(fields), groups, math.prod(over) // max(groups, 1))

    rooms = packed(room, shape)
    missed = np.zeros((counted, streams, *rooms.shape[1:]), np.float32)
    scratch = np.empty(2 * OCTAVES), np.empty((3, rooms.shape[2])), np.empty(rooms.shape[2])
    copies = packed(list(copies), of_groups)[..., 0].T.copy()
    which = np.broadcast_to(which, of_groups).flatten()
    _fill_misses(tables, which, copies, packed(users, of_groups), rooms, *scratch, missed)
    missed = missed.reshape(counted, streams, *(shape[axis] for axis in order))
    return missed.transpose(0, 1, *(2 + np.argsort(order)))


@compiled
def _fill_misses(
    tables: Tables,
    which: np.ndarray,
    copies: np.ndarray,
    users: np.ndarray,
    rooms: np.ndarray,
    lines_by_octave: np.ndarray,
    retentions: np.ndarray,
    cold: np.ndarray,
    missed: np.ndarray,
) -> None:
    for group in range(len(which)):
        w, mine = which[group], copies[group]
        k, n, c = float(users[0, group, 0]), float(users[1, group, 0]), float(users[2, group, 0])
        if not _find_retentions(tables, w, mine, k, c, rooms[:, group], lines_by_octave, retentions, cold):
            continue
        for s in range(len(mine)):
            longest = np.inf if tables.recycled[w, s] else float(users[3, group, 0])
            pinned = float(users[4, group, 0])
            for q in range(len(missed) if mine[s] else 0):
                if tables.older[w, s, q].any():
                    _add_misses(tables, w, s, q, k, n, c, longest, pinned, retentions, cold, missed[q, s, group])


@inlined
def _find_retentions(
    tables: Tables,
    w: int,
    copies: np.ndarray,
    resident: float,
    caches: float,
    rooms: np.ndarray,
    lines_by_octave: np.ndarray,
    retentions: np.ndarray,
    cold: np.ndarray,
) -> bool:
    """Fills in `retentions[capacity, point]`, and the share of the data that is `cold`. False if none is."""
    held, growth, draws_from, recycled = tables.held[w], tables.growth[w], tables.draws_from[w], tables.recycled[w]
    everything = _occupied_lines(held, growth, draws_from, recycled, copies, 2.0**OCTAVES, resident, caches)
    if everything == 0:
        return False
    any_cold = False
    for octave in range(len(lines_by_octave)):
        lines_by_octave[octave] = -1  # not known yet
    for p in range(len(cold)):
        capacity_lines, warm, unevenness = rooms[0, p], rooms[1, p], np.float64(rooms[2, p])
        kept_share, lost_share = rooms[3, p], rooms[4, p]
        cold[p] = min(1.0, (everything / capacity_lines - kept_share) / (lost_share - kept_share)) if warm else 1.0
        if cold[p] <= 0:
            continue
        any_cold = True
        shares = 1 / unevenness, 1.0, unevenness
        for at in range(len(shares)):
            capacity = shares[at] * capacity_lines
            if everything <= capacity:
                retentions[at, p] = 2.0**OCTAVES
                continue
            short, long, few, many = 0, 2 * OCTAVES, 0.0, everything
            while long > short + 1:
                middle = (short + long) >> 1
                lines = lines_by_octave[middle]
                if lines < 0:
                    retention = _LIFETIMES[middle]
                    lines = _occupied_lines(held, growth, draws_from, recycled, copies, retention, resident, caches)
                    lines_by_octave[middle] = lines
                if lines <= capacity:
                    short, few = middle, lines
                else:
                    long, many = middle, lines
            retentions[at, p] = _LIFETIMES[short] * (1 + (capacity - few) / (many - few))
    return any_cold


@inlined
def _add_misses(
    tables: Tables,
    w: int,
    s: int,
    q: int,
    resident: float,
    total: float,
    caches: float,
    longest_retention: float,
    pinned_retention: float,
    retentions: np.ndarray,
    cold: np.ndarray,
    missed: np.ndarray,
) -> None:
    """Of stream `s` of workload `w`, and of what `q` counts."""
    older, new, growth, held = tables.older[w, s, q], tables.new[w, s, q], tables.growth[w, s, q], tables.held[w, s]
    recycled, draws_from = tables.recycled[w, s], tables.draws_from[w, s]
    in_step = _growth(growth, resident, caches) / resident
    last_retention = own = others = 0.0
    for p in range(len(missed)):
        for at in range(0 if cold[p] <= 0 else 3):
            retention = min(retentions[at, p], longest_retention)
            if retention != last_retention:  # it stays the same wherever everything fits
                last_retention = retention
                own = _at(older, _log2(retention / 1.5) + LAST)  # a knot's mean belongs to the middle of its octave
                if own == 0:
                    continue
                if recycled:  # its last user touched it about a lifetime ago
                    others = min(1.0, max(0.0, 1 - _log2(retention / RECYCLED_AGE)))
                elif not draws_from:
                    others = _missed_share(new, growth, in_step, retention, resident, total, caches)
                    if q == WAITS:  # blocks that start together all wait for the one that asked first
                        others += (1 - others) * resident / total
                else:
                    other_draws = resident * _footprints(held, retention) - min(1.0, _footprints(held, retention))
                    if draws_from != FROM_POOL and caches > 1:
                        others = _none_came_here(growth, other_draws, total, caches)
                    else:
                        others = _missed_in_pool(new, growth, other_draws, total, caches)
                alone_retention = min(pinned_retention, resident * retention, longest_retention)
                if alone_retention > retention:  # it misses no more than with only its own lines, kept for that long
                    others = min(others, _at(older, _log2(alone_retention / 1.5) + LAST) / own)
            if own != 0:
                missed[p] += cold[p] * own * others / 3
