"""Floating-point operations on rows of lanes, for the tracer. The common ones have loops of their own."""

from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning import real_lane as lane
from dse.ptx.meaning.bits import compiled
from dse.ptx.meaning.real_lane import C_ROUNDINGS, flushed, real
from dse.ptx.meaning.symbols import double_bits, from_double, from_single, fused_in_single, set_rounding


@compiled
def _decode_row(out: np.ndarray, bits: np.ndarray, source_type: int, type: int) -> None:
    if source_type == c.F32:
        for i in range(len(bits)):
            out[i] = from_single(bits[i])
    elif source_type == c.F64:
        for i in range(len(bits)):
            out[i] = from_double(bits[i])
    else:
        for i in range(len(bits)):
            out[i] = lane.operand(bits[i], source_type, type)


@compiled
def evaluate_real(operation: Any, values: np.ndarray, row: int, first: int, end: int, rows: np.ndarray) -> None:
    out = values[row][first:end]
    code, mode, lanes = np.int64(operation.code), np.int64(operation.mode), len(out)
    type, source_type = np.int64(operation.type), np.int64(operation.source_type)
    x, y, z = rows[0], rows[1], rows[2]
    sources = (operation.a, operation.b, operation.c)
    directed = lane.is_directed(code, mode)
    if directed:
        set_rounding(C_ROUNDINGS[mode])
    for index in range(lane.source_count(code)):
        _decode_row(rows[index], values[sources[index]][first:end], source_type, type)
    if code == c.REAL_COMPARE:
        for i in range(lanes):
            out[i] = lane.holds(x[i], y[i], mode)
        return
    if code == c.REAL_ADD:
        for i in range(lanes):
            x[i] += y[i]
    elif code == c.REAL_MULTIPLY:
        for i in range(lanes):
            x[i] *= y[i]
    elif code == c.REAL_FMA and type == c.F32:
        for i in range(lanes):
            x[i] = fused_in_single(x[i], y[i], z[i])
    elif code == c.REAL_FMA:
        for i in range(lanes):
            x[i] = lane.fused(x[i], y[i], z[i], type, mode)
    elif code == c.REAL_POWER:  # only the contents of buffers have it
        for i in range(lanes):
            x[i] **= y[i]
    elif code != c.CONVERT:
        for i in range(lanes):
            x[i] = real(code, x[i], y[i], mode)
    if operation.flushes:
        for i in range(lanes):
            x[i] = flushed(x[i], type)
    if type == c.F32:
        for i in range(lanes):
            out[i] = lane.encode_single(x[i])
    elif type == c.F64:
        for i in range(lanes):
            out[i] = double_bits(x[i])
    else:
        for i in range(lanes):
            out[i] = lane.result(x[i], type, source_type, mode)
    if directed:
        set_rounding(C_ROUNDINGS[c.NEAREST])
