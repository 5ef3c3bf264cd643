"""`dse sensitivity` and `portable`."""

from typing import Annotated

import polars as pl

from dse.analysis.portable import portable as portable_launches
from dse.analysis.sensitivity import sensitivity as time_saved
from dse.cli.commands import Option
from dse.cli.frames import print_frame
from dse.cli.output import Format, FormatOption, ObjectiveOption
from dse.cli.runs import AtOption, RunArgument, opened, settings

LEAST_SHOWN_PERCENT = 0.01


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
