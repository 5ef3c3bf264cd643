"""Which threads run next: always those at the lowest basic block, so that the warps of a block stay in step.

A core runs one block at a time. Only while that waits for memory to change does the core start more, and take turns.
"""

from dse.capture.execute import state as s
from dse.capture.execute.native import WARP, Record, Routine, ballot, lanes_of
from dse.capture.execute.state import Step
from dse.ptx.meaning.symbols import I32, I64, Value, count_ones, divide_unsigned, intrinsic, select, trailing_zeros

DONE, PAUSED, _WAITS, _RUNS = range(4)
_IDLE_ITERATIONS = 8  # of a polling loop that changes no memory, before others get a turn
_BUSY_ITERATIONS = 256  # and of one that does
_FRUITLESS_ROUNDS = 32  # over a core's blocks, before it starts more
_LEAST_LANES = 4  # that the budget charges a warp for: a lone lane takes the CPU about as long
_WAIT_EFFORT = 500  # what it charges for a turn spent waiting


def _positions(routine: Routine, context: Record, warp: Value) -> Value:
    return routine.load(context.positions + 4 * WARP * warp, 32, WARP)


def _least(positions: Value) -> Value:
    return intrinsic("vector.reduce.smin", positions, returns=I32)


def _place(routine: Routine, context: Record, warp: Value, positions: Value) -> None:
    routine.store(context.positions + 4 * WARP * warp, positions, 32)
    routine.store(context.lowest + 4 * warp, _least(positions), 32)


def _wake(routine: Routine, context: Record, tag: Value) -> None:
    with routine.each_bit(context.all_warps) as warp:
        positions = _positions(routine, context, warp)
        waits = positions & ~s.POSITION_MASK == tag.resized(32)
        _place(routine, context, warp, select(waits, positions & s.POSITION_MASK, positions))


def _moved(step: Step, target: Value) -> Value:
    """Lanes that pass the guard go to the target, and other active ones to the basic block in the step's site."""
    onward = select(lanes_of(step.mask), target.resized(32), step.record.site.resized(32))
    return select(lanes_of(step.active), onward, step.positions())


def branch(step: Step) -> None:
    with step.each_warp():
        _place(step.routine, step.context, step.warp, _moved(step, step.source(0) + step.immediate))


def poll(step: Step) -> None:
    """Goes round a loop that may be waiting. Its warps yield whole, as old code expects, until that seems no use."""
    routine, context = step.routine, step.context
    with routine.when(context.changed != 0):
        context.changed = context.idle = Record(routine, context.worker, s.WORKER).fruitless = 0
    context.idle, context.spins = context.idle + 1, context.spins + 1
    yields = (context.idle >= _IDLE_ITERATIONS) | (context.spins >= _BUSY_ITERATIONS)
    with routine.when(yields):
        context.idle, context.spins, context.stalls = 0, 0, context.stalls + 1
    with step.each_warp():
        positions = _moved(step, step.record.site)
        pausing = select(context.stalls > step.immediate, lanes_of(step.active), positions < s.YIELDED) & yields
        _place(routine, context, step.warp, select(pausing, positions | s.YIELDED, positions))


def counted_barrier(step: Step) -> None:
    """Without a count, a barrier opens when nothing else can run. The form's mode says whether threads wait."""
    routine, context = step.routine, step.context
    with step.each_warp():
        leader = trailing_zeros(step.active)
        number, expected = (routine.array(step.source(index))[leader] for index in range(2))
        number, expected = number & s.BARRIERS - 1, expected & 0xFFFF
        tag, counter = s.AT_BARRIER + (number << s.TAG_SHIFT), context.arrived + 8 * number
        _place(routine, context, step.warp, _moved(step, step.record.site | tag * step.form.mode))
        routine.store(counter, routine.load(counter) + count_ones(step.mask))
        with routine.when((expected > 0) & (routine.load(counter) >= expected)):
            routine.store(counter, 0)
            _wake(routine, context, tag)


def warp_barrier(step: Step) -> None:
    """Lanes wait until those that their mask names have the same tag, which is the step's immediate."""
    with step.each_warp():
        positions, members = _moved(step, step.record.site | step.immediate), step.source(0).resized(32)
        waiting = positions & ~s.POSITION_MASK == step.immediate.resized(32)
        absent = ~ballot(waiting | (positions == s.EXITED)).resized(32)
        complete = lanes_of(step.mask) & (members & absent == 0)
        released = lanes_of(intrinsic("vector.reduce.or", select(complete, members, 0), returns=I32)) | complete
        _place(
            step.routine, step.context, step.warp, select(waiting & released, positions & s.POSITION_MASK, positions)
        )


