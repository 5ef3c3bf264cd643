"""Instructions that compute in registers: real arithmetic, comparisons, moves and conversions."""

import math
from collections.abc import Callable

from dse.ptx import Operand
from dse.ptx import codes as c
from dse.ptx.lowering.context import WINDOWS, Context
from dse.ptx.lowering.emitter import OUTCOMES, TYPES, is_real, width
from dse.ptx.lowering.integers import INTEGER_RULES, extreme, truth_table

_REAL_CODES = {
    "add": c.REAL_ADD, "mul": c.REAL_MULTIPLY, "fma": c.REAL_FMA, "mad": c.REAL_FMA,
    "min": c.REAL_MINIMUM, "max": c.REAL_MAXIMUM, "sqrt": c.SQRT, "sin": c.SINE, "cos": c.COSINE, "lg2": c.LOG2,
    "ex2": c.EXP2, "tanh": c.TANH,
}  # fmt: skip
_ROUNDINGS = {"rn": c.NEAREST, "rz": c.TOWARD_ZERO, "rm": c.DOWNWARD, "rp": c.UPWARD, "rna": c.TIES_AWAY}
_INTEGER_ROUNDINGS = {f"{name}i": mode for name, mode in _ROUNDINGS.items()}
_CONNECTIVES = {"and": c.AND, "or": c.OR, "xor": c.XOR}
_RELATIONS = ("lo", "ls", "hi", "hs", *OUTCOMES)
_SMALLEST_NORMAL = {c.F32: 2.0**-126, c.F64: 2.0**-1022}
_LARGEST = {
    c.F16: 65504.0, c.BF16: (2 - 2**-7) * 2.0**127, c.TF32: (2 - 2**-10) * 2.0**127, c.E4M3: 448.0, c.E5M2: 57344.0,
}  # fmt: skip


def is_paired(at: Context, which: int = 0) -> bool:
    """Whether one of the instruction's types is a packed pair."""
    return [word for word in at.modifiers if word in TYPES][which].endswith("x2")


def _halves(at: Context, sources: list[int]) -> list[list[int]]:
    """The sources of each value that the instruction works on: two for a packed pair, else one."""
    if not is_paired(at, -1):
        return [sources]
    return [sources, [at.out.immediate(c.SHIFT_RIGHT, source, width(at.types[-1])) for source in sources]]


def _joined(at: Context, results: list[int], bits: int = 0) -> int:
    return at.out.pack(results, bits or width(at.type)) if len(results) > 1 else results[0]


def _rounding(at: Context) -> int:
    return _ROUNDINGS[at.choice(_ROUNDINGS) or "rn"]


def _flushed(at: Context, source: int, type: int) -> int:
    """Under `.ftz`, with zero in place of a subnormal number."""
    if "ftz" not in at.modifiers or not is_real(type) or (type == c.F64 and "approx" not in at.modifiers):
        return source
    out = at.out
    is_tiny = out.compare("eq", out.emit(c.AND, source, out.constant(math.inf, type)), c.ZERO, c.U64)
    return out.emit(c.SELECT, out.immediate(c.AND, source, 1 << width(type) - 1), source, is_tiny)


def _unless_nan(at: Context, result: int, a: int, b: int, type: int) -> int:
    """NaN if `a` or `b`, of that type, is; else the result."""
    return at.out.emit(
        c.SELECT, at.out.constant(-1 % 2 ** (width(type) - 1)), result, at.out.compare("nan", a, b, type)
    )


def _clamped(at: Context, source: int, type: int) -> int:
    """`.sat` makes zero of NaN, and `.relu` keeps it."""
    out = at.out
    if "sat" in at.modifiers:
        return out.real(c.REAL_MINIMUM, type, out.real(c.REAL_MAXIMUM, type, source, c.ZERO), out.constant(1.0, type))
    if "relu" in at.modifiers:
        return _unless_nan(at, out.real(c.REAL_MAXIMUM, type, source, c.ZERO), source, source, type)
    return source


def _real_extreme(at: Context, *sources: int) -> int:
    out, type = at.out, at.type
    result, *others = (out.absolute(source, type) if "abs" in at.modifiers else source for source in sources)
    for other in others:
        chosen = out.real(_REAL_CODES[at.base], type, result, other)
        result = _unless_nan(at, chosen, result, other, type) if "NaN" in at.modifiers else chosen
    if "xorsign" not in at.modifiers:
        return result
    sign = out.immediate(c.AND, out.emit(c.XOR, *sources), 1 << width(type) - 1)
    return _unless_nan(at, out.emit(c.OR, result, sign), result, result, type)


