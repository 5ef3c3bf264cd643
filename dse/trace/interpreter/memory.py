"""The values in memory: each region's contents as a function of the index, under the block's own stores."""

from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning.bits import (
    compiled,
    count_ones,
    has,
    inlined,
    mix,
    ones,
    shift_right,
    trailing_zeros,
)
from dse.ptx.meaning.integer_lane import combine
from dse.ptx.meaning.integers import evaluate_integer
from dse.ptx.meaning.real_lane import updated
from dse.ptx.meaning.reals import evaluate_real
from dse.trace.interpreter.state import MAX_LANES, Memory

_HALF_REGION = 1 << c.REGION_SHIFT - 1


@compiled
def locate(operation: Any, base: int, regions: int) -> tuple[int, int]:
    """The region that an access falls in, and its offset there, which is negative just before the region."""
    address = base + operation.offset
    if operation.window:
        return int(np.int64(operation.window)), address << 32 >> 32
    region = address + _HALF_REGION >> c.REGION_SHIFT
    return region if 0 <= region < regions else c.NOWHERE, address - (region << c.REGION_SHIFT)


@compiled
def _key(region: int, offset: int, lane: int) -> int:
    word = offset >> 3
    return (region << c.REGION_SHIFT) + (word * MAX_LANES + lane if region == c.LOCAL else word)


@compiled
def _find(overlay: np.ndarray, key: int, epoch: int) -> Any:
    """The word with this key, or a free one. Neighbouring words stay together, so few pages are touched."""
    slot = key + mix(key >> 6) & len(overlay) - 1
    while overlay[slot].epoch == epoch and overlay[slot].key != key:
        slot = slot + 0x9E3779B1 & len(overlay) - 1
    return overlay[slot]


@compiled
def _stored(state: Any, overlay: np.ndarray, key: int, offset: int, bytes: int) -> tuple[int, int]:
    """What the block has stored in some bytes, and a mask of those that it has."""
    word, shift = _find(overlay, key, state.epoch), 8 * (offset & 7)
    written = shift_right(word.written, shift) & ones(8 * bytes) if word.epoch == state.epoch else 0
    return shift_right(word.value, shift) & written, written


@compiled
def _write(state: Any, overlay: np.ndarray, key: int, offset: int, bytes: int, value: int) -> None:
    word, shift = _find(overlay, key, state.epoch), 8 * (offset & 7)
    if word.epoch != state.epoch:
        if 2 * state.stored_words >= len(overlay):
            state.overlay_full = True
            return
        word.key, word.epoch, word.value, word.written = key, state.epoch, 0, 0
        state.stored_words += 1
    mask = ones(8 * bytes) << shift
    changed = (word.value ^ value << shift) & mask
    state.changes += changed != 0
    word.value ^= changed
    word.written |= mask


@inlined
def load(state: Any, memory: Memory, operation: Any, base: Any, out: Any, first: int, end: int, reals: Any) -> None:
    places, fills, bytes = state.places, memory.fill_registers, np.int64(operation.bytes)
    for lane in range(first, end):
        number, offset = locate(operation, base[lane], len(memory.regions))
        places[lane] = (number << c.REGION_SHIFT) + max(offset, 0) if has(state.guarded, lane) else -1
        out[lane] = 0
    for start in range(first, end):  # one pass for each region that some lane reads
        if places[start] < 0:
            continue
        number = places[start] >> c.REGION_SHIFT
        region = memory.regions[number]
        size, scale = region.element_bytes, trailing_zeros(region.element_bytes)
        last = max(0, region.bytes - 1) >> scale
        for piece in range(max(1, bytes >> scale) if region.result != c.ZERO else 0):
            for lane in range(start, end):
                fills[c.THREAD, lane] = min(((places[lane] & c.OFFSET_MASK) >> scale) + piece, last)
            for fill in memory.fills[region.first_operation : region.end_operation]:
                if fill.code < c.FIRST_REAL:
                    evaluate_integer(fill, fills, np.int64(fill.result), start, end)
                else:
                    evaluate_real(fill, fills, np.int64(fill.result), start, end, reals)
            state.effort += (region.end_operation - region.first_operation) * (4 + (end - start >> 3))
            for lane in range(start, end):
                if places[lane] >> c.REGION_SHIFT == number:
                    element = shift_right(fills[region.result, lane] & ones(8 * size), 8 * (places[lane] & size - 1))
                    out[lane] |= element << 8 * size * piece & ones(8 * bytes)
        for lane in range(start, end):
            if places[lane] >> c.REGION_SHIFT == number:
                offset, value, written = places[lane] & c.OFFSET_MASK, 0, 0
                if state.stored_words:
                    value, written = _stored(state, memory.overlay, _key(number, offset, lane), offset, bytes)
                out[lane] = out[lane] & ~written | value
                region.read |= not written and not operation.cooperates
                places[lane] = -1


@compiled
def store(state: Any, memory: Memory, operation: Any, base: Any, values: Any) -> None:
    for lane in range(state.first_lane, state.end_lane):
        if has(state.guarded, lane):
            number, offset = locate(operation, base[lane], len(memory.regions))
            _write(state, memory.overlay, _key(number, offset, lane), offset, np.int64(operation.bytes), values[lane])


@compiled
def update(state: Any, memory: Memory, operation: Any, values: np.ndarray, olds: Any, in_step: bool) -> None:
    """Applies an atomic lane by lane. `olds` comes with what a load gives, and leaves with what the atomic does."""
    code, type, bytes = np.int64(operation.mode), np.int64(operation.type), np.int64(operation.bytes)
    operands, share = values[operation.b], 0
    if in_step and code == c.INCREMENT:
        for warp in range(state.warps):
            share += count_ones(state.guarded[warp])
    elif in_step:
        for lane in range(state.first_lane, state.end_lane):
            share += operands[lane] if has(state.guarded, lane) else 0
    # Every block is taken to add the same share to a common counter, in the order of their indices.
    before, after = share * values[c.BLOCK, 0], share * (state.blocks - 1 - values[c.BLOCK, 0])
    last = state.end_lane - 1
    while last >= 0 and not has(state.guarded, last):
        last -= 1
    for lane in range(state.first_lane, state.end_lane):
        if has(state.guarded, lane):
            number, offset = locate(operation, values[operation.a, lane], len(memory.regions))
            key = _key(number, offset, lane)
            value, written = _stored(state, memory.overlay, key, offset, bytes)
            olds[lane] = _advanced(olds[lane] & ~written | value, before, code, operands[lane])
            before = 0
            if code >= c.FIRST_REAL:
                new = updated(code, olds[lane], operands[lane], type, operation.flushes)
            else:
                new = combine(code, olds[lane], operands[lane], values[operation.c, lane], type)
            _write(
                state, memory.overlay, key, offset, bytes, _advanced(new, after * (lane == last), code, operands[lane])
            )


@compiled
def _advanced(counter: int, amount: int, code: int, limit: int) -> int:
    return (counter + amount) % ((limit & 0xFFFFFFFF) + 1) if amount and code == c.INCREMENT else counter + amount
