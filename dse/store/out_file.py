"""The file that `--out` names. It replaces only what the same command wrote before."""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dse.errors import InputError
from dse.store.columns import BAND_IN_TEXT, COLUMNS, TIME_BAND
from dse.store.contents import refuse_part_of_a_run

_LONGEST_LINE = 1 << 16


class Kind(NamedTuple):
    name: str
    matches: Callable[[Path], bool]  # by content, since a user's measurements end in .csv as our tables do


def check_out(out: Path, inputs: Iterable[Path | None] = ()) -> None:
    """What no command may write over, whatever its flags."""
    refuse_part_of_a_run(out)
    if out.is_dir():
        raise InputError(f"--out {out}: it is a folder")
    if out.is_file() and any(file and file.exists() and out.samefile(file) for file in inputs):
        raise InputError(f"--out {out}: it is an input of this command")


@contextmanager
def replacing(out: Path, kind: Kind, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Where to write, so that `out` changes only once the new file is whole."""
    check_out(out, inputs)
    if out.exists() and not out.is_file():  # such as /dev/stdout
        yield out
        return
    target = out.resolve()  # a link stays one
    if not target.parent.is_dir():
        raise InputError(f"--out {out}: there is no folder {out.parent}")
    if target.exists() and target.stat().st_size and not kind.matches(target):
        raise InputError(f"--out {out}: it is there, and is not {kind.name}; choose another name, or delete it")
    draft = target.with_name(f".dse-{uuid.uuid4().hex}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _first_lines(file: Path) -> list[str]:
    with file.open(encoding="utf-8", errors="replace") as text:
        return [text.readline(_LONGEST_LINE).rstrip("\n") for _ in range(2)]


def _column_names(file: Path) -> list[str]:
    first, second = _first_lines(file)
    if first.startswith("PAR1"):
        import polars as pl

        try:
            return pl.scan_parquet(file, glob=False).collect_schema().names()
        except pl.exceptions.PolarsError:
            return []
    try:
        return list(dict(json.loads(second.removesuffix(",")))) if first == "[" else re.split(r",| +", first)
    except (ValueError, TypeError):
        return []


def _is_table(file: Path) -> bool:
    first, second = _first_lines(file)
    if first.startswith("{"):  # T4. A tuner's own names no kernel among its measurements.
        return first.endswith('"results": [') and (second == "]}" or '{"name": "kernel", ' in second)
    names = _column_names(file)
    if "status" not in names or "arch" not in names:
        return (first, second) == ("[", "]")
    results = set(names[names.index("status") :])  # a column that the user added makes the file theirs
    results -= {*TIME_BAND, BAND_IN_TEXT}
    if names[0] == "kernel":
        return names[-1] == "launch" and results <= {*COLUMNS, "launch"}
    return names[0] == "program" and results.issubset(COLUMNS)


def _is_report(file: Path) -> bool:
    return _first_lines(file)[0] == "<!doctype html>" and b"<footer>Made with dse" in file.read_bytes()


def _is_measurement(file: Path) -> bool:
    return bool(re.fullmatch(r"kernel,arch,.*,local_bytes,active_blocks,reason(,predicted_s)?", _first_lines(file)[0]))


TABLE = Kind("a table that `dse table` wrote", _is_table)
REPORT = Kind("a page that `dse report` wrote", _is_report)
MEASUREMENT = Kind("a table that `dse measure` wrote", _is_measurement)
CALIBRATION = Kind("a file that `dse calibrate` wrote", lambda file: "`dse calibrate`" in _first_lines(file)[0])
