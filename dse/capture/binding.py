"""Which allocations one launch may read and write, and which steer it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dse.capture.code import Function
from dse.capture.demand import Demand
from dse.capture.effects import Loaded, Root
from dse.capture.memory import Allocation, Memory, is_on_device

_MOST_SEARCHED_BYTES = 1 << 20  # for pointers, at each launch after a change

Targets = set[Allocation | None]  # None stands for any


class Binding(NamedTuple):
    given: tuple[Allocation, ...]  # by the arguments
    places: tuple[int | None, ...]  # among those, for each field that is read
    types: dict[Allocation | None, str]  # of the elements
    reads: tuple[Allocation, ...]
    writes: tuple[Allocation, ...]
    steering: tuple[Allocation, ...]
    leading: Targets  # of those, the ones that addresses follow from
    holders: dict[Allocation, int]  # that it takes pointers from, with the versions that this rests on
    is_vague: bool  # where some pointer leads is not known, so it is taken to use every allocation
    is_steered_vaguely: bool

    @property
    def still_holds(self) -> bool:
        return all(holder.version == version for holder, version in self.holders.items())


def bind(function: Function, pointers: Sequence[int], memory: Memory, demand: Demand) -> Binding:
    """`pointers` has the value of each field that is read, or zero if that cannot be an address."""
    owners = list(map(memory.owner, pointers))
    given = tuple(dict.fromkeys(filter(None, owners)))
    offsets = (field.offset for field in function.effects.read_fields)
    known: dict[Root, int] = {name: one.address for name, one in function.code.variables.items()}
    known.update(zip(offsets, pointers, strict=True))
    holders: dict[Allocation, int] = {}
    found: dict[Root, set[int | None]] = {}

    def loaded(address: int | None, offset: int | None) -> list[int | None]:
        if address is None:
            return [None]
        if not (holder := memory.owner(address)):
            return []
        if holder.texels:
            return [holder.texels.address]
        if holder.bytes > _MOST_SEARCHED_BYTES or not demand.need([holder], optional=True) or holder.lost:
            return [None]
        holders[holder] = holder.version
        words = holder.array[: holder.bytes // 8 * 8].view(np.int64)
        words = words if offset is None else words[max(0, address + offset - holder.address) // 8 :][:1]
        return words[is_on_device(words)].tolist()

    def addresses(root: Root) -> set[int | None]:
        if not isinstance(root, Loaded):
            return {known.get(root)}
        if root not in found:
            bases = [address for inner in root.roots for address in addresses(inner)] or [None]
            found[root] = {address for base in bases for address in loaded(base, root.offset)}
        return found[root]

    types: dict[Allocation | None, str] = {}
    reads, writes, steering, leading = Targets(), Targets(), Targets(), Targets()
    for use in sorted(function.effects.uses, key=lambda use: use.type):
        reached = {address for root in use.roots for address in addresses(root)}
        targets = {*filter(None, map(memory.owner, filter(None, reached))), *[None] * (None in reached)}
        types = dict.fromkeys(targets if use.type else (), use.type) | types
        leading.update(targets if use.leads else ())
        for members, applies in ((reads, use.reads), (writes, use.writes), (steering, use.steers)):
            members.update(targets if applies else ())
    if holders and (None in writes or not writes.isdisjoint(holders)):  # it may change those pointers itself
        follows = [use for use in function.effects.uses if any(isinstance(root, Loaded) for root in use.roots)]
        for members, role in ((reads, "reads"), (writes, "writes"), (steering, "steers")):
            members.update([None] * any(getattr(use, role) for use in follows))

    def listed(members: Targets) -> tuple[Allocation, ...]:
        """In an order that does not change when a program swaps its buffers."""
        others = memory.live.values() if None in members else filter(None, members)
        first = [one for one in given if one in members]
        return tuple(dict.fromkeys([*first, *sorted(others, key=lambda one: one.address)]))

    return Binding(
        given=given,
        places=tuple(None if owner is None else given.index(owner) for owner in owners),
        types=types,
        reads=listed(reads | steering),
        writes=listed(writes),
        steering=listed(steering - {None}),
        leading=leading,
        holders=holders,
        is_vague=None in reads | writes,
        is_steered_vaguely=None in steering,
    )
