"""What a program launched, in a form that does not grow with repeats."""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dse.capture.binding import Binding
from dse.capture.code import Function
from dse.capture.memory import Allocation
from dse.capture.order import Clock
from dse.capture.snapshots import Snapshot, Snapshots, type_of
from dse.spec.launch import ELEMENT_BYTES

MOST_SAMPLES = 24  # of the launches of one size whose data differs
_SAMPLED_BYTES = 32 << 20  # or fewer, if their data takes more than this
_MOST_SAVED_BYTES = 256 << 20  # after that, only a kernel with new buffers takes new data
_GOLDEN = (math.sqrt(5) - 1) / 2
_RECENT = 64  # allocations whose last use is remembered

Extent = tuple[int, int, int]


@dataclass(eq=False, slots=True)
class Kind:
    """Launches that differ in nothing that steers."""

    numbers: tuple[Any, ...]  # the grid, the block, dynamic shared memory, each field, and each buffer's elements
    places: tuple[int | None, ...]
    family: "Family"
    index: int  # in it
    snapshot: Snapshot | None = None
    count: int = 0
    refusal: str = ""  # why the card would not launch it
    cluster: tuple[int, ...] = ()

    @property
    def threads(self) -> int:
        return math.prod(self.numbers[:6])


@dataclass(eq=False)
class Family:
    """Kinds within a factor of two in their threads and their data. Some of them stand for the rest."""

    table: "Table"
    kinds: list[Kind] = field(default_factory=list)
    ranks: list[float] = field(default_factory=list)  # a heap, negated, of those that took new data
    most_samples: int = MOST_SAMPLES


@dataclass(eq=False)
class Table:
    """The launches of one kernel in one lane."""

    function: Function
    lane: int
    after: list["Table"]
    first: int  # its first launch's number in the lane
    kinds: dict[Hashable, Kind] = field(default_factory=dict)
    families: dict[Hashable, Family] = field(default_factory=dict)
    awaited: int = 0
    after_copies_of: "Table | None" = None  # in another lane
    intervening_bytes: float = 0  # over all its launches
    copied: Counter[str] = field(default_factory=Counter)  # by the sweep file's keys

    @property
    def count(self) -> int:
        return sum(kind.count for kind in self.kinds.values())


class Recording:
    def __init__(self, snapshots: Snapshots) -> None:
        self.snapshots = snapshots
        self._taken: dict[Hashable, Snapshot] = {}
        self._latest: dict[Hashable, Snapshot] = {}  # of each kernel with buffers of some sizes
        self._recent: dict[int, int] = {}  # the sizes of allocations by their addresses, in the order of use
        self.tables: dict[tuple[Function, int], Table] = {}
        self.shapes: Counter[tuple[str, Extent, Extent]] = Counter()

    def table(self, function: Function, lane: int, clock: Clock) -> Table:
        if (function, lane) not in self.tables:
            ended = [one for one in self.tables.values() if one.lane != lane and clock.get(one.lane, 0) >= one.first]
            latest = {one.lane: one for one in ended}
            self.tables[function, lane] = Table(function, lane, list(latest.values()), clock.get(lane, 0))
        return self.tables[function, lane]

    def add(
        self,
        table: Table,
        geometry: tuple[int, ...],
        values: Sequence[Any],
        binding: Binding,
        refusal: str,
        cluster: tuple[int, ...],
    ) -> Kind:
        """`geometry` is the grid, the block and dynamic shared memory."""
        function, given = table.function, binding.given
        fields = function.effects.read_fields
        relative = [v if at is None else v - given[at].address for v, at in zip(values, binding.places, strict=True)]
        steering = tuple(repr(value) for value, field in zip(relative, fields, strict=True) if field.steers)
        deciding = binding.reads if binding.is_steered_vaguely else binding.steering
        sizes = tuple(one.address if one.texels else one.bytes for one in given)
        data = function, binding.places, sizes, tuple(one.version for one in deciding)
        kind = table.kinds.get((geometry, cluster, steering, data))
        if kind is None:
            counts = (one.bytes // ELEMENT_BYTES[type_of(one, binding)] for one in given)
            octaves = math.prod(geometry[:6]).bit_length(), sum(one.bytes for one in given).bit_length()
            family = table.families.setdefault((binding.places, octaves, refusal, cluster), Family(table))
            kind = Kind(
                (*geometry, *relative, *counts),
                binding.places,
                family,
                len(family.kinds),
                refusal=refusal,
                cluster=cluster,
            )
            family.kinds.append(kind)
            table.kinds[geometry, cluster, steering, data] = kind
            kind.snapshot = self._taken.get(data) or self._sample(kind, binding, data, is_free=not deciding)
        kind.count += 1
        if not refusal:
            self.shapes[function.entry, geometry[:3], geometry[3:6]] += 1  # type: ignore[index]
            table.intervening_bytes += self._intervening_bytes(binding)
        return kind

    def _sample(self, kind: Kind, binding: Binding, data: tuple[Hashable, ...], is_free: bool) -> Snapshot | None:
        """However many launches are to come, those of the lowest ranks are evenly spread among them."""
        family, rank = kind.family, kind.index * _GOLDEN % 1
        if not is_free and len(family.ranks) >= family.most_samples and rank > -family.ranks[0]:
            return None
        before, layout = self.snapshots.saved_bytes, data[:-1]
        if before > _MOST_SAVED_BYTES and not is_free and (earlier := self._latest.get(layout)):
            doubt = "its later launches are traced on the data of earlier ones, to keep the capture small"
            return earlier._replace(doubts=(*earlier.doubts, doubt))
        snapshot = self.snapshots.take(family.table.function, binding, optional=kind.index > 0)
        if snapshot and not is_free:
            if kind.index:
                new_bytes = self.snapshots.saved_bytes - before
                family.most_samples = min(family.most_samples, max(3, _SAMPLED_BYTES // (1 + new_bytes)))
            heapq.heappush(family.ranks, -rank)
            while len(family.ranks) > family.most_samples:
                heapq.heappop(family.ranks)
        if snapshot:
            self._taken[data] = self._latest[layout] = snapshot
        return snapshot

    def touch(self, allocations: Sequence[Allocation]) -> None:
        for one in allocations:
            self._recent.pop(one.address, None)
            self._recent[one.address] = one.bytes
        while len(self._recent) > _RECENT:
            del self._recent[next(iter(self._recent))]

    def _intervening_bytes(self, binding: Binding) -> float:
        """The other allocations used since those that it reads were, as a mean over their bytes."""
        used = binding.given if binding.is_vague else (*binding.reads, *binding.writes)
        own = {one.address for one in used}
        read = {one.address for one in binding.reads} & own or own
        since = total = weighted = 0
        for address, size in reversed(self._recent.items()):
            if address not in own:
                since += size
            elif address in read:
                total, weighted = total + size, weighted + size * since
        self.touch(used)
        return weighted / max(total, 1)