def work(routine: Routine) -> None:
    """Runs blocks until none is left or a quota of effort is spent. The arguments are the worker and the launch."""
    worker, launch = Record(routine, routine.arguments[0], s.WORKER), Record(routine, routine.arguments[1], s.LAUNCH)
    with routine.loop():
        context = Record(routine, worker.contexts + worker.cursor * launch.context_bytes, s.CONTEXT)
        with routine.when(worker.cursor == worker.prepared):
            routine.call("memcpy", context.address, launch.template, launch.template_bytes)
            context.worker, worker.prepared = worker.address, worker.prepared + 1
        with routine.when((context.is_running == 0) & (worker.running < worker.wanted)):
            counter = routine.pointer(launch.next_block, I64)
            number = Value(routine.builder, routine.builder.atomic_rmw("add", counter, I64(1), "monotonic"))
            with routine.when(number < launch.blocks):
                _start(routine, launch, context, number)
                worker.running += 1
            with routine.when(worker.running == 0):
                routine.give(DONE)
        with routine.when(context.is_running != 0):
            outcome = _run(routine, launch, worker, context)
            with routine.when(outcome == PAUSED):
                routine.give(PAUSED)
            with routine.when(outcome == DONE):
                context.is_running, worker.running, worker.finished = 0, worker.running - 1, worker.finished + 1
                worker.wanted, worker.fruitless = 1, 0
                worker.used = select(worker.running == 0, 1, worker.used)
        worker.cursor += 1
        with routine.when(worker.cursor >= worker.used):
            worker.cursor, worker.fruitless = 0, worker.fruitless + 1
            with routine.when(worker.fruitless > 2):
                routine.call("sched_yield")
            with routine.when(worker.fruitless > _FRUITLESS_ROUNDS):
                worker.wanted = select(2 * worker.running < worker.most, 2 * worker.running, worker.most)
                worker.used, worker.fruitless = select(worker.used > worker.wanted, worker.used, worker.wanted), 0
    routine.builder.unreachable()


def _start(routine: Routine, launch: Record, context: Record, number: Value) -> None:
    row = divide_unsigned(number, launch.grid_x)
    layer = divide_unsigned(row, launch.grid_y)
    for axis, index in enumerate((number - row * launch.grid_x, row - layer * launch.grid_y, layer, number)):
        routine.store(context.index + 4 * WARP * axis, index.spread(WARP), 32)
    first = Record(routine, launch.template, s.CONTEXT)
    routine.store(context.lowest, routine.load(first.lowest, 32, WARP), 32)
    with routine.each_bit(context.all_warps) as warp:
        routine.store(context.positions + 4 * WARP * warp, _positions(routine, first, warp), 32)
    routine.store(context.arrived, routine.constant([0] * s.BARRIERS))
    routine.call("memset", context.address + context.shared, 0, context.shared_bytes)
    context.number, context.is_running = number, 1
    context.clock = context.idle = context.spins = context.stalls = 0


def _run(routine: Routine, launch: Record, worker: Record, context: Record) -> Value:
    outcome = routine.variable(_RUNS)
    with routine.loop() as leave_if:
        outcome.value = select((worker.effort > worker.quota) | (launch.stopped != 0), PAUSED, outcome.value)
        leave_if(outcome.value != _RUNS)
        lowest = routine.load(context.lowest, 32, WARP)
        position = _least(lowest)
        outcome.value = select(position == s.EXITED, DONE, _RUNS)
        leave_if(outcome.value == DONE)
        with routine.either(position > s.POSITION_MASK) as (all_wait, some_are_ready):
            with all_wait:
                tag = position.resized(64) & ~s.POSITION_MASK
                _wake(routine, context, tag)
                with routine.when(tag >= s.AT_BARRIER):
                    routine.store(context.arrived + 8 * (tag - s.AT_BARRIER >> s.TAG_SHIFT), 0)
                with routine.when(tag == s.YIELDED):
                    outcome.value, worker.effort = _WAITS, worker.effort + _WAIT_EFFORT
            with some_are_ready:
                context.active_warps = ballot(lowest == position)
                _run_basic_block(routine, launch, worker, context, position)
    return outcome.value


def _run_basic_block(routine: Routine, launch: Record, worker: Record, context: Record, position: Value) -> None:
    lanes, least = routine.variable(0), _LEAST_LANES * count_ones(context.active_warps)
    with routine.each_bit(context.active_warps) as warp:
        mask = ballot(_positions(routine, context, warp) == position)
        routine.store(context.masks + 4 * warp, mask, 32)
        lanes.value += count_ones(mask)
    block = Record(routine, launch.basic_blocks + position.resized(64) * s.BASIC_BLOCK.itemsize, s.BASIC_BLOCK)
    instructions = block.instructions
    worker.instructions += instructions * lanes.value
    worker.effort += select(instructions > 0, instructions * select(lanes.value > least, lanes.value, least), 1)
    context.clock += instructions
    step = routine.variable(block.first_step)
    with routine.loop() as leave_if:
        step.value = routine.call(routine.load(step.value), context.address, step.value)
        leave_if(step.value == 0)
