"""`dse diff`."""

import logging
import math
import re
from collections import Counter, deque
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import polars as pl

from dse.analysis import diff as diffing
from dse.cli.commands import Argument, Option
from dse.cli.frames import print_frames
from dse.cli.output import Format, as_text, print_rows
from dse.cli.streams import until_the_reader_leaves
from dse.engine.outdated import has_only_winners
from dse.errors import DseError, InputError
from dse.store.folder import RunFolder

MOST_SHOWN = 100  # in text and Markdown; a comment on a pull request holds only so much

_PAIRED = ("time_s", "registers", "occupancy", "bottleneck")
_SHOWN = ("change", "kernel", "arch", "launch", "slowdown", *_PAIRED, "causes")


class DiffFormat(StrEnum):
    TEXT = "text"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"


def diff(
    base: Annotated[Path, Argument(metavar="BASE", help="The run before the change.")],
    new: Annotated[Path, Argument(metavar="NEW", help="The run after it.")],
    fail_above: Annotated[
        float | None,
        Option(metavar="SHARE", help="Exit 1 if a point got this much slower (0.1 is 10 %), or broke."),
    ] = None,
    unchanged: Annotated[bool, Option("--unchanged", help="List the points that did not change too.")] = False,
    form: Annotated[DiffFormat, Option("--format", help="Markdown suits a pull request.")] = DiffFormat.TEXT,
) -> None:
    """List what got slower or faster between two runs, and why."""
    if fail_above is not None and not fail_above >= 0:
        raise InputError(f"--fail-above must be 0 or more, not {fail_above:g}")
    after = RunFolder(new)
    rows = diffing.diff(RunFolder(base), after, unchanged)
    points = math.prod(after.manifest.shape) if has_only_winners(after) else after.points
    counts: Counter[str] = Counter()

    def counted() -> Iterator[pl.DataFrame]:
        for frame in rows.frames():
            counts.update(dict(frame["change"].value_counts().iter_rows()))
            counts["failed"] += 0 if fail_above is None else int(diffing.fails(frame, fail_above).sum())
            counts["unjudged"] += int(diffing.unjudged(frame).sum())
            counts["only in base"] += frame["new_status"].null_count()
            yield frame

    frames = counted()
    with until_the_reader_leaves():
        if form in (DiffFormat.CSV, DiffFormat.JSON):
            print_frames(list(rows.schema), frames, Format(form))
        else:
            worst = pl.DataFrame(schema=rows.schema)
            for frame in frames:
                worst = _worst_first(worst.vstack(frame)).head(MOST_SHOWN)
            _print_for_people(worst, counts, points, form)
    if fail_above is not None:
        deque(frames, maxlen=0)  # the verdict is on all points, however few were read
    if counts["added"] == points:
        logging.getLogger("dse").warning("the runs have no point in common, so nothing was compared")
    if fail_above is not None and counts["failed"]:
        raise DseError(f"{counts['failed']:,} of the points got over {100 * fail_above:g} % slower or stopped being ok")
    if fail_above is not None and counts["unjudged"]:
        raise DseError(f"{counts['unjudged']:,} of the points cannot be judged, since {new} did not store them")


def _worst_first(rows: pl.DataFrame) -> pl.DataFrame:
    kind = pl.col("change").cast(pl.Enum(diffing.CHANGES))
    return rows.sort(kind, -pl.col("slowdown").abs(), maintain_order=True)


def _print_for_people(worst: pl.DataFrame, counts: Counter[str], points: int, form: DiffFormat) -> None:
    listed = sum(counts[change] for change in diffing.CHANGES)
    changed = [change for change in diffing.CHANGES if change != "same"]
    totals = {change: counts[change] for change in changed}
    totals["unchanged"] = points + counts["only in base"] - sum(totals.values())
    summary = "Points: " + ", ".join(f"{count:,} {change}" for change, count in totals.items() if count) + "."
    if listed > worst.height:
        summary += f" The first {worst.height} are shown; --format csv lists all."
    axes = worst.columns[worst.columns.index("arch") + 1 : worst.columns.index("change")]
    cells = [_cells(row, axes) for row in worst.iter_rows(named=True)]
    columns = [name for name in _SHOWN if any(row[name] for row in cells)]
    print(summary)
    if cells:
        print()
        if form == DiffFormat.TEXT:
            print_rows(columns, cells, Format.TEXT)
        else:
            for line in (
                columns,
                ["---"] * len(columns),
                *([_escaped(row[name]) for name in columns] for row in cells),
            ):
                print(f"| {' | '.join(line)} |")


def _cells(row: dict[str, Any], axes: list[str]) -> dict[str, str]:
    def pair(name: str) -> str:
        return " -> ".join(
            dict.fromkeys(as_text(row[key]) for key in (f"base_{name}", f"new_{name}") if row[key] is not None)
        )

    return (
        {name: as_text(row[name]) for name in ("change", "kernel", "arch", "causes")}
        | {"launch": " ".join(f"{axis}={as_text(row[axis])}" for axis in axes if row[axis] is not None)}
        | {"slowdown": "" if row["slowdown"] is None else f"{100 * row['slowdown']:+.1f} %"}
        | {name: pair(name) for name in _PAIRED}
    )


def _escaped(text: str) -> str:
    """Users' text makes no markup, link or mention."""
    return re.sub(
        r"[\\`*_\[\]<|~&!#$@]|:(?=//)", lambda sign: f"&#{ord(sign[0])};" if sign[0] in "<|@:" else f"\\{sign[0]}", text
    )
