"""The command line's changes to a sweep, made on its plain data."""

import re
import tomllib
from collections.abc import Iterator, Set, ValuesView
from itertools import pairwise
from pathlib import Path
from typing import Any

from dse.arch.fields import FIELDS
from dse.errors import InputError
from dse.spec.axis import Axis, names_in
from dse.spec.kernel import ITS_COPIES
from dse.spec.suggest import unknown
from dse.spec.table import at

Data = dict[str, Any]

# Quotes, parentheses and template arguments; `1<<4` and `a->b` have none.
_ENCLOSED = re.compile(r""""[^"]*"|'[^']*'|\([^()]*\)|(?<=\w)<[^<>]*(?<!-)>""")


def from_here(arch: str) -> str:
    """A GPU file on the command line is found from the current folder, not from the sweep file's."""
    return str(Path(arch).absolute()) if arch.lower().endswith(".toml") else arch


def keep_only(data: Data, names: list[str]) -> None:
    """Keep these kernels, and all the kernels of these programs."""
    program_of = {name: kernel.get("program", name) for name, kernel in data["kernels"].items()}
    kept = set()
    for name in names:
        found = [name] if name in program_of else [kernel for kernel in program_of if program_of[kernel] == name]
        if not found:
            raise InputError(f"--only: {unknown('kernel', name, dict.fromkeys([*program_of, *program_of.values()]))}")
        kept.update(found)
    data["kernels"] = {name: kernel for name, kernel in data["kernels"].items() if name in kept}
    for kernel in (kernel for kernel in data["kernels"].values() if "after" in kernel):
        kernel["after"] = [name for name in kernel["after"] if name.removesuffix(ITS_COPIES) in kept]
    for name, program in data.pop("programs", {}).items():
        if kernels := [data["kernels"][kernel] for kernel in kept if program_of[kernel] == name]:
            axes = {axis for kernel in kernels for _, key in _axis_keys(kernel) for axis in names_in(key)}
            tied = [axis for axis in program.get("tied", []) if axis in axes]
            data.setdefault("programs", {})[name] = {**program, "tied": tied}


def set_axis(data: Data, setting: str | tuple[str, Any]) -> None:
    """`n=1024,4096` replaces that axis's values in each kernel that has it, or else varies that field of the GPU.

    A program gives the name and the values apart, so that a value may hold anything.
    """
    name, given = setting.partition("=")[::2] if isinstance(setting, str) else setting
    name = name.strip()
    with at(f"--set {setting if isinstance(setting, str) else name}"):
        values = _read_values(given.strip()) if isinstance(given, str) else _as_given(given)
        Axis(values).check_width(1)
        places = [(kernel, *place) for kernel in data["kernels"].values() for place in _axis_keys(kernel)]
        found = [(kernel, table, key) for kernel, table, key in places if name in names_in(key)]
        for kernel, table, key in found:
            kernel[table][key] = _select(kernel[table][key], names_in(key), name, values)
        if not found:
            if name not in FIELDS:
                axes = dict.fromkeys(axis for _, _, key in places for axis in names_in(key))
                raise InputError(unknown("axis", name, [*axes, *data.get("vary", {})]))
            data.setdefault("vary", {})[name] = values


def _axis_keys(kernel: Data) -> list[tuple[str, str]]:
    return [(table, key) for table in ("defines", "params") for key in kernel.get(table, {})]


def _read_values(text: str) -> Any:
    """A list or a range as TOML writes it, or values between commas, whose strings need no quotes."""
    if not text:
        raise InputError("write AXIS=VALUES, such as n=1024,4096")
    if text.startswith(("[", "{")):
        values = _read_value(text)
        if isinstance(values, str):
            raise InputError("this is not a list or a range as a sweep file writes them")
        return values
    return [_read_value(part.strip()) for part in _split(text) if part.strip()]


def _split(text: str) -> list[str]:
    """At the commas outside quotes and brackets, so that `pair<int,int>` is one value."""
    masked, hidden = text, 1
    while hidden:
        masked, hidden = _ENCLOSED.subn(lambda found: "_" * len(found[0]), masked)
    ends = [at for at, character in enumerate(masked + ",") if character == ","]
    return [text[start + 1 : end] for start, end in pairwise([-1, *ends])]


def _as_given(values: Any) -> Any:
    """Only a string that spells a number or a truth value is read, as it would be in `--set`."""
    written = Axis(list(values) if isinstance(values, Iterator | Set | ValuesView) else values).written
    if not isinstance(written, list):
        return written
    read = (_read_value(value) if isinstance(value, str) else value for value in written)
    return [new if isinstance(new, int | float) else old for old, new in zip(written, read, strict=True)]


def _read_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text


def _select(old: Any, names: tuple[str, ...], name: str, values: Any) -> Any:
    """An axis of a pair has no values of its own, so the pairs that have the given ones are kept."""
    if len(names) == 1:
        return values
    wanted, position = Axis(values).columns()[0].tolist(), names.index(name)
    offered = [row[position] for row in old]
    for value in wanted:
        if value not in offered:
            raise InputError(f"{', '.join(names)} go together, and no entry has {name} = {value}")
    return [row for row in old if row[position] in wanted]
