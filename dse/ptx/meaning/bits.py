"""Teaches Numba the meaning of operations, and adds the machine-level helpers that it lacks."""

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import sigutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, register_jitable

from dse.ptx.meaning import integer_lane, real_lane, symbols
from dse.ptx.meaning.integer_lane import ones
from dse.ptx.meaning.symbols import (
    add,
    count_ones,
    high_product,
    leading_zeros,
    multiply,
    shift_right,
    subtract,
    trailing_zeros,
)

__all__ = [
    "add", "compiled", "count_ones", "has", "high_product", "inlined", "leading_zeros", "mix", "ones", "peek", "random",
    "shift_right", "subtract", "trailing_zeros",
]  # fmt: skip

# Nothing here allocates, and counting references would cost more than most operations.
compiled: Callable[[Callable[..., Any]], Any] = register_jitable(_nrt=False, error_model="numpy")
# Numba optimises a function again inside each of its callers, so the middle of a deep chain is best inlined at once.
inlined: Callable[[Callable[..., Any]], Any] = njit(inline="always")


def _teach(primitive: Callable[..., Any], *spellings: str) -> None:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return primitive(*(symbols.Value(builder, argument) for argument in arguments)).ir

    cases = [result(*arguments) for arguments, result in map(sigutils.normalize_signature, spellings)]
    infer_global(primitive, types.Function(type("Primitive", (ConcreteTemplate,), {"key": primitive, "cases": cases})))
    for case in cases:
        lower_builtin(primitive, *case.args)(generate)


for _primitive, _spelling in symbols.PRIMITIVES.items():
    _teach(_primitive, _spelling)
_teach(symbols.select, "int64(boolean, int64, int64)", "float64(boolean, float64, float64)")
for _module in (integer_lane, real_lane):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__:
            compiled(_function)


def _peek(context: Any, address: Any) -> Any:
    """The byte at an address of this process."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.zext(builder.load(builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())), symbols.I64)

    return types.int64(types.int64), generate


peek: Any = intrinsic(_peek)


@compiled
def mix(value: int) -> int:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    value = multiply(value ^ shift_right(value, 30), -0x40A7B892E31B1A47)
    value = multiply(value ^ shift_right(value, 27), -0x6B2FB644ECCEEE15)
    return value ^ shift_right(value, 31)


@compiled
def random(index: int, key: int) -> int:
    return mix(mix(index + key) + key)


@compiled
def has(mask: Any, lane: int) -> bool:
    return mask[lane >> 5] >> (lane & 31) & 1 != 0
