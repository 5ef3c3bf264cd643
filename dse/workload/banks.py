"""How many passes each generation's shared memory needs for a warp's addresses."""

from typing import Any, NamedTuple

import numpy as np

from dse.workload.lanes import (
    HALF_WARP,
    apply_rule,
    as_int64,
    lane_group,
    most_on_one_address,
    pick_lanes,
    sort_lanes,
    unit,
)
from dse.workload.record import WARP_THREADS

BANKS, NARROW_BANKS = 32, 16
PASS_BYTES, WIDE_PASS_BYTES = 128, 256


class Passes(NamedTuple):
    """One value for each request."""

    ideal: np.ndarray  # of 32 banks of 4 B, were there no conflicts
    passes: np.ndarray  # 32 banks of 4 B
    narrow: np.ndarray  # cc 1.x: 16 banks, a half-warp at a time
    wide: np.ndarray  # cc 3.x: 32 banks of 8 B
    wide_ideal: np.ndarray
    most_lanes: np.ndarray  # on one address

    def as_requests(self) -> dict[str, Any]:
        """By their names in `Requests`."""
        return {
            "shared_ideal_passes": self.ideal,
            "shared_passes": self.passes,
            "shared_passes_narrow": self.narrow,
            "shared_passes_wide": self.wide,
            "shared_ideal_passes_wide": self.wide_ideal,
        }


def bank_passes(
    addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray, stores: np.ndarray | bool = False
) -> Passes:
    """Applies every rule to requests given as int64[n, 32] addresses, n masks of active lanes and n word sizes."""
    ideal, passes, load_ideal, load_passes, *others = apply_rule(_count, 8, addresses, mask, word_bytes)
    return Passes._make([np.where(stores, ideal, load_ideal), np.where(stores, passes, load_passes), *others])


def copy_passes(sources: np.ndarray, targets: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray) -> np.ndarray:
    """Of copies from L1 to shared memory. A lane moves once it has the banks of both, and the lowest has the choice."""
    passes, read = np.zeros(len(mask), np.int64), np.empty(BANKS, np.int64)
    _copy_passes(*as_int64(sources, targets, mask, word_bytes), read, passes)
    return passes


@unit.compiled
def _copy_passes(
    sources: np.ndarray,
    targets: np.ndarray,
    mask: np.ndarray,
    word_bytes: np.ndarray,
    read: np.ndarray,
    passes: np.ndarray,
) -> None:
    for at in range(len(mask)):
        word = word_bytes[at]
        group = PASS_BYTES // word
        for first in range(0, WARP_THREADS, group):
            waiting = mask[at] >> first & (1 << group) - 1
            while waiting:
                passes[at] += 1
                read[:], written = -1, 0
                for lane in range(group):
                    if waiting >> lane & 1:
                        source, target = sources[at, first + lane] // word, targets[at, first + lane] // word
                        if read[source % group] < 0:
                            read[source % group] = source
                        if read[source % group] == source and not written >> target % group & 1:
                            waiting, written = waiting ^ 1 << lane, written | 1 << target % group


@unit.compiled
def _count(
    addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    ordered, by_address = scratch[0], scratch[1]
    for at in range(len(mask)):
        row, active, word = addresses[at], mask[at], word_bytes[at]
        sort_lanes(row, active, by_address, ordered)
        parts = max(word // 4, 1)  # a wide word takes neighbouring banks, which conflict just as its first does
        group = BANKS // parts
        ideal, passes = load_ideal, load_passes = _passes(row, active, group, word, PASS_BYTES, scratch)
        if word > 4 and _lanes_pair_up(row, active):
            load_ideal, load_passes = _passes(row, active, 2 * group, word, PASS_BYTES, scratch)
        narrow = _narrow_passes(row, active) * parts
        wide_group = min(2 * group, WARP_THREADS)
        wide_ideal, wide = _passes(row, active, wide_group, word, WIDE_PASS_BYTES, scratch)
        most_lanes = most_on_one_address(ordered, pick_lanes(row, by_address, active, ordered))
        for field, value in enumerate((ideal, passes, load_ideal, load_passes, narrow, wide, wide_ideal, most_lanes)):
            out[at, field] = value


@unit.inlined
def _passes(
    addresses: np.ndarray, mask: int, group: int, word: int, row_bytes: int, scratch: np.ndarray
) -> tuple[int, int]:
    """The groups of lanes that take part, and the sum over them of the most rows that one bank has to read.

    Kepler, in its default mode, deals 4 B words to the banks in turn like the others, but a row holds two rounds.
    """
    ordered, by_address, last_row, rows = scratch[0], scratch[1], scratch[2], scratch[3]
    bank_shift = 3 if row_bytes == WIDE_PASS_BYTES and word > 4 else 2
    groups = passes = 0
    for first in range(0, WARP_THREADS, group):
        count = pick_lanes(addresses, by_address, lane_group(mask, first, group), ordered)
        groups += count > 0
        for bank in range(BANKS):
            last_row[bank], rows[bank] = -1, 0
        most = 0
        for at in range(count):
            bank, row = ordered[at] >> bank_shift & (BANKS - 1), ordered[at] & -row_bytes
            rows[bank] += row != last_row[bank]
            last_row[bank] = row
            most = max(most, rows[bank])
        passes += most
    return groups, passes


@unit.inlined
def _lanes_pair_up(addresses: np.ndarray, mask: int) -> bool:
    """Whether every active lane shares its address with the lane next to it, or every one with the next but one.

    A wide load then serves twice as many lanes in a pass.
    """
    apart = 0
    for distance in range(1, 3):
        for lane in range(WARP_THREADS):
            if mask >> lane & mask >> (lane ^ distance) & 1 and addresses[lane] != addresses[lane ^ distance]:
                apart |= distance
    return apart != 3


@unit.inlined
def _narrow_passes(addresses: np.ndarray, mask: int) -> int:
    """A pass of cc 1.x broadcasts one word, and serves one lane from each of the other banks."""
    passes = 0
    for first in range(0, WARP_THREADS, HALF_WARP):
        waiting = mask >> first & (2**HALF_WARP - 1)
        while waiting:
            passes += 1
            busy_banks = broadcast = 0
            for lane in range(HALF_WARP):
                if waiting >> lane & 1:
                    word = addresses[first + lane] >> 2
                    bank = 1 << (word & (NARROW_BANKS - 1))
                    if not busy_banks:
                        broadcast = word
                    if word == broadcast or not busy_banks & bank:
                        waiting ^= 1 << lane
                    busy_banks |= bank
    return passes
