"""Tensor-core instructions. Their accesses are logged as the plain ones that they amount to; no product is computed."""

import re
from collections.abc import Callable

from dse.ptx import codes as c
from dse.ptx.codes import LOAD, STORE
from dse.ptx.lowering.accesses import Place, log, place_of, touch
from dse.ptx.lowering.arithmetic import parts, unknown_results
from dse.ptx.lowering.context import Context
from dse.ptx.lowering.emitter import width

_ROW_BYTES = 16  # of the 8 x 8 matrices that `ldmatrix` moves


def move_matrices(at: Context) -> None:
    """The values of 8 x 8 matrices. Eight lanes name the rows of each."""
    out, loads, is_transposed = at.out, at.base == "ldmatrix", "trans" in at.modifiers
    place, bytes, values = place_of(at, at.operands[loads]), 2 if is_transposed else 4, []
    line, pair = out.immediate(c.SHIFT_RIGHT, at.lane(), 2), out.immediate(c.AND, c.THREAD, 3)
    row, column = (out.immediate(c.SHIFT_LEFT, pair, 1), line) if is_transposed else (line, pair)
    for matrix, register in enumerate(parts(at.operands[not loads])):
        pieces = []
        for piece in range(4 // bytes):
            start = out.emit(c.SHUFFLE, place.register, out.immediate(c.ADD, row, 8 * matrix + piece))
            own = place._replace(register=out.emit(c.MULTIPLY_ADD, column, out.constant(bytes), start))
            if loads:
                pieces.append(touch(at, c.LOAD_VALUE, own, bytes))
            else:
                touch(at, c.STORE_VALUE, own, bytes, out.immediate(c.SHIFT_RIGHT, at.value(register), 16 * piece))
        values.append(out.pack(pieces, 8 * bytes))
    if loads:
        at.assign(*values)


def _access_matrices(at: Context) -> None:
    """Each of eight lanes, or of sixteen, names one row of a matrix."""
    loads, matrices = at.base == "ldmatrix", int((at.choice(("x1", "x2", "x4")) or "")[1:])
    rows = 16 if "m16n16" in at.modifiers else 8
    names_a_row = at.out.compare("lt", at.lane(), at.out.constant(rows * matrices), c.U32)
    log(at, LOAD if loads else STORE, place_of(at, at.operands[loads]), _ROW_BYTES, condition=names_a_row)
    if "m8n8" in at.modifiers:
        move_matrices(at)
    elif loads:
        unknown_results(at)


def _tile(at: Context) -> tuple[int, int, int]:
    """The lines of a `wmma` tile as memory holds them, the elements of each, and the bits of an element."""
    m, n, k = map(int, next(filter(None, map(re.compile(r"m(\d+)n(\d+)k(\d+)").fullmatch, at.modifiers))).groups())
    rows, columns = (m, k) if "a" in at.modifiers else (k, n) if "b" in at.modifiers else (m, n)
    bits = 1 if "b1" in at.modifiers else width(at.type)
    return (rows, columns, bits) if "row" in at.modifiers else (columns, rows, bits)


def _move_tile(at: Context) -> None:
    """A request covers eight lines with four lanes each, or uses `ldmatrix` for an operand in shared memory.

    Only halves can be transposed on their way. Across the grain, wider elements go as four lines with eight lanes each.
    """
    out, loads = at.out, "load" in at.modifiers
    place, (lines, elements, bits) = place_of(at, at.operands[loads]), _tile(at)
    stride = at.value(at.operands[2] if len(at.operands) > 2 else elements)
    pitch = out.immediate(c.SHIFT_RIGHT, out.emit(c.MULTIPLY_WIDE, stride, out.constant(bits), type=c.U32), 3)
    line_bytes, is_operand = elements * bits // 8, at.choice(("a", "b")) is not None
    is_across_the_grain = bits >= 32 and ("row" in at.modifiers) == ("b" in at.modifiers)
    if is_across_the_grain:
        word, down, across = bits // 8, 4, 8
        line, column = out.immediate(c.AND, at.lane(), 3), out.immediate(c.SHIFT_RIGHT, at.lane(), 2)
    elif is_operand and bits < 64 and place.window == c.SHARED and line_bytes >= _ROW_BYTES:
        word, down = _ROW_BYTES, min(lines, 32)
        across = min(32 // down, line_bytes // word)
        line, column = out.immediate(c.AND, at.lane(), down - 1), out.immediate(c.DIVIDE, at.lane(), down)
    else:
        word = max(4, bits // 8) if is_operand else bits // 8 * (2 if "row" in at.modifiers else 1)
        down, across = min(lines, 8), min(4, line_bytes // word)
        line, column = out.immediate(c.DIVIDE, at.lane(), across), out.immediate(c.AND, at.lane(), across - 1)
    takes_part = out.compare("lt", at.lane(), out.constant(down * across), c.U32)
    start = out.emit(c.MULTIPLY_ADD, column, out.constant(word), place.register)
    first_lines = list(range(0, lines, down))
    if is_across_the_grain and not is_operand:  # a lane holds the sums of two neighbouring columns
        line, first_lines = out.immediate(c.SHIFT_LEFT, line, 1), [first for first in range(lines) if first % 8 < 2]
    for first_line in first_lines:
        address = out.emit(c.MULTIPLY_ADD, out.immediate(c.ADD, line, first_line), pitch, start)
        for skip in range(0, line_bytes, across * word):
            log(
                at,
                LOAD if loads else STORE,
                Place(address, place.offset + skip, place.window),
                word,
                condition=takes_part,
            )
    if loads:
        unknown_results(at)


MATRIX_RULES: dict[str, Callable[[Context], None]] = {
    "ldmatrix": _access_matrices,
    "stmatrix": _access_matrices,
    "wmma": _move_tile,
}
