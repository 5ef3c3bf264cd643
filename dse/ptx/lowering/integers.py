"""Integer and logic instructions. Each function gives the register that holds the result."""

import functools
from collections.abc import Callable

from dse.ptx import codes as c
from dse.ptx.lowering.context import Context

_PLAIN = {
    "and": c.AND, "or": c.OR, "xor": c.XOR, "shl": c.SHIFT_LEFT, "shr": c.SHIFT_RIGHT, "div": c.DIVIDE,
    "rem": c.REMAINDER, "popc": c.COUNT_ONES, "brev": c.REVERSE, "fns": c.NTH_ONE,
}  # fmt: skip

# The selectors of `prmt`'s named modes, for each value of the two low bits of its third operand.
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543), "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333), "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333), "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
}  # fmt: skip


def _plain(at: Context) -> int:
    return at.out.emit(_PLAIN[at.base], *at.inputs(), type=at.type)


def extreme(at: Context, a: int, b: int) -> int:
    result = at.out.emit(c.MINIMUM if at.base == "min" else c.MAXIMUM, a, b, type=at.type)
    return at.out.emit(c.MAXIMUM, result, type=at.type) if "relu" in at.modifiers else result


def _sum(at: Context, a: int, b: int, subtract: bool = False) -> int:
    """With saturation, or with the carry flag, if the instruction says so. To borrow is not to carry."""
    out, code = at.out, c.SUBTRACT if subtract else c.ADD
    if "sat" in at.modifiers:
        exact = out.emit(code, out.field(a, 0, c.S32), out.field(b, 0, c.S32))
        return out.clamp(exact, out.constant(-(1 << 31)), out.constant((1 << 31) - 1))
    stages = [(a, b, out.emit(code, a, b))]
    if at.base.endswith("c"):
        partial, carry = stages[0][2], out.immediate(c.XOR, at.registers["carry"], subtract)
        stages.append((partial, carry, out.emit(code, partial, carry)))
    if "cc" in at.modifiers:
        wrapped = [out.compare("lt", *((x, y) if subtract else (z, x)), abs(at.type)) for x, y, z in stages]
        at.copy(at.registers["carry"], out.immediate(c.XOR, out.emit(c.OR, *wrapped), subtract))
    return stages[-1][2]


def _add(at: Context) -> int:
    a, b = at.inputs()
    return _sum(at, a, b, subtract=at.base.startswith("sub"))


def _multiply(at: Context) -> int:
    out, (a, b, *addend) = at.out, at.inputs()
    if at.base.endswith("24"):
        product = out.emit(c.MULTIPLY_WIDE, a, b, type=24 if at.type > 0 else -24)
        product = out.immediate(c.SHIFT_RIGHT, product, 16) if "hi" in at.modifiers else product
    elif half := at.choice(("hi", "wide")):
        product = out.emit(c.MULTIPLY_HIGH if half == "hi" else c.MULTIPLY_WIDE, a, b, type=at.type)
    elif at.base == "madc" or "cc" in at.modifiers:
        product = out.emit(c.MULTIPLY_ADD, a, b)
    else:
        return out.emit(c.MULTIPLY_ADD, a, b, *addend)
    return _sum(at, product, addend[0]) if addend else product


def _absolute_difference(at: Context) -> int:
    a, b, addend = at.inputs()
    ends = (at.out.emit(code, a, b, type=at.type) for code in (c.MAXIMUM, c.MINIMUM))
    return at.out.emit(c.ADD, at.out.emit(c.SUBTRACT, *ends), addend)


def _dot_product(at: Context) -> int:
    out, (a, b, total) = at.out, at.inputs()
    terms = int(at.base[2])
    a_type, b_type = at.types[0] // terms, at.types[1] // 4
    for term in range(terms):
        x = out.field(a, term * abs(a_type), a_type)
        y = out.field(b, 8 * term + (16 if "hi" in at.modifiers else 0), b_type)
        total = out.emit(c.MULTIPLY_ADD, x, y, total)
    return total


def _leading_zeros(at: Context) -> int:
    return at.out.emit(c.SUBTRACT, at.out.constant(at.type), at.out.emit(c.BIT_LENGTH, *at.inputs(), type=at.type))


def _highest_bit(at: Context) -> int:
    out = at.out
    length = out.emit(c.BIT_LENGTH, *at.inputs(), type=at.type)
    if "shiftamt" not in at.modifiers:
        return out.immediate(c.ADD, length, -1)
    shift = out.emit(c.SUBTRACT, out.constant(abs(at.type)), length)
    return out.emit(c.SELECT, shift, out.constant(-1), out.compare("ne", length, c.ZERO, c.U32))


