"""How much data many blocks touch together, from how often they meet on it.

A few samples cannot tell a gather that uses all of its buffer from one that uses scattered parts of it.
"""

import numpy as np

from dse.trace.records import BUFFER_SHIFT, Crowd
from dse.trace.summary.log import active_lanes
from dse.trace.summary.sharing import UNIT_BYTES
from dse.workload.record import DISTANCES, LINE_BYTES

MOST_ADDRESSES = 100_000  # beyond these, only some of the lines count
FEWEST_MEETINGS = 30  # that say more than chance
OWN_KNOTS = 5  # up to 16 blocks: an SM's blocks are no neighbours, so a crowd says nothing of what they share
_SCRAMBLE = 0.6180339887498949


def bounded(
    new: np.ndarray, crowds: tuple[Crowd, ...], instructions: np.ndarray, buffer: int, blocks: float
) -> np.ndarray:
    """The curves `new_sectors`, `new_pieces` and `new_lines`, within what the crowds allow.

    Footprints are those of so many consecutive blocks, in footprints of one. A stretch has at least what its crowd
    touched, and its neighbours share no less than its crowd did.
    """
    counts = np.minimum(np.append(DISTANCES[1:], 2 * DISTANCES[-1]), blocks)
    most, least = np.tile(counts, (len(new), 1)), np.ones_like(new)
    for crowd in crowds:
        within = np.minimum(counts, crowd.stretch)
        for unit, met in enumerate(_meetings(crowd, instructions, buffer)):
            most[unit] = np.minimum(most[unit], np.maximum(1, _footprint(met, within)) * counts / within)
            touched = met.sum() * len(met) / (met @ np.arange(1, len(met) + 1))
            least[unit] = np.maximum(least[unit], touched * (counts >= crowd.stretch))
    upper = np.array([_slopes(counts, footprint) for footprint in np.maximum.accumulate(most, axis=1)])
    upper[:, :OWN_KNOTS] = 1
    new = np.minimum(new, upper)
    footprints = np.minimum(np.cumsum(new * np.diff(counts, prepend=0), axis=1), np.maximum(1, blocks * new[:, -1:]))
    for unit in np.flatnonzero((least > footprints).any(axis=1)).tolist():
        new[unit] = _slopes(counts, np.maximum(footprints[unit], least[unit]))
    return new


def _meetings(crowd: Crowd, instructions: np.ndarray, buffer: int) -> list[np.ndarray]:
    """For sectors, pieces and lines, how many of them one, two, and so on of the blocks touch. None if none does."""
    rows, count = crowd.accesses, crowd.count
    mine = np.flatnonzero(np.isin(rows.instruction, instructions))
    addresses = rows.addresses[mine]
    is_kept = active_lanes(rows.mask[mine]) & (addresses >> BUFFER_SHIFT == buffer + 1)
    is_kept[:, 1:] &= ~is_kept[:, :-1] | (np.diff(addresses // UNIT_BYTES[0]) != 0)
    block, addresses = crowd.block[mine].repeat(is_kept.sum(axis=1)), addresses[is_kept] % (1 << BUFFER_SHIFT)
    is_kept = addresses // LINE_BYTES * _SCRAMBLE % 1 * len(addresses) <= MOST_ADDRESSES
    block, addresses, found = block[is_kept], addresses[is_kept], []
    for unit_bytes in UNIT_BYTES if len(block) else ():
        touches = np.sort(addresses // unit_bytes * count + block)
        units = touches[np.diff(touches, prepend=-1) != 0] // count
        users = np.diff(np.flatnonzero(np.diff(units, prepend=-1, append=-1)))
        found.append(np.bincount(users, minlength=count + 1)[1:])
    return found


def _footprint(met: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Of so many blocks like the crowd's. Beyond its own number, popularity is taken to follow a gamma distribution.

    That is how Fisher, Corbet and Williams (1943) tell how many more species a longer catch would bring.
    """
    count, users = len(met), np.arange(1, len(met) + 1)
    seen = (met * (1 - (1 - np.minimum(1, blocks / count))[:, None] ** users)).sum(axis=1)
    (once, twice, thrice), longer = met[:3], np.maximum(0, blocks / count - 1)
    unseen = once * longer
    if once and twice >= FEWEST_MEETINGS:
        thrice -= np.sqrt(thrice) / 2  # half its standard error, so that chance seldom passes for popularity
        second, third = 2 * twice / once * count / (count - 1), 3 * thrice / twice * count / (count - 2)
        scale = np.clip(third - second, 1e-4 * second, 1)
        shape = second / scale - 1 or 1e-9
        unseen = once / (shape * scale) * -np.expm1(-shape * np.log1p(scale * longer))
    return (seen + unseen) * count / (met * users).sum()


def _slopes(counts: np.ndarray, footprint: np.ndarray) -> np.ndarray:
    """Of the least concave curve over it, since each further block can only find less that is new."""
    ahead = counts - counts[:, None]
    chords = np.where(ahead > 0, (footprint - footprint[:, None]) / np.maximum(ahead, 1), 0)
    steepest_on = np.maximum.accumulate(chords[:, ::-1], axis=1)[:, ::-1]
    slopes = [steepest_on[: knot + 1, knot + 1].min() for knot in range(len(counts) - 1)]
    return np.clip([1, *slopes], footprint[-1] / counts[-1], 1)
