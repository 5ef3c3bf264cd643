"""What the machine code adds to the traced streams: its spills, and the rounds in which it waits for loads."""

import numpy as np

from dse.ptx.codes import STORE
from dse.trace.records import Execution, Trace
from dse.trace.summary.joint_misses import joint_chances
from dse.trace.summary.log import Log, total
from dse.trace.summary.streams import Locality
from dse.workload.record import (
    DISTANCES,
    LOCAL,
    Streams,
    empty_streams,
    older_than,
)

# For each line of the PTX: the streams that it loads from, and by age the chance that a request has to wait there
LoadsByLine = dict[int, list[tuple[int, np.ndarray]]]

COLD_SPILL_AGE = 0.33  # the mean distance between two moments of a lifetime
FAR_KNOT = 11  # streams are ranked by what is new after 1,024 blocks
LONE_ROUND_CHANCES = 16  # what a near neighbour asked for is still on its way, so a little new data is enough to wait


def spill_stream(execution: Execution, warps: float) -> Streams:
    """Each slot of the stack is stored first, and loaded later; those that loops use come round at even intervals."""
    loads, stores = execution.spill_loads, execution.spill_stores
    slots = min(warps * execution.spill_bytes / 4, max(stores, 1e-9))

    hot_slots = warps * execution.hot_spill_bytes / 4 or slots

    cold_loads, hot_interval = min(loads, slots), hot_slots / max(hot_slots, loads + stores - 2 * slots, 1e-9)
    stream = empty_streams(1)
    stream.route[0], stream.store_requests[0] = LOCAL, stores
    stream.load_lines[0] = cold_loads * older_than(COLD_SPILL_AGE) + (loads - cold_loads) * older_than(hot_interval)
    stream.load_pieces[0], stream.load_sectors[0] = 2 * stream.load_lines[0], 4 * stream.load_lines[0]
    stream.store_lines[0] = slots + (stores - slots) * older_than(hot_interval)
    stream.store_sectors[0] = 4 * (slots + (stores - slots) * older_than(min(1, 2 * hot_interval)))
    for curve in (stream.new_sectors, stream.new_pieces, stream.new_lines):
        curve[0] = np.ones(len(DISTANCES))
    return stream


def with_waits(streams: Streams, locality: Locality, loads: LoadsByLine, execution: Execution, warps: float) -> Streams:
    """A round waits for its slowest load, so it is charged to the least shared stream that misses in it."""
    if len(streams.route) > len(locality.sharing):
        spills = streams.load_lines[-1]
        loads = {**loads, 0: [(-1, spills / max(spills[0], 1e-9))]}

    order = np.argsort(-streams.new_sectors[:, FAR_KNOT], kind="stable")
    waits = np.zeros_like(streams.waits)
    chances, joint = joint_chances(locality.trips, execution.rounds, order)
    for number, (times, lines) in enumerate(execution.rounds if loads else ()):
        missing = chances[number]
        for line in (line for line in lines if (number, line) not in joint):
            # The assembler may have moved a load, or the samples missed it; the nearest traced one stands in.
            traced = line if line in loads else min(loads, key=lambda other: abs(other - line))
            for stream, chance in loads[traced]:
                missing[stream] += chance
        missing[: len(locality.sharing)] *= locality.real_miss_shares
        waits[order] += times * np.diff(np.minimum(1, np.cumsum(missing[order], axis=0)), axis=0, prepend=0)

    whole_blocks = np.ones_like(waits)
    for stream, shared in enumerate(locality.sharing):
        whole_blocks[stream] = shared.whole_blocks
    first_rounds = np.maximum(waits[:, -1], 1)
    # One round waits for any of the block's warps; over many, the slowest warp meets little more than its own misses.
    round_lines = streams.load_lines[:, -1] / first_rounds * warps ** (1 / first_rounds - 1)
    chances = np.maximum(LONE_ROUND_CHANCES / first_rounds**2, round_lines).clip(1)
    all_there = (1 - np.minimum(1, streams.new_sectors / whole_blocks)) ** chances[:, None]
    return streams._replace(waits=waits, new_waits=np.minimum.accumulate(whole_blocks * (1 - all_there), axis=1))


def loads_by_line(trace: Trace, log: Log, locality: Locality) -> LoadsByLine:
    lines = trace.ptx_lines[log.rows.instruction[log.first_rows]]
    requests = np.bincount(log.site, log.rows.weight, len(lines))
    shares = requests / np.maximum(np.bincount(lines, requests)[lines], 1e-9)
    loads: LoadsByLine = {}
    for site in np.flatnonzero(log.rows.kind[log.first_rows] != STORE):
        chance = shares[site] * locality.wait_chances[site]
        loads.setdefault(int(lines[site]), []).append((locality.stream_of_site[site], chance))
    return loads


def cover(execution: Execution, wait_cycles: float) -> float:
    """The share of such a wait that the warp's own work fills, over all its rounds."""
    times = np.array([round.times for round in execution.rounds])
    return total(times, np.minimum(1, np.array(execution.slack_cycles) / wait_cycles)) / max(times.sum(), 1e-9)
