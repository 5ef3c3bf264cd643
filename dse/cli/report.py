"""`dse report`."""

from pathlib import Path
from typing import Annotated

from dse.cli.commands import Argument, Option
from dse.cli.output import ObjectiveOption


def report(
    run: Annotated[Path, Argument(help="A run folder.")],
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("report.html"),
    from_arch: Annotated[
        str | None, Option("--from", help="The GPU that speedups start from; by default the first.")
    ] = None,
    measured: Annotated[Path | None, Option(help="Measured times to plot against the predicted ones.")] = None,
    cost: Annotated[str | None, Option(help="A GPU's cost for the Pareto front, as in `dse pareto`.")] = None,
    objective: ObjectiveOption = None,
) -> None:
    """Write the cross-architecture report: one HTML file that works offline."""
    from dse.analysis.energy import judged
    from dse.report.page import page
    from dse.store.folder import RunFolder
    from dse.store.out_file import REPORT, replacing

    folder = judged(RunFolder(run), objective)
    with replacing(out, REPORT, [measured]) as draft:
        draft.write_text(page(folder, from_arch, measured, cost), encoding="utf-8")
    print(f"The report is {out}")
