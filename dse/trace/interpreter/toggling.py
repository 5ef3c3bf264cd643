"""Counts the bits that change from one value to the next, since only those take energy."""

from typing import Any

import numpy as np

from dse.ptx.meaning.bits import compiled, count_ones
from dse.trace.interpreter.state import LANES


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
