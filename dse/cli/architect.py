"""`dse pareto`, `sensitivity` and `portable`."""

from typing import Annotated

import polars as pl

from dse.analysis.pareto import pareto as pareto_front
from dse.analysis.portable import portable as portable_launches
from dse.analysis.sensitivity import sensitivity as time_saved
from dse.cli.commands import Option
from dse.cli.frames import print_frame, settings
from dse.cli.output import Format, FormatOption, ObjectiveOption
from dse.cli.results import AtOption, RunArgument, opened

LEAST_SHOWN_PERCENT = 0.01


def pareto(
    run: RunArgument,
    cost: Annotated[str, Option(metavar="EXPRESSION", help='Of GPU fields, time_s and energy_j, such as "area_mm2".')],
    within: Annotated[float | None, Option(metavar="SECONDS", help="Only the cheapest that meets this time.")] = None,
    where: Annotated[
        str | None, Option(metavar="EXPRESSION", help='A budget, such as "area_mm2 <= 400 and tdp_w <= 300".')
    ] = None,
    objective: ObjectiveOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """List the GPUs that no other beats in both cost and time."""
    print_frame(pareto_front(opened(run, objective), cost, within, where), form)


def sensitivity(
    run: RunArgument,
    arch: Annotated[str, Option(metavar="ID", help="The GPU whose figures are raised.")],
    at: AtOption = None,
    objective: ObjectiveOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Give the percent of each program's time that one percent more of each GPU field saves.

    Text leaves out the fields that change it by under 0.01 %.
    """
    rows = time_saved(opened(run, objective), arch, settings(at))
    matters = (pl.col("percent_saved").abs() >= LEAST_SHOWN_PERCENT).fill_null(True)
    print_frame(rows.filter(matters) if form == Format.TEXT else rows, form)


def portable(run: RunArgument, objective: ObjectiveOption = None, form: FormatOption = Format.TEXT) -> None:
    """Give the launch whose worst loss against each GPU's own best is least."""
    print_frame(portable_launches(opened(run, objective)), form)
