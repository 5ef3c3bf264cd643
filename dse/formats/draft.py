"""A sweep file in the making, and its text with comments."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from dse.cache import digest

USUAL_GPUS = ("k40", "v100-pcie", "a100-sxm-80gb", "rtx-4090", "h100-sxm", "h200")
_TABLE_KEYS = ("counts", "defines", "params")
_WIDTH = 100
_SEAL = "\n# Checksum as written: "


class Noted(NamedTuple):
    """A value with a comment beside it."""

    value: Any
    note: str


@dataclass
class KernelDraft:
    name: str
    heading: str
    keys: dict[str, Any] = field(default_factory=dict)

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in self.keys.items() if bare(value) not in ([], {}, None)}


def relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def sweep_text(inputs: Sequence[Path], gpus: Sequence[str], kernels: Sequence[KernelDraft]) -> str:
    lines = [
        comment(f"Written by `dse init` from {', '.join(path.name for path in inputs)}."),
        comment("Lines marked CHECK hold guesses that change the result."),
        "format = 1",
        *entry_lines("arch", Noted(list(gpus), "`dse arch list` shows the others")),
    ]
    for kernel in kernels:
        table = f"kernels.{tomlkit.key(kernel.name).as_string()}"
        keys = kernel.given()
        apart = [key for key in _TABLE_KEYS if key in keys and _needs_lines(keys[key])]
        lines += ["", comment(kernel.heading), f"[{table}]"]
        lines += [line for key, value in keys.items() if key not in apart for line in entry_lines(key, value)]
        for key in apart:
            lines += ["", f"[{table}.{key}]", *(line for entry in keys[key].items() for line in entry_lines(*entry))]
    return "\n".join(lines) + "\n"


def sealed(text: str) -> str:
    """With a last line by which a command can tell that nobody has edited the file, and so may replace it."""
    return f"{text}{_SEAL}{digest(text)[:12]}\n"


def is_unedited(content: bytes) -> bool:
    text = content.decode(errors="replace")
    return text == sealed(text.rpartition(_SEAL)[0])


def bare(value: Any) -> Any:
    """The same without its notes."""
    if isinstance(value, Noted):
        return bare(value.value)
    if isinstance(value, dict):
        return {key: bare(item) for key, item in value.items()}
    return [bare(item) for item in value] if isinstance(value, list) else value


def _needs_lines(value: Any) -> bool:
    return value != bare(value) or len(_inline(value)) > _WIDTH


def entry_lines(key: str, value: Any) -> Iterator[str]:
    start = f"{tomlkit.key(key).as_string()} = "
    if isinstance(value, list) and _needs_lines(value) and not all(isinstance(item, int | float) for item in value):
        yield start + "["
        yield from (f"    {_inline(bare(item))},{_note(item)}" for item in value)
        yield "]"
    else:
        yield start + _inline(bare(value)) + _note(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict) and value:
        return "{ " + ", ".join(f"{tomlkit.key(k).as_string()} = {_inline(v)}" for k, v in value.items()) + " }"
    if isinstance(value, dict):
        return "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    # TOML 1.0 has no \e, which tomlkit would write.
    return tomlkit.item(value.replace("\x1b", " ") if isinstance(value, str) else value).as_string()


def _note(value: Any) -> str:
    return f"  {comment(value.note)}" if isinstance(value, Noted) and value.note else ""


def comment(text: str) -> str:
    return "# " + "".join(c if c.isprintable() else " " for c in text[:300])
