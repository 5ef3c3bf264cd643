"""Printing rows as text, CSV or JSON. Only text is rounded, and users' text stays text in all three."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any, TextIO

from dse.cli.commands import Option
from dse.cli.streams import in_utf8

DIGITS = 4  # of a number in text
GAP = "  "  # between its columns


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, Option("--format", help="Only text is rounded.")]
ObjectiveOption = Annotated[
    str | None, Option(metavar="time|energy|edp", help="What the best has least of. By default as in the sweep.")
]


def as_text(value: object) -> str:
    """One cell for a terminal; control characters are spelled out so that they cannot steer it."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 10**DIGITS <= abs(value) < 1e12 else f"{value:.{DIGITS}g}"
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_csv(value: object) -> object:
    """One cell for a spreadsheet, which would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def print_rows(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], form: Format, file: TextIO | None = None
) -> None:
    file = file or sys.stdout
    if form != Format.TEXT:
        in_utf8(file)
    cells = ([_finite(row.get(column)) for column in columns] for row in rows)
    if form == Format.CSV:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_csv, columns))
        writer.writerows(map(as_csv, row) for row in cells)
    elif form == Format.JSON:
        file.write("[")
        for number, row in enumerate(cells):
            file.write(",\n" if number else "\n")
            file.write(json.dumps(dict(zip(columns, row, strict=True))))
        file.write("\n]\n")
    else:
        _print_aligned(columns, list(cells), file)


def print_columns(columns: Mapping[str, Sequence[Any]], form: Format, file: TextIO | None = None) -> None:
    """Text leaves out those that are empty."""
    filled = [name for name, cells in columns.items() if not cells or any(_finite(cell) is not None for cell in cells)]
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    print_rows(filled if form == Format.TEXT else list(columns), rows, form, file)


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _print_aligned(columns: Sequence[str], rows: list[list[object]], file: TextIO) -> None:
    for line in zip(*(aligned(name, [row[at] for row in rows]) for at, name in enumerate(columns)), strict=True):
        print(GAP.join(line).rstrip(), file=file)


def aligned(name: str, values: Sequence[object]) -> list[str]:
    """A column's heading and cells, all as wide. Numbers go to the right."""
    values = list(map(_finite, values))
    texts = [as_text(name), *map(as_text, values)]
    pad, width = str.rjust if any(isinstance(v, int | float) for v in values) else str.ljust, max(map(len, texts))
    return [pad(text, width) for text in texts]


def counted(count: int, thing: str, plural: str = "s") -> str:
    return f"{count:,} {thing}{plural * (count != 1)}"
