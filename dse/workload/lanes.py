"""What the coalescing and bank rules share: a request's active lanes, and finding the requests that are alike.

A request is 32 addresses, a mask of active lanes and a word size. Words are aligned to their size, as CUDA demands.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dse.standalone import Unit
from dse.workload.record import WARP_THREADS

unit = Unit(*(Path(__file__).with_stem(name) for name in ("lanes", "banks", "coalescing", "tags", "record")))

HALF_WARP = WARP_THREADS // 2
PERIOD_BYTES = 256  # no rule tells a request from the same one moved by a multiple of this
_IDLE = 2**62
_HASH_BITS = 12
_HASH_WEIGHTS = np.random.default_rng(0).integers(1, 2**62, WARP_THREADS) | 1


def as_int64(*arrays: np.ndarray) -> list[np.ndarray]:
    """As the compiled functions take them."""
    return [np.ascontiguousarray(array, np.int64) for array in arrays]


def apply_rule(
    rule: Callable[..., None], outputs: int, addresses: np.ndarray, mask: np.ndarray, word_bytes: np.ndarray
) -> np.ndarray:
    """int32[outputs, requests], from a compiled `rule(addresses, mask, word_bytes, scratch, counts)`.

    Most requests repeat another at a new base, so the rule sees only one of each kind.
    """
    addresses, mask, word_bytes = as_int64(addresses, mask, word_bytes)
    kind, examples = np.empty(len(mask), np.int64), np.empty(len(mask), np.int64)
    _classify(addresses, mask, word_bytes, np.full(2**_HASH_BITS, -1), kind, examples)
    examples = examples[: kind.max(initial=-1) + 1]
    counts = np.zeros((len(examples), outputs), np.int32)
    rule(addresses[examples], mask[examples], word_bytes[examples], np.empty((4, WARP_THREADS), np.int64), counts)
    return counts.T.take(kind, axis=1)


@unit.compiled
def _classify(
    addresses: np.ndarray, mask: np.ndarray, word: np.ndarray, seen: np.ndarray, kind: np.ndarray, examples: np.ndarray
) -> None:
    """Fills in each request's kind and each kind's first request. A clash in `seen` only makes a kind twice."""
    kinds = 0
    for at in range(len(mask)):
        active, first = mask[at], 0
        while first < WARP_THREADS - 1 and not active >> first & 1:
            first += 1
        base = addresses[at, first] & -PERIOD_BYTES
        code = (active + word[at]) * _HASH_WEIGHTS[0]
        for lane in range(WARP_THREADS):
            code += ((addresses[at, lane] - base) & -(active >> lane & 1)) * _HASH_WEIGHTS[lane]
        slot = code >> (64 - _HASH_BITS) & (2**_HASH_BITS - 1)
        differs = 1
        if seen[slot] >= 0:
            other = examples[seen[slot]]
            shift = base - (addresses[other, first] & -PERIOD_BYTES)
            differs = (active ^ mask[other]) | (word[at] ^ word[other])
            for lane in range(WARP_THREADS):
                differs |= (addresses[at, lane] - addresses[other, lane] - shift) & -(active >> lane & 1)
        if differs:
            seen[slot], examples[kinds] = kinds, at
            kinds += 1
        kind[at] = seen[slot]


@unit.inlined
def sort_lanes(addresses: np.ndarray, mask: int, by_address: np.ndarray, keys: np.ndarray) -> None:
    """Lists the lanes by address, idle ones last. Counting ranks vectorises, where a sort would mispredict."""
    for lane in range(WARP_THREADS):
        keys[lane] = (addresses[lane] * WARP_THREADS if mask >> lane & 1 else _IDLE) + lane
    for lane in range(WARP_THREADS):
        key, rank = keys[lane], 0
        for other in range(WARP_THREADS):
            rank += keys[other] < key
        by_address[rank] = lane


@unit.inlined
def pick_lanes(addresses: np.ndarray, by_address: np.ndarray, mask: int, ordered: np.ndarray) -> int:
    """Puts the addresses of the lanes of `mask` in order, and returns how many there are."""
    count = 0
    for at in range(WARP_THREADS):
        lane = by_address[at]
        ordered[count] = addresses[lane]
        count += mask >> lane & 1
    return count


@unit.inlined
def lane_group(mask: int, first: int, lanes: int) -> int:
    return mask & ((1 << lanes) - 1) << first


@unit.inlined
def most_on_one_address(ordered: np.ndarray, count: int) -> int:
    most = run = 0
    for at in range(count):
        run = run + 1 if at and ordered[at] == ordered[at - 1] else 1
        most = max(most, run)
    return most
