"""The steps that work on registers alone."""

from dse.capture.execute.native import WARP, ballot, lanes_of
from dse.capture.execute.state import Step
from dse.ptx import codes as c
from dse.ptx.meaning import real_lane
from dse.ptx.meaning.integer_lane import combine, equal, integer
from dse.ptx.meaning.symbols import Value, count_ones, select, set_rounding, trailing_zeros


def compute_integer(step: Step) -> None:
    form = step.form
    with step.each_warp():
        step.assign(integer(form.code, step.source(0), step.source(1), step.source(2), form.type, form.mode))


def compute_real(step: Step) -> None:
    form, constant = step.form, step.routine.constant
    directed = real_lane.is_directed(form.code, form.mode)
    if directed:
        set_rounding(constant(real_lane.C_ROUNDINGS[form.mode]))
    with step.each_warp():
        a, b, third = (real_lane.operand(step.source(index), form.source_type, form.type) for index in range(3))
        if form.code == c.REAL_COMPARE:
            step.assign(real_lane.holds(a, b, form.mode))
        else:
            if form.code == c.REAL_FMA:
                value = real_lane.fused(a, b, third, form.type, form.mode)
            else:
                value = real_lane.real(form.code, a, b, form.mode)
            value = real_lane.flushed(value, form.type) if form.flushes else value
            step.assign(real_lane.result(value, form.type, form.source_type, form.mode))
    if directed:
        set_rounding(constant(real_lane.C_ROUNDINGS[c.NEAREST]))


def _ayes(step: Step) -> Value:
    return ballot(step.source(0) & 1 != 0) & step.mask


def vote(step: Step) -> None:
    with step.each_meeting():
        step.assign(_ayes(step) & step.source(1))


def shuffle(step: Step) -> None:
    """A lane that takes no part gives zero."""
    routine, bits = step.routine, max(32, step.form.results[0])
    with step.each_meeting():
        values = routine.array(select(lanes_of(step.active), step.source(0), 0).resized(bits))
        sources, results = routine.array(step.source(1).resized(32) & 31), routine.array(values.value)
        for lane in range(WARP):
            results[lane] = values[sources[lane]]
        step.assign(results.value)


def match(step: Step) -> None:
    routine = step.routine
    with step.each_meeting():
        values, alike = routine.array(step.source(0)), routine.array(routine.lane_numbers(32))
        with routine.each_bit(step.mask) as lane:
            alike[lane] = ballot(equal(values.value, values[lane], step.form.type))
        step.assign(alike.value & step.mask & step.source(1))


def reduce(step: Step) -> None:
    routine, form = step.routine, step.form
    with step.each_meeting():
        values, members = routine.array(step.source(0)), routine.array(step.source(1) & step.mask)
        results, left = routine.variable(values.value), routine.variable(step.mask)
        with routine.loop() as leave_if:
            leave_if(left.value == 0)
            first = trailing_zeros(left.value)
            group, total = members[first] | 1 << first, routine.variable(values[first])
            with routine.each_bit(group ^ 1 << first) as lane:
                total.value = combine(form.mode, total.value, values[lane], total.value, form.type)
            results.value = select(lanes_of(group), total.value, results.value)
            left.value &= ~group
        step.assign(results.value)


def count_in_block(step: Step) -> None:
    total = step.routine.variable(0)
    with step.each_warp():
        total.value += count_ones(_ayes(step))
    with step.each_warp():
        step.assign(total.value)


def read_clock(step: Step) -> None:
    with step.each_warp():
        step.assign(step.context.clock)
