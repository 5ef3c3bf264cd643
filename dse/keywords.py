"""Messages name the command line's flags. In Python they name the keywords instead."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from dse.errors import DseError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Class = TypeVar("Class", bound=type)

_RENAMED = {"best": "k", "from": "from_arch", "to": "to_arch"}
# Quoted text is the user's own, or a whole command.
_FLAG = re.compile(r"`[^`]*`|(?<!\w)'[^']*'|(?<![^\s(])--([a-z]+)(?![\w/.-]\w)( (?:all|time|best)\b)?")


def with_keywords(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    keywords = inspect.signature(function).parameters

    def keyword(flag: re.Match[str]) -> str:
        name = _RENAMED.get(flag[1], flag[1])
        if name == "keep" and flag[2]:
            return f'keep="{flag[2].strip()}"'
        if name == "overwrite":
            return "overwrite=True"
        return f"`{name}`{flag[2] or ''}" if name in keywords else flag[0]

    @functools.wraps(function)
    def called(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except DseError as error:
            if len(error.args) == 1:
                error.args = (_FLAG.sub(keyword, str(error)),)
            raise

    return called


def methods_with_keywords(cls: Class) -> Class:
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            setattr(cls, name, with_keywords(method))
    return cls
