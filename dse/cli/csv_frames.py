"""Frames as CSV. Turning numbers into text takes longer than finding them, so it is done seldom, and meanwhile.

Only the writing is a query. Any other would wait for it, since Polars's threads take one at a time.
"""

import os
import re
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np
import polars as pl

from dse.ahead import map_ahead
from dse.cli.output import as_csv
from dse.engine.frames import changes_in

_FRAMES_AHEAD = 2  # they come in pairs; a longer queue would fill only on long runs, which would then take more memory
_FEWEST_JOINED = 10_000  # rows
_STEADY_ROWS = 24  # on end with the same values, from which joining pays
# By default a frame is written in four parts, which leaves a core idle at the end of each.
_POLARS_SETTINGS = {"POLARS_IDEAL_SINK_MORSEL_SIZE_ROWS": "4096", "POLARS_INFLIGHT_SINK_MORSEL_LIMIT": "32"}
_QUOTED = re.compile(r'[,"\r\n]|^$')


def print_csv(frames: Iterable[pl.DataFrame], file: TextIO) -> None:
    """Without a heading."""
    file.flush()
    for name, value in _POLARS_SETTINGS.items():
        os.environ.setdefault(name, value)

    def write(prepared: tuple[pl.DataFrame, bool]) -> None:
        frame, needs_quotes = prepared
        style: Any = "necessary" if needs_quotes else "never"
        frame.write_csv(getattr(file, "buffer", file), include_header=False, quote_style=style)

    for _ in map_ahead(write, (_prepared(frame) for frame in frames if frame.height), 1, _FRAMES_AHEAD):
        pass


def _prepared(frame: pl.DataFrame) -> tuple[pl.DataFrame, bool]:
    """With whether some text needs quotes, which Polars would search every cell for."""
    columns, needs_quotes = frame.get_columns(), False
    changes = list(map(changes_in, columns))
    for at, column in enumerate(columns):
        if column.dtype == pl.String:
            texts = column[np.flatnonzero(changes[at])]
            distinct = set(texts.to_list() if _is_seldom(changes[at]) else texts.unique()) - {None}
            needs_quotes |= any(map(_QUOTED.search, distinct))
            if safe := {text: as_csv(text) for text in distinct if as_csv(text) != text}:
                columns[at] = column.replace(safe)
    if frame.height >= _FEWEST_JOINED and not needs_quotes:
        columns = [_joined(*group) for group in _steady_groups(columns, changes)]
    return pl.DataFrame(columns), needs_quotes


def _is_seldom(changed: np.ndarray) -> bool:
    return bool(np.count_nonzero(changed) * _STEADY_ROWS < len(changed))


def _steady_groups(columns: list[pl.Series], changes: list[np.ndarray]) -> list[tuple[list[pl.Series], np.ndarray]]:
    """Neighbours that together seldom change, and where they do. Any other column is a group by itself."""
    groups: list[tuple[list[pl.Series], np.ndarray]] = []
    for column, changed in zip(columns, changes, strict=True):
        if groups and _is_seldom(either := groups[-1][1] | changed):
            groups[-1] = [*groups[-1][0], column], either
        else:
            groups.append(([column], changed))
    return groups


def _joined(columns: list[pl.Series], changed: np.ndarray) -> pl.Series:
    """Their cells as one text."""
    if len(columns) == 1:
        return columns[0]
    starts = np.flatnonzero(changed)
    rows = pl.Series(starts.astype(np.uint32))
    lines = list(map(",".join, zip(*(_cells(column[rows]) for column in columns), strict=True)))
    runs = np.arange(len(starts), dtype=np.uint32).repeat(np.diff(starts, append=len(changed)))
    return pl.Series(columns[0].name, lines)[pl.Series(runs)]


def _cells(column: pl.Series) -> list[str]:
    copies = 1 if changes_in(column)[1:].any() else len(column)
    return [cell or "" for cell in column.slice(copies - 1).cast(pl.String).to_list()] * copies
