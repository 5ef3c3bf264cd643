"""What each generation's coalescing rule makes of a warp's global addresses."""

from typing import NamedTuple

import numpy as np

from dse.workload.lanes import HALF_WARP, apply_rule, lane_group, most_on_one_address, pick_lanes, sort_lanes, unit
from dse.workload.record import LINE_BYTES, PIECE_BYTES, SECTOR_BYTES, WARP_THREADS

SERIAL_BYTES = 512  # atomics on the same so many bytes queue at one slice of L2, as measured on an H100


class Coalescing(NamedTuple):
    """One value for each request."""

    sectors: np.ndarray
    pieces: np.ndarray
    lines: np.ndarray
    useful_bytes: np.ndarray  # a word that several lanes ask for counts once
    partial_sectors: np.ndarray
    addresses: np.ndarray  # distinct ones
    most_lanes: np.ndarray  # on one address
    uncoalesced: np.ndarray  # 1 if it touches more lines than its bytes need
    strict_uncoalesced: np.ndarray  # 1 if a half-warp breaks the rule of cc 1.0 and 1.1
    strict_transactions: np.ndarray
    strict_bytes: np.ndarray
    segment_transactions: np.ndarray  # cc 1.2 and 1.3
    segment_bytes: np.ndarray
    line_transactions: np.ndarray  # cc 2.x and 3.x


def coalesce(addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray) -> Coalescing:
    """Applies every rule to requests given as int64[n, 32] addresses, n masks of active lanes and n word sizes."""
    return Coalescing(*apply_rule(_count, len(Coalescing._fields), addresses, mask, word_bytes))


@unit.compiled
def _count(
    addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    ordered, by_address = scratch[0], scratch[1]
    for at in range(len(mask)):
        row, active, word = addresses[at], mask[at], word_bytes[at]
        sort_lanes(row, active, by_address, ordered)
        count = pick_lanes(row, by_address, active, ordered)
        distinct, sectors, pieces, lines, partial = _footprint(ordered, count, word)
        most_lanes = most_on_one_address(ordered, count)
        uncoalesced = 1 if (lines - 1) * LINE_BYTES >= distinct * word else 0

        line_transactions = lines
        if word > 4:  # a half or a quarter of the warp goes at a time
            line_transactions, group = 0, LINE_BYTES // word
            for first in range(0, WARP_THREADS, group):
                count = pick_lanes(row, by_address, lane_group(active, first, group), ordered)
                line_transactions += _footprint(ordered, count, word)[3]

        broken = strict = strict_bytes = segments = segment_bytes = 0
        for first in range(0, WARP_THREADS, HALF_WARP):
            count = pick_lanes(row, by_address, lane_group(active, first, HALF_WARP), ordered)
            if count == 0:
                continue
            if _in_sequence(row, active, first, word):
                strict += max(1, HALF_WARP * word // LINE_BYTES)
                strict_bytes += HALF_WARP * word
            else:
                broken = 1
                strict += HALF_WARP
                strict_bytes += HALF_WARP * SECTOR_BYTES
            transactions, moved_bytes = _segments(ordered, count, word)
            segments += transactions
            segment_bytes += moved_bytes

        for field, value in enumerate((
            sectors, pieces, lines, distinct * word, partial, distinct, most_lanes, uncoalesced,
            broken, strict, strict_bytes, segments, segment_bytes, line_transactions,
        )):  # fmt: skip
            out[at, field] = value


@unit.inlined
def _footprint(ordered: np.ndarray, count: int, word: int) -> tuple[int, int, int, int, int]:
    """Distinct addresses, sectors, pieces and lines, and the sectors that are not covered whole."""
    distinct = sectors = pieces = lines = whole = covered_bytes = 0
    for at in range(count):
        changed_bits = ordered[at] ^ ordered[at - 1] if at else -1
        if changed_bits & -SECTOR_BYTES:
            sectors += 1
            covered_bytes = 0
        if changed_bits:
            distinct += 1
            covered_bytes += word
            whole += covered_bytes == SECTOR_BYTES
        pieces += changed_bits & -PIECE_BYTES != 0
        lines += changed_bits & -LINE_BYTES != 0
    return distinct, sectors, pieces, lines, sectors - whole


@unit.inlined
def _in_sequence(addresses: np.ndarray, mask: int, first: int, word: int) -> bool:
    """The rule of cc 1.0: each active thread k of the half-warp takes word k of one aligned block of 16 words."""
    block, found = 0, False
    for k in range(HALF_WARP):
        if mask >> (first + k) & 1:
            start = addresses[first + k] - k * word
            if found and start != block:
                return False
            block, found = start, True
    return word >= 4 and block & (HALF_WARP * word - 1) == 0


@unit.inlined
def _segments(ordered: np.ndarray, count: int, word: int) -> tuple[int, int]:
    """The rule of cc 1.2: a transaction for each segment, halved while only one of its halves is used."""
    segment_bytes = min(SECTOR_BYTES * word, LINE_BYTES)
    transactions = moved_bytes = lowest = 0
    for at in range(count):
        if at == count - 1 or (ordered[at] ^ ordered[at + 1]) & -segment_bytes:
            spread = ordered[lowest] ^ ordered[at]
            transactions += 1
            moved_bytes += (
                SECTOR_BYTES if spread < SECTOR_BYTES else PIECE_BYTES if spread < PIECE_BYTES else LINE_BYTES
            )
            lowest = at + 1
    return transactions, moved_bytes
