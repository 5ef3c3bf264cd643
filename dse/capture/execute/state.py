"""The records that Python and the machine code share, and the view that a step has of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from dse.capture.execute.native import EVERY_LANE, WARP, Record, Routine, ballot, lanes_of
from dse.ptx import codes as c
from dse.ptx.meaning.integer_lane import less
from dse.ptx.meaning.symbols import Value, select

# A thread's position is the number of its next basic block, below a tag that says what it waits for.
TAG_SHIFT = 24
POSITION_MASK = (1 << TAG_SHIFT) - 1
# The kind of collective, or the number of the barrier, is added. When nothing can run, the lowest tag goes on.
YIELDED, AT_COLLECTIVE, AT_WARP_BARRIER, AT_BARRIER = (tag << TAG_SHIFT for tag in (1, 2, 99, 100))
EXITED = (1 << 31) - 1
BARRIERS = 16

GRANULE_SHIFT = 9  # allocations are aligned to 512 bytes


def record(names: str, **arrays: Any) -> np.dtype:
    return np.dtype([*arrays.items(), *((name, "i8") for name in names.split())])


# What all cores share. The counter has a cache line to itself.
LAUNCH = record(
    "stopped blocks grid_x grid_y basic_blocks template template_bytes context_bytes", next_block=("i8", 8)
)  # fmt: skip
BASIC_BLOCK = record("first_step instructions")
# A stray access of each kind is kept as its block, its site, its address and the window that this is in.
WORKER = record(
    "contexts prepared used wanted most running cursor fruitless finished instructions effort quota",
    stray_store=("i8", 4), stray_load=("i8", 4), padding=("i8", 12),
)  # fmt: skip
# One thread block. Its registers, its shared memory and its local memory follow. A launch's template starts each.
CONTEXT = record(
    "worker number is_running active_warps all_warps clock changed idle spins stalls host "
    "device device_bytes live_bytes shared shared_bytes local local_bytes local_pitch parameters parameter_bytes "
    "textures texture_count",
    index=("u4", (4, WARP)),  # rows for the block's three coordinates and its number
    lowest=("i4", WARP),  # each warp's lowest position
    masks=("u4", WARP),  # each warp's active lanes
    arrived=("i8", BARRIERS),
    positions=("i4", (WARP, WARP)),
)
# The place and the stride, from warp to warp, of each result's row and each source's follow.
STEP = record("routine guard guard_stride spare_lanes immediate site")


class Form(NamedTuple):
    """All that the machine code of a step depends on. A register's row has 1, 32 or 64 bits for each lane."""

    code: int
    results: tuple[int, ...]
    sources: tuple[int, ...]  # 0 for one that is always zero
    type: int = c.U64
    source_type: int = c.U64
    mode: int = 0
    window: int = 0
    bytes: int = 0
    flushes: bool = False
    polls: bool = False
    detail: tuple[Any, ...] = ()


class Step:
    """One operation, for every active warp of a block. Its routine gives the address of the next step."""

    def __init__(self, routine: Routine, form: Form) -> None:
        self.routine, self.form = routine, form
        self.context = Record(routine, routine.arguments[0], CONTEXT)
        self.record = Record(routine, routine.arguments[1], STEP)
        self.following = self.record.address + STEP.itemsize
        self._results = [self._row() for _ in form.results]
        self._sources = [self._row() if bits else None for bits in form.sources]
        self.immediate, self._spare_lanes = self.record.immediate, self.record.spare_lanes

    def _row(self) -> tuple[Value, Value]:
        place, self.following = self.following, self.following + 16
        return self.context.address + self.routine.load(place), self.routine.load(place + 8)

    @contextmanager
    def each_warp(self) -> Iterator[None]:
        """Sets `warp`, its `active` lanes, and the `mask` of those that pass the guard."""
        routine, guard, stride = self.routine, self.context.address + self.record.guard, self.record.guard_stride
        with routine.each_bit(self.context.active_warps) as self.warp:
            self.active = routine.load(self.context.masks + 4 * self.warp, 32)
            self.mask = self.active & routine.load(guard + self.warp * stride, 32)
            yield

    @contextmanager
    def each_meeting(self) -> Iterator[None]:
        """As `each_warp`. Lanes that wait at a collective of this kind in another branch take part again."""
        with self.each_warp():
            if self.form.polls:
                waiting = ballot(self.positions() & ~POSITION_MASK == self.immediate.resized(32))
                self.active, self.mask = self.active | waiting, self.mask | waiting
            yield

    def positions(self) -> Value:
        return self.routine.load(self.context.positions + 4 * WARP * self.warp, 32, WARP)

    def source(self, index: int) -> Value:
        """With 64 bits for each lane."""
        row = self._sources[index] if index < len(self._sources) else None
        if row is None:
            return self.routine.constant([0] * WARP)
        address, bits = row[0] + self.warp * row[1], self.form.sources[index]
        lanes = lanes_of(self.routine.load(address, 32)) if bits == 1 else self.routine.load(address, bits, WARP)
        return lanes.resized(64)

    def assign(self, value: Value, index: int = 0) -> None:
        if not self._results:
            return
        routine, (first, stride), bits = self.routine, self._results[index], self.form.results[index]
        address, value, mask = first + self.warp * stride, value.resized(bits).spread(WARP), self.mask
        if bits == 1:
            routine.store(address, routine.load(address, 32) & ~mask | ballot(value) & mask, 32)
            return
        with routine.either(mask | self._spare_lanes == EVERY_LANE) as (whole, part):
            with whole:
                routine.store(address, value, bits)
            with part:
                routine.store(address, select(lanes_of(mask), value, routine.load(address, bits, WARP)), bits)

    def report(self, kind: str, address: Value) -> None:
        """Each core keeps the first stray store and the first stray load of its earliest block."""
        routine, number = self.routine, self.context.number
        stray = Record(routine, self.context.worker, WORKER).place(kind)
        with routine.when(less(number, routine.load(stray), c.U64)):
            for index, field in enumerate((number, self.record.site, address, self.form.window)):
                routine.store(stray + 8 * index, field)
