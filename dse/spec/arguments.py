"""A kernel's arguments as the sweep file writes them, and their values for one launch."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dse.errors import InputError
from dse.spec import launch
from dse.spec.expression import MAX_LENGTH, Expression, Scope
from dse.spec.types import element_type, is_type
from dse.spec.written import Written

MAX_STRUCT_DEPTH = 8
MAX_TENSOR_RANK = 5
_PLACEHOLDER = re.compile(r"\{\s*(\w+)\s*\}")
_TYPE_AND_BRACKET = re.compile(r"([\w{][\w{}: ]*)([\[(])")
_FILE = re.compile(r"""(file|pointers|thinned)\s*\(\s*(["'])(.+)\2\s*\)""")
_POINTER = re.compile(r"&\s*(\w+)\s*([-+].*)?", re.DOTALL)


def placeholders(template: str) -> set[str]:
    """The axes that `reduce<{T}, {threads}>` names."""
    return set(_PLACEHOLDER.findall(template))


def in_c(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def substitute(template: str, scope: Scope) -> str:
    return _PLACEHOLDER.sub(lambda match: in_c(scope[match[1]]), template)


def whole(value: Any) -> int:
    if isinstance(value, str) or not float(value).is_integer():
        raise InputError(f"must be a whole number, not {value!r}; `//` and `ceil_div` divide to one")
    return int(value)


class Argument(Written):
    """A scalar, `TYPE(scalar)`, `TYPE[count] = contents`, `texture(TYPE[w, h])`, `tensor_map(TYPE[rows, columns],
    [box])`, `&name + bytes`, `None`, or a list for a struct.
    """

    def __init__(self, written: Any, depth: int = 0) -> None:
        super().__init__(written)
        self.type: str | None = None
        self.value: Expression | None = None
        self.shape: list[Expression] = []
        self.fill: Expression | None = None
        self.file: str | None = None
        self.is_texture = self.has_pointers = self.is_thinned = False
        self.target: str | None = None  # the buffer that it points into
        self.offset: Expression | None = None
        self.box: list[Expression] = []
        self.fields: list[Argument] = []
        if isinstance(written, list | tuple):
            self._read_struct(list(written), depth)
        elif written is None or written == "None":
            self.written = "None"
        elif isinstance(written, str):
            self._read_text(written.strip())
        else:
            self.value = Expression(written)
            self.written = written if isinstance(written, int | float) else self.value.text
        if self.type and not placeholders(self.type):
            element_type(self.type)

    def _read_struct(self, fields: list[Any], depth: int) -> None:
        if depth >= MAX_STRUCT_DEPTH:
            raise InputError(f"structs pass the limit of {MAX_STRUCT_DEPTH} levels")
        self.fields = [Argument(field, depth + 1) for field in fields]
        self.written = [field.written for field in self.fields]
        for field in self.fields:
            if field.value and not field.type:
                raise InputError(f"a struct's scalar needs its type, as in i32({field.value})")

    def _read_text(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"an argument passes the limit of {MAX_LENGTH:,} characters")
        start = _TYPE_AND_BRACKET.match(text)
        head = start[1].strip() if start else ""
        if pointer := _POINTER.fullmatch(text):
            self.target, self.offset = pointer[1], Expression(pointer[2] or 0)
        elif start and start[2] == "[" and head.split()[-1] != "in":
            sizes, rest = _bracketed(text, start.end())
            self.type, self.shape = head, [Expression(size) for size in sizes]
            self._read_contents(rest)
        elif start and head == "texture":
            parts, rest = _bracketed(text, start.end())
            self._read_text(f"{','.join(parts)} {rest}".strip())
            self.is_texture = True
            if not 1 <= len(self.shape) <= 3:
                raise InputError("a texture holds a buffer of 1 to 3 dimensions, as in texture(f32[w, h])")
        elif start and head == "tensor_map":
            self._read_tensor_map(*_bracketed(text, start.end()))
        elif start and (is_type(head) or placeholders(head)):
            self.type, self.value = head, Expression(text[start.end(1) :])
        else:
            self.value = Expression(text)

    def _read_tensor_map(self, parts: list[str], rest: str) -> None:
        box = parts[-1].strip()
        if len(parts) == 2 and box.startswith("["):
            self._read_text(f"{parts[0]} {rest}".strip())
            self.box = [Expression(size) for size in _bracketed(box, 1)[0]]
        if not 1 <= len(self.box) == len(self.shape) <= MAX_TENSOR_RANK:
            raise InputError(
                f"a tensor map has a buffer and a box, both of the same 1 to {MAX_TENSOR_RANK} dimensions, "
                "as in tensor_map(f16[m, k], [128, 64])"
            )

    def _read_contents(self, text: str) -> None:
        if not text:
            return
        if not text.startswith("="):
            raise InputError(f"after a buffer comes `= contents` or nothing, not {text!r}")
        if file := _FILE.fullmatch(text[1:].strip()):
            self.file, self.has_pointers, self.is_thinned = file[3], file[1] == "pointers", file[1] == "thinned"
            if self.has_pointers and self.type != "u64":
                raise InputError("a buffer of `pointers` has the type u64")
        else:
            self.fill = Expression(text[1:])

    def parts(self) -> Iterator["Argument"]:
        """Itself and, for a struct, all that it holds."""
        yield self
        for field in self.fields:
            yield from field.parts()

    def resolve(self, scope: Scope, folder: Path, named: Sequence[str] = ()) -> launch.Argument:
        if self.written == "None":
            return launch.NOTHING
        if self.target and self.offset:
            return launch.Pointer(named.index(self.target), whole(self.offset.evaluate(scope)))
        if self.type is None and self.value is None:
            return launch.Struct(tuple(field.resolve(scope, folder, named) for field in self.fields))
        element, lanes = element_type(substitute(self.type, scope)) if self.type else (None, 1)
        if self.value:
            value = self.value.evaluate(scope)
            if isinstance(value, str):
                raise InputError(f"a scalar must be a number, not {value!r}")
            scalar = launch.Scalar(int(value) if isinstance(value, bool) else value, element)
            return scalar if lanes == 1 else launch.Struct((scalar,) * lanes)
        shape = tuple(whole(size.evaluate(scope)) for size in self.shape)
        if min(shape) < 0:
            raise InputError(f"a buffer cannot have {min(shape)} elements")
        buffer = launch.Buffer(
            type=str(element),
            count=lanes * math.prod(shape),
            fill=_bind_fill(self.fill, scope) if self.fill else None,
            file=folder / self.file if self.file else None,
            has_pointers=self.has_pointers,
            is_thinned=self.is_thinned,
        )
        if buffer.bytes >= 2**62:
            raise InputError("a buffer passes the limit of 2**62 bytes")
        if self.box:
            box = tuple(whole(size.evaluate(scope)) for size in self.box)
            if min(*box, *shape) < 1:
                raise InputError("a tensor map and its box cannot be empty")
            return launch.TensorMap(buffer, (*shape[:-1], lanes * shape[-1]), (*box[:-1], lanes * box[-1]))
        return launch.Texture(buffer, shape) if self.is_texture else buffer


def _bind_fill(fill: Expression, scope: Scope) -> str:
    """In a buffer's contents `i` is the element's index, even where an axis has that name."""
    bound = fill.bind({name: value for name, value in scope.items() if name != "i"})
    if isinstance(bound.evaluate({"i": 0, "randint": _a_random_value}), str):
        raise InputError(f"in `{fill}`: a buffer holds numbers")
    return bound.text


def _a_random_value(low: Any, high: Any, *_: Any) -> int:
    if whole(low) >= whole(high):
        raise InputError(f"randint({low}, {high}) has no value to give, since the upper end is excluded")
    return high - 1


def _bracketed(text: str, start: int) -> tuple[list[str], str]:
    """The comma-separated parts from `start` to the bracket that closes there, and the text after it."""
    parts, depth, quote = [], 0, ""
    for position, character in enumerate(text[start:], start):
        if quote or character in "'\"":
            quote = "" if character == quote else quote or character
        elif character in "([{":
            depth += 1
        elif depth and character in ")]}":
            depth -= 1
        elif not depth and character in ",)]":
            parts.append(text[start:position])
            start = position + 1
            if character != ",":
                return parts, text[start:].strip()
    raise InputError(f"a bracket is never closed in `{text[:80]}`")
