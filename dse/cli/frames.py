"""Writing polars frames as they come, so that a table need not fit in memory."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TextIO

import polars as pl

from dse.cli.csv_frames import print_csv
from dse.cli.output import DIGITS, GAP, Format, aligned, print_rows
from dse.cli.streams import in_utf8

_PAGE_ROWS = 10_000  # turned into text, and aligned, at a time
_FEW_ROWS = 200  # are quicker one by one


def print_frames(
    columns: Sequence[str], frames: Iterable[pl.DataFrame], form: Format, file: TextIO | None = None
) -> None:
    file = file or sys.stdout
    if form == Format.CSV:
        print_rows(columns, [], form, file)
        print_csv(frames, file)
        return
    frames = chain.from_iterable(frame.iter_slices(_PAGE_ROWS) for frame in frames)
    if form == Format.JSON:
        in_utf8(file).write("[")
        for number, frame in enumerate(frames):
            file.write((",\n" if number else "\n") + frame.write_ndjson().rstrip("\n").replace("\n", ",\n"))
        file.write("\n]\n")
    else:
        for page in _pages(columns, frames):
            filled = [column for column in page if page.is_empty() or column.null_count() < page.height]
            _print_text(pl.DataFrame(filled), file)


def print_frame(frame: pl.DataFrame, form: Format) -> None:
    print_frames(frame.columns, [frame], form)


def _print_text(page: pl.DataFrame, file: TextIO) -> None:
    """Each distinct value of a column is turned into text once, and most numbers look like many others."""
    if page.height < _FEW_ROWS:
        print_rows(page.columns, page.iter_rows(named=True), Format.TEXT, file)
        return
    page = page.with_columns(_look_alike(pl.col(name)) for name, kind in page.schema.items() if kind == pl.Float64)
    headings, cells = [], []
    for column in page:
        distinct = column.unique()
        heading, *texts = aligned(column.name, distinct.to_list())
        headings.append(heading)
        cells.append(pl.col(column.name).replace_strict(distinct, pl.Series(texts)))
    lines = page.select(pl.concat_str(cells, separator=GAP).str.strip_chars_end().str.join("\n")).item()
    print(GAP.join(headings).rstrip(), lines, sep="\n", file=file)


def _look_alike(number: pl.Expr) -> pl.Expr:
    """Rounded as text shows it, unless it lies so near a tie that two ways of rounding could differ."""
    low, high = ((number * nudge).round_sig_figs(DIGITS) for nudge in (1 - 1e-9, 1 + 1e-9))
    return pl.when((low == high) & (low.abs() < 10**DIGITS)).then(low).otherwise(number).name.keep()


def _pages(columns: Sequence[str], pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """At least one, even if it is empty."""
    page = next(pieces, pl.DataFrame(schema=list(columns)))
    for piece in pieces:
        if page.height + piece.height > _PAGE_ROWS:
            yield page
            page = page.clear()
        page = page.vstack(piece)
    yield page