def low_ones(at: Context, count: int) -> int:
    return at.out.immediate(c.ADD, at.out.emit(c.SHIFT_LEFT, at.out.constant(1), count), -1)


def _low_field(at: Context, source: int, length: int) -> int:
    """The low bits of a register, extended as the instruction's type says."""
    out, ones = at.out, low_ones(at, length)
    field = out.emit(c.AND, source, ones)
    if at.type > 0:
        return field
    sign = out.emit(c.XOR, ones, out.immediate(c.SHIFT_RIGHT, ones, 1))
    return out.emit(c.SUBTRACT, out.emit(c.XOR, field, sign), sign)


def _bit_count(at: Context, source: int) -> int:
    return at.out.field(source, 0, c.U8) if abs(at.type) == 32 else source


def _extract(at: Context) -> int:
    out, (a, start, length) = at.out, at.inputs()
    return _low_field(at, out.emit(c.SHIFT_RIGHT, a, _bit_count(at, start), type=at.type), _bit_count(at, length))


def insert(at: Context, part: int, whole: int, start: int, length: int) -> int:
    out = at.out
    mask = out.emit(c.SHIFT_LEFT, low_ones(at, length), start)
    changes = out.emit(c.XOR, out.emit(c.SHIFT_LEFT, part, start), whole)
    return out.emit(c.XOR, whole, out.emit(c.AND, changes, mask))


def _insert(at: Context) -> int:
    part, whole, start, length = at.inputs()
    return insert(at, part, whole, _bit_count(at, start), _bit_count(at, length))


def _amount(at: Context, source: int) -> int:
    return at.out.immediate(*((c.AND, source, 31) if "wrap" in at.modifiers else (c.MINIMUM, source, 32)), c.U32)


def _funnel_shift(at: Context) -> int:
    out, (low, high, amount) = at.out, at.inputs()
    both, amount = out.pack((low, high), 32), _amount(at, amount)
    if "r" in at.modifiers:
        return out.emit(c.SHIFT_RIGHT, both, amount)
    return out.immediate(c.SHIFT_RIGHT, out.emit(c.SHIFT_LEFT, both, amount), 32)


def _bit_mask(at: Context) -> int:
    start, length = at.inputs()
    return at.out.emit(c.SHIFT_LEFT, low_ones(at, _amount(at, length)), _amount(at, start))


def _extend(at: Context) -> int:
    source, length = at.inputs()
    return _low_field(at, source, _amount(at, length))


def _permute(at: Context) -> int:
    out, (a, b, selector) = at.out, at.inputs()
    if mode := at.choice(_PERMUTATIONS):
        table = sum(nibbles << 16 * index for index, nibbles in enumerate(_PERMUTATIONS[mode]))
        start = out.immediate(c.SHIFT_LEFT, out.field(selector, 0, 2), 4)
        selector = out.emit(c.SHIFT_RIGHT, out.constant(table), start)
    return out.emit(c.PERMUTE, out.pack((a, b), 32), selector)


def truth_table(at: Context) -> int:
    out, (*sources, table) = at.out, at.inputs()[:4]
    literals = [(out.immediate(c.XOR, source, -1), source) for source in sources]
    a, b, third = literals
    terms = (
        out.emit(c.AND, out.emit(c.AND, a[row >> 2], b[row >> 1 & 1]), third[row & 1])
        for row in range(8)
        if out.constants[table] >> row & 1
    )
    return functools.reduce(lambda total, term: out.emit(c.OR, total, term), terms, c.ZERO)


INTEGER_RULES: dict[str, Callable[[Context], int]] = {
    **dict.fromkeys(_PLAIN, _plain),
    **dict.fromkeys(("add", "addc", "sub", "subc"), _add),
    **dict.fromkeys(("mul", "mad", "madc", "mul24", "mad24"), _multiply),
    **dict.fromkeys(("min", "max"), lambda at: extreme(at, *at.inputs())),
    **dict.fromkeys(("dp2a", "dp4a"), _dot_product),
    "neg": lambda at: at.out.negate(at.inputs()[0], at.type),
    "abs": lambda at: at.out.absolute(at.inputs()[0], at.type),
    "not": lambda at: at.out.immediate(c.XOR, at.inputs()[0], 1 if at.type == c.PREDICATE else -1),
    "cnot": lambda at: at.out.compare("eq", at.inputs()[0], c.ZERO, at.type),
    "sad": _absolute_difference,
    "clz": _leading_zeros,
    "bfind": _highest_bit,
    "bfe": _extract,
    "bfi": _insert,
    "shf": _funnel_shift,
    "bmsk": _bit_mask,
    "szext": _extend,
    "prmt": _permute,
}
