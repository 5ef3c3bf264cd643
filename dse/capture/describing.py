"""One recorded launch as the keys of a sweep file."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dse.capture.recording import GEOMETRY, Kind
from dse.capture.snapshots import Link, Slot
from dse.compile.kernels import entry_names

Keys = dict[str, Any]


def keys_of(kind: Kind, numbers: Sequence[Any] | None = None) -> Keys:
    """Of one launch. A number may be an expression."""
    numbers, snapshot, function = numbers or kind.numbers, kind.snapshot, kind.family.table.function
    assert snapshot
    values, counts = numbers[GEOMETRY:][: len(kind.places)], numbers[GEOMETRY + len(kind.places) :]
    slots = [
        slot._replace(elements=counts[at]) if at < len(counts) and slot.type != "u64" else slot
        for at, slot in enumerate(snapshot.slots)
    ]
    flags, fields = dict(snapshot.flags), function.effects.read_fields
    pointers: dict[int, Slot | Link] = {
        field.offset: flags.get(field.offset) or Link(at, value)
        for field, at, value in zip(fields, kind.places, values, strict=True)
        if at is not None
    }
    links = [one for one in pointers.values() if isinstance(one, Link)]
    uses = Counter(link.place for link in links)
    shared = {
        link.place for link in links if (link.offset != 0 or uses[link.place] > 1) and not slots[link.place].texture
    }
    named = range(len(slots)) if snapshot.has_links else sorted(shared)

    def written(part: Slot | Link | str) -> str:
        if isinstance(part, Link) and (part.place not in named or slots[part.place].texture):
            return written(slots[part.place])
        if isinstance(part, Link):
            return f"&b{part.place + 1} + {part.offset}".removesuffix(" + 0").replace("+ -", "- ")
        if isinstance(part, str):
            return part
        buffer = f"texture({part.type}[{part.texture}])" if part.texture else f"{part.type}[{part.elements}]"
        return buffer + f" = {part.contents}" * bool(part.contents)

    entry, read = function.code.module.entries[function.entry], iter(zip(kind.places, values, strict=True))
    args: list[Any] = [[] for _ in entry.parameters]
    for field in function.effects.fields:
        place, value = next(read) if field.is_read else (None, 0)
        if isinstance(value, float) and not math.isfinite(value):  # an expression cannot be so
            bits = np.array(value, f"f{int(field.type[1:]) // 8}")
            args[field.parameter].append(f"i{field.type[1:]}({bits.view(f'i{bits.itemsize}')})")
        elif entry.parameters[field.parameter].is_array:
            args[field.parameter].append(f"{field.type}({value})" if place is None else written(pointers[field.offset]))
        elif place is not None:
            args[field.parameter] = written(pointers[field.offset])
        elif field.type == "i64" and value and any(field.offset in use.roots for use in function.effects.uses):
            args[field.parameter] = [f"i64({value})"]  # as a plain number it could be refused as a pointer
        else:
            args[field.parameter] = float(str(np.float32(value))) if field.type == "f32" else value
    return {
        "entry": function.name if len(entry_names(function.ptx)) == 1 else function.entry,
        "grid": _trimmed(numbers[:3]),
        "block": _trimmed(numbers[3:6]),
        "cluster": _trimmed(kind.cluster),
        "dynamic_shared": numbers[6],
        "max_registers": function.max_registers,
        "args": args,
        "buffers": {f"b{at + 1}": "u8[0]" if slots[at].texture else written(slots[at]) for at in named},
        "constants": {
            name: written(value) if isinstance(value, Slot) else list(map(written, value))
            for name, value in snapshot.variables
        },
    }


def _trimmed(extent: Sequence[Any]) -> list[Any]:
    return list(extent[: max((at + 1 for at, side in enumerate(extent) if side != 1), default=1)])
