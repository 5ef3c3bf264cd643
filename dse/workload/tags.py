"""How many passes L1 needs for a warp's addresses."""

import numpy as np

from dse.workload.banks import bank_passes
from dse.workload.lanes import as_int64, unit
from dse.workload.record import LINE_BYTES, WARP_THREADS

# Which of its four tag banks holds a line: two parities of the line's number, as measured on an H200.
TAG_HASH = (0x2F7AB5, 0x3AD5DA)


def l1_passes(addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Passes through L1 from cc 5.0 on, for requests that touch so many `lines`.

    Its data lies in the same banks as shared memory, but it never merges the halves of a wide load. A pass also looks
    up only one line in each tag bank.
    """
    passes = bank_passes(addresses, mask, word_bytes, stores=True).passes
    rows = np.flatnonzero(lines > passes)
    _tag_passes(*as_int64(addresses, mask, rows), np.empty((4, WARP_THREADS), np.int64), np.empty(4, np.int64), passes)
    return passes


@unit.compiled
def _tag_passes(
    addresses: np.ndarray, mask: np.ndarray, rows: np.ndarray, seen: np.ndarray, depth: np.ndarray, passes: np.ndarray
) -> None:
    """Raises the `passes` of these rows to what the tags take."""
    for row in rows:
        depth[:] = 0
        for lane in range(WARP_THREADS):
            line, bank = addresses[row, lane] // LINE_BYTES, 0
            for bits in TAG_HASH:
                folded = line & bits
                for shift in (16, 8, 4, 2, 1):
                    folded ^= folded >> shift
                bank = 2 * bank + (folded & 1)
            is_new = mask[row] >> lane & 1
            for other in range(depth[bank]):
                is_new &= seen[bank, other] != line
            seen[bank, depth[bank]] = line
            depth[bank] += is_new
            passes[row] = max(passes[row], depth[bank])
