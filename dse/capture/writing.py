"""The text of a capture's sweep file and of its list of launches."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from dse.arch.fields import FIELDS
from dse.arch.gpu import Gpu
from dse.capture.cases import Case, Part
from dse.capture.folding import Keys
from dse.formats.draft import comment, entry_lines

_UNSET: Keys = {"cluster": [], "dynamic_shared": 0, "buffers": {}, "constants": {}, "args": [], "max_registers": None}
_TELLING = ("sms", "shared_per_block_kib", "l2_kib", "dram_gb", "dram_peak_gbs", "clock_mhz")


def launches_text(cases: Sequence[Case]) -> str:
    """With knobs, or cards that launch differently, columns for those come last."""
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    by_card = len({tuple(gpu.id for gpu in case.gpus) for case in cases}) > 1
    sides = (f"{what}_{axis}" for what in ("grid", "block") for axis in "xyz")
    rows.writerow(["function", *sides, "launches", *cases[0].values, *["arch"] * by_card])
    for case in cases:
        for card in [[gpu.id] for gpu in case.gpus] if by_card else [[]]:
            for (entry, grid, block), count in case.shapes.items():
                rows.writerow([entry, *grid, *block, count, *case.values.values(), *card])
    return text.getvalue()


def sweep_text(
    heading: str,
    program: str,
    arch: Sequence[str],
    axes: Mapping[str, list[Any]],
    problem: Sequence[str],
    cases: list[Case],
) -> str:
    conditions = [_condition(case, cases) for case in cases]
    lines = [comment(heading), "format = 1", *entry_lines("arch", list(arch))]
    caveats = (
        f"where {when}, {caveat}" if when else caveat
        for when, case in zip(conditions, cases, strict=True)
        for caveat in case.caveats
    )
    asked = dict.fromkeys(gpu.id for case in cases if case.was_asked for gpu in case.gpus)
    about = {"tied": [name for name in axes if name not in problem], "asked": list(asked), "caveats": list(caveats)}
    lines += _table(f"[programs.{program}]", about) if any(about.values()) else []
    columns = ["program", "arch", *problem, "time_s", "kernel_s", "transfer_s", "bottleneck"]
    lines += [] if about["tied"] else _table("[summary]", {"by": "program", "columns": columns})
    names = list(dict.fromkeys(name for case in cases for name in case.parts))
    for place, name in enumerate(names):
        common = {"program": program, "params": dict(axes), "problem": list(problem)}
        lines += _kernel(name, common, names[:place], list(zip(conditions, cases, strict=True)))
    return "\n".join(lines) + "\n"


def _kernel(name: str, common: Keys, earlier: list[str], cases: list[tuple[str, Case]]) -> Iterator[str]:
    chosen: dict[str, Part] = {}
    for when, case in cases:
        siblings = [other.parts.get(name) for _, other in cases if other.values == case.values]
        if name in case.parts:
            is_alike = siblings.count(case.parts[name]) == len(siblings)
            chosen[" and ".join(_tests_of_values(case)) if is_alike else when] = case.parts[name]
    parts = list(chosen.items())
    entries = [{"when": when or None} | keys for when, part in parts for keys in part.entries]
    entries += ({"when": when or None, case.failure[0]: case.failure[1]} for when, case in cases if case.failure)
    if others := " or ".join(f"{axis} not in {values!r}" for axis, values in common["params"].items()):
        entries.append(
            {"when": others, "compile_failed": "this value was not captured; give it to `dse capture --set`"}
        )
    first = {key: value for key, value in entries[0].items() if key not in ("when", "repeat", "unlaunchable")}
    is_alone = len(entries) == 1 and not (entries[0].get("when") or entries[0].get("unlaunchable"))
    looped = isinstance(entries[0].get("repeat"), dict)
    keys = common | first | {"retarget": True, "repeat": entries[0]["repeat"] if is_alone or looped else None}
    for key in dict.fromkeys(key for _, part in parts for key in part.amounts):
        keys[key] = _chosen([(when, part.amounts.get(key, 0)) for when, part in parts])
    keys |= parts[0][1].settings | {
        "after": [other for other in parts[0][1].settings["after"] if other.partition(".")[0] in earlier]
    }
    if all(entry.get("entry", name) == name for entry in entries):
        keys["entry"] = None
    keys["repeat"] = None if keys["repeat"] == 1 else keys["repeat"]
    given = {
        key: value for key, value in keys.items() if value or (key == "problem" and keys["params"]) or key == "carveout"
    }
    yield from _table(f"[kernels.{name}]", given, keep_empty=True)
    for entry in [] if is_alone else entries:
        own = {key: value for key, value in entry.items() if value != first.get(key, _UNSET.get(key))}
        own |= {"cluster": [1]} if own.get("cluster") == [] else {}
        yield from _table(f"[[kernels.{name}.launches]]", own, keep_empty=True)


def _table(title: str, keys: Keys, keep_empty: bool = False) -> list[str]:
    given = ((key, value) for key, value in keys.items() if value is not None and (value or keep_empty))
    return ["", title, *(line for key, value in given for line in entry_lines(key, value))]


def _chosen(choices: list[tuple[str, int]]) -> int | str:
    """An expression that has each value under its condition."""
    *others, (_, last) = choices
    return (
        " else ".join([*(f"{value} if {when}" for when, value in others if value != last), str(last)])
        if any(value != last for _, value in others)
        else last
    )


def _tests_of_values(case: Case) -> list[str]:
    return [f"{name} == {value!r}" for name, value in case.values.items()]


def _condition(case: Case, cases: list[Case]) -> str:
    tests = _tests_of_values(case)
    siblings = [other for other in cases if other.values == case.values]
    if len(siblings) > 1:
        cards = [gpu for other in siblings for gpu in other.gpus]
        nearest = [" and ".join(_nearest_to(gpu, cards)) or "True" for gpu in case.gpus]
        tests.append(nearest[0] if len(nearest) == 1 else f"({' or '.join(nearest)})")
    return " and ".join(tests)


def _nearest_to(gpu: Gpu, cards: list[Gpu]) -> Iterator[str]:
    """Tests that it passes and the other cards fail. Any GPU at all passes those of exactly one card."""
    for field in dict.fromkeys((*_TELLING, *FIELDS)):
        values, own = sorted({card.values[field] for card in cards}), gpu.values[field]
        for low, high in pairwise(values):
            if own in (low, high):
                yield f"gpu.{field} {'<' if own == low else '>='} {(low + high) / 2:g}"
        cards = [card for card in cards if card.values[field] == own]
