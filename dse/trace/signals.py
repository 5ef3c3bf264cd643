"""Which wait on an `mbarrier` is for which copies or products, and how far ahead of it those run."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from dse.ptx.codes import SIGNAL
from dse.trace.records import Ring, Trace
from dse.trace.summary.log import first_lanes, select


def with_rings(trace: Trace) -> Trace:
    """The signals are no requests, so they leave the samples."""
    if not any((sample.accesses.kind == SIGNAL).any() for sample in trace.samples):
        return trace
    kept = (select(sample.accesses, sample.accesses.kind != SIGNAL) for sample in trace.samples)
    samples = tuple(replace(sample, accesses=rows) for sample, rows in zip(trace.samples, kept, strict=True))
    return replace(trace, samples=samples, rings=_rings(trace))


def _rings(trace: Trace) -> dict[int, Ring]:
    """By the PTX line of the wait. The two sides are matched by the addresses of their barriers, in a typical block."""
    rows = trace.samples[0].accesses
    rows = select(rows, rows.kind == SIGNAL)
    barriers: dict[int, set[int]] = defaultdict(set)
    warps: dict[int, set[int]] = defaultdict(set)
    owed: dict[int, int] = {}  # the barriers that have been signalled and not yet waited for, and by whom
    ahead: dict[int, int] = defaultdict(int)
    events = list(zip(rows.instruction.tolist(), first_lanes(rows).tolist(), rows.warp.tolist(), strict=True))
    for instruction, barrier, warp in events:
        barriers[instruction].add(barrier)
        warps[instruction].add(warp)
    waits = {instruction for instruction in barriers if "_wait" in trace.opcodes[instruction]}
    for instruction, barrier, _ in events:
        if instruction not in waits:
            owed[barrier] = instruction
        elif owed.pop(barrier, None) is not None:
            ahead[instruction] = max(ahead[instruction], len(barriers[instruction].intersection(owed)))

    rings = {}
    for wait in waits:
        senders = [other for other in barriers if other not in waits and barriers[other] & barriers[wait]]
        if senders:
            rings[int(trace.ptx_lines[wait])] = Ring(
                lines=tuple(sorted(np.asarray(trace.ptx_lines)[senders].tolist())),
                stages=len(barriers[wait]),
                ahead=ahead[wait],
                by_other_warps=warps[wait].isdisjoint(warps[max(senders, key=trace.warp_counts.__getitem__)]),
            )
    return rings
