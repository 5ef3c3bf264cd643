"""What the contents of buffers are made from."""

import ast
from collections.abc import Iterator

import numpy as np

from dse.errors import InputError
from dse.spec.expression import Expression
from dse.spec.launch import ELEMENT_BYTES, Buffer


def key_of(buffer: Buffer, draw: int = 0) -> int:
    """What an index is hashed with. Draw 0 is the default of a buffer of reals."""
    return (buffer.seed << 48) + (draw << 40)


def draw_keys(fill: ast.expr, buffer: Buffer) -> dict[ast.expr, int]:
    """Each `randint` of a fill draws afresh."""

    def calls(node: ast.AST) -> Iterator[ast.expr]:
        for child in ast.iter_child_nodes(node):
            yield from calls(child)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "randint":
            yield node

    return {call: key_of(buffer, draw) for draw, call in enumerate(calls(fill), 1)}


def read_file(buffer: Buffer) -> np.ndarray:
    """A buffer's .npy file, mapped rather than read. It is flat unless it is thinned."""
    assert buffer.file is not None
    try:
        values = np.lib.format.open_memmap(buffer.file, mode="r")
    except OSError as error:
        raise InputError(f"{buffer.file}: {error.strerror}") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"{buffer.file}: not a .npy file of numbers: {error}") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"{buffer.file}: holds {values.dtype}, not real numbers")
    if buffer.is_thinned:
        if values.ndim != 2 or not 0 < values.size <= buffer.count:
            raise InputError(f"{buffer.file}: a thinned buffer's file has rows, and at most {buffer.count:,} elements")
        return values
    if values.size != buffer.count:
        raise InputError(f"{buffer.file}: has {values.size:,} elements, but the buffer has {buffer.count:,}")
    return values.reshape(-1)


def place_in_file(buffer: Buffer, values: np.ndarray) -> Expression:
    """Of the element `i`."""
    if not buffer.is_thinned:
        return Expression("i")
    rows, length = values.shape
    return Expression(f"i // {length} * {rows} // {-(-buffer.count // length)} * {length} + i % {length}")


def dtype_of(element: str) -> np.dtype:
    return np.dtype(f"{element[0] if element[0] in 'if' else 'u'}{ELEMENT_BYTES[element]}")


def _eight_bits(values: np.ndarray, mantissa_bits: int) -> np.ndarray:
    """The nearest fp8 numbers' bits; what is too large becomes the largest."""
    exponent, mantissa = np.divmod(np.arange(0x7F if mantissa_bits == 3 else 0x7C), 1 << mantissa_bits)
    bias = (1 << 6 - mantissa_bits) - 1
    numbers = ((exponent > 0) + mantissa / (1 << mantissa_bits)) * 2.0 ** (np.maximum(exponent, 1) - bias)
    reals = values.astype(np.float64)
    nearest = np.rint(np.interp(abs(reals), numbers, np.arange(len(numbers))))
    return np.nan_to_num(nearest, nan=0x7F).astype(np.uint8) | np.signbit(reals).astype(np.uint8) << 7


def converted(values: np.ndarray, element: str) -> np.ndarray:
    """As C converts: integers wrap round, and floats lose their fraction."""
    if element == "bf16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    if element in ("e4m3", "e5m2"):
        return _eight_bits(values, mantissa_bits=int(element[3]))
    if element[0] in "iu" and values.dtype == object:
        values = np.array([int(value) % 2**64 for value in values], dtype=np.uint64)
    elif element[0] in "iu" and values.dtype.kind == "f":
        values = values.astype(np.int64)
    return values.astype(dtype_of(element))
