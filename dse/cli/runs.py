"""What the commands that ask about a run have in common."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from dse.analysis.energy import judged
from dse.cli.commands import Argument, Option
from dse.errors import InputError
from dse.store.folder import RunFolder

RunArgument = Annotated[Path, Argument(metavar="RUN", help="The folder that `dse sweep` wrote.")]
AtOption = Annotated[list[str] | None, Option(metavar="FIELD=VALUE", help="Picks a variation of [vary].")]


def opened(run: Path, objective: str | None) -> RunFolder:
    return judged(RunFolder(run), objective)


def settings(texts: Sequence[str] | None) -> Mapping[str, str]:
    """The values of `--at NAME=VALUE`."""
    at = {}
    for text in texts or ():
        name, equals, value = map(str.strip, text.partition("="))
        if not equals:
            raise InputError(f"--at {text}: write NAME=VALUE, as in sms=64")
        at[name] = value
    return at
