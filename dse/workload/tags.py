"""How many passes L1 needs for a warp's addresses."""

import numpy as np

from dse.workload.banks import BANKS, PASS_BYTES, bank_passes
from dse.workload.lanes import as_int64, unit
from dse.workload.record import LINE_BYTES, WARP_THREADS

# Which of its four tag banks holds a line: two parities of the line's number, as measured on an H200.
TAG_HASH = (0x2F7AB5, 0x3AD5DA)
TAG_BANKS = 4


def l1_passes(addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Passes through L1 from cc 5.0 on, for requests that touch so many `lines`.

    Its data lies in the same banks as shared memory, but it never merges the halves of a wide load. A pass also looks
    up only one line in each tag bank.
    """
    passes = bank_passes(addresses, mask, word_bytes, stores=True).passes
    rows = np.flatnonzero(lines > passes)
    passes[rows] = np.maximum(passes[rows], _places(addresses[rows], mask[rows]).max(axis=1) // TAG_BANKS + 1)
    return passes


def missing_passes(addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The further passes of a load that misses on any line. It reads the banks for each look-up of tags apart."""
    further, rows = np.zeros(len(mask), np.int64), np.flatnonzero(lines > 1)
    addresses, mask, word_bytes, apart = addresses[rows], mask[rows], word_bytes[rows], further[rows]
    scratch = np.empty((WARP_THREADS, BANKS), np.int8), np.empty(WARP_THREADS, np.int64)
    _add_passes_by_look_up(*as_int64(addresses, word_bytes), _places(addresses, mask), *scratch, apart)
    further[rows] = apart - l1_passes(addresses, mask, word_bytes, lines[rows])
    return further


def _places(addresses: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """For each lane, the number of its line's look-up times TAG_BANKS, plus its tag bank; -1 if it takes no part."""
    places = np.full(addresses.shape, -1, np.int8)
    scratch = np.empty((TAG_BANKS, WARP_THREADS), np.int64), np.empty(TAG_BANKS, np.int64)
    _fill_places(*as_int64(addresses, mask), *scratch, places)
    return places


@unit.compiled
def _fill_places(
    addresses: np.ndarray, mask: np.ndarray, seen: np.ndarray, depth: np.ndarray, places: np.ndarray
) -> None:
    for row in range(len(mask)):
        depth[:] = 0
        for lane in range(WARP_THREADS):
            if not mask[row] >> lane & 1:
                continue
            line, bank, look_up = addresses[row, lane] // LINE_BYTES, 0, 0
            for bits in TAG_HASH:
                folded = line & bits
                for shift in (16, 8, 4, 2, 1):
                    folded ^= folded >> shift
                bank = 2 * bank + (folded & 1)
            seen[bank, depth[bank]] = line
            while seen[bank, look_up] != line:
                look_up += 1
            places[row, lane] = TAG_BANKS * look_up + bank
            depth[bank] += look_up == depth[bank]


@unit.compiled
def _add_passes_by_look_up(
    addresses: np.ndarray,
    word_bytes: np.ndarray,
    places: np.ndarray,
    readers: np.ndarray,
    deepest: np.ndarray,
    passes: np.ndarray,
) -> None:
    """`readers` has, by look-up and data bank, a bit for each tag bank whose line reads there."""
    for row in range(len(places)):
        group = PASS_BYTES // max(4, word_bytes[row])
        for lane in range(WARP_THREADS):
            if lane & group - 1 == 0:
                deepest[:], readers[:] = 0, 0
            if places[row, lane] < 0:
                continue
            look_up, bank = places[row, lane] // TAG_BANKS, addresses[row, lane] % LINE_BYTES // 4
            bits = readers[look_up, bank] | 1 << places[row, lane] % TAG_BANKS
            depth = (bits & 1) + (bits >> 1 & 1) + (bits >> 2 & 1) + (bits >> 3)
            passes[row] += depth > deepest[look_up]
            readers[look_up, bank], deepest[look_up] = bits, max(deepest[look_up], depth)
