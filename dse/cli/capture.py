"""`dse capture`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from dse.cli.commands import Argument, Option


def capture(
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="It builds and runs a CUDA program.")],
    arch: Annotated[list[str], Option(metavar="ID", help="The card that the program sees; repeatable.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    settings: Annotated[
        list[str] | None, Option("--set", metavar="AXIS=VALUES", help="Once for each value, which replaces {AXIS}.")
    ] = None,
    problem: Annotated[
        list[str] | None, Option(metavar="AXIS", help="An axis that changes the work; repeatable.")
    ] = None,
    budget: Annotated[
        float | None, Option(metavar="N", help="Thread-instructions that may run on the CPU. [default: 1e11]")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a capture that has been edited.")] = False,
) -> None:
    """Run a CUDA program with no GPU, and write what it launches as a sweep."""
    from dse.capture import capture as capturing
    from dse.cli.output import counted

    made = capturing.capture(command, out, arch, settings or (), problem or (), budget, overwrite)
    what = f"{counted(made.launches, 'launch', 'es')} of {counted(made.kernels, 'kernel')}"
    print(f"Captured {what}. Next: {shlex.join(['dse', 'sweep', str(made.path)])}", file=sys.stderr)
