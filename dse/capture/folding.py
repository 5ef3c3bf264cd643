"""From a kernel's launches to a few entries of a sweep file: a loop where they follow a rule, or else a sample."""

import bisect
import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from dse.capture.recording import MOST_SAMPLES, Family, Kind, Table
from dse.capture.snapshots import Link, Slot, Snapshot
from dse.compile.kernels import entry_names

_FEWEST_IN_A_LOOP = 5
_GEOMETRY = 7  # of a kind's numbers

Keys = dict[str, Any]


def folded(table: Table) -> list[tuple[Keys, Snapshot]]:
    kinds = list(table.kinds.values())
    if loop := _as_loop(table, kinds):
        return [loop]
    weights = {family: sum(kind.threads * kind.count for kind in family.kinds) for family in table.families.values()}
    counts: Counter[Kind] = Counter()
    for family, weight in weights.items():
        share = 1 if len(kinds) <= MOST_SAMPLES else weight / max(1, sum(weights.values()))
        counts += _representatives(family, math.ceil(share * family.most_samples) or 1)
    chosen = sorted((kind for kind in kinds if kind in counts), key=lambda kind: bool(kind.refusal))
    return [
        (keys_of(kind) | {"repeat": counts[kind], "unlaunchable": kind.refusal or None}, kind.snapshot)
        for kind in chosen
        if kind.snapshot
    ]


def nearest_sampled(family: Family, index: float) -> Kind:
    return min((kind for kind in family.kinds if kind.snapshot), key=lambda kind: abs(kind.index - index))


def _representatives(family: Family, most: int) -> Counter[Kind]:
    """The launches, in order, fall into equal stretches. One from the middle of each stands for it."""
    counts: Counter[Kind] = Counter()
    if len(family.kinds) <= most:
        for kind in family.kinds:
            counts[nearest_sampled(family, kind.index)] += kind.count
        return counts
    ends = list(accumulate(kind.count for kind in family.kinds))
    for stretch in range(most):
        start, end = (ends[-1] * at // most for at in (stretch, stretch + 1))
        counts[nearest_sampled(family, bisect.bisect_left(ends, (start + end + 1) / 2))] += end - start
    return counts


def _as_loop(table: Table, kinds: Sequence[Kind]) -> tuple[Keys, Snapshot] | None:
    first = kinds[0]
    alike = ((kind.snapshot, kind.count, kind.places, kind.cluster, kind.refusal) for kind in kinds)
    if len(kinds) < _FEWEST_IN_A_LOOP or any(
        one != (first.snapshot, first.count, first.places, first.cluster, "") for one in alike
    ):
        return None
    index = "k" if first.count == 1 else f"(k // {first.count})"
    steers = [True] * _GEOMETRY + [field.steers for field in table.function.effects.read_fields]
    numbers = []
    for at, column in enumerate(zip(*(kind.numbers for kind in kinds), strict=True)):
        rule = _rule(column, index, first.numbers[3:6]) if len(set(column)) > 1 else column[0]
        if rule is None and (at >= len(steers) or steers[at]):
            return None
        numbers.append(column[0] if rule is None else rule)
    assert first.snapshot
    return keys_of(first, numbers) | {"repeat": {"k": len(kinds) * first.count}}, first.snapshot


def _rule(column: Sequence[Any], index: str, block: Sequence[int]) -> str | None:
    """`(start + step * k) // divisor`, which covers the grid of a shrinking problem too."""
    if not all(isinstance(value, int) and abs(value) < 2**40 for value in column):
        return None
    values, k = np.array(column), np.arange(len(column))
    slope = (column[-1] - column[0]) / (len(column) - 1)
    for divisor in sorted({*block, *(2**power for power in range(13))}):
        step = round(slope * divisor)
        starts = values * divisor - step * k
        if step and starts.max() < starts.min() + divisor:
            term = index if abs(step) == 1 else f"{abs(step)} * {index}"
            line = f"{starts.max()} {'+' if step > 0 else '-'} {term}".removeprefix("0 + ")
            return line if divisor == 1 else f"({line}) // {divisor}"
    return None


def keys_of(kind: Kind, numbers: Sequence[Any] | None = None) -> Keys:
    """Of one launch. A number may be an expression."""
    numbers, snapshot, function = numbers or kind.numbers, kind.snapshot, kind.family.table.function
    assert snapshot
    values, counts = numbers[_GEOMETRY:][: len(kind.places)], numbers[_GEOMETRY + len(kind.places) :]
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
