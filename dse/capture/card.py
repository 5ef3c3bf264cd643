"""The stand-in for one GPU, through one run of the command."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dse.arch.gpu import Gpu
from dse.capture.binding import Binding, bind
from dse.capture.caller import Caller, Rows
from dse.capture.code import Function
from dse.capture.demand import Demand, Work
from dse.capture.files import CodeFiles
from dse.capture.memory import Allocation, Memory, is_on_device, new_version, view
from dse.capture.order import Clock, Order, Stream
from dse.capture.pricing import Moment, Timeline
from dse.capture.recording import Recording, Table
from dse.capture.snapshots import Snapshots
from dse.errors import DseError, UnsupportedError
from dse.model.extended import Copies
from dse.model.occupancy import MAX_STATIC_SHARED_BYTES

_FLAG_BYTES = 64
_MANY_LAUNCHES = 10
_MOST_FLAGS_LOST = 1000
_MOST_STAGED_BYTES = 1 << 29


class Launch(NamedTuple):
    function: Function
    geometry: tuple[int, ...]  # the grid, the block and dynamic shared memory
    parameters: bytes
    cooperative: bool = False
    cluster: tuple[int, ...] = ()  # if an attribute gives it


class LostRead(NamedTuple):
    steers: bool  # most likely
    reason: str
    launches_before: int


class Card:
    def __init__(self, gpu: Gpu, budget: int, folder: Path, files: CodeFiles) -> None:
        self.gpu, self.memory, self.demand, self.order = gpu, Memory(), Demand(budget), Order()
        self.memory.device.sms = int(gpu.values["sms"])
        self.recording = Recording(Snapshots(folder, self.memory, self.demand))
        self.timeline = Timeline(gpu, folder, files)
        self.heap_bytes = 8 << 20  # CUDA's default
        self.launches = 0
        self.was_asked = self.was_reached = False
        self.library_calls: Counter[str] = Counter()
        self.lost_reads: list[LostRead] = []
        self.launched_since_loss: Counter[str] = Counter()
        self.faults: dict[Hashable, str] = {}  # of the program's own
        self.trapped = False
        self.printed = ""
        self._bindings: dict[Hashable, Binding] = {}
        self._talkative: set[Function] = set()
        self._lent: dict[Allocation, bool] = {}  # of the host's memory, what launches use; and whether they write it
        self._unclaimed: dict[Stream, Counter[str]] = defaultdict(Counter)  # copies before a stream's next launch
        self._last_in_stream: dict[Stream, Table] = {}
        self._last_in_lane: dict[int, Table] = {}
        self._staged_bytes = self._flags_lost = self._launches_at_read = self._changes = 0
        self._has_blocking_copies: Table | None = None  # the last that does
        self._heap: Allocation | None = None

    def moment(self, stream: Stream) -> Moment:
        return Moment(len(self.timeline.tasks), dict(self.order.enter(stream)))

    def refusal(self, launch: Launch) -> str:
        """Why the card would not launch it, as far as that is known without assembling the kernel."""
        (*grid, x, y, z, shared), function, gpu = launch.geometry, launch.function, self.gpu.values
        most_threads = min(gpu["max_threads_per_block"], math.prod(function.bounds.get("maxntid", [1024])))
        most_shared = max(MAX_STATIC_SHARED_BYTES, function.most_dynamic_shared or 0)
        if x * y * z > most_threads or z > 64:
            return f"a block of {x} x {y} x {z} threads passes the limit of {most_threads:.0f}, or of 64 along z"
        if grid[0] > gpu["max_grid_x"] or grid[1] > 65535 or grid[2] > gpu["max_grid_z"]:
            return f"a grid of {' x '.join(map(str, grid))} blocks passes the card's limit"
        if shared > most_shared:
            return f"{shared:,} B of dynamic shared memory pass the {most_shared:,} B that the kernel is allowed"
        return ""

    def launch(self, launch: Launch, stream: Stream, refusal: str = "") -> None:
        function, effects = launch.function, launch.function.effects
        values = effects.values.unpack_from(launch.parameters)
        binding = self._binding(function, tuple(v if type(v) is int and is_on_device(v) else 0 for v in values))
        lane = self.order.launch(stream)
        table = self.recording.table(function, lane, stream.clock)
        kind = self.recording.add(table, launch.geometry, values, binding, refusal, launch.cluster)
        if refusal:
            self.faults[function, "refused"] = f"the card would refuse a launch of {function.name}: {refusal}"
            return
        self.launches += 1
        if self.lost_reads:
            self.launched_since_loss[function.name] += 1
        self.timeline.tasks.append((kind, stream.clock[lane]))
        self._last_in_stream[stream] = self._last_in_stream[self.order.default] = self._last_in_lane[lane] = table
        if self._unclaimed.get(self.order.default):
            self._has_blocking_copies = table
        elif table.first == stream.clock[lane] and self._has_blocking_copies and self._has_blocking_copies.lane != lane:
            table.after_copies_of = self._has_blocking_copies
        for waiting in self._unclaimed.keys() & {stream, self.order.default}:
            table.copied += self._unclaimed.pop(waiting)

        writes = binding.writes
        if effects.prints:
            writes = (*writes, console := Allocation(0, 0, host_sees=False))
            console.last_key = None if function in self._talkative or not binding.writes else binding.writes[0].last_key
        what = function, launch.geometry, effects.values.pack(*values)  # as numbers, -1 and -2 have one hash
        if self.demand.is_new(what, binding.reads, writes, is_whole=False):
            work = Work(lambda left: self._run(launch, left), binding.reads, writes, False, function, kind.threads)
            self.demand.put_off(work)
            if effects.prints and not self.demand.need(writes[-1:], optional=True):
                self.faults[function, "silent"] = (
                    f"{function.name} was not always run, so what it prints may be missing"
                )
        if effects.awaited and kind.snapshot and kind.count == 1:
            kind.snapshot = kind.snapshot._replace(flags=self.recording.snapshots.flags(function, values))
        for one in (one for one in (*binding.reads, *binding.writes) if one.host_sees):
            self._lent[one] = self._lent.get(one, False) or one in binding.writes

    def _binding(self, function: Function, pointers: tuple[int, ...]) -> Binding:
        known = self._bindings.get((function, pointers))
        if not (known and known.still_holds) or self._changes != self.memory.changes:
            if not self._heap and ("malloc" in function.ptx or "%envreg" in function.ptx):
                self._heap = self.memory.allocate(self.heap_bytes)
                self.memory.device.heap = self._heap.address, self._heap.bytes
            binding = bind(function, pointers, self.memory, self.demand)
            if self._changes != self.memory.changes or len(self._bindings) > 1000:
                self._bindings, self._changes = {}, self.memory.changes
            self._bindings[function, pointers] = binding
        return self._bindings[function, pointers]

    def _run(self, launch: Launch, budget: int) -> tuple[int, str]:
        function, geometry = launch.function, launch.geometry
        if launch.cluster:
            return 0, f"{function.name} is launched in clusters, which cannot run on the CPU"
        try:
            outcome = function.kernel.run(
                self.memory.device,
                geometry[:3],
                geometry[3:6],
                geometry[6],
                launch.parameters,
                budget,
                launch.cooperative,
            )
        except UnsupportedError as error:
            return 0, f"{function.name} cannot run on the CPU ({error})"
        self.printed += outcome.printed
        self._talkative.update([function] * bool(outcome.printed))
        self.trapped |= bool(outcome.trapped)
        for fault in ("stray", "stray_load", "trapped"):
            if getattr(outcome, fault):
                self.faults.setdefault((function, fault), f"{function.name}: {getattr(outcome, fault)}")
        return outcome.instructions, "" if outcome.finished or outcome.trapped else self.demand.past_budget

    def wait(self, clock: Clock) -> None:
        """The host waits, and may then look at the memory that it shares."""
        if len(lanes := self.order.wait(clock)) == 1 and lanes[0] in self._last_in_lane:
            self._last_in_lane[lanes[0]].awaited += 1
        self.give_back()

    def give_back(self) -> None:
        for allocation, is_written in self._lent.items():
            self.demand.hand_over(allocation)
            if is_written:
                self._host_reads(allocation, allocation.bytes)
        self._lent = {}

    def _host_reads(self, allocation: Allocation, size: int) -> None:
        # A small result that is read again and again, or soon after its launch, is a flag or a count to act on.
        is_watched = allocation.was_read or self.launches - self._launches_at_read < _MANY_LAUNCHES
        self._launches_at_read, allocation.was_read = self.launches, allocation.was_read or not allocation.lost
        if allocation.lost:
            self.note_lost(allocation.lost, size <= _FLAG_BYTES and is_watched)

    def note_lost(self, reason: str, is_flag: bool = False) -> None:
        """The host has read a result that was not computed."""
        self.lost_reads.append(LostRead(is_flag and reason == self.demand.past_budget, reason, self.launches))
        self._flags_lost += self.lost_reads[-1].steers
        if self._flags_lost > _MOST_FLAGS_LOST:
            raise DseError("the program was stopped, since it keeps reading a result that was not computed")

    def copy(self, caller: Caller, to: Rows, source: Rows, stream: Stream) -> None:
        target, origin = self.memory.owner(to.address), self.memory.owner(source.address)
        if origin and origin in self._lent:
            self.demand.need([origin])
        if target and target.host_sees:
            self.demand.hand_over(target)
        sends, receives = (bool(one and not one.host_sees) for one in (origin, target))
        if target and receives and origin and sends:
            self._note(stream, on_device=2 * to.bytes)
            what = to, source
            self._write(target, to, what, [origin], lambda: np.copyto(view(to), view(source)))
        elif target and receives:
            self._note(stream, to_device=to.bytes, copies=1)
            self._upload(caller, target, to, source)
        else:
            if origin and sends:
                self._note(stream, to_host=to.bytes, copies=1)
                self.demand.need([origin])
                self._host_reads(origin, to.bytes)
            caller.copy(to, source)
        self.recording.touch([one for one in (origin, target) if one and not one.host_sees])

    def _upload(self, caller: Caller, target: Allocation, to: Rows, source: Rows) -> None:
        is_whole = to.bytes >= target.bytes
        what = to._replace(address=to.address - target.address), source.pitch, caller.hash(source.address, source.span)
        if not self.demand.is_new(what, (), [target], is_whole):
            return
        if self._staged_bytes + source.span > _MOST_STAGED_BYTES and not self.demand.is_idle(target):
            self.demand.need([target], to_write=True)
            self._staged_bytes = 0
        if self.demand.is_idle(target):
            caller.copy(to, source)
            target.lost = "" if is_whole else target.lost
            return
        data = caller.read(source.address, source.span)
        staged = np.ndarray((to.height, to.width), np.uint8, data, strides=(source.pitch, 1))
        self._staged_bytes += source.span
        self.demand.put_off(Work(_costless(lambda: np.copyto(view(to), staged)), (), [target], is_whole))

    def fill(self, to: Rows, word: bytes, stream: Stream) -> None:
        target = self.memory.owner(to.address)
        assert target
        self._note(stream, on_device=to.bytes)
        self.recording.touch([target])
        if word.strip(b"\0") or target.version or target.host_sees:  # fresh memory is zero
            value = np.frombuffer(word, f"u{len(word)}")[0]
            what = to._replace(address=to.address - target.address), word
            self._write(target, to, what, (), lambda: view(to).view(value.dtype).fill(value))
        if target.host_sees:
            self.demand.hand_over(target)

    def _write(
        self, target: Allocation, to: Rows, what: Hashable, reads: Sequence[Allocation], act: Callable[[], None]
    ) -> None:
        is_whole = to.bytes >= target.bytes and target not in reads
        if self.demand.is_new(what, reads, [target], is_whole):
            self.demand.put_off(Work(_costless(act), reads, [target], is_whole))

    def lose(self, allocation: Allocation, reason: str) -> None:
        """To a library's call."""
        allocation.version, allocation.last_key = new_version(), None
        self.demand.put_off(Work(lambda _: (0, reason), (), [allocation]))
        if allocation.host_sees:
            self._lent[allocation] = True

    def _note(self, stream: Stream, **copied: int) -> None:
        """A copy goes with the next launch, and one to the host with the last."""
        self.order.enter(stream)
        self.timeline.tasks.append(Copies(**copied))
        last = self._last_in_stream.get(stream) or self._last_in_stream.get(self.order.default)
        (last.copied if last and "to_host" in copied else self._unclaimed[stream]).update(copied)

    def finish(self) -> None:
        if last := self._last_in_stream.get(self.order.default):
            last.copied += sum(self._unclaimed.values(), Counter())
        self.memory.close()


def _costless(act: Callable[[], None]) -> Callable[[int], tuple[int, str]]:
    def run(_: int) -> tuple[int, str]:
        act()
        return 0, ""

    return run
