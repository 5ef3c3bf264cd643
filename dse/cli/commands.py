"""Click's commands, from functions whose parameters are annotated with `Option` and `Argument`.

Typer does the same, but starting it is a fifth of a small command.
"""

import inspect
import math
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import click


class Option:
    def __init__(self, *flags: str, metavar: str | None = None, help: str = "", **bounds: float) -> None:
        """By default its flag is the parameter's name. `min` and `max` bound a number."""
        self.flags, self.metavar, self.help, self.bounds = flags, metavar, help, bounds


class Argument(Option):
    pass


class _Command(click.Command):
    arguments: list[tuple[str, str]]  # each one's name and help

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.arguments:
            with formatter.section("Arguments"):
                formatter.write_dl(self.arguments)
        super().format_options(ctx, formatter)


def command_of(function: Callable[..., None], name: str) -> click.Command:
    command = _Command(name, callback=function, help=function.__doc__)
    command.arguments = []
    for parameter in inspect.signature(function).parameters.values():
        kind, said = get_args(parameter.annotation)
        command.params.append(_parameter(parameter.name, kind, parameter.default, said))
        if isinstance(said, Argument) and said.help:
            command.arguments.append((said.metavar or parameter.name.upper(), said.help))
    return command


def _parameter(name: str, kind: Any, default: Any, said: Option) -> click.Parameter:
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    if is_list := get_origin(kind) is list:
        (kind,) = get_args(kind)

    def converted(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        if is_list:
            return list(map(kind, value)) or default
        if said.bounds and value is not None and math.isnan(value):
            raise click.BadParameter("it must be a number")
        return value if value is None else kind(value)

    is_required = default is inspect.Parameter.empty
    settings: dict[str, Any] = {"metavar": said.metavar, "required": is_required, "callback": converted}
    settings |= (
        {}
        if is_required or default is None
        else {"default": default.value if isinstance(default, StrEnum) else default}
    )
    settings |= {"is_flag": True} if kind is bool else {"type": _type(kind, said.bounds)}
    if isinstance(said, Argument):
        return click.Argument([name], nargs=-1 if is_list else 1, **settings)
    flags = said.flags or [f"--{name.replace('_', '-')}"]
    return click.Option([*flags, name], multiple=is_list, help=said.help, show_default=kind is not bool, **settings)


def _type(kind: type, bounds: dict[str, Any]) -> Any:
    if issubclass(kind, StrEnum):
        return click.Choice([choice.value for choice in kind])
    if bounds:
        return (click.IntRange if kind is int else click.FloatRange)(**bounds)
    return click.Path(readable=False) if kind is Path else kind