def _real(at: Context, a: int, *others: int) -> int:
    out, type, mode = at.out, at.type, _rounding(at)
    if type == c.F64 and "approx" in at.modifiers and "ftz" in at.modifiers:
        a = out.immediate(c.AND, a, -1 << 32)
    checked = "rn" in at.modifiers
    match at.base:
        case "neg":
            return out.negate(a, type)
        case "abs":
            return out.absolute(a, type)
        case "copysign":
            return out.emit(c.OR, out.immediate(c.AND, a, 1 << width(type) - 1), out.absolute(others[0], type))
        case "min" | "max":
            return _real_extreme(at, a, *others)
        case "sub":
            return out.real(c.REAL_ADD, type, a, out.negate(others[0], type), mode=mode)
        case "rcp":
            return out.real(c.REAL_DIVIDE, type, out.constant(1.0, type), a, mode=mode)
        case "rsqrt":
            return out.real(c.REAL_DIVIDE, type, out.constant(1.0, type), out.real(c.SQRT, type, a))
        case "div" if "approx" in at.modifiers:  # it multiplies by a reciprocal, which is zero if it is subnormal
            quotient = out.real(c.REAL_DIVIDE, type, a, others[0])
            is_huge = out.compare("gt", out.absolute(others[0], type), out.constant(2.0**126, type), type)
            zero = out.immediate(c.AND, others[0], 1 << 31)
            return out.emit(c.SELECT, out.real(c.REAL_MULTIPLY, type, a, zero), quotient, is_huge)
        case "div":
            flushes = "ftz" in at.modifiers and type == c.F32
            how = {"type": type, "source_type": type, "mode": mode, "flushes": flushes, "checked": checked}
            return out.emit(c.REAL_DIVIDE, a, *others, **how)
        case "sqrt":
            return out.emit(c.SQRT, a, type=type, source_type=type, mode=mode, checked=checked)
    return out.real(_REAL_CODES[at.base], type, a, *others, mode=mode)


def unknown_results(at: Context) -> None:
    """For an instruction that is counted but not computed. If its result steers, a warning says so."""
    at.assign(*(at.out.emit(c.UNKNOWN) for _ in parts(at.operands[0])))


def _arithmetic(at: Context) -> None:
    out, type = at.out, at.type
    if len(at.types) > 1 and is_real(type):  # in mixed precision, all sources but the last are narrow
        *narrow, last = at.inputs()
        sources = [*(out.convert(source, at.types[1], type) for source in narrow), last]
        at.assign(_clamped(at, _real(at, *sources), type))
    elif is_real(type):
        results = (_real(at, *(_flushed(at, each, type) for each in half)) for half in _halves(at, at.inputs()))
        at.assign(_joined(at, [_clamped(at, _flushed(at, result, type), type) for result in results]))
    elif is_paired(at):
        halves = _halves(at, at.inputs())
        at.assign(_joined(at, [out.emit(c.ADD, *half) if at.base == "add" else extreme(at, *half) for half in halves]))
    else:
        at.assign(INTEGER_RULES[at.base](at))


def _logic(at: Context) -> None:
    result = truth_table(at)
    at.assign(result, *_connected(at, [at.out.compare("ne", result, c.ZERO, c.U32)]))


def _outcomes(at: Context) -> list[int]:
    type, relation = at.types[-1], at.choice(_RELATIONS) or ""
    halves = _halves(at, [at.value(operand, type) for operand in at.operands[1:3]])
    return [at.out.compare(relation, _flushed(at, a, type), _flushed(at, b, type), type) for a, b in halves]


def _connected(at: Context, outcomes: list[int]) -> list[int]:
    connective = at.choice(_CONNECTIVES)
    if not connective:
        return outcomes
    return [at.out.emit(_CONNECTIVES[connective], outcome, at.value(at.operands[-1])) for outcome in outcomes]


def _set_predicate(at: Context) -> None:
    outcomes = _outcomes(at)
    if isinstance(at.operands[0], tuple) and len(outcomes) == 1:
        outcomes.append(at.out.immediate(c.XOR, outcomes[0], 1))
    at.assign(*_connected(at, outcomes))


def _set(at: Context) -> None:
    true = at.out.constant(1.0, at.type) if is_real(at.type) else at.out.constant(-1)
    results = [at.out.emit(c.SELECT, true, c.ZERO, outcome) for outcome in _connected(at, _outcomes(at))]
    at.assign(_joined(at, results, 16))


def _select(at: Context) -> None:
    a, b = (at.value(operand, at.type) for operand in at.operands[1:3])
    if at.base == "selp":
        condition = at.value(at.operands[3])
    else:
        type = at.types[1]
        condition = at.out.compare("ge", _flushed(at, at.value(at.operands[3], type), type), c.ZERO, type)
    at.assign(at.out.emit(c.SELECT, a, b, condition))


def _classify(at: Context) -> None:
    out, type = at.out, at.type
    size = out.absolute(at.inputs()[0], type)
    infinity, smallest = out.constant(math.inf, type), out.constant(_SMALLEST_NORMAL[type], type)
    tests = {
        "finite": [("lt", infinity)], "infinite": [("eq", infinity)], "number": [("num", size)],
        "notanumber": [("nan", size)], "normal": [("lt", infinity), ("ge", smallest)],
        "subnormal": [("gt", c.ZERO), ("lt", smallest)],
    }  # fmt: skip
    outcomes = [out.compare(relation, size, bound, type) for relation, bound in tests[at.choice(tests) or ""]]
    holds = out.emit(c.AND, outcomes[0], outcomes[-1])
    at.assign(out.emit(c.OR, holds, out.compare("eq", size, c.ZERO, type)) if "normal" in at.modifiers else holds)


