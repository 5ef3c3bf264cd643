"""The lowered operations that only execution has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dse.ptx import codes as c
from dse.ptx.lowering.emitter import Operation

# SIGNAL is what an atomic does to an `mbarrier`. Those from BRANCH on end a basic block.
(
    SIGNAL, FENCE, TEXTURE, SURFACE, MATRIX_PRODUCT, PRINT, MALLOC, FREE, FAIL, REFUSE,
    BRANCH, POLL, COUNTED_BARRIER, WARP_BARRIER,
) = range(c.UNKNOWN + 1, c.UNKNOWN + 15)  # fmt: skip


@dataclass(slots=True, eq=False)
class Special(Operation):
    """An operation with any number of sources and results, all of one width. It is kept even if nothing reads them."""

    inputs: Sequence[int] = ()
    outputs: Sequence[int] = ()
    bits: int = 64
    detail: tuple[Any, ...] = ()


def operands(operation: Operation) -> tuple[Sequence[int], Sequence[int]]:
    """Its results and its sources."""
    if isinstance(operation, Special):
        return operation.outputs, operation.inputs
    return (operation.result,), (operation.a, operation.b, operation.c)
