"""The contents of buffers as arrays. They are the interpreter's, random numbers included."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from dse.jit import compiler
from dse.ptx.meaning import bits, symbols
from dse.spec.expression import Expression
from dse.spec.fill import converted, draw_keys, dtype_of, key_of, place_in_file, read_file
from dse.spec.launch import Buffer

_CHUNK = 1 << 18

compiled = compiler(__file__, bits.__file__, symbols.__file__)


def contents(buffer: Buffer) -> np.ndarray:
    """NumPy has no bf16 or fp8, so those come as their bits."""
    whole = np.zeros(buffer.count, dtype=dtype_of(buffer.type))
    if buffer.file or buffer.fill or buffer.type[0] not in "iu":
        elements = reader(buffer)
        for start in range(0, buffer.count, _CHUNK):
            i = np.arange(start, min(start + _CHUNK, buffer.count))
            whole[start : start + _CHUNK] = converted(elements(i), buffer.type)
    return whole


def reader(buffer: Buffer) -> Callable[[np.ndarray], np.ndarray]:
    """From indices to elements, which are not yet of the buffer's type. Integers left at zero need none."""
    if buffer.file:
        stored = read_file(buffer)
        flat, place = stored.reshape(-1), place_in_file(buffer, stored)
        return lambda i: flat[place.column({"i": i}, len(i))]
    if buffer.fill is None:  # on a grid that the type holds exactly, so that nothing rounds up to 1
        return lambda i: _below_one(
            i, key_of(buffer), 2 ** {"bf16": 8, "f16": 11, "e4m3": 4, "e5m2": 3}.get(buffer.type, 24)
        )
    fill = Expression(buffer.fill)
    keys = draw_keys(fill.tree, buffer)

    def randint(low: Any, high: Any, index: np.ndarray, call: ast.expr) -> np.ndarray:
        ends = (np.broadcast_to(converted(np.atleast_1d(end), "i64"), index.shape) for end in (low, high))
        return _between(index, keys[call], *ends)

    return lambda i: fill.column({"i": i, "randint": randint}, len(i))


@compiled
def _between(index: np.ndarray, key: int, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    values = np.empty(len(index), np.int64)
    for at in range(len(index)):
        span = bits.subtract(high[at], low[at])
        values[at] = bits.add(low[at], bits.high_product(bits.random(index[at], key), span))
    return values


@compiled
def _below_one(index: np.ndarray, key: int, steps: int) -> np.ndarray:
    values = np.empty(len(index), np.float32)
    for at in range(len(index)):
        values[at] = (bits.random(index[at], key) & steps - 1) / steps
    return values