def parts(operand: Operand) -> tuple[Operand, ...]:
    return operand if isinstance(operand, tuple) else (operand,)


def _move(at: Context) -> None:
    results, sources = map(parts, at.operands)
    values = [at.value(source, at.type) for source in sources]
    if len(results) > len(sources):
        bits = width(at.type) // len(results)
        values = [at.out.field(values[0], index * bits, bits) for index in range(len(results))]
    elif len(results) < len(sources):
        values = [at.out.pack(values, width(at.type) // len(sources))]
    elif at.type == c.PREDICATE and isinstance(sources[0], int):
        values = [at.out.constant(sources[0] != 0)]
    at.assign(*values)


def _converted(at: Context, source: int) -> int:
    out, (type, source_type) = at.out, at.types
    if not is_real(type) and not is_real(source_type):
        if "sat" in at.modifiers:
            return _saturated(at, source, source_type, type)
        return out.field(out.field(source, 0, source_type) if width(source_type) < width(type) else source, 0, type)
    source = _flushed(at, source, source_type) if source_type == c.F32 and type != c.F16 else source
    if "relu" in at.modifiers:
        source = _clamped(at, source, source_type)
    if "satfinite" in at.modifiers:
        largest = out.constant(_LARGEST[type], source_type)
        capped = out.real(c.REAL_MINIMUM, source_type, source, largest)
        capped = out.real(c.REAL_MAXIMUM, source_type, capped, out.negate(largest, source_type))
        source = _unless_nan(at, capped, source, source, source_type)
    if rounding := at.choice(_INTEGER_ROUNDINGS):
        result = out.emit(c.ROUND, source, type=type, source_type=source_type, mode=_INTEGER_ROUNDINGS[rounding])
    else:
        result = out.convert(source, source_type, type, _rounding(at))
    result = _flushed(at, result, type) if type == c.F32 else result
    return _clamped(at, result, type) if is_real(type) and "sat" in at.modifiers else result


def _saturated(at: Context, source: int, source_type: int, type: int) -> int:
    """An integer, brought into the range of another type."""
    out = at.out

    def limits(type: int) -> tuple[int, int]:
        return (0, 2**type - 1) if type > 0 else (-(2 ** (-type - 1)), 2 ** (-type - 1) - 1)

    lows, highs = zip(limits(source_type), limits(type), strict=True)
    return out.clamp(source, out.constant(max(lows)), out.constant(min(highs)), source_type)


def _convert(at: Context) -> None:
    """Of two sources, the first goes to the upper half."""
    out, sources = at.out, at.inputs(at.types[1])
    if "pack" in at.modifiers:
        pair = _joined(at, [_saturated(at, source, c.S32, at.type) for source in sources[1::-1]])
        rest = [out.immediate(c.SHIFT_LEFT, source, 2 * width(at.type)) for source in sources[2:]]
        at.assign(out.emit(c.OR, pair, *rest))
    else:
        at.assign(_joined(at, [_converted(at, half) for each in sources[::-1] for (half,) in _halves(at, [each])]))


def _convert_address(at: Context) -> None:
    """Only shared and local addresses differ from generic ones."""
    (address,), space = at.inputs(), at.choice(WINDOWS)
    if "global" in at.modifiers and address in at.out.objects:
        at.out.pointers.add(at.out.objects[address])
    if space:
        code = c.SUBTRACT if "to" in at.modifiers else c.ADD
        offset = address if "to" in at.modifiers else at.out.field(address, 0, c.S32)
        address = at.out.immediate(code, offset, WINDOWS[space] << c.REGION_SHIFT)
    at.assign(address)


def _is_in_space(at: Context) -> None:
    region = at.out.immediate(c.SHIFT_RIGHT, at.value(at.operands[1]), c.REGION_SHIFT)
    relation, bound = {"global": ("ge", c.HEAP), "shared": ("eq", c.SHARED), "local": ("eq", c.LOCAL)}[at.modifiers[0]]
    at.assign(at.out.compare(relation, region, at.out.constant(bound), c.U64))


ARITHMETIC_RULES: dict[str, Callable[[Context], None]] = {
    **dict.fromkeys((*INTEGER_RULES, *_REAL_CODES, "copysign", "rcp", "rsqrt"), _arithmetic),
    "lop3": _logic,
    "setp": _set_predicate,
    "set": _set,
    "selp": _select,
    "slct": _select,
    "testp": _classify,
    "mov": _move,
    "cvt": _convert,
    "cvta": _convert_address,
    "isspacep": _is_in_space,
}
