"""Counts each run of a basic block, by warps, by lanes, and along the slowest warp's path."""

import math
from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning.bits import compiled, count_ones, has, leading_zeros
from dse.trace.interpreter import state as s
from dse.trace.interpreter.state import Counts

_CYCLES_PER_INSTRUCTION = 8  # of the clock that a kernel can read, which also counts nanoseconds
_WAIT_STEPS = 512  # a wait on that clock goes on by one part in so many of its length
_LONGEST_SLEEP_NS = 1 << 20
_ACCESS_INSTRUCTIONS = 8  # what an access adds to a warp's time, for comparing warps


@compiled
def count_run(state: Any, counts: Counts, block: Any) -> None:
    entry = counts.path[state.block]
    if not entry.listed:
        entry.listed = True
        counts.path[state.path_blocks].block = state.block
        state.path_blocks += 1
    warps = lanes = 0
    path_work = state.weight[s.PATH] * (block.instructions + _ACCESS_INSTRUCTIONS * block.accesses)
    for warp in range(state.first_lane >> 5, state.end_lane >> 5):
        if state.active[warp]:
            warps, lanes = warps + 1, lanes + count_ones(state.active[warp])
            entry.counts[warp] += state.weight[s.PATH]
            state.path_work[warp] += path_work
            state.path_sway[warp] += state.sway * path_work
    counts.totals[state.block, s.WARPS] += state.weight[s.WARPS] * warps
    counts.totals[state.block, s.LANES] += state.weight[s.LANES] * lanes
    state.work += state.weight[s.WARPS] * warps * block.instructions
    state.work_sway += state.sway * state.weight[s.WARPS] * warps * block.instructions
    state.lane_work += state.weight[s.LANES] * lanes * block.instructions
    state.requests += state.weight[s.WARPS] * warps * block.accesses
    state.cycles += int(state.weight[s.PATH] * _CYCLES_PER_INSTRUCTION * block.instructions)
    state.effort += 20 + state.warps


@compiled
def _count_idle(state: Any, warp: int, counter: int, length: float) -> None:
    state.idle[warp][counter - s.SPUN_CYCLES] += length
    state.path_work[warp] += length / _CYCLES_PER_INSTRUCTION


@compiled
def count_sleep(state: Any, asked_ns: Any) -> None:
    """A warp wakes at the next tick of the power of two above what it asked for, as measured on an H100."""
    longest = 0
    for warp in range(state.first_lane >> 5, state.end_lane >> 5):
        most = 0
        for lane in range(32 * warp, 32 * warp + 32):
            most = max(most, asked_ns[lane] & 0xFFFFFFFF if has(state.guarded, lane) else 0)
        tick_ns = min(1 << 64 - leading_zeros(most), _LONGEST_SLEEP_NS) if most else 0
        _count_idle(state, warp, np.int64(s.SLEPT_NS), state.weight[s.PATH] * tick_ns)
        longest = max(longest, tick_ns)
    state.cycles += int(state.weight[s.PATH] * longest)


@compiled
def count_work(state: Any, instructions: Any) -> None:
    """What another unit does for a warp counts towards which warp is the slowest."""
    for warp in range(state.first_lane >> 5, state.end_lane >> 5):
        state.path_work[warp] += state.weight[s.PATH] * instructions[32 * warp] * (state.guarded[warp] != 0)


@compiled
def count_spin(state: Any, loop: Any, progress: Any) -> None:
    """A loop that only the time ends takes that time, whatever it does. So its further iterations count for nothing."""
    if progress.weight[s.PATH]:
        progress.window_weight[s.PATH], progress.entry_cycles = state.weight[s.PATH], state.cycles
        for counter in range(3):
            progress.weight[counter] = 0
    step = max(_CYCLES_PER_INSTRUCTION, (state.cycles - progress.entry_cycles) // _WAIT_STEPS)
    state.cycles += step
    counter = s.SPUN_CYCLES if loop.timed == c.WAITS_CYCLES else s.SPUN_NS
    for warp in range(state.warps):
        _count_idle(state, warp, counter, progress.window_weight[s.PATH] * step * (state.active[warp] != 0))


@compiled
def count_branch(state: Any, counts: Counts, splits: int) -> None:
    """`splits` has a bit for each warp that is already known to diverge."""
    for warp in range(state.first_lane >> 5, state.end_lane >> 5):
        if state.taken[warp]:
            counts.totals[state.block, s.TAKEN] += state.weight[s.WARPS]
            if state.taken[warp] != state.active[warp] or splits >> warp & 1:
                counts.totals[state.block, s.DIVERGENT] += state.weight[s.WARPS]


@compiled
def _real_share(state: Any, mean_work: float) -> float:
    """Of the differences between the warps' work, the part that sampled loops have not made by chance."""
    if state.sway:  # the barrier is in the loop, so the warps do wait for each other in every iteration
        return 1.0
    mean_sway = variance = chance_variance = 0.0
    for warp in range(state.warps):
        mean_sway += state.path_sway[warp] / state.warps
    for warp in range(state.warps):
        variance += (state.path_work[warp] - mean_work) ** 2
        chance_variance += (state.path_sway[warp] - mean_sway) ** 2
    return math.sqrt(max(0.0, 1 - chance_variance / variance)) if variance else 1.0


@compiled
def close_path(state: Any, counts: Counts) -> None:
    """At a barrier, the path takes in what the busiest warp has done since the last one."""
    slowest, total = 0, 0.0
    for warp in range(state.warps):
        if state.path_work[warp] > state.path_work[slowest]:
            slowest = warp
        total += state.path_work[warp]
    mean_work = total / state.warps
    real_share = _real_share(state, mean_work)
    state.last_shortfall = real_share * (state.path_work[slowest] - mean_work)
    state.path += mean_work + state.last_shortfall
    for index in range(state.path_blocks):
        block = counts.path[index].block
        entry = counts.path[block]
        counts.totals[block, s.PATH] += real_share * entry.counts[slowest]
        entry.listed = False
        for warp in range(state.warps):
            counts.totals[block, s.PATH] += (1 - real_share) * entry.counts[warp] / state.warps
            entry.counts[warp] = state.path_work[warp] = state.path_sway[warp] = 0
    state.path_blocks = 0
    for kind in range(s.COUNTERS - s.SPUN_CYCLES):
        counts.totals[0, s.SPUN_CYCLES + kind] += state.idle[slowest][kind]
        for warp in range(state.warps):
            state.idle[warp][kind] = 0
