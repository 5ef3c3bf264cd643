"""Runs the operations of one basic block on the active lanes."""

from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning.bits import compiled, inlined, mix, ones, trailing_zeros
from dse.ptx.meaning.integers import combine, evaluate_integer
from dse.ptx.meaning.reals import evaluate_real
from dse.trace.interpreter.counting import count_sleep, count_work
from dse.trace.interpreter.logging import log_access, log_by_lane
from dse.trace.interpreter.memory import copy_boxes, load, locate, store, update
from dse.trace.interpreter.state import COUNTING, FOLLOWING, GUESSED, LOGGING, WARPS, Log, Memory, Registers
from dse.trace.interpreter.toggling import count_toggles, count_zeros


@compiled
def ballot(state: Any, registers: Registers, predicate: int, among: Any, out: Any) -> None:
    """Those of some lanes in which a predicate holds. `codes.ZERO` is no predicate, so it holds in all."""
    row, uniform = registers.values[predicate], registers.uniform[predicate]
    for warp in range(state.warps):
        lanes = among[warp]
        if lanes and predicate != c.ZERO:
            own, ayes = row[32 * warp : 32 * warp + 32], 0
            if uniform:
                ayes = -(own[trailing_zeros(lanes)] & 1)
            else:
                for lane in range(len(own)):
                    ayes |= (own[lane] & 1) << lane
            lanes &= ayes
        out[warp] = lanes


