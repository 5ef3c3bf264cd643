"""Reuse inside a block: how long ago each sector, piece and line that a request touches was last touched."""

from typing import NamedTuple

import numpy as np

from dse.jit import compiler
from dse.ptx import codes
from dse.ptx.codes import ATOMIC, STORE
from dse.workload import record
from dse.workload.record import AGES, KNOTS

compiled = compiler(__file__, record.__file__, codes.__file__, allocates=False)

# A site's curves. The last five are plain counts, in the first knot.
LOAD_SECTORS, LOAD_PIECES, LOAD_LINES, STORE_SECTORS, STORE_LINES, WAITS = range(6)
REWRITTEN, FETCHING, FOLLOWING, ADJOINING, INTERRUPTED = range(6, 11)
NEVER = -1e30
# What is kept for each line: four sectors each of these times; the step and the burst that last touched it, and the
# words loaded by then; and the adjacent run and the unbroken run that last stored to it
TOUCHED, STORED, TOUCHED_BEFORE_STEP, STEP, BURST, LOADED, ADJACENT, UNBROKEN = 0, 4, 8, 12, 13, 14, 15, 16

BURST_WORDS = 24  # that a thread has registers to load ahead of their use
INTERLEAVED_SHARE = 0.25  # of an SM's warps, those whose bursts pass through L1 together


class Loaded(NamedTuple):
    """Each sector of each load."""

    rows: np.ndarray
    sectors: np.ndarray
    ages: np.ndarray  # before the load's step


@compiled
def add_distance(histogram: np.ndarray, knots: np.ndarray, distance: float, weight: float) -> None:
    """Split a weight between two knots so that, summed from the right, each knot holds the mean up to the next."""
    if distance > knots[-1]:
        histogram[KNOTS - 1] += weight
        return
    octave = int(np.float32(distance / knots[1]).view(np.int32) >> 23) - 126
    below = min(max(octave, 0), KNOTS - 2)
    beyond = 1.0 if below == 0 else (distance - knots[below]) / (knots[below + 1] - knots[below])
    histogram[below] += weight * beyond
    if below > 0:
        histogram[below - 1] += weight * (1 - beyond)


@compiled
def _slot(keys: np.ndarray, line: int) -> int:
    slot = ((line * 0x2545F4914F6CDD1D) >> 29) & (len(keys) - 1)
    while keys[slot] != line and keys[slot] != 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@compiled
def _group_by_line(addresses: np.ndarray, mask: int, lines: np.ndarray, sectors: np.ndarray) -> int:
    """Fill in a request's distinct lines and the bits of each one's sectors, and return how many there are."""
    count, highest = 0, -1
    for lane in range(32):
        if (mask >> lane) & 1:
            line, at = addresses[lane] >> 7, count - 1
            if line > highest:
                at, highest = -1, line
            while at >= 0 and lines[at] != line:
                at -= 1
            if at < 0:
                at, count = count, count + 1
                lines[at], sectors[at] = line, 0
            sectors[at] |= 1 << ((addresses[lane] >> 5) & 3)
    return count


def reuse_ages(*requests: np.ndarray, most_lines: int, histograms: np.ndarray) -> tuple[np.ndarray, np.ndarray, Loaded]:
    """As `_add_ages`. Returns the sectors that the block touched, the row that first touched each, and all loads."""
    size = max(64, 1 << (2 * most_lines - 1).bit_length())
    table = np.zeros(size, np.int64), np.empty(size, np.int32), np.empty((most_lines, UNBROKEN + 1))
    sectors, rows = np.empty(4 * most_lines, np.int64), np.empty(4 * most_lines, np.int32)
    loaded = np.empty_like(rows), np.empty_like(sectors), np.empty(4 * most_lines, np.float32)
    firsts, loads = _add_ages(*requests, histograms, (*table, sectors, rows, *loaded, *np.empty((2, 32), np.int64)))
    return sectors[:firsts], rows[:firsts], Loaded(*(column[:loads] for column in loaded))


