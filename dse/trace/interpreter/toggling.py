"""What a block's values show: the bits that change, which take energy, and the zeros that slow a division."""

from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning.bits import compiled, count_ones, has
from dse.trace.interpreter.state import LANES, WARPS

_SUBNORMAL_PATHS = 3  # it is scaled and rounded by hand: 112 instructions on an H100


@compiled
def count_toggles(state: Any, tally: Any, row: np.ndarray) -> None:
    """In the first active warp. A neighbouring lane stands for the warps that take turns with it."""
    if not tally.mask:
        return
    values, lanes = row[state.first_lane : state.first_lane + 32], state.guarded[state.first_lane >> 5]
    last, weight = state.last_values[tally.unit], state.weight[LANES]
    paired, repeated = lanes & lanes >> 1, lanes & state.last_lanes[tally.unit]
    beside = before = 0
    for lane in range(31 if weight else 0):
        beside += count_ones((values[lane] ^ values[lane + 1]) & tally.mask & -(paired >> lane & 1))
        before += count_ones((values[lane] ^ last[lane]) & tally.mask & -(repeated >> lane & 1))
    for lane in range(32):
        last[lane] = values[lane]
    state.last_lanes[tally.unit] = lanes & (1 << 31) - 1
    tally.origins |= state.origins
    if paired or repeated:
        tally.bits += weight * max(beside / max(1, count_ones(paired)), before / max(1, count_ones(repeated)))
        tally.runs += weight


@compiled
def _slow_paths(value: int, type: int) -> int:
    """What an operand adds to a division or a root, in a zero's ways through the subroutine."""
    fraction_bits, top = (52, 0x7FF) if type == c.F64 else (23, 0xFF)
    exponent = value >> fraction_bits & top
    is_subnormal = exponent == 0 and value & (1 << fraction_bits) - 1 != 0
    return _SUBNORMAL_PATHS if is_subnormal else int(exponent == 0 or exponent == top)


@compiled
def count_zeros(state: Any, tally: Any, row: np.ndarray, other_row: np.ndarray, type: int) -> None:
    """And other operands that are not normal. Thread 0 is left out: its index makes zeros that no other has."""
    for warp in range(state.first_lane >> 5, state.end_lane >> 5):
        met = 0
        for lane in range(max(1, 32 * warp), 32 * warp + 32):
            if has(state.guarded, lane):
                met = max(met, _slow_paths(row[lane], type), _slow_paths(other_row[lane], type))
        tally.warps += state.weight[WARPS] * (state.guarded[warp] != 0)
        tally.zero_warps += state.weight[WARPS] * met
