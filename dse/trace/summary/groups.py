"""Blocks that share an operand because their index is divided or looked up, as in grouped tiles or attention heads."""

from typing import NamedTuple

import numpy as np

from dse.trace.records import BUFFER_SHIFT, Trace
from dse.workload.record import DISTANCES


class Groups(NamedTuple):
    fresh: np.ndarray  # over DISTANCES: the share of blocks that start where none of so many before them did
    step_bytes: int  # from one group to the next


def find_groups(trace: Trace, instruction: int) -> Groups | None:
    """From where this instruction starts in a run of blocks. None if all start alike, or if none do."""
    block, instructions, addresses = trace.run
    own = (instructions == instruction) & (addresses >> BUFFER_SHIFT > 0)
    starts = addresses[own][np.diff(block[own], prepend=-1) != 0].tolist()
    distinct = list(dict.fromkeys(starts))
    if len(distinct) in (0, 1, len(starts)):
        return None
    last_seen: dict[int, int] = {}
    distances = np.full(len(starts), np.inf)
    for at, start in enumerate(starts):
        distances[at], last_seen[start] = at - last_seen.get(start, -np.inf), at
    # A repeat at some distance can only be seen in the blocks that have so many before them.
    seen = distances[np.isfinite(distances)]
    weights = 1 / (len(starts) - seen)
    nearer = np.arange(len(starts))[:, None] >= seen
    fresh = np.maximum(1 - nearer @ weights, 1 / len(starts))
    knots = (fresh[min(int(low), len(fresh) - 1) : max(1, 2 * int(low))].mean() for low in DISTANCES)
    steps = np.diff(distinct)
    return Groups(np.fromiter(knots, float), int(steps[np.argsort(abs(steps))[len(steps) // 2]]))
