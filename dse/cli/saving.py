"""Writing a file that the user will go on to edit."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from dse.cache import write_atomically
from dse.cli.commands import Option
from dse.cli.streams import in_utf8
from dse.errors import InputError

OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace the file if it is there.")]


def save(text: str, out: Path | None, inputs: Sequence[Path], overwrite: bool) -> None:
    """Prints the text if there is no `out`."""
    if out is None:
        in_utf8(sys.stdout).write(text)
        return
    target, content = out.resolve(), text.encode()
    check_replaceable(out, _kind(content), inputs, overwrite or (target.is_file() and target.read_bytes() == content))
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, content)


def check_replaceable(out: Path, kind: str | None, inputs: Sequence[Path], overwrite: bool) -> None:
    from dse.formats.draft import is_unedited
    from dse.store.out_file import check_out

    check_out(out, inputs)
    target = out.resolve()
    if {out.suffix.lower(), target.suffix.lower()} != {".toml"}:
        raise InputError(f"{out}: --out must name a .toml file")
    if old := target.read_bytes() if target.exists() else b"":
        if _kind(old) not in (None, kind):
            raise InputError(f"{out}: it is there, and is not {kind}; choose another name, or delete it")
        if not (overwrite or is_unedited(old)):
            raise InputError(f"{out}: it is already there; --overwrite replaces it")


def _kind(content: bytes) -> str | None:
    """By the names of its keys and tables, which even a half-edited file shows. None if it has none."""
    lines = content.decode("utf-8-sig", errors="replace").splitlines()
    keys = {key[1] for line in lines if (key := re.match(r"[\s\[]*([\w-]+)\s*[=.\]]", line))}
    if keys & {"kernels", "arch"}:
        return "a sweep file"
    return "a GPU file" if keys & {"base", "cc"} else "another file" if keys - {"format"} else None
