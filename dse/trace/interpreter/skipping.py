"""Skips the iterations of long loops.

After two real iterations the step of every tracked register is known, and so is when each lane will leave. A stretch of
iterations then becomes: a jump to its middle, a warm-up that counts for nothing, a window that stands for the whole
stretch, and a jump to its end.
"""

from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.meaning.bits import compiled, has, inlined
from dse.trace.interpreter import state as s
from dse.trace.interpreter.state import Loops, Registers

_NEVER = 1 << 60
_SHORT_LOOP = 40  # iterations
_LONGEST_WINDOW = 32
_BENT_STRETCHES = 8  # where the middle of a loop does not stand for the rest
# Efforts. Each shrinks as the block's own effort passes multiples of _STRAIN, which keeps nested loops cheap.
_WINDOW_EFFORT = 60_000
_SETTLING_EFFORT = 20_000
_SHORT_LOOP_EFFORT = 150_000
_LOSSY_EFFORT = 1_000_000  # for loops whose skipping leaves values stale
_DATA_EXIT_EFFORT = 20_000_000  # lanes that the data has not let out by then are taken to stay
_STRAIN = 400_000


@compiled
def _until_change(gap: int, step: int, comparison: int) -> int:
    """In how many iterations a comparison will come out the other way."""
    if step == 0:
        return _NEVER
    if comparison == c.EQUAL:
        return 1 if gap == 0 else -gap // step if gap ^ step < 0 and gap % step == 0 else _NEVER
    if gap < 0:
        return (step - gap - 1) // step if step > 0 else _NEVER
    return gap // -step + 1 if step < 0 else _NEVER


@compiled
def _note(state: Any, tracked: np.ndarray, registers: Registers, measuring: bool) -> None:
    """Keeps the tracked registers' values, or turns those that were kept an iteration ago into steps."""
    for item in tracked:
        if item.level == c.STEERS or state.mode != s.COUNTING:
            now = registers.values[item.register][state.first_lane : state.end_lane]
            kept = registers.values[item.step][state.first_lane : state.end_lane]
            for lane in range(len(now)):
                kept[lane] = now[lane] - (kept[lane] if measuring else 0)
            was_uniform = registers.uniform[item.step] or not measuring
            registers.uniform[item.step] = registers.uniform[item.register] and was_uniform
            state.effort += 2 + (len(now) >> 5)


@compiled
def _look_ahead(state: Any, tracked: np.ndarray, registers: Registers, remaining: Any) -> int:
    """Finds each lane's remaining iterations. Gives how many iterations will take the same branches as the last."""
    unchanged = _NEVER
    for lane in range(state.first_lane, state.end_lane):
        remaining[lane] = _NEVER if has(state.active, lane) else 0
    for item in tracked:
        if item.role == c.VARIABLE:
            continue
        gaps, steps = registers.values[item.register], registers.values[item.step]
        soonest, latest, change = _NEVER, 0, 0
        for lane in range(state.first_lane, state.end_lane):
            if remaining[lane]:
                if not change or not registers.uniform[item.step]:
                    change = max(1, _until_change(gaps[lane], steps[lane], np.int64(item.comparison)))
                if item.role == c.EXIT_GAP:
                    remaining[lane] = min(remaining[lane], change)
                elif change < _NEVER:
                    soonest, latest = min(soonest, change), max(latest, change)
        if latest:  # between the first lane's change and the last one's, the middle stands for the rest
            unchanged = min(unchanged, (soonest if soonest > 2 else latest) - 1)
        state.effort += state.end_lane - state.first_lane >> 2
    return unchanged


@compiled
def _stretch(state: Any, remaining: Any) -> int:
    """The iterations until the first lane leaves or, once lanes are leaving, until the mean lane does."""
    soonest, total, lanes = _NEVER, 0.0, 0
    for lane in range(state.first_lane, state.end_lane):
        if 0 < remaining[lane] < _NEVER:
            soonest, total, lanes = min(soonest, remaining[lane]), total + remaining[lane], lanes + 1
    if not lanes:
        return _NEVER
    mean = int(total / lanes)
    # The last iteration runs for real, and so does the one before, since the last may be only the exit test.
    return (soonest if soonest > _SHORT_LOOP or 2 * soonest > mean else mean) - 2


@compiled
def _window_weight(state: Any, remaining: Any, unit_lanes: int, stretch: int, start: int, window: int) -> float:
    """What makes the iterations of lanes, or of warps, or of the whole block, add up exactly."""
    owed, sampled = 0.0, 0.0
    for first in range(state.first_lane, state.end_lane, unit_lanes):
        left = 0
        for lane in range(first, min(first + unit_lanes, state.end_lane)):
            left = max(left, remaining[lane])
        owed += min(left, stretch) - (start + window < left <= stretch)  # these run their last iteration afterwards
        sampled += min(max(left - start, 0), window)
    return owed / max(sampled, 1.0)


