"""The log of a block's memory requests. When it grows long it is thinned, and each site's weights make up for that."""

from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning.bits import compiled, trailing_zeros
from dse.trace.interpreter.memory import locate
from dse.trace.interpreter.state import DEVICE_WIDE, ON_CHIP, PREVIEWING, UNLOGGED, WARPS, Log

FULL_ROWS = 24_000  # beyond these, a site is logged for only so many steps
THINNED_STEPS = 48
THINNED_ROWS = 96_000  # and beyond these, once
_MOST_BOX_WORDS = 1 << 13  # more would not fit in shared memory, and comes of a map that is not one
_ON_CHIP_ROWS = 256  # for one run of a basic block: shared and constant requests are logged for only some warps


@compiled
def _is_wanted(state: Any, site: Any) -> bool:
    if state.mode == PREVIEWING:
        return site.steps == 0
    return state.rows < FULL_ROWS or site.logged == 0 or (site.steps < THINNED_STEPS and state.rows < THINNED_ROWS)


@compiled
def _translate(operation: Any, regions: np.ndarray, bases: np.ndarray, lanes: int, addresses: np.ndarray) -> int:
    """Writes the addresses of the lanes that are in the same space as the first one, and gives those lanes."""
    first = locate(operation, bases[trailing_zeros(lanes)], len(regions))[0]
    region = regions[first]
    origin, start = region.origin, 0 if operation.window else first << c.REGION_SHIFT
    limit, wrap = region.bytes - operation.bytes, 0xFFFFFFFF if operation.window else -1
    shift, outside = operation.offset - start, 0
    for lane in range(len(bases)):
        offset, active = bases[lane] + shift & wrap, -(lanes >> lane & 1)
        addresses[lane] = origin + offset & active
        outside |= (offset | limit - offset) & active
    if outside >= 0:
        return lanes
    for lane in range(len(bases)):
        number, offset = locate(operation, bases[lane], len(regions))
        if regions[number].space != region.space:
            lanes &= ~(1 << lane)
        addresses[lane] = regions[number].origin + max(offset, 0) if lanes >> lane & 1 else 0
        regions[number].overrun |= lanes >> lane & 1 != 0 and not 0 <= offset <= regions[number].bytes - operation.bytes
    return lanes


@compiled
def _keep_row(state: Any, log: Log, operation: Any, region: Any, warp: int, lanes: int) -> None:
    """Its addresses are in place."""
    if state.rows + 1 < len(log.rows):
        row = log.rows[state.rows]
        row.site, row.space, row.kind, row.warp = operation.site, region.space, operation.mode, warp
        row.word_bytes = operation.bytes if operation.bytes else region.element_bytes
        row.step, row.mask, row.weight, row.clock = state.steps, lanes, state.weight[WARPS], state.clock
        log.sites[operation.site].logged += row.weight
        state.rows += 1


@compiled
def _log_box(
    state: Any, log: Log, region: Any, operation: Any, warp: int, start: int, extent: int, pitch: int, wanted: bool
) -> None:
    """As requests whose lanes each have a sector. The box starts at an offset in its region."""
    rows, row_bytes, word = extent >> c.BOX_ROWS_SHIFT, extent & (1 << c.BOX_ROWS_SHIFT) - 1, c.BOX_WORD_BYTES
    if not rows or not row_bytes:
        return
    region.overrun |= start < 0 or start + (rows - 1) * pitch + row_bytes > region.bytes
    row_words = (start % word + row_bytes + word - 1) // word
    words = min(rows * row_words, _MOST_BOX_WORDS)
    for first in range(0, words, 32):
        lanes = min(32, words - first)
        if wanted and region.reach == DEVICE_WIDE:
            for lane in range(32):
                offset = max(0, start + (first + lane) // row_words * pitch) + (first + lane) % row_words * word
                log.addresses[state.rows, lane] = region.origin + offset // word * word if lane < lanes else 0
            _keep_row(state, log, operation, region, warp, (1 << lanes) - 1)
            state.effort += 8
        log.sites[operation.site].requests += state.weight[WARPS]
        state.clock += 1


@compiled
def log_by_lane(state: Any, log: Log, regions: np.ndarray, operation: Any, values: np.ndarray) -> None:
    """A note or a box, which each lane that passes the guard has for itself."""
    site, weight, first_row = log.sites[operation.site], state.weight[WARPS], state.rows
    wanted = _is_wanted(state, site)
    for warp in range(state.first_lane >> 5, state.end_lane >> 5):
        site.reached += weight * (state.active[warp] != 0)
        lanes = state.guarded[warp]
        while lanes:
            lane = 32 * warp + trailing_zeros(lanes)
            lanes &= lanes - 1
            b, third = values[operation.b, lane], values[operation.c, lane]
            if operation.mode == c.NOTE:
                site.requests += weight
                site.noted[0] += weight * b
                site.noted[1] += weight * third
            else:
                number, start = locate(operation, values[operation.a, lane], len(regions))
                _log_box(state, log, regions[number], operation, warp, start, b, third, wanted)
    site.steps += state.rows > first_row
    state.steps += 1


@compiled
def log_access(state: Any, log: Log, regions: np.ndarray, operation: Any, bases: np.ndarray, accesses: int) -> None:
    """`accesses` is how many the basic block has."""
    site, weight, previewing = log.sites[operation.site], state.weight[WARPS], state.mode == PREVIEWING
    wanted, first_row, stride = _is_wanted(state, site), state.rows, 1
    first_warp, end_warp = state.first_lane >> 5, state.end_lane >> 5
    while 2 * stride < end_warp - first_warp and accesses * (end_warp - first_warp) > stride * _ON_CHIP_ROWS:
        stride *= 2
    for warp in range(first_warp, end_warp):
        lanes, own = state.guarded[warp], bases[32 * warp : 32 * warp + 32]
        site.reached += weight * (state.active[warp] != 0)
        while lanes:
            region = regions[locate(operation, own[trailing_zeros(lanes)], len(regions))[0]]
            on_chip = region.reach == ON_CHIP
            if previewing:
                kept = wanted and region.reach == DEVICE_WIDE
            else:
                in_turn = not on_chip or operation.mode == c.SIGNAL or (warp + state.steps) & stride - 1 == 0
                kept = wanted and region.reach != UNLOGGED and (in_turn or site.logged == 0)
            done = lanes
            if kept or (previewing and not on_chip):  # a preview still checks the bounds
                done = _translate(operation, regions, own, lanes, log.addresses[state.rows])
                state.effort += 8
            lanes &= ~done
            site.requests += weight
            if kept:
                _keep_row(state, log, operation, region, warp, done)
            state.clock += region.reach > ON_CHIP
    site.steps += state.rows > first_row
    state.steps += 1
