"""The sampled blocks' requests as one table."""

from typing import NamedTuple

import numpy as np

from dse.trace.records import BUFFER_SHIFT, LOCAL_SPACE, Accesses
from dse.workload.coalescing import Coalescing, coalesce
from dse.workload.record import WARP_THREADS

LOCAL_BASE, LOCAL_WORD_BYTES = 1 << 60, 4


class Log(NamedTuple):
    """The global, local and texture requests of all samples. A site is one instruction on one buffer."""

    rows: Accesses  # weighted so that they add up to the mean block
    sample: np.ndarray
    repeats: np.ndarray  # the weights as traced
    site: np.ndarray
    first_rows: np.ndarray  # of each site
    buffers: np.ndarray  # of each site
    rules: Coalescing


def make_log(rows: Accesses, sample: np.ndarray, repeats: np.ndarray) -> Log:
    if (rows.space == LOCAL_SPACE).any():
        rows, source = _interleaved(rows)
        sample, repeats = sample[source], repeats[source]
    buffer = np.clip(first_lanes(rows) >> BUFFER_SHIFT, 0, LOCAL_BASE >> BUFFER_SHIFT)
    _, first_rows, site = np.unique(rows.instruction.astype(np.int64) << 32 | buffer, True, True)
    rules = coalesce(rows.addresses, rows.mask, rows.word_bytes)
    return Log(rows, sample, repeats, site, first_rows, buffer[first_rows] - 1, rules)


def _interleaved(rows: Accesses) -> tuple[Accesses, np.ndarray]:
    """Lanes take turns in local memory word by word, so a wider access is a request for each of its words.

    Also gives the row from which each new one came.
    """
    words = np.where(rows.space == LOCAL_SPACE, np.maximum(1, rows.word_bytes // LOCAL_WORD_BYTES), 1)
    source = np.repeat(np.arange(len(words)), words)
    rows = Accesses(*(column[source] for column in rows))
    local = np.flatnonzero(rows.space == LOCAL_SPACE)
    word, byte = np.divmod(rows.addresses[local], LOCAL_WORD_BYTES)
    word += (local - np.searchsorted(source, source[local]))[:, None]
    warp_base = LOCAL_BASE + (rows.warp[local].astype(np.int64)[:, None] << 32)
    rows.addresses[local] = warp_base + (word * WARP_THREADS + np.arange(WARP_THREADS)) * LOCAL_WORD_BYTES + byte
    rows.word_bytes[local] = np.minimum(rows.word_bytes[local], LOCAL_WORD_BYTES)
    return rows, source


def select(rows: Accesses, chosen: np.ndarray) -> Accesses:
    numbers = np.flatnonzero(chosen)
    return rows if len(numbers) == len(chosen) else Accesses(*(column.take(numbers, axis=0) for column in rows))


def total(weight: np.ndarray, values: np.ndarray) -> float:
    # Not a dot product: on long vectors that wakes BLAS's threads, which cost a hundred times the sum.
    return float((weight * values).sum())


def active_lanes(mask: np.ndarray) -> np.ndarray:
    return (mask[:, None] >> np.arange(WARP_THREADS, dtype=np.uint32)) & 1 > 0


def first_lanes(rows: Accesses, chosen: np.ndarray | None = None) -> np.ndarray:
    """The address of the lowest active lane of each request, or of those with these numbers."""
    chosen = np.arange(len(rows.mask)) if chosen is None else chosen
    mask = rows.mask[chosen].astype(np.int64)
    return rows.addresses[chosen, np.bitwise_count((mask & -mask) - 1)]