@compiled
def _jump(state: Any, progress: Any, tracked: np.ndarray, registers: Registers, iterations: int, passed: int) -> None:
    """No lane jumps over its own last iteration, so each still leaves by itself."""
    moves = state.places
    for lane in range(state.first_lane, state.end_lane):
        moves[lane] = min(iterations, progress.remaining[lane] - passed - 1) if has(state.active, lane) else 0
    together = True
    for lane in range(32 * state.warps):
        together &= not has(state.live, lane) or (has(state.active, lane) and moves[lane] == iterations)
    for item in tracked:
        if item.level == c.STEERS or state.mode != s.COUNTING:
            values, steps = registers.values[item.register], registers.values[item.step]
            for lane in range(state.first_lane, state.end_lane):
                values[lane] += moves[lane] * steps[lane]
            registers.uniform[item.register] &= together and registers.uniform[item.step]
            state.effort += state.end_lane - state.first_lane >> 3
    state.clock += iterations * progress.clock_step


@inlined
def _plan(state: Any, loop: Any, progress: Any, tracked: np.ndarray, registers: Registers) -> None:
    """Starts to skip, or else says how many iterations to run before looking again."""
    stretch = min(_look_ahead(state, tracked, registers, progress.remaining), _stretch(state, progress.remaining))
    effort, strain = state.effort - progress.effort + 1, 1 + state.effort // _STRAIN
    progress.phase, progress.countdown = s.OBSERVING, progress.iterations
    if stretch == _NEVER or (loop.data_exit and (state.effort - progress.entry_effort) * strain < _DATA_EXIT_EFFORT):
        return
    counting = state.mode == s.COUNTING
    if loop.bends and counting:
        progress.longest_stretch = progress.longest_stretch or max(_SHORT_LOOP, stretch // _BENT_STRETCHES)
        stretch = min(stretch, progress.longest_stretch)
    progress.countdown = stretch + 2
    if loop.hides and state.effort < state.search_effort:
        progress.countdown = min(stretch + 2, _SHORT_LOOP)
        return
    lossy = loop.lossy_level <= (c.STEERS if counting else c.ADDRESSES)
    brief = state.mode == s.PREVIEWING or (counting and loop.straight and not lossy)
    window = 1 if brief else 2
    while not brief and window < _LONGEST_WINDOW and 2 * window * effort * strain <= _WINDOW_EFFORT:
        window *= 2
    warm_up = 1 if counting or window < 4 else 2
    if state.mode == s.FOLLOWING:  # what the values come to counts for more than how they begin
        window, warm_up, lossy = 2, max(1, _SETTLING_EFFORT // (effort * strain)), False
    whole_effort = float(stretch) * effort * strain
    is_short = stretch <= _SHORT_LOOP and whole_effort <= _SHORT_LOOP_EFFORT and not (counting and brief)
    is_short = is_short and state.mode != s.FOLLOWING
    if stretch <= window + 2 * warm_up + 2 or is_short or (lossy and whole_effort <= _LOSSY_EFFORT):
        return
    state.skimmed |= loop.hides
    stretch -= stretch - window & 1  # so that the window is exactly in the middle
    start = (stretch - window) // 2
    for counter, unit_lanes in ((s.WARPS, 32), (s.LANES, 1), (s.PATH, s.MAX_LANES)):
        progress.weight[counter] = 0
        progress.window_weight[counter] = _window_weight(state, progress.remaining, unit_lanes, stretch, start, window)
    progress.clock_step = state.clock - progress.clock
    _jump(state, progress, tracked, registers, start - warm_up, np.int64(0))
    progress.phase, progress.countdown, progress.window, progress.second_jump = s.WARMING, warm_up, window, start


@compiled
def enter(state: Any, progress: Any) -> None:
    progress.phase, progress.countdown, progress.iterations, progress.entry_effort = s.OBSERVING, 1, 0, state.effort
    progress.released, progress.idle, progress.lanes, progress.longest_stretch = False, 0, 0, 0
    for counter in range(3):
        progress.weight[counter] = 1


@compiled
def iterate(state: Any, loops: Loops, index: int, registers: Registers, in_step: bool) -> None:
    """Called between two iterations. `in_step` says that no lane is still inside the last one."""
    loop, progress = loops.facts[index], loops.progress[index]
    tracked = loops.tracked[loop.first_tracked : loop.end_tracked]
    progress.iterations += 1
    progress.countdown -= 1
    if progress.countdown > 0 or not len(tracked):
        return
    if progress.phase == s.WARMING:
        progress.phase, progress.countdown, progress.clock = s.SAMPLING, progress.window, state.clock
        for counter in range(3):
            progress.weight[counter] = progress.window_weight[counter]
        return
    measuring = progress.phase == s.PLANNING
    if progress.phase == s.SAMPLING:
        progress.clock_step = (state.clock - progress.clock) / progress.window
        _jump(state, progress, tracked, registers, progress.second_jump, progress.second_jump + progress.window)
        for counter in range(3):
            progress.weight[counter] = 1
    progress.phase = s.OBSERVING
    if in_step:
        _note(state, tracked, registers, measuring)
        if measuring:
            _plan(state, loop, progress, tracked, registers)
        else:
            progress.phase, progress.effort, progress.clock = s.PLANNING, state.effort, state.clock
