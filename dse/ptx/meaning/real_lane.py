"""What each floating-point operation gives for one lane. Every type is widened to double, computed, and rounded back.

As in `integer_lane`, `if` is only for what the operation itself says, and `select` is for data.
"""

import math
from typing import Any

from dse.ptx import codes as c
from dse.ptx.meaning import symbols as s
from dse.ptx.meaning.integer_lane import Known, extend, ones, sign_bit
from dse.ptx.meaning.symbols import select

C_ROUNDINGS = (1, 0, 3, 2)  # for `codes.NEAREST` and those after it
_SINGLE_NAN = 0x7FFFFFFF  # the one that a GPU makes
_TWICE_LOG2_E = 2 / math.log(2)
_ROOT_OF_HALF = 0x3FE6A09E667F3BCD  # as a double
_INVERSE_PI = 0xA2F9836E4E441529FC2757D1F534DDC0DB6295993C  # over 2**169
_PER_RADIAN = tuple((_INVERSE_PI >> shift & 0xFFFFFFF) * 2.0 ** (shift - 169) for shift in range(140, -1, -28))
# Taylor's coefficients, highest first. PTX has these functions only for singles and halves, so eleven digits do.
_EXP2 = tuple(math.log(2) ** n / math.factorial(n) for n in range(10, -1, -1))
_LOG2 = tuple(_TWICE_LOG2_E / n for n in range(13, 0, -2))
_SINE = tuple((-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(17, 0, -2))


def is_directed(code: Known, mode: Known) -> bool:
    """Whether the CPU's rounding has to be set. Rounding twice in one direction is the same as rounding once."""
    return code != c.REAL_COMPARE and code != c.ROUND and c.NEAREST < mode <= c.UPWARD


def source_count(code: Known) -> int:
    return 3 if code == c.REAL_FMA else 2 if c.CONVERT < code < c.ROUND else 1


def decode(bits: Any, type: Known) -> Any:
    if type == c.F64:
        return s.from_double(bits)
    if type == c.F32 or type == c.BF16:
        return s.from_single(bits if type == c.F32 else bits << 16)
    if type == c.E4M3:
        size = select(bits & 0x7F == 0x7F, math.nan, s.from_single((bits & 0x7F) << 20) * 2.0**120)
        return select(bits & 0x80 != 0, -size, size)
    if type == c.F16 or type == c.E5M2:
        bits = bits if type == c.F16 else bits << 8
        size = s.from_single((bits & 0x7FFF) << 13) * 2.0**112
        size = select(bits & 0x7C00 == 0x7C00, select(bits & 0x3FF != 0, math.nan, math.inf), size)
        return select(bits & 0x8000 != 0, -size, size)
    return s.from_unsigned(bits) if type == c.U64 else s.from_signed(extend(bits, type))


def operand(bits: Any, source_type: Known, type: Known) -> Any:
    """A long integer becomes one that a double holds exactly, and that rounds to fewer digits as it would itself."""
    if type != c.F64 and abs(source_type) == 64:
        is_long = (bits >> 53 != 0) & ((bits >> 53 != -1) | (source_type == c.U64))
        bits = select(is_long & (bits & 2047 != 0), bits & -2048 | 2048, bits)
    return decode(bits, source_type)


def sticky_sum(a: Any, b: Any) -> Any:
    """The same for a sum: what Knuth's two-sum finds to be lost keeps it off a tie."""
    total = a + b
    lost = (a - (total - (total - a))) + (b - (total - a))
    return select(abs(lost) > 0.0, total + s.copysign(total * 2.0**-52, lost), total)


def flushed(value: Any, type: Known) -> Any:
    smallest = 2.0**-1022 if type == c.F64 else 2.0**-14 if type == c.F16 else 2.0**-126
    return select(abs(value) < smallest, s.copysign(0.0, value), value)


def whole(value: Any, rounding: Known) -> Any:
    if rounding == c.NEAREST:
        return s.nearest(value)
    if rounding == c.TOWARD_ZERO:
        return s.truncated(value)
    if rounding == c.TIES_AWAY:
        return s.truncated(value + s.copysign(0.5, value))
    return s.floor(value) if rounding == c.DOWNWARD else s.ceiling(value)


def encode_narrow(value: Any, fraction_bits: int, exponent_bits: int, rounding: Known) -> Any:
    bias, infinity = ones(exponent_bits - 1), ones(exponent_bits) << fraction_bits
    double = s.double_bits(value)
    exponent = (double >> 52 & 0x7FF) - 1023
    exponent = select(exponent < 1 - bias, 1 - bias, select(exponent > bias, bias + 1, exponent))
    units = abs(whole(value * s.from_double(1023 + fraction_bits - exponent << 52), rounding))  # in the last place
    size = (exponent + bias - 1 << fraction_bits) + s.to_signed(select(units < 2.0**40, units, 2.0**40))
    outward = select(double < 0, c.DOWNWARD, c.UPWARD)
    overflows = (outward == rounding) | (rounding == c.NEAREST or rounding == c.TIES_AWAY)
    largest = 0x7E if exponent_bits == 4 else select(overflows, infinity, infinity - 1)  # e4m3 has no infinity
    size = select(abs(value) == math.inf, infinity, select(size < largest, size, largest))
    sign = (double >> 63 & 1) << fraction_bits + exponent_bits
    return select(value == value, sign | size, ones(fraction_bits + exponent_bits))


def encode(value: Any, type: Known, rounding: Known) -> Any:
    """An integer type saturates."""
    if type == c.F64:
        return s.double_bits(value)
    if type == c.F32:
        return encode_single(value)
    if type >= c.F16:
        fraction_bits = (10, 7, 23, 52, 10, 3, 2)[type - c.F16]
        exponent_bits = (5, 8, 8, 11, 8, 4, 5)[type - c.F16]
        return encode_narrow(value, fraction_bits, exponent_bits, rounding) << 13 * (type == c.TF32)
    lowest, highest = -1 << -type - 1 if type < 0 else 0, ones(abs(type)) ^ sign_bit(type)
    limit = float(1 << abs(type) - 2) * (2.0 if type < 0 else 4.0)
    inside = select((value > float(lowest)) & (value < limit), value, 0.0)
    if type == c.U64:
        inside = select(inside >= 2.0**63, inside - 2.0**64, inside)
    return select(value >= limit, highest, select(value <= float(lowest), lowest, s.to_signed(inside)))


def encode_single(value: Any) -> Any:
    bits = s.single_bits(value)
    rounded = s.from_single(bits)
    return select(rounded == rounded, bits, _SINGLE_NAN)


def result(value: Any, type: Known, source_type: Known, rounding: Known) -> Any:
    """From 64 bits or to them, NaN becomes the integer with only its top bit set."""
    bits = encode(value, type, rounding)
    if type < c.F16 and (source_type == c.F64 or abs(type) == 64):
        return select(value == value, bits, -1 << -type - 1 if type < 0 else 1 << type - 1)
    return bits


def holds(a: Any, b: Any, outcomes: Known) -> Any:
    below, same, above = outcomes & c.BELOW != 0, outcomes & c.SAME != 0, outcomes & c.ABOVE != 0
    unordered = ((a != a) | (b != b)) & (outcomes & c.UNORDERED != 0)
    return (a < b) & below | (a == b) & same | (a > b) & above | unordered


def fused(a: Any, b: Any, third: Any, type: Known, rounding: Known) -> Any:
    if type == c.F32:
        return s.fused_in_single(a, b, third)
    if type != c.F64 and rounding == c.NEAREST:
        return sticky_sum(a * b, third)
    return s.fused_multiply_add(a, b, third)


def polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


def exp2(a: Any) -> Any:
    a = select(a < -1000.0, -1000.0, select(a > 1000.0, 1000.0, a))
    power = s.nearest(a)
    scale = s.from_double(s.double_bits(power + (2.0**52 + 1023)) << 52)  # the sum's low bits are the exponent
    return polynomial(_EXP2, a - power) * scale


def log2(a: Any) -> Any:
    power = s.subtract(s.double_bits(a), _ROOT_OF_HALF) >> 52
    near_one = s.from_double(s.subtract(s.double_bits(a), power << 52))
    ratio = (near_one - 1.0) / (near_one + 1.0)
    finite = s.from_signed(power) + ratio * polynomial(_LOG2, ratio * ratio)
    return select(a > 0.0, select(a == math.inf, a, finite), select(a == 0.0, -math.inf, math.nan))


def within_a_turn(half_turns: Any) -> Any:
    return half_turns - 2.0 * s.nearest(half_turns * 0.5)


def sine(a: Any, half_turns: float) -> Any:
    """Of an angle, and so many half turns more. A single times a piece is exact, so whole turns drop out exactly."""
    rest = a * 0.0 + half_turns
    for piece in _PER_RADIAN:
        rest += within_a_turn(a * piece)
    rest = within_a_turn(rest)
    rest = select(abs(rest) > 0.5, s.copysign(1.0, rest) - rest, rest)
    return rest * polynomial(_SINE, rest * rest)


def tanh(a: Any) -> Any:
    size = abs(a)
    decay = exp2(size * -_TWICE_LOG2_E)
    return select(size < 2.0**-12, a - a * a * a / 3.0, s.copysign((1.0 - decay) / (1.0 + decay), a))


def real(code: Known, a: Any, b: Any, mode: Known) -> Any:
    """The operations of one source or two that give a number."""
    if code == c.REAL_ADD:
        return a + b
    if code == c.REAL_MULTIPLY:
        return a * b
    if code == c.REAL_DIVIDE:
        return a / b
    if code == c.REAL_MINIMUM:
        return select((a < b) | (b != b) | (a == b) & (s.double_bits(a) < 0), a, b)
    if code == c.REAL_MAXIMUM:
        return select((a > b) | (b != b) | (a == b) & (s.double_bits(a) >= 0), a, b)
    if code == c.ROUND:
        return whole(a, mode)
    if code == c.SQRT:
        return s.sqrt(a)
    if code == c.SINE:
        return sine(a, 0.0)
    if code == c.COSINE:
        return sine(a, 0.5)
    if code == c.LOG2:
        return log2(a)
    if code == c.EXP2:
        return exp2(a)
    return tanh(a) if code == c.TANH else a


def updated(code: Known, old: Any, bits: Any, type: Known, flushes: bool) -> Any:
    """What an atomic leaves in memory."""
    a, b = decode(old, type), decode(bits, type)
    if flushes:
        return encode(flushed(real(code, flushed(a, type), flushed(b, type), c.NEAREST), type), type, c.NEAREST)
    return encode(real(code, a, b, c.NEAREST), type, c.NEAREST)
