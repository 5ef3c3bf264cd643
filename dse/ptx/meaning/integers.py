"""Integer operations on rows of lanes, for the tracer. The common ones have loops of their own, which vectorise."""

from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning import bits
from dse.ptx.meaning import integer_lane as lane
from dse.ptx.meaning.bits import compiled
from dse.ptx.meaning.integer_lane import combine, extend, ones, sign_bit
from dse.ptx.meaning.symbols import add, multiply, subtract

__all__ = ["combine", "evaluate_integer"]


@compiled
def _power(base: int, exponent: int) -> int:
    result = 1
    while exponent > 0:
        result = multiply(result, base if exponent & 1 else 1)
        base, exponent = multiply(base, base), exponent >> 1
    return result


@compiled
def _rare(code: int, a: int, b: int, third: int, type: int, offset: int) -> int:
    """Adds those that no instruction has: they give the contents of buffers."""
    a, b = extend(a, type), extend(b, type)
    if code == c.FLOOR_DIVIDE or code == c.MODULO:
        quotient = lane.quotient(a, b, type)
        quotient -= a ^ b < 0 and multiply(quotient, b) != a
        return quotient if code == c.FLOOR_DIVIDE else subtract(a, multiply(quotient, b))
    if code == c.RANDOM:
        return bits.random(a, offset)
    if code == c.FETCH:
        value, size = 0, third
        for byte in range(size):
            value |= bits.peek(offset + a * size + byte) << 8 * byte
        return value
    return _power(a, b) if code == c.POWER else lane.rare(code, a, b, third, type)


@compiled
def evaluate_integer(operation: Any, values: np.ndarray, row: int, first: int, end: int) -> None:
    """Computes an operation that reads only registers, into a row that is none of its sources."""
    out, a = values[row][first:end], values[operation.a][first:end]
    b, third = values[operation.b][first:end], values[operation.c][first:end]
    code, type, mode, lanes = np.int64(operation.code), np.int64(operation.type), operation.mode, len(out)
    if code == c.ADD or code == c.MOVE:
        for i in range(lanes):
            out[i] = add(a[i], b[i])
    elif code == c.SUBTRACT:
        for i in range(lanes):
            out[i] = subtract(a[i], b[i])
    elif code == c.MULTIPLY_ADD:
        for i in range(lanes):
            out[i] = lane.multiply_add(a[i], b[i], third[i])
    elif code == c.MULTIPLY_WIDE:
        for i in range(lanes):
            out[i] = lane.multiply_wide(a[i], b[i], type)
    elif code == c.AND or code == c.OR or code == c.XOR:
        for i in range(lanes):
            out[i] = lane.logic(code, a[i], b[i])
    elif code == c.SHIFT_LEFT:
        for i in range(lanes):
            out[i] = lane.shifted_left(a[i], b[i])
    elif code == c.SHIFT_RIGHT or code == c.EXTEND:
        for i in range(lanes):
            out[i] = lane.shifted_right(a[i], b[i], type)
    elif code == c.SELECT:
        for i in range(lanes):
            out[i] = lane.chosen(a[i], b[i], third[i])
    elif code == c.LESS:
        for i in range(lanes):
            out[i] = lane.less(a[i], b[i], type) ^ mode
    elif code == c.EQUAL:
        for i in range(lanes):
            out[i] = lane.equal(a[i], b[i], type) ^ mode
    elif code == c.GAP:
        mask, sign = ones(abs(type)), sign_bit(type)
        kept, wrap = (mask, sign_bit(-abs(type))) if mode == c.EQUAL else (-1, 0)  # equality does not mind wrapping
        for i in range(lanes):
            out[i] = subtract(subtract(a[i] & mask ^ sign, b[i] & mask ^ sign) & kept ^ wrap, wrap)
    else:
        for i in range(lanes):
            out[i] = _rare(code, a[i], b[i], third[i], type, operation.offset)