@compiled
def _add_ages(
    site: np.ndarray,
    kind: np.ndarray,
    step: np.ndarray,
    burst: np.ndarray,
    loaded: np.ndarray,
    adjacent_run: np.ndarray,
    unbroken_run: np.ndarray,
    weight: np.ndarray,
    step_weight: np.ndarray,
    clock: np.ndarray,
    mask: np.ndarray,
    addresses: np.ndarray,
    histograms: np.ndarray,
    room: tuple[np.ndarray, ...],
) -> tuple[int, int]:
    """Add one block's requests to `histograms[site, curve]`. `clock` is in lifetimes of the block.

    A burst is one warp's run of loads, which follow each other sooner than their steps say, and `loaded` the words
    that a thread has loaded so far. An adjacent run of stores has nothing between them, and an unbroken one only
    arithmetic. In `step_weight` the warps of a step count as one, since the slowest warp is in every step.
    """
    keys, entries, past, first_sectors, first_rows, load_rows, load_sectors, load_ages, lines, sectors = room
    known = firsts = noted = 0
    for row in range(len(site)):
        now, w, curves = clock[row], weight[row], histograms[site[row]]
        loads, stores = kind[row] != STORE, kind[row] == STORE or kind[row] == ATOMIC
        oldest = now
        for at in range(_group_by_line(addresses[row], mask[row], lines, sectors)):
            slot = _slot(keys, lines[at])
            if keys[slot] == 0:
                keys[slot], entries[slot], known = lines[at], known, known + 1
                past[known - 1] = NEVER
            line = past[entries[slot]]
            if line[STEP] != step[row]:
                # A warp that hits on another's miss of the same step waits just as long.
                line[STEP] = step[row]
                for s in range(4):
                    line[TOUCHED_BEFORE_STEP + s] = line[TOUCHED + s]
            in_burst = line[BURST] == burst[row] and loaded[row] - line[LOADED] <= BURST_WORDS
            is_lacking = False
            for s in range(4):
                is_lacking |= (sectors[at] >> s) & 1 == 1 and line[TOUCHED + s] == NEVER
            if is_lacking and not stores:
                curves[FETCHING, 0] += w
                curves[FOLLOWING, 0] += w * in_burst
            if in_burst:
                for s in range(4):
                    if line[TOUCHED + s] != NEVER:
                        line[TOUCHED + s] = now - INTERLEAVED_SHARE * (now - line[TOUCHED + s])
            line[BURST], line[LOADED] = burst[row], loaded[row]
            low, high = max(line[0], line[1]), max(line[2], line[3])
            add_distance(curves[LOAD_LINES if loads else STORE_LINES], AGES, now - max(low, high), w)
            if loads and sectors[at] & 3:
                add_distance(curves[LOAD_PIECES], AGES, now - low, w)
            if loads and sectors[at] & 12:
                add_distance(curves[LOAD_PIECES], AGES, now - high, w)
            for s in range(4):
                if not (sectors[at] >> s) & 1:
                    continue
                if line[TOUCHED + s] == NEVER:
                    first_sectors[firsts], first_rows[firsts], firsts = 4 * lines[at] + s, row, firsts + 1
                if loads:
                    add_distance(curves[LOAD_SECTORS], AGES, now - line[TOUCHED + s], w)
                    oldest = min(oldest, line[TOUCHED_BEFORE_STEP + s])
                    load_rows[noted], load_sectors[noted] = row, 4 * lines[at] + s
                    load_ages[noted], noted = now - line[TOUCHED_BEFORE_STEP + s], noted + 1
                    if line[STORED + s] == line[TOUCHED + s] != NEVER:
                        curves[REWRITTEN, 0] += w
                if stores:
                    add_distance(curves[STORE_SECTORS], AGES, now - line[STORED + s], w)
                    if line[STORED + s] != NEVER:
                        curves[ADJOINING, 0] += w * (line[ADJACENT] == adjacent_run[row])
                        curves[INTERRUPTED, 0] += w * (line[UNBROKEN] != unbroken_run[row])
                    line[STORED + s] = now
                line[TOUCHED + s] = now
            if stores:
                line[ADJACENT], line[UNBROKEN] = adjacent_run[row], unbroken_run[row]
        if loads:
            add_distance(curves[WAITS], AGES, now - oldest, step_weight[row])
    return firsts, noted
