"""The steps that load, store and update memory. No address, however wrong, leads outside what the kernel may use."""

from llvmlite import ir

from dse.capture.execute.asynchronous import signalled
from dse.capture.execute.native import EVERY_LANE, WARP, ballot, lanes_of
from dse.capture.execute.operations import SIGNAL
from dse.capture.execute.state import GRANULE_SHIFT, Step
from dse.ptx import codes as c
from dse.ptx.meaning.integer_lane import combine
from dse.ptx.meaning.real_lane import updated
from dse.ptx.meaning.symbols import Value, select, trailing_zeros

_HALF = WARP // 2  # blocks are often 16 threads wide, so each half of a warp may have a row of its own


class _Access:
    """Where the lanes of a warp point. A lane's bytes lie at `base` plus its one of `places`, if it is `valid`."""

    def __init__(self, step: Step, writes: bool) -> None:
        self.step, self.routine, self.context, self.writes = step, step.routine, step.context, writes
        (self.count,) = step.form.detail or (1,)  # of elements in a vector
        self.window, self.bytes, self.bits = step.form.window, self.count * step.form.bytes, 8 * step.form.bytes
        context = self.context
        self.device, self.device_bytes, self.live_bytes = context.device, context.device_bytes, context.live_bytes
        self.shared, self.shared_bytes = context.address + context.shared, context.shared_bytes
        self.base = self.shared if self.window == c.SHARED else self.routine.constant(0)
        if step.form.polls:
            self.routine.builder.fence("acq_rel")

    def locate(self) -> None:
        step, routine = self.step, self.routine
        self.addresses = step.source(0) + step.immediate
        self.in_device = routine.constant(0)
        if self.window == c.SHARED:
            self.places = self.addresses.resized(32)
            self.valid = step.mask & ballot(self._fits(self.places, self.shared_bytes.resized(32)))
        elif self.window == c.LOCAL:
            offsets = self.addresses & 0xFFFFFFFF
            self.places = self._stacks() + offsets
            self.valid = step.mask & ballot(self._fits(offsets, self.context.local_bytes))
        else:
            self.in_device = step.mask & ballot(self._fits(self.addresses - self.device, self.device_bytes))
            places, valid = routine.variable(self.addresses), routine.variable(self.in_device)
            with routine.when(self.in_device != step.mask):
                for region, (start, size) in self._regions().items():
                    offsets = self.addresses - (region << c.REGION_SHIFT)
                    inside = self._fits(offsets, size)
                    places.value = select(inside, start + offsets, places.value)
                    valid.value |= step.mask & ballot(inside)
            self.places, self.valid = places.value, valid.value
        with routine.when(self.valid != step.mask):
            self.report(routine.array(self.addresses)[trailing_zeros(step.mask & ~self.valid)])

    def _fits(self, offsets: Value, size: Value) -> Value:
        return (offsets >= 0) & (offsets <= size - self.bytes)

    def _stacks(self) -> Value:
        context, threads = self.context, self.step.warp * WARP + self.routine.lane_numbers()
        return context.address + context.local + (threads.resized(32) * context.local_pitch.resized(32))

    def _regions(self) -> dict[int, tuple[Value, Value]]:
        context = self.context
        regions = {c.SHARED: (self.shared, self.shared_bytes), c.LOCAL: (self._stacks(), context.local_bytes)}
        return regions if self.writes else regions | {c.PARAMETERS: (context.parameters, context.parameter_bytes)}

    def report(self, address: Value) -> None:
        self.step.report("stray_store" if self.writes else "stray_load", address)

    def room(self, place: Value) -> tuple[Value, Value]:
        """Whether an access of device memory lies in an allocation, and whether in one or in its padding."""
        live = self.routine.load(self.live_bytes + 2 * (place - self.device >> GRANULE_SHIFT), 16)
        return (place & (1 << GRANULE_SHIFT) - 1) + self.bytes <= live, live != 0

    def may_write(self, lane: Value, place: Value) -> Value:
        """A store to padding is reported, but it lands, as it does on a card."""
        routine = self.routine
        allowed = routine.variable(lane == lane)
        with routine.when(self.in_device >> lane & 1 != 0):
            is_inside, allowed.value = self.room(place)
            with routine.when(~is_inside):
                self.report(place)
        return allowed.value

    def copy(self, source: Value, target: Value) -> None:
        """One lane's bytes, in one piece."""
        bits = min(64, 8 * self.bytes)
        self.routine.store(target, self.routine.load(source, bits, 8 * self.bytes // bits), bits)

    def halves(self) -> list[Value]:
        return [self.base + self.places.lane(first) for first in (0, _HALF)]

    def has_stride(self, bytes: int) -> Value:
        """Whether all lanes take part, and those of each half are so far apart."""
        firsts = self.places.shuffled([lane & _HALF for lane in range(WARP)])
        steps = self.routine.constant([lane % _HALF * bytes for lane in range(WARP)], self.places.element)
        return ballot(self.places - firsts == steps) & self.valid == EVERY_LANE


def load(step: Step) -> None:
    """A stray load gives zero."""
    routine, access = step.routine, _Access(step, writes=False)
    bits, count = access.bits, access.count
    zeros = routine.constant([0] * WARP * count, ir.IntType(bits))
    with step.each_warp():
        access.locate()
        values = routine.variable(zeros)
        with routine.either(access.has_stride(access.bytes)) as (in_a_row, otherwise):
            with in_a_row:
                low, high = (routine.load(half, bits, _HALF * count) for half in access.halves())
                values.value = low.shuffled(range(WARP * count), high)
            with otherwise, routine.either(access.has_stride(0)) as (same, scattered):
                with same:
                    low, high = (routine.load(half, bits, count) for half in access.halves())
                    values.value = low.shuffled([*range(count)] * _HALF + [*range(count, 2 * count)] * _HALF, high)
                with scattered:
                    places, each = routine.array(access.places), routine.array(zeros)
                    with routine.each_bit(access.valid) as lane:
                        access.copy(access.base + places[lane], each.address(lane * count))
                    values.value = each.value
        for element in range(count):
            step.assign(values.value.shuffled(range(element, WARP * count, count)), element)


def _interleaved(rows: list[Value]) -> Value:
    if len(rows) == 1:
        return rows[0]
    even, odd = _interleaved(rows[::2]), _interleaved(rows[1::2])
    return even.shuffled([at // 2 + at % 2 * even.lanes for at in range(2 * even.lanes)], odd)


def store(step: Step) -> None:
    routine, access = step.routine, _Access(step, writes=True)
    bits, count = access.bits, access.count
    step.context.changed = 1
    with step.each_warp():
        access.locate()
        values = _interleaved([step.source(1 + element).resized(bits) for element in range(count)])
        in_a_row = routine.variable(access.has_stride(access.bytes))
        with routine.when(in_a_row.value & (access.in_device != 0)):
            in_a_row.value = access.in_device == EVERY_LANE
            with routine.when(in_a_row.value):
                for end in (0, _HALF - 1, _HALF, WARP - 1):
                    in_a_row.value &= access.room(access.places.lane(end).resized(64))[0]
        with routine.either(in_a_row.value) as (together, one_by_one):
            with together:
                for first, half in zip((0, _HALF * count), access.halves(), strict=True):
                    routine.store(half, values.shuffled(range(first, first + _HALF * count)), bits)
            with one_by_one:
                places, each = routine.array(access.places), routine.array(values)
                with routine.each_bit(access.valid) as lane, routine.when(access.may_write(lane, places[lane])):
                    access.copy(each.address(lane * count), access.base + places[lane])


def update(step: Step) -> None:
    """Lanes take their turns in order. Those with one address need only one atomic of the CPU's between them."""
    routine, form, access = step.routine, step.form, _Access(step, writes=True)
    builder, bits = routine.builder, access.bits
    with step.each_warp():
        access.locate()
        places, operands, swaps = map(routine.array, (access.places, step.source(1), step.source(2)))
        olds, left = routine.array(routine.constant([0] * WARP)), routine.variable(access.valid)
        if not form.window:  # an atomic waits for its line alone, but loads wait together
            with routine.each_bit(access.valid) as lane:
                builder.load_atomic(routine.pointer(places[lane], ir.IntType(8)), "monotonic", 1)
        with routine.loop() as leave_if:
            leave_if(left.value == 0)
            first = trailing_zeros(left.value)
            place = places[first]
            group = left.value & ballot(access.places == place.resized(access.places.element.width))
            left.value &= ~group
            with routine.when(access.may_write(first, place)), routine.loop() as done_if:
                pointer = routine.pointer(access.base + place, ir.IntType(bits))
                before = Value(builder, builder.load_atomic(pointer, "monotonic", form.bytes))
                held = routine.variable(before.resized(64))
                with routine.each_bit(group) as lane:
                    olds[lane] = held.value
                    if form.mode == SIGNAL:
                        held.value = signalled(held.value, operands[lane], swaps[lane])
                    elif form.mode >= c.FIRST_REAL:
                        held.value = updated(form.mode, held.value, operands[lane], form.type, form.flushes)
                    else:
                        held.value = combine(form.mode, held.value, operands[lane], swaps[lane], form.type)
                after = held.value.resized(bits)
                done_if(after == before)
                step.context.changed = 1
                if form.window:  # no other core sees it
                    builder.store(after.ir, pointer, align=1)
                    done_if(after == after)
                else:
                    swapped = builder.cmpxchg(pointer, before.ir, after.ir, "seq_cst", "seq_cst")
                    done_if(Value(builder, builder.extract_value(swapped, 1)))
        step.assign(select(lanes_of(access.valid), olds.value, 0))


def fence(step: Step) -> None:
    step.routine.builder.fence("seq_cst")
