"""The macros, constants and typedefs that a kernel's source reads, as expressions of a sweep file.

This reads declarations and does not run anything, so every answer is a first guess, and may be None.
"""

import ast
import keyword
import re

from dse.errors import InputError
from dse.spec.columns import RESULT_COLUMNS
from dse.spec.expression import Expression
from dse.spec.operations import FUNCTIONS
from dse.spec.types import is_type

MAX_DEPTH = 12  # of names that stand for others

_LITERAL = re.compile(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]*\b")
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


def axis_name(name: str) -> str:
    taken = name in RESULT_COLUMNS or keyword.iskeyword(name) or name in FUNCTIONS or name == "i" or is_type(name)
    return f"{name}_" if taken else name


class SourceNames:
    """A macro that a define may replace stays a name, and goes into `values`. Others are written out."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.values: dict[str, int | float] = {}
        self.axes: dict[str, str] = {}  # that take the place of names

    def macro(self, name: str) -> str | None:
        return self._first(rf"^[ \t]*#[ \t]*define[ \t]+{re.escape(name)}[ \t]+(.+)")

    def is_overridable(self, name: str) -> bool:
        return bool(re.search(rf"#\s*(?:ifndef\s+|if\s+!\s*defined\W+){re.escape(name)}\b", self.text))

    def type_of(self, written: str) -> str:
        """A type without its qualifiers, and with typedefs and macros followed."""
        for _ in range(MAX_DEPTH):
            written = " ".join(re.sub(r"\b(?:const|volatile|struct|std::)|[*&]", " ", written).split())
            name = re.escape(written)
            meaning = self._first(rf"\btypedef\s+([\w :]+?)\s+{name}\s*;|\busing\s+{name}\s*=\s*([\w :]+);")
            meaning = meaning or self.macro(written)
            if is_type(written) or not meaning:
                break
            written = meaning
        return written

    def expression(self, written: str, depth: int = 0) -> str | None:
        """Of whole numbers."""
        if depth > MAX_DEPTH or len(written) > 500:
            return None
        text = _LITERAL.sub(lambda number: str(int(number[1], 16 if "x" in number[1].lower() else 10)), written)
        meanings = {name: self._meaning(name, depth) for name in _NAME.findall(text)}
        if None in meanings.values():
            return None
        try:
            return ast.unparse(
                Expression(_NAME.sub(lambda name: f"({meanings[name[0]]})", text.replace("/", "//"))).tree
            )
        except InputError:
            return None

    def number(self, expression: str | None) -> int | float | None:
        try:
            value = Expression(expression).evaluate(self.values) if expression else None
        except InputError:
            return None
        return value if isinstance(value, int | float) else None

    def _meaning(self, name: str, depth: int) -> str | None:
        if name in self.axes or name in ("true", "false"):
            return self.axes.get(name) or str(int(name == "true"))
        written = self.macro(name) or self._first(rf"\bconst(?:expr)?\s[\w\s]{{1,60}}\b{name}\s*=([^;,]{{0,500}})[;,]")
        meaning = self.expression(written, depth + 1) if written else None
        if (value := self.number(meaning)) is None or not self.is_overridable(name):
            return meaning
        self.values[axis_name(name)] = value
        return axis_name(name)

    def _first(self, pattern: str) -> str | None:
        found = re.search(pattern, self.text, re.MULTILINE)
        return found[found.lastindex or 0].strip() if found else None
