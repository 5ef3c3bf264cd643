"""Runs thread blocks: always the lowest basic block at which lanes are ready, so that the warps stay in step."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from dse.jit import compiler
from dse.ptx import codes as c
from dse.ptx.meaning import bits
from dse.ptx.meaning.bits import compiled, inlined
from dse.trace.interpreter import scheduling, skipping
from dse.trace.interpreter import state as s
from dse.trace.interpreter.counting import close_path, count_branch, count_run, count_spin
from dse.trace.interpreter.execution import ballot, execute
from dse.trace.interpreter.scheduling import push, wake
from dse.trace.interpreter.state import Counts, Flow, Log, Loops, Memory, Registers

MAX_EFFORT = 120_000_000  # of one block


@compiled
def _weigh(state: Any, block: Any, flow: Flow, loops: Loops) -> None:
    if block.loop >= 0 and loops.facts[block.loop].header == state.block:
        progress = loops.progress[block.loop]
        if not progress.continues:
            skipping.enter(state, progress)
        progress.continues = False
    for counter in range(3):
        weight, loop = flow.frames[state.depth].weight[counter], block.loop
        while loop >= 0:
            weight, loop = weight * loops.progress[loop].weight[counter], loops.facts[loop].parent
        state.weight[counter] = weight
    state.sway, loop = 0.0, block.loop
    while loop >= 0:
        progress = loops.progress[loop]
        if progress.phase == s.SAMPLING and progress.window > 1 and progress.weight[s.PATH] > 1:
            # The real iterations vary by chance too, which leaves so much of the variance to the sampling.
            state.sway = (2 * (progress.countdown & 1) - 1) * math.sqrt(1 - 1 / progress.weight[s.PATH])
        loop = loops.facts[loop].parent


@inlined
def _repeat(state: Any, block: Any, flow: Flow, loops: Loops, registers: Registers) -> None:
    loop, progress = loops.facts[block.loop], loops.progress[block.loop]
    inside = scheduling.waiting_inside(state, flow.groups, loop)
    if inside == s.YIELDED:  # some lanes are still polling in this iteration
        push(state, flow.groups, state.block, state.active, inside)
        return
    state.timed |= loop.timed == c.PARTLY_TIMED
    if c.UNTIMED < loop.timed < c.PARTLY_TIMED:
        count_spin(state, loop, progress)
    stuck = loop.polls and scheduling.is_stuck(state, loop, progress)
    if stuck and loop.idles:  # the further tries only make sure that nothing in the block answers
        for counter in range(3):
            progress.weight[counter] = 0
    if progress.released and loop.parent >= 0 and loops.facts[loop.parent].looks_back:
        loops.progress[loop.parent].released = True  # the answer is taken to be final
    skipping.iterate(state, loops, np.int64(block.loop), registers, inside == s.READY)
    progress.continues = True
    push(state, flow.groups, np.int64(block.next), state.active, s.YIELDED if stuck else s.READY)


@compiled
def _leave_if_released(state: Any, block: Any, target: int, loops: Loops) -> None:
    """All lanes take the way out of a polling loop whose wait is over."""
    if block.loop < 0 or not loops.progress[block.loop].released:
        return
    latch = loops.facts[block.loop].latch
    if target > latch or block.next > latch:
        for warp in range(state.warps):
            state.taken[warp] = state.active[warp] if target > latch else 0


@compiled
def _has_company(state: Any, block: Any, flow: Flow, loops: Loops) -> bool:
    """Whether lanes wait further on in the outermost loop around a block. They have the same role, and need no turn."""
    loop = block.loop
    while loop >= 0 and loops.facts[loop].parent >= 0:
        loop = loops.facts[loop].parent
    for group in flow.groups[state.first_group : state.groups if loop >= 0 else 0]:
        if state.block < group.block <= loops.facts[loop].latch:
            return True
    return False


@inlined
def _finish(state: Any, block: Any, flow: Flow, loops: Loops, registers: Registers, counts: Counts) -> None:
    """Sends the active lanes on from the end of a basic block."""
    ending, following, ready, splits = block.ending, np.int64(block.next), np.int64(s.READY), 0
    if ending == c.LATCH:
        _repeat(state, block, flow, loops, registers)
        return
    if ending == c.JUMP and not block.targets:
        push(state, flow.groups, following, state.active, ready)
        return
    state.steering_origins |= registers.origins[block.guard] | registers.origins[block.a] | registers.origins[block.b]
    ballot(state, registers, np.int64(block.guard), state.active, state.taken)
    if ending == c.JUMP:
        target = np.int64(flow.targets[block.first_target])
        _leave_if_released(state, block, target, loops)
        push(state, flow.groups, target, state.taken, ready)
    for warp in range(state.warps):
        state.guarded[warp] = state.active[warp] & ~(0 if ending == c.CALL else state.taken[warp])
        state.live[warp] &= ~(state.taken[warp] if ending == c.EXIT else 0)
    push(state, flow.groups, following, state.guarded, ready)
    if ending == c.CALL:
        scheduling.call(state, block, flow, registers)
    if ending == c.CALL or ending == c.JUMP_TABLE:
        splits = scheduling.branch_by_index(state, block, flow, registers.values[block.a])
    elif ending == c.TRAP and scheduling.lane_count(state, state.taken):
        state.status = s.TRAPPED
    elif ending == c.BARRIER and registers.values[block.a, state.first_lane] in (c.TURN, c.LATE_TURN):
        waits = np.int64(s.YIELDED if registers.values[block.a, state.first_lane] == c.TURN else s.DEFERRED)
        waits = ready if _has_company(state, block, flow, loops) else waits
        push(state, flow.groups, following, state.taken, waits)
    elif ending == c.BARRIER or ending == c.ARRIVE:
        scheduling.arrive(state, block, flow.groups, registers.values)
    if ending == c.JUMP or ending == c.JUMP_TABLE:
        count_branch(state, counts, splits)


@compiled
def _start(state: Any, index: np.ndarray, registers: Registers, flow: Flow) -> None:
    values, number, threads = registers.values, 0, 1
    for row in range(len(registers.origins)):
        registers.origins[row] = 0
    for axis in range(2, -1, -1):
        number = number * values[c.BLOCKS_X + axis, 0] + index[axis]
        threads *= values[c.THREADS_X + axis, 0]
    for lane in range(32 * state.warps):
        values[c.BLOCK_X, lane], values[c.BLOCK_X + 1, lane], values[c.BLOCK_X + 2, lane] = index[0], index[1], index[2]
    values[c.BLOCK, 0] = number
    for warp in range(state.warps):
        state.live[warp] = (1 << min(32, threads - 32 * warp)) - 1
    for barrier in range(s.BARRIERS):
        state.arrived[barrier] = 0
    state.effort = state.cycles = state.stored_words = state.rows = state.steps = 0
    state.work = state.work_sway = state.lane_work = state.requests = state.clock = state.path = 0.0
    state.epoch += 1
    push(state, flow.groups, np.int64(0), state.live, np.int64(s.READY))


@compiled
def _abandon(state: Any, loops: Loops) -> None:
    state.groups = state.first_group = state.depth = state.stack_top = 0
    for progress in loops.progress:
        progress.continues = False


@compiler(c.__file__, *(file for own in (__file__, bits.__file__) for file in sorted(Path(own).parent.glob("*.py"))))
def run_blocks(
    states: np.ndarray, operations: np.ndarray, flow: Flow, loops: Loops, registers: Registers, memory: Memory,
    log: Log, counts: Counts, indices: np.ndarray, outcomes: np.ndarray, budget: int,
) -> int:  # fmt: skip
    """Runs blocks, two at a time, until the budget of effort is spent or one fails. Gives how many ran."""
    state = states[0]
    for number in range(len(indices)):
        if number % 2 == 0 and budget <= 0:
            return number
        _start(state, indices[number], registers, flow)
        while state.status == s.RUNNING:
            if scheduling.pop(state, flow.groups):
                if state.end_lane:
                    block = flow.blocks[state.block]
                    _weigh(state, block, flow, loops)
                    count_run(state, counts, block)
                    execute(state, block, operations, registers, memory, log)
                    _finish(state, block, flow, loops, registers, counts)
                    if state.effort > MAX_EFFORT:
                        state.status = s.ENDLESS
                    elif 0 < state.last_step < state.steps or 0 < state.last_effort < state.effort:
                        _abandon(state, loops)
            elif state.groups > state.first_group:
                if not scheduling.next_turn(state, flow.groups):
                    wake(state, flow.groups, np.int64(0), np.int64(s.BARRIERS - 1))
                    close_path(state, counts)
            elif state.depth:
                scheduling.resume_caller(state, flow, registers)
            else:
                break
        if state.status != s.RUNNING:
            return number
        close_path(state, counts)
        outcome = outcomes[number]
        outcome.work, outcome.lane_work, outcome.requests = state.work, state.lane_work, state.requests
        outcome.path, outcome.last_shortfall = state.path, state.last_shortfall
        outcome.effort, outcome.work_sway = state.effort, state.work_sway
        budget -= state.effort
    return len(indices)


run_blocks.targetoptions.update(_nrt=False, no_cfunc_wrapper=True)  # as for all that it calls