@compiled
def _collective(state: Any, operation: Any, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    code, type, total = operation.code, np.int64(operation.type), 0
    for start in range(state.first_lane, state.end_lane, 32):
        present, ayes = state.guarded[start >> 5], 0
        for lane in range(32):
            ayes |= (a[start + lane] & 1) << lane
            total += a[start + lane] & present >> lane & 1
        for lane in range(start, start + 32):
            members, result = present & b[lane], 0
            if code == c.SHUFFLE:
                result = a[start + (b[lane] & 31)]
            elif code == c.BALLOT:
                result = ayes & members
            elif code == c.MATCH:
                for other in range(32):
                    result |= ((a[start + other] ^ a[lane]) & ones(abs(type)) == 0) << other & members
            elif code == c.REDUCE and members:
                result = a[start + trailing_zeros(members)]
                for other in range(trailing_zeros(members) + 1, 32):
                    if members >> other & 1:
                        result = combine(np.int64(operation.mode), result, a[start + other], result, type)
            elif code == c.CLOCK:
                result = state.cycles
            elif code == c.UNKNOWN:  # small, as an integer or as a real
                result, state.guessed = mix(state.effort + lane) & 0x3F, True
                state.origins |= GUESSED
            out[lane] = result
        if code == c.MATCH and present and state.mode == LOGGING:
            state.matches += state.weight[WARPS]
            for lane in range(32):  # each value's first lane counts it
                state.matched_values += state.weight[WARPS] * (out[start + lane] & -out[start + lane] == 1 << lane)
    if code == c.BLOCK_SUM:
        for lane in range(state.first_lane, state.end_lane):
            out[lane] = total


@compiled
def _blend(mask: Any, source: np.ndarray, target: np.ndarray, first: int, end: int) -> None:
    for warp in range(first >> 5, end >> 5):
        lanes, new, old = mask[warp], source[32 * warp : 32 * warp + 32], target[32 * warp : 32 * warp + 32]
        for lane in range(len(old) if lanes else 0):
            old[lane] ^= (old[lane] ^ new[lane]) & -(lanes >> lane & 1)


@compiled
def _fill(row: np.ndarray, value: int) -> None:
    for lane in range(len(row)):
        row[lane] = value


@inlined
def execute(state: Any, block: Any, operations: np.ndarray, registers: Registers, memory: Memory, log: Log) -> None:
    values, uniform, origins = registers.values, registers.uniform, registers.origins
    first, end, guard = state.first_lane, state.end_lane, -1
    level = c.STEERS if state.mode == COUNTING else c.UNNEEDED if state.mode == FOLLOWING else c.ADDRESSES
    leader, everyone = first + trailing_zeros(state.active[first >> 5]), True
    for warp in range(state.warps):
        everyone &= state.active[warp] == state.live[warp]
    for number in range(block.first_operation, block.end_operation):
        operation = operations[number]
        if operation.level > level:
            continue
        code, bases = operation.code, values[operation.a]
        if guard != c.ZERO or operation.guard != c.ZERO:
            guard = operation.guard
            ballot(state, registers, guard, state.active, state.guarded)
        state.origins = origins[operation.a] | origins[operation.b] | origins[operation.c] | origins[operation.guard]
        if code == c.ACCESS or code == c.SLEEP or code == c.MATCH:
            state.steering_origins |= state.origins
        if code == c.ACCESS and state.mode == FOLLOWING:
            continue
        if code == c.ACCESS:
            if operation.b == c.ZERO:
                log_access(state, log, memory.regions, operation, bases, np.int64(block.accesses))
            else:
                log_by_lane(state, log, memory.regions, operation, values)
            state.effort += 4 + (end - first >> 5)
            continue
        if code == c.SLEEP and operation.mode == c.WORKING:
            count_work(state, bases)
            continue
        if code == c.SLEEP:
            count_sleep(state, bases)
            state.effort += 4 + (end - first >> 2)
            continue
        if code == c.STORE_VALUE:
            store(state, memory, operation, bases, values[operation.b])
            state.effort += 4 + (end - first >> 1)
            if state.mode == FOLLOWING:
                count_toggles(state, log.toggles[number], values[operation.b])
            continue
        if code == c.COPY_VALUES:
            copy_boxes(state, memory, operation, bases, values[operation.b])
            continue
        if code == c.BOX_AXIS:
            for lane in range(first, end):
                state.strides[operation.mode, lane] = values[operation.b, lane]
                state.extents[operation.mode, lane] = values[operation.c, lane]
            origins[operation.result] = state.origins
            continue
        if operation.checked and state.mode == FOLLOWING:
            divisors = values[operation.a if code == c.SQRT else operation.b]
            count_zeros(state, log.toggles[number], bases, divisors, np.int64(operation.type))
        alike = uniform[operation.a] and uniform[operation.b] and uniform[operation.c] and guard == c.ZERO
        if code == c.LOAD_VALUE:
            alike = alike and locate(operation, bases[leader], len(memory.regions))[0] != c.LOCAL
        elif code >= c.FIRST_IMPURE:
            alike = False
        start, stop = (leader, leader + 1) if alike else (first, end)
        row = np.int64(operation.result if operation.temporary else c.SCRATCH)
        if code < c.FIRST_REAL:
            evaluate_integer(operation, values, row, start, stop)
        elif code < c.FIRST_IMPURE:
            evaluate_real(operation, values, row, start, stop, registers.reals)
        elif code <= c.ATOMIC_VALUE:
            load(state, memory, operation, bases, values[row], start, stop, registers.reals)
            if code == c.ATOMIC_VALUE:
                update(state, memory, operation, values, values[row], operation.in_step and uniform[operation.a])
        else:
            _collective(state, operation, bases, values[operation.b], values[row])
        state.effort += 4 + (end - first >> 7) + (stop - start >> 5) * _effort_per_warp(operation)
        whole = operation.temporary or (everyone and guard == c.ZERO)
        if alike:
            _fill(values[operation.result if whole else row][first:end], values[row, leader])
        if state.mode == FOLLOWING:
            count_toggles(state, log.toggles[number], values[operation.result if alike and whole else row])
        if not operation.temporary and not (alike and whole):
            _blend(state.guarded, values[row], values[operation.result], first, end)
        uniform[operation.result] = alike and whole
        origins[operation.result] = state.origins | (0 if whole else origins[operation.result])


@compiled
def _effort_per_warp(operation: Any) -> int:
    code = operation.code
    if code < c.FIRST_RARE:
        return 1 if operation.temporary else 2
    if c.FIRST_REAL < code <= c.REAL_COMPARE and operation.source_type == c.F32:
        return 4
    return 100 if code == c.MATCH or code == c.REDUCE else 40 if code == c.ATOMIC_VALUE else 14
