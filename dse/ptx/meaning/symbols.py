"""Numbers that stand for LLVM values, so that running a Python function on them writes its machine code.

Their operators act as Numba's do on int64, float64 and booleans. A value is one number, or a vector of lanes.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

BIT, I32, I64, F32, F64 = ir.IntType(1), ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()
_RANKS = ("i1", "i8", "i16", "i32", "i64", "i128", "float", "double")


def _shaped(element: Any, lanes: int) -> Any:
    return ir.VectorType(element, lanes) if lanes else element


def _operator(whole: str, real: str = "", reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        a, b = alike(*((other, self) if reflected else (self, other)))
        return Value(a.builder, getattr(a.builder, real if a.is_real else whole)(a.ir, b.ir))

    return apply


def _comparison(relation: str) -> Callable[["Value", Any], Any]:
    def apply(self: "Value", other: Any) -> "Value":
        a, b = alike(self, other)
        real = a.builder.fcmp_unordered if relation == "!=" else a.builder.fcmp_ordered
        return Value(a.builder, (real if a.is_real else a.builder.icmp_signed)(relation, a.ir, b.ir))

    return apply


class Value:
    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.ir = builder, value
        self.lanes: int = getattr(value.type, "count", 0)
        self.element = value.type.element if self.lanes else value.type
        self.is_real = self.element in (F32, F64)

    __add__, __radd__ = _operator("add", "fadd"), _operator("add", "fadd", reflected=True)
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", reflected=True)
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __truediv__ = _operator("", "fdiv")
    __and__ = __rand__ = _operator("and_")
    __or__ = __ror__ = _operator("or_")
    __xor__ = __rxor__ = _operator("xor")
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", reflected=True)
    __rshift__ = _operator("ashr")
    __lt__, __le__, __eq__, __ne__, __ge__, __gt__ = map(_comparison, ("<", "<=", "==", "!=", ">=", ">"))

    def __neg__(self) -> "Value":
        return self.apply("fneg") if self.is_real else 0 - self

    def __invert__(self) -> "Value":
        return self ^ (True if self.element == BIT else -1)

    def __abs__(self) -> "Value":
        return intrinsic("fabs", self) if self.is_real else select(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("Python cannot branch on what only the machine code will know; use `select`")

    def apply(self, instruction: str, *others: Any) -> "Value":
        return Value(self.builder, getattr(self.builder, instruction)(self.ir, *others))

    def cast(self, instruction: str, element: Any) -> "Value":
        return self.apply(instruction, _shaped(element, self.lanes))

    def resized(self, bits: int) -> "Value":
        """An integer, cut or filled with zeros."""
        return self.cast("trunc" if bits < self.element.width else "zext", ir.IntType(bits))

    def constant(self, number: Any, element: Any = I64) -> "Value":
        """One number, or a list with one for each lane."""

        def fitted(each: Any) -> Any:
            half = 1 << element.width - 1 if isinstance(element, ir.IntType) else 0
            return element((int(each) + half) % (2 * half) - half if half else float(each))

        if isinstance(number, list):
            return Value(self.builder, ir.VectorType(element, len(number))([*map(fitted, number)]))
        return Value(self.builder, fitted(number))

    def shuffled(self, lanes: Sequence[int], other: "Value | None" = None) -> "Value":
        """The lanes of `other` are numbered after this value's."""
        return self.apply("shuffle_vector", (self if other is None else other).ir, self.constant([*lanes], I32).ir)

    def spread(self, lanes: int) -> "Value":
        if self.lanes or not lanes:
            return self
        one = self.builder.insert_element(ir.VectorType(self.element, 1)(None), self.ir, I32(0))
        return Value(self.builder, one).shuffled([0] * lanes)

    def lane(self, index: int) -> "Value":
        return self.apply("extract_element", I32(index))


def alike(*items: Any, beside: Value | None = None) -> list[Value]:
    """With the widest of their types, and all vectors if one is. A plain number takes the type of the others."""
    values = [item for item in items if isinstance(item, Value)]
    elements = [value.element for value in values]
    if all(element == BIT for element in elements):
        plain = (item for item in items if not isinstance(item, Value))
        elements += (BIT if isinstance(item, bool) else F64 if isinstance(item, float) else I64 for item in plain)
    element = max(elements, key=lambda each: _RANKS.index(str(each)))
    values += [] if beside is None else [beside]
    lanes = max(value.lanes for value in values)

    def converted(item: Any) -> Value:
        if not isinstance(item, Value):
            return values[0].constant(item, element)
        return item if item.element == element else item.resized(element.width)

    return [converted(item).spread(lanes) for item in items]


