"""How each site's addresses move from one block to the next."""

from collections import Counter

import numpy as np

from dse.trace.records import BUFFER_SHIFT, LOCAL_SPACE, Accesses, BlockSample, Trace
from dse.trace.summary.groups import find_groups
from dse.trace.summary.log import Log, active_lanes, first_lanes, select
from dse.workload.record import LINE_BYTES, WARP_THREADS

Shift = tuple[int, ...] | None  # bytes along each axis of the grid; None where the lanes don't move together
Key = tuple[int, int, Shift]  # of a site: its buffer, its route and its shift

AGREEING_LANES = 0.25  # a site has a shift if this share of its lanes move by it


def find_shifts(trace: Trace, log: Log) -> list[Shift]:
    home = _first_steps(log.rows, np.flatnonzero(log.sample == 0))
    neighbours = [
        (
            np.subtract(block.index, trace.samples[0].index),
            _first_steps(block.accesses, np.flatnonzero(block.accesses.mask)),
        )
        for block in trace.neighbours
    ]
    known: dict[int, Shift] = {}
    for site, row in enumerate(log.first_rows):
        instruction = int(log.rows.instruction[row])
        moves = [_moves(home.get(instruction), there.get(instruction)) for _, there in neighbours]
        if log.rows.space[row] == LOCAL_SPACE:
            known[site] = (0, 0, 0)
        elif all(map(len, moves)):
            known[site] = _shift([step for step, _ in neighbours], moves)

    def nearest_known(site: int) -> Shift:
        # A site that the neighbours did not run, such as a loop's remainder, moves like the nearest on its buffer.
        kin = [other for other in known if log.buffers[other] == log.buffers[site]]
        return known[min(kin, key=lambda other: abs(other - site))] if kin else None

    return [known[site] if site in known else nearest_known(site) for site in range(len(log.first_rows))]


def scattered_buffers(block: BlockSample, neighbours: tuple[BlockSample, ...]) -> set[int]:
    """Those in which some site's lanes do not move together."""
    home, *others = (_first_steps(each.accesses, np.flatnonzero(each.accesses.mask)) for each in (block, *neighbours))
    moves = ((here, _moves(here, there.get(instruction))) for instruction, here in home.items() for there in others)
    return {int(here.max() >> BUFFER_SHIFT) - 1 for here, lanes in moves if len(lanes) and _usual_move(lanes) is None}


def joined(trace: Trace, log: Log, keys: list[Key]) -> list[Key]:
    """Sites that look their addresses up may each seem to have a shift, by chance. On one buffer, they have none."""
    distinct = list(dict.fromkeys(keys))
    on_buffer = Counter(key[:2] for key in distinct)
    rivals = (key for key in distinct if on_buffer[key[:2]] > 1)
    loose = [key for key in rivals if not _holds(trace, log, key[2], np.array([key == own for own in keys]))]
    on_buffer = Counter(key[:2] for key in loose)
    return [(*key[:2], None) if key in loose and on_buffer[key[:2]] > 1 else key for key in keys]


def _holds(trace: Trace, log: Log, shift: Shift, sites: np.ndarray) -> bool:
    """Whether most of the sampled blocks are where the shift puts them, or else the blocks move in groups."""
    rows = np.flatnonzero(sites[log.site])
    if shift is None:
        return False
    samples, starts = np.unique(log.sample[rows], return_index=True)
    addresses = first_lanes(select(log.rows, sites[log.site]))
    lowest, highest = np.minimum.reduceat(addresses, starts), np.maximum.reduceat(addresses, starts)
    unshifted = lowest - np.array([trace.samples[sample].index for sample in samples]) @ shift
    is_near = abs(unshifted[1:] - unshifted[0]) <= (highest - lowest).max() + LINE_BYTES
    return 2 * is_near.sum() >= len(is_near) or find_groups(trace, int(log.rows.instruction[rows[0]])) is not None


def _first_steps(rows: Accesses, chosen: np.ndarray) -> dict[int, np.ndarray]:
    """For each instruction, the block's addresses the first time that it ran, with -1 for idle lanes."""
    chosen = chosen[rows.addresses[chosen].max(axis=1, initial=0) >> 32 > 0]  # not the shared half of a copy
    instructions, first, which = np.unique(rows.instruction[chosen], return_index=True, return_inverse=True)
    early = rows.step[chosen] == rows.step[chosen[first]][which]
    chosen, which = chosen[early], which[early]
    warps = int(rows.warp.max(initial=0)) + 1
    table = np.full((len(instructions), warps, WARP_THREADS), -1)
    table[which, rows.warp[chosen]] = np.where(active_lanes(rows.mask[chosen]), rows.addresses[chosen], -1)
    return dict(zip(instructions.tolist(), table.reshape(-1, warps * WARP_THREADS), strict=True))


def _moves(here: np.ndarray | None, there: np.ndarray | None) -> np.ndarray:
    """How far each thread that ran a site in both blocks has moved."""
    if here is None or there is None:
        return np.zeros(0, np.int64)
    here, there = here[: len(there)], there[: len(here)]
    return (there - here)[(here >= 0) & (there >= 0)]


def _shift(steps: list[np.ndarray], moves: list[np.ndarray]) -> Shift:
    shift = np.zeros(3, np.int64)
    for step, lanes in zip(steps, moves, strict=True):
        if (usual := _usual_move(lanes)) is None:
            return None
        shift += step * usual
    return tuple(shift.tolist())


def _usual_move(lanes: np.ndarray) -> int | None:
    if (lanes == lanes[0]).all():
        return int(lanes[0])
    values, counts = np.unique(lanes, return_counts=True)
    return int(values[counts.argmax()]) if counts.max() > max(1, AGREEING_LANES * len(lanes)) else None
