"""What each integer operation gives for one lane.

The tracer compiles these functions with Numba, and the executor runs them on `symbols.Value`. So `if` is only for what
the operation itself says, such as its type, and `select` is for data.
"""

from typing import Any

from dse.ptx import codes as c
from dse.ptx.meaning import symbols as s
from dse.ptx.meaning.symbols import add, multiply, select, shift_right, subtract

Known = Any  # what the operation itself says: an integer of Python's or of NumPy's
_TOP_BIT = -(1 << 63)


def ones(bits: Known) -> int:
    return ~(-2 << bits - 1)


def sign_bit(type: Known) -> int:
    return 1 << (-type - 1) if type < 0 else 0


def extend(value: Any, type: Known) -> Any:
    sign = sign_bit(type)
    return subtract(value & ones(abs(type)) ^ sign, sign)


def multiply_add(a: Any, b: Any, third: Any) -> Any:
    return add(multiply(a, b), third)


def multiply_wide(a: Any, b: Any, type: Known) -> Any:
    return multiply(extend(a, type), extend(b, type))


def logic(code: Known, a: Any, b: Any) -> Any:
    return a & b if code == c.AND else a | b if code == c.OR else a ^ b


def shifted_left(a: Any, b: Any) -> Any:
    return select(b & 0xFFFFFFC0 == 0, a << (b & 63), 0)


def shifted_right(a: Any, b: Any, type: Known) -> Any:
    a, is_short = extend(a, type), b & 0xFFFFFFC0 == 0
    return a >> select(is_short, b & 63, 63) if type < 0 else select(is_short, shift_right(a, b & 63), 0)


def chosen(a: Any, b: Any, predicate: Any) -> Any:
    return select(predicate & 1 != 0, a, b)


def less(a: Any, b: Any, type: Known) -> Any:
    flip = _TOP_BIT if type == c.U64 else 0
    return extend(a, type) ^ flip < extend(b, type) ^ flip


def equal(a: Any, b: Any, type: Known) -> Any:
    return (a ^ b) & ones(abs(type)) == 0


def combine(code: Known, a: Any, b: Any, third: Any, type: Known) -> Any:
    """What atomics and reductions can do."""
    a, b, below = extend(a, type), extend(b, type), less(a, b, type)
    if code == c.MINIMUM:
        return select(below, a, b)
    if code == c.MAXIMUM:
        return select(below, b, a)
    if code == c.ADD:
        return add(a, b)
    if c.AND <= code <= c.XOR:
        return logic(code, a, b)
    if code == c.INCREMENT:
        return select(below, a + 1, 0)
    if code == c.DECREMENT:
        return select((a > 0) & (a <= b), a - 1, b)
    if code == c.COMPARE_AND_SWAP:
        return select(a == b, third, a)
    return b


def quotient(a: Any, b: Any, type: Known) -> Any:
    """Of integers that are extended."""
    would_stop = (b == 0) | (b == -1) & (type < 0)  # the process
    divisor = select(would_stop, 1, b)
    if abs(type) < 64:  # doubles are exact for these, and a CPU divides many at once
        whole = s.to_signed(s.from_signed(a) / s.from_signed(divisor))
    else:
        whole = s.divide_signed(a, divisor) if type < 0 else s.divide_unsigned(a, divisor)
    return select(would_stop, select(b == 0, -1, subtract(0, a)), whole)


def permuted(source: Any, selector: Any) -> Any:
    result = source & 0
    for index in range(4):
        nibble = selector >> 4 * index
        byte = source >> 8 * (nibble & 7) & 0xFF
        result |= select(nibble & 8 != 0, (byte >> 7) * 0xFF, byte) << 8 * index
    return result


def nth_one(mask: Any, position: Any, offset: Any) -> Any:
    remaining, found = select(offset == 0, 1, abs(offset)), offset | -1
    direction = select(offset < 0, -1, select(offset > 0, 1, 0))
    for _ in range(32):
        is_inside = position & -32 == 0
        remaining -= select(is_inside, mask >> (position & 31) & 1, 0)
        found = select((remaining == 0) & (found < 0), position, found)
        position += select(is_inside, direction, 0)
    return found


def rare(code: Known, a: Any, b: Any, third: Any, type: Known) -> Any:
    a, b, width = extend(a, type), extend(b, type), abs(type)
    if code <= c.MAXIMUM:
        return combine(code, a, b, third, type)
    if code <= c.REMAINDER:
        whole = quotient(a, b, type)
        return whole if code == c.DIVIDE else subtract(a, multiply(whole, b))
    if code == c.MULTIPLY_HIGH:
        if width < 64:
            return multiply(a, b) >> width
        return subtract(s.high_product(a, b), add(a >> 63 & b, b >> 63 & a) if type < 0 else 0)
    if code == c.COUNT_ONES:
        return s.count_ones(a)
    if code == c.BIT_LENGTH:
        return 64 - s.leading_zeros(a ^ a >> 63 if type < 0 else a)
    if code == c.REVERSE:
        return shift_right(s.reverse(a), 64 - width)
    return permuted(a, b) if code == c.PERMUTE else nth_one(a, b, extend(third, c.S32))


def integer(code: Known, a: Any, b: Any, third: Any, type: Known, mode: Known) -> Any:
    if code == c.ADD or code == c.MOVE:
        return add(a, b)
    if code == c.SUBTRACT:
        return subtract(a, b)
    if code == c.MULTIPLY_ADD:
        return multiply_add(a, b, third)
    if code == c.MULTIPLY_WIDE:
        return multiply_wide(a, b, type)
    if code <= c.XOR:
        return logic(code, a, b)
    if code == c.SHIFT_LEFT:
        return shifted_left(a, b)
    if code <= c.EXTEND:
        return shifted_right(a, b, type)
    if code == c.SELECT:
        return chosen(a, b, third)
    if code <= c.EQUAL:
        return (less(a, b, type) if code == c.LESS else equal(a, b, type)) ^ mode
    return rare(code, a, b, third, type)
