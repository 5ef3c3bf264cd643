"""`dse table`, `compare` and `validate`."""

import logging
import sys
from collections.abc import Collection, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import polars as pl

from dse.analysis import compare as comparing
from dse.analysis import table as tables
from dse.analysis.jobs import distinct
from dse.cli.commands import Argument, Option
from dse.cli.frames import print_frame, print_frames
from dse.cli.output import Format, FormatOption, ObjectiveOption
from dse.cli.runs import AtOption, RunArgument, opened, settings
from dse.cli.streams import is_standard_output
from dse.errors import InputError
from dse.store.columns import BAND_IN_TEXT, SPEEDUP_BAND, TIME_BAND
from dse.store.folder import RunFolder
from dse.store.out_file import TABLE, replacing

WORST_SHOWN = 10


class TableFormat(StrEnum):
    TEXT = "text"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"
    T4 = "t4"
    TRITON = "triton"


class By(StrEnum):
    POINT = "point"
    PROGRAM = "program"


def table(
    run: RunArgument,
    best: Annotated[int | None, Option(metavar="K", help="Only the K best of each problem and GPU.")] = None,
    where: Annotated[str | None, Option(metavar="EXPRESSION", help="Such as \"arch == 'k20' and n > 512\".")] = None,
    by: Annotated[By, Option(help="A row for each point, or for each tuned program.")] = By.POINT,
    objective: ObjectiveOption = None,
    form: Annotated[TableFormat | None, Option("--format", help="By default that of --out's suffix, or text.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Instead of standard output.")] = None,
) -> None:
    """Print a run's results."""
    folder = opened(run, objective)
    rows = tables.table(folder, by, where, best)
    suffixes = {f".{kind}": kind for kind in TableFormat}
    form = form or suffixes.get(out.suffix.lower() if out else "", TableFormat.TEXT)
    if form == TableFormat.T4 and by == By.PROGRAM:
        raise InputError("T4 holds launches, so it does not go with --by program")
    if form == TableFormat.TRITON and by == By.PROGRAM:
        raise InputError("Triton's configurations are launches, so they do not go with --by program")
    if out is not None and not is_standard_output(out):
        with replacing(out, TABLE) as path:
            if form == TableFormat.PARQUET:
                rows.write_parquet(path)
            else:
                with path.open("w", encoding="utf-8", newline="") as file:
                    _write_text(folder, rows, form, file)
    elif form != TableFormat.PARQUET:
        _write_text(folder, rows, form, sys.stdout)
    elif sys.stdout.isatty():
        raise InputError("Parquet is not text; give --out FILE")
    else:
        rows.write_parquet(sys.stdout.buffer)


def _write_text(run: RunFolder, rows: tables.Table, form: TableFormat, file: TextIO) -> None:
    if form == TableFormat.T4:
        from dse.formats.t4 import write_t4

        axes = distinct(axis for kernel in run.kernels.values() for axis in kernel.axes)
        write_t4((row for frame in _noting_none(rows) for row in frame.iter_rows(named=True)), axes, file)
    elif form == TableFormat.TRITON:
        from dse.formats.triton_configs import write_configs

        named = (row for frame in _noting_none(rows) for row in frame.iter_rows(named=True))
        write_configs(named, run.sweep, list(run.vary), file)
    else:
        print_frames(*_shown(run, list(rows.schema), _noting_none(rows), Format(form), TIME_BAND), Format(form), file)


def _shown(
    run: RunFolder, columns: list[str], frames: Iterator[pl.DataFrame], form: Format, ends: Collection[str]
) -> tuple[list[str], Iterator[pl.DataFrame]]:
    """Text has one short column for both ends of a band: those of a time as percents of it."""
    if form != Format.TEXT or len(run.unclaimed(ends)) < len(ends):
        return columns, frames
    low, high = ends
    if low in TIME_BAND:
        below, above = ((100 * (pl.col(end) / pl.col("time_s") - 1)).abs().round().fill_nan(None) for end in ends)
        band = pl.format("-{}%..+{}%", below.cast(pl.Int64), above.cast(pl.Int64))
    else:
        band = pl.format("{}..{}", *(pl.col(end).fill_nan(None).round_sig_figs(3) for end in ends))
    shown = [BAND_IN_TEXT if name == low else name for name in columns if name != high]
    return shown, (frame.with_columns(band.alias(BAND_IN_TEXT)).select(shown) for frame in frames)


def _noting_none(rows: tables.Table) -> Iterator[pl.DataFrame]:
    frames = rows.frames()
    if (first := next(frames, None)) is None:
        logging.getLogger("dse").warning("no row is left")
    else:
        yield first
        yield from frames


def compare(
    run: RunArgument,
    from_arch: Annotated[str, Option("--from", metavar="ID", help="The GPU to start from.")],
    to_arch: Annotated[str, Option("--to", metavar="ID", help="The GPU to move to.")],
    at: AtOption = None,
    why: Annotated[bool, Option("--why", help="Split each speedup into factors that multiply to it.")] = False,
    measured: Annotated[Path | None, Option(metavar="FILE", help="Measured times, of one GPU or both.")] = None,
    objective: ObjectiveOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Compare two GPUs, with each program tuned for each."""
    print_comparison(opened(run, objective), from_arch, to_arch, form, at=at, why=why, measured=measured)


def print_comparison(
    run: RunFolder,
    from_arch: str,
    to_arch: str,
    form: Format = Format.TEXT,
    *,
    at: list[str] | None = None,
    why: bool = False,
    measured: Path | None = None,
) -> None:
    rows = comparing.compare(run, from_arch, to_arch, settings(at), why, measured)
    if form != Format.TEXT:
        print_frames(list(rows.schema), rows.frames(), form)
        return
    predicted, timed, error = (comparing.Means.of(run, name) for name in ("speedup", "speedup_measured", "#error"))

    def counted() -> Iterator[pl.DataFrame]:
        for frame in rows.frames():
            predicted.add(frame)
            if measured is not None:
                timed.add(frame)
                error.add(frame.with_columns((frame["speedup"] / frame["speedup_measured"] - 1).abs().alias("#error")))
            yield frame

    print_frames(*_shown(run, list(rows.schema), counted(), form, SPEEDUP_BAND), form)
    print()
    if error.rows:
        print(f"mean error of the predicted speedups: {100 * error.arithmetic:.1f} %")
    for name, means in {"measured speedup": timed, "speedup": predicted}.items():
        if means.rows:
            print(f"{name}: arithmetic mean {means.arithmetic:.3f}, geometric mean {means.geometric:.3f}")
    if not predicted.rows:
        print("No program has a time on both GPUs.")


def validate(
    run: RunArgument,
    measured: Annotated[Path, Argument(metavar="MEASURED", help="CSV, T4, a Kernel Tuner cache or a profile.")],
    arch: Annotated[str | None, Option(metavar="ID", help="The GPU that was measured.")] = None,
    points: Annotated[bool, Option("--points", help="Print each time beside its prediction instead.")] = False,
    form: FormatOption = Format.TEXT,
) -> None:
    """Score a run's predictions against measured times."""
    from dse.analysis import validate as validating  # loads every reader of files

    validation = validating.validate(RunFolder(run), measured, arch)
    print_frame(validation.points if points else validation.figures, form)
    if form == Format.TEXT and not points:
        print("\nThe worst points:")
        print_frame(validation.points.head(WORST_SHOWN), form)
