"""`dse value`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import polars as pl

from dse.analysis import value as valuing
from dse.cli.commands import Option
from dse.cli.frames import print_frames
from dse.cli.output import Format, FormatOption, ObjectiveOption, as_text
from dse.cli.runs import RunArgument, opened

_BEST = {"runs_per_usd": "Cheapest to rent", "runs_per_usd_owned": "Cheapest to own", "runs_per_kwh": "Least energy"}


def value(
    run: RunArgument,
    prices: Annotated[Path | None, Option(metavar="FILE", help="A table that replaces the list prices.")] = None,
    where: Annotated[str | None, Option(metavar="EXPRESSION", help="As in `dse table`.")] = None,
    years: Annotated[float, Option(help="For which a card that is bought stays busy.")] = valuing.YEARS,
    usd_per_kwh: Annotated[float, Option(help="What its energy costs.")] = valuing.USD_PER_KWH,
    objective: ObjectiveOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Give each GPU's time, energy and price, and its runs for a dollar and for a kilowatt-hour."""
    folder = opened(run, objective)
    rows, leaders = valuing.value(folder, prices, where, years, usd_per_kwh), list[pl.DataFrame]()

    def noting_leaders() -> Iterator[pl.DataFrame]:
        for frame in rows.frames():
            leaders.extend(frame.top_k(1, by=column) for column in _BEST)
            yield frame

    print_frames(list(rows.schema), noting_leaders(), form)
    if form != Format.TEXT or not leaders:
        return
    print()
    for column, title in _BEST.items():
        for row in pl.concat(leaders).drop_nulls(column).top_k(1, by=column).iter_rows(named=True):
            varied = "".join(f" {field}={as_text(row[field])}" for field in folder.vary)
            print(as_text(f"{title}: {row['arch']}{varied}"))
