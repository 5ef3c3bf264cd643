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
from dse.trace.interpreter.state import MAX_LANES, ORIGIN_BITS, Memory

_HALF_REGION = 1 << c.REGION_SHIFT - 1
_EXTENT_MASK = (1 << c.EXTENT_BITS) - 1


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
    state.origins |= word.origins if written else 0
    return shift_right(word.value, shift) & written, written


@compiled
def _claim(state: Any, overlay: np.ndarray, word: Any, key: int) -> bool:
    """Takes a word that `_find` gave, if there is room."""
    if word.epoch != state.epoch:
        if 2 * state.stored_words >= len(overlay):
            state.overlay_full = True
            return False
        word.key, word.epoch, word.value, word.written, word.source, word.origins = key, state.epoch, 0, 0, 0, 0
        state.stored_words += 1
    return True


@compiled
def _write(state: Any, overlay: np.ndarray, key: int, offset: int, bytes: int, value: int) -> None:
    word, shift = _find(overlay, key, state.epoch), 8 * (offset & 7)
    if not _claim(state, overlay, word, key):
        return
    mask = ones(8 * bytes) << shift
    word.origins = state.origins | (word.origins if word.source or word.written & ~mask else 0)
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
        if state.copied and places[lane] >= 0:  # what a copy brought is looked up where it came from
            word = _find(memory.overlay, _key(number, offset, lane), state.epoch)
            if word.epoch == state.epoch and 0 < word.source >> c.REGION_SHIFT < len(memory.regions):
                places[lane] = word.source + (offset & 7)
                state.origins |= word.origins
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
                value, written = 0, 0
                if state.stored_words:
                    own, offset = locate(operation, base[lane], len(memory.regions))
                    offset = max(offset, 0)
                    value, written = _stored(state, memory.overlay, _key(own, offset, lane), offset, bytes)
                out[lane] = out[lane] & ~written | value
                if not written and not operation.cooperates:
                    region.read = True
                    state.origins |= 1 << number % ORIGIN_BITS
                places[lane] = -1


@compiled
def store(state: Any, memory: Memory, operation: Any, base: Any, values: Any) -> None:
    for lane in range(state.first_lane, state.end_lane):
        if has(state.guarded, lane):
            number, offset = locate(operation, base[lane], len(memory.regions))
            _write(state, memory.overlay, _key(number, offset, lane), offset, np.int64(operation.bytes), values[lane])


@compiled
def copy_boxes(state: Any, memory: Memory, operation: Any, targets: Any, corners: Any) -> None:
    """The rows of a box land one after another, with zeros for what lies outside the tensor."""
    for lane in range(state.first_lane, state.end_lane):
        if not has(state.guarded, lane):
            continue
        region, offset = locate(operation, targets[lane], len(memory.regions))
        (row_bytes, first_byte, end_byte), rows = _extents(state, np.int64(0), lane), 1
        for axis in range(1, operation.mode):
            rows *= _extents(state, axis, lane)[0]
        swizzled = (1 << (state.strides[0, lane] & 3)) - 1 << 4
        for row in range(min(rows, _EXTENT_MASK // max(1, row_bytes))):
            source, rest, is_inside = corners[lane], row, True
            for axis in range(1, operation.mode):
                length, first, end = _extents(state, axis, lane)
                rest, index = rest // length, rest % length
                source, is_inside = source + index * state.strides[axis, lane], is_inside and first <= index < end
            for byte in range(0, row_bytes, 8):
                inside = _low_bytes(end_byte - byte) & ~_low_bytes(first_byte - byte)
                place = offset + row * row_bytes + byte
                place ^= place >> 3 & swizzled  # the number of a line of 128 B moves its pieces of 16 B
                _copy_word(state, memory.overlay, _key(region, place, lane), source + byte, inside * is_inside)
            state.effort += 4 + (row_bytes >> 3)
        state.copied, state.changes = True, state.changes + 1


@compiled
def _low_bytes(count: int) -> int:
    return ones(8 * min(8, count)) if count > 0 else 0


@compiled
def _extents(state: Any, axis: int, lane: int) -> tuple[int, int, int]:
    packed = state.extents[axis, lane]
    return packed & _EXTENT_MASK, packed >> c.EXTENT_BITS & _EXTENT_MASK, packed >> 2 * c.EXTENT_BITS


@compiled
def _copy_word(state: Any, overlay: np.ndarray, key: int, source: int, inside: int) -> None:
    """Only what the block has stored at the source moves now. The rest is computed if it is ever read."""
    old = _find(overlay, _key(source >> c.REGION_SHIFT, source & c.OFFSET_MASK, np.int64(0)), state.epoch)
    value, written, origins = 0, 0, state.origins
    if old.epoch == state.epoch and not source & 7:
        value, written, origins, source = old.value, old.written, origins | old.origins, old.source or source
    new = _find(overlay, key, state.epoch)
    if _claim(state, overlay, new, key):
        new.value, new.written, new.source, new.origins = value & inside, written | ~inside, source, origins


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
