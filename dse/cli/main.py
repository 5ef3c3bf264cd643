"""The `dse` command."""

import importlib
import logging
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from dse.cli.progress import SlowStages
from dse.cli.streams import replace_unwritable_letters, until_the_reader_leaves
from dse.engine import startup
from dse.errors import DseError, InputError
from dse.progress import watched

# Each command is the function (or Typer group) of its own name in a module of this package. Only the module that is
# asked for is imported, so that small commands start quickly.
COMMANDS = {
    "capture": "capture",
    "init": "init",
    "sweep": "sweep",
    "status": "sweep",
    "table": "results",
    "compare": "results",
    "diff": "diff",
    "validate": "results",
    "explain": "explain",
    "report": "report",
    "pareto": "architect",
    "value": "value",
    "sensitivity": "architect",
    "portable": "architect",
    "occupancy": "occupancy",
    "arch": "arch",
    "measure": "device",
    "calibrate": "device",
}


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> None:
        with until_the_reader_leaves():  # Typer itself would exit 1
            super().invoke(ctx)


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )

    @app.callback()
    def dse() -> None:
        """Predict CUDA kernel times on any NVIDIA GPU, with no GPU at hand."""

    for name in names:
        command = getattr(importlib.import_module(f"dse.cli.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        startup.collect_seldom()
        startup.keep_extras_from_numba()
        startup.keep_freed_memory()
        if sys.argv[1:2] != ["capture"]:  # the user's program would inherit them
            startup.set_lean_defaults()
        replace_unwritable_letters()
        with watched(SlowStages()):
            main(sys.argv[1:])
        return
    warnings = logging.StreamHandler()
    warnings.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("dse")
    logger.addHandler(warnings)
    try:
        build_app([name for name in arguments[:1] if name in COMMANDS] or list(COMMANDS))(arguments, prog_name="dse")
    except (DseError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        logger.removeHandler(warnings)
