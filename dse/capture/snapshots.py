"""The data that steers a launch, saved as the contents of a sweep file's buffers."""

import hashlib
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dse.capture.binding import Binding
from dse.capture.caller import Rows
from dse.capture.code import Function
from dse.capture.demand import Demand
from dse.capture.memory import Allocation, Memory, is_on_device, view
from dse.spec.fill import dtype_of
from dse.spec.launch import ELEMENT_BYTES, MAX_NAMED_BUFFERS, PLACE_SHIFT, POINTER_TAG, TAG_SHIFT

DATA = "data"  # the folder
_MOST_WORDS_LISTED = 64  # of a variable that holds pointers
_VECTOR_STEMS = {
    "f32": "float", "f16": "ushort", "i8": "char", "u8": "uchar", "i16": "short", "u16": "ushort",
    "i32": "int", "u32": "uint",
}  # fmt: skip
_CHUNK = 1 << 20
# Of data that decides only branches. Integers are more often keys, which must match exactly.
_MOST_WHOLE_BYTES, _THINNED_BYTES = {"f": 16 << 20, "i": 128 << 20}, 4 << 20
_RUN = 55440  # elements; structs of nearly any size divide it


class Slot(NamedTuple):
    """A buffer or a texture, but for its size if it is an argument's."""

    type: str
    elements: int = 0
    contents: str = ""  # what follows ` = `
    texture: str = ""  # its sides


class Link(NamedTuple):
    """A pointer."""

    place: int
    offset: Any = 0


class Snapshot(NamedTuple):
    slots: tuple[Slot, ...]  # the arguments', then those that only pointers in memory lead to
    variables: tuple[tuple[str, Slot | tuple[str | Link, ...]], ...]
    has_links: bool
    doubts: tuple[str, ...]
    flags: tuple[tuple[int, Slot], ...] = ()  # by the offset of the field that points to them


def type_of(allocation: Allocation, binding: Binding) -> str:
    type = binding.types.get(allocation) or binding.types.get(None) or "f32"
    return "i8" if allocation.bytes % ELEMENT_BYTES[type] else type