def intrinsic(name: str, *arguments: Value, returns: Any = None) -> Value:
    """Calls one of LLVM's, named for the type of its first argument."""
    first, types = arguments[0], [argument.ir.type for argument in arguments]
    name = f"llvm.{name}.{f'v{first.lanes}' if first.lanes else ''}{first.element.intrinsic_name}"
    module = first.builder.module
    function = module.globals.get(name) or ir.Function(module, ir.FunctionType(returns or types[0], types), name)
    return Value(first.builder, first.builder.call(function, [argument.ir for argument in arguments]))


def select(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, for a condition on data."""
    if not isinstance(condition, Value):
        return a if condition else b
    a, b = alike(a, b, beside=condition)
    return condition.apply("select", a.ir, b.ir)


# What Python's operators lack, each with its signature for Numba.
PRIMITIVES: dict[Callable[..., Any], str] = {}
_WHOLE, _WHOLES, _REAL = "int64(int64)", "int64(int64, int64)", "float64(float64)"


def _primitive(signature: str, build: Callable[..., Value]) -> Callable[..., Any]:
    def primitive(*arguments: Any) -> Value:
        return build(*alike(*arguments))

    PRIMITIVES[primitive] = signature
    return primitive


def _named(signature: str, name: str) -> Callable[..., Any]:
    return _primitive(signature, lambda *arguments: intrinsic(name, *arguments))


def _instruction(name: str) -> Callable[..., Any]:
    return _primitive(_WHOLES, lambda a, b: a.apply(name, b.ir))


def _high_product(a: Value, b: Value) -> Value:
    return (a.resized(128) * b.resized(128) >> 64).resized(64)


def _fused_in_single(*sources: Value) -> Value:
    return intrinsic("fma", *(source.cast("fptrunc", F32) for source in sources)).cast("fpext", F64)


def _set_rounding(mode: Value) -> Value:
    builder = mode.builder
    change = builder.module.declare_intrinsic("llvm.set.rounding", fnty=ir.FunctionType(ir.VoidType(), [I32]))
    builder.fence("seq_cst")  # so that the loads and stores of a row, and the arithmetic between, stay on their side
    builder.call(change, [mode.resized(32).ir])
    builder.fence("seq_cst")
    return mode


# Numba assumes that its own signed arithmetic never overflows. These wrap round.
add, subtract, multiply = map(_instruction, ("add", "sub", "mul"))
shift_right, divide_signed, divide_unsigned = map(_instruction, ("lshr", "sdiv", "udiv"))
high_product = _primitive(_WHOLES, _high_product)
count_ones, reverse = _named(_WHOLE, "ctpop"), _named(_WHOLE, "bitreverse")
leading_zeros = _primitive(_WHOLE, lambda a: intrinsic("ctlz", a, a.constant(0, BIT)))
trailing_zeros = _primitive(_WHOLE, lambda a: intrinsic("cttz", a, a.constant(0, BIT)))

from_double = _primitive("float64(int64)", lambda a: a.cast("bitcast", F64))
double_bits = _primitive("int64(float64)", lambda a: a.cast("bitcast", I64))
from_single = _primitive("float64(int64)", lambda a: a.resized(32).cast("bitcast", F32).cast("fpext", F64))
single_bits = _primitive("int64(float64)", lambda a: a.cast("fptrunc", F32).cast("bitcast", I32).cast("sext", I64))
from_signed = _primitive("float64(int64)", lambda a: a.cast("sitofp", F64))
from_unsigned = _primitive("float64(int64)", lambda a: a.cast("uitofp", F64))
to_signed = _primitive("int64(float64)", lambda a: a.cast("fptosi", I64))

nearest, truncated, floor, ceiling, sqrt = (_named(_REAL, name) for name in ("rint", "trunc", "floor", "ceil", "sqrt"))
copysign = _named("float64(float64, float64)", "copysign")
fused_multiply_add = _named("float64(float64, float64, float64)", "fma")
fused_in_single = _primitive("float64(float64, float64, float64)", _fused_in_single)
set_rounding = _primitive(_WHOLE, _set_rounding)  # of this thread's arithmetic, numbered as C's FLT_ROUNDS
