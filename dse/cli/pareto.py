"""`dse pareto`. Its rows are few, and are printed sooner than Polars is imported."""

from typing import Annotated

from dse.analysis.pareto import front_columns
from dse.cli.commands import Option
from dse.cli.output import Format, FormatOption, ObjectiveOption, print_columns
from dse.cli.runs import RunArgument, opened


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
    front = front_columns(opened(run, objective), cost, within, where)
    print_columns({name: values.tolist() for name, values in front.items()}, form)