class Snapshots:
    def __init__(self, folder: Path, memory: Memory, demand: Demand) -> None:
        self._folder, self._memory, self._demand = folder, memory, demand
        self._contents: dict[Hashable, str] = {}
        self.saved_bytes = 0

    def take(self, function: Function, binding: Binding, optional: bool) -> Snapshot | None:
        """None if it is optional, and would take too long."""
        names = {one: name for name, one in function.code.variables.items()}
        listed, steering = list(binding.given), list(binding.steering)
        links: dict[Allocation, dict[int, Link]] = {}
        for allocation in steering:
            if not self._demand.need([allocation], optional=optional) or (optional and allocation.lost):
                return None
            if (binding.is_vague or allocation in binding.holders) and (found := self._pointers_in(allocation, listed)):
                links[allocation] = found
                reached = (listed[link.place] for link in found.values() if binding.is_steered_vaguely)
                steering += (one for one in dict.fromkeys(one.texels or one for one in reached) if one not in steering)
        doubts = {f"it is traced on data that was not computed, as {one.lost}" for one in steering if one.lost}

        def slot(allocation: Allocation) -> Slot:
            if allocation.texels:
                return self._texture(allocation, allocation.texels in steering, doubts)
            if allocation in links:
                return Slot("u64", allocation.bytes // 8, self._with_links(allocation, links[allocation]))
            type = type_of(allocation, binding)
            contents = (
                self._plain(allocation, type, binding.leading.isdisjoint((allocation, None)))
                if allocation in steering
                else ""
            )
            return Slot(type, allocation.bytes // ELEMENT_BYTES[type], contents)

        def variable(allocation: Allocation) -> Slot | tuple[str | Link, ...]:
            if allocation not in links or allocation.bytes > 8 * _MOST_WORDS_LISTED:
                return slot(allocation)
            words = allocation.array[: allocation.bytes // 8 * 8].view(np.int64).tolist()
            return tuple(links[allocation].get(at) or f"i64({word})" for at, word in enumerate(words))

        variables = tuple((names[one], variable(one)) for one in steering if one in names)
        return Snapshot(tuple(map(slot, listed)), variables, bool(links), tuple(sorted(doubts)))

    def flags(self, function: Function, values: Sequence[Any]) -> tuple[tuple[int, Slot], ...]:
        """The flags that blocks wait for, as the launch leaves them: a traced block then finds the others done."""
        flags = []
        for field, address in zip(function.effects.read_fields, values, strict=True):
            owner = self._memory.owner(address) if field.offset in function.effects.awaited else None
            if owner and self._demand.need([owner], optional=True) and not owner.lost:
                ends = (one for one in values if type(one) is int and address < one < owner.address + owner.bytes)
                own = view(Rows(address, (min(ends, default=owner.address + owner.bytes) - address) // 4 * 4))[0]
                flags.append((field.offset, Slot("i32", len(own) // 4, self._text(own.view(np.int32)))))
        return tuple(flags)

    def _pointers_in(self, allocation: Allocation, listed: list[Allocation]) -> dict[int, Link]:
        """By the index of the word. What they lead to is added to `listed`."""
        words = allocation.array[: allocation.bytes // 8 * 8].view(np.int64)
        at = np.flatnonzero(is_on_device(words))
        places, links = {one: place for place, one in enumerate(listed)}, {}
        for index, address in zip(at.tolist(), words[at].tolist(), strict=True):
            owner = self._memory.owner(address)
            if owner and address >= owner.address and (owner in places or len(listed) < MAX_NAMED_BUFFERS):
                if places.setdefault(owner, len(listed)) == len(listed):
                    listed.append(owner)
                links[index] = Link(places[owner], address - owner.address)
        return links

    def _with_links(self, allocation: Allocation, links: dict[int, Link]) -> str:
        words = allocation.array[: allocation.bytes // 8 * 8].view(np.uint64).copy()
        words[list(links)] = [POINTER_TAG << TAG_SHIFT | place << PLACE_SHIFT | at for place, at in links.values()]
        return f'pointers("{self._save(words)}")'

    def _texture(self, handle: Allocation, steers: bool, doubts: set[str]) -> Slot:
        texture = self._memory.device.textures[handle.address]
        assert handle.texels
        element = texture.type.replace("s", "i")
        sides = [side for side in (texture.width, texture.height, texture.depth) if side]
        if texture.normalised_coordinates:
            doubts.add("its texture has normalised coordinates, which the tracer takes for texels")
        vector = f"{_VECTOR_STEMS[element]}{texture.channels}" if texture.channels > 1 else element
        contents = ""
        if steers:
            row_bytes = texture.width * texture.channels * ELEMENT_BYTES[element]
            rows, pitch = int(np.prod(sides[1:])), texture.pitch_bytes or row_bytes
            texels = handle.texels.array[texture.address - handle.texels.address :]
            packed = np.lib.stride_tricks.as_strided(texels, (rows, row_bytes), (pitch, 1)).ravel()
            contents = self._text(packed.view(dtype_of(element)))
        return Slot(vector, 0, contents, ", ".join(map(str, sides)))

    def _plain(self, allocation: Allocation, type: str, only_branches: bool) -> str:
        is_thinned = only_branches and allocation.bytes > _MOST_WHOLE_BYTES[type[0]]
        key = allocation.version, allocation.bytes, type, is_thinned
        if key not in self._contents:
            values = allocation.array.view(dtype_of(type))
            # Reals that were never computed are better left random than zero.
            is_blank = allocation.lost and type[0] == "f" and not values.any()
            self._contents[key] = "" if is_blank else self._text(values, is_thinned)
        return self._contents[key]

    def _text(self, values: np.ndarray, is_thinned: bool = False) -> str:
        """A formula where one serves, or else a file of the narrowest type."""
        if not len(values):
            return ""
        first = values[0].item()
        step = values[min(1, len(values) - 1)].item() - first
        if abs(first) < 2**53 and (not step or values.dtype.kind != "f"):
            starts = range(0, len(values), _CHUNK)
            parts = ((values[at : at + _CHUNK], at) for at in starts)
            if abs(step) < 2**31 and all(
                (part == first + step * np.arange(at, at + len(part))).all() for part, at in parts
            ):
                return f"{first} + {step} * i".removeprefix("0 + ").replace("+ -", "- ") if step else repr(first)
        if is_thinned:
            runs = values[: len(values) // _RUN * _RUN].reshape(-1, _RUN)
            rows = _THINNED_BYTES // runs[0].nbytes
            return f'thinned("{self._save(runs[(2 * np.arange(rows) + 1) * len(runs) // (2 * rows)])}")'
        if values.dtype.kind == "i":
            ends = values.min().item(), values.max().item()
            fits = (
                type for type in ("i1", "i2", "i4") if np.iinfo(type).min <= ends[0] <= ends[1] <= np.iinfo(type).max
            )
            values = values.astype(next(fits, values.dtype), copy=False)
        return f'file("{self._save(values)}")'

    def _save(self, values: np.ndarray) -> str:
        digest = hashlib.sha256(values.dtype.str.encode())
        digest.update(np.ascontiguousarray(values).data)
        name = f"{DATA}/{digest.hexdigest()[:12]}.npy"
        if not (self._folder / name).exists():
            (self._folder / DATA).mkdir(exist_ok=True)
            np.save(self._folder / name, values)
            self.saved_bytes += values.nbytes
        return name
