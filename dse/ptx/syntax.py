"""The parts of a PTX module."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Address:
    """`[base + offset]`, or a symbol and an offset. A texture fetch has coordinates as well."""

    base: str | None
    offset: int = 0
    coordinates: tuple["Operand", ...] = ()
    in_brackets: bool = True


# A string names a register, variable, function or label, after "!" if negated. A tuple is `{a, b}`, `(a, b)` or `a|b`.
Operand = str | int | float | Address | tuple["Operand", ...]


class Instruction(NamedTuple):
    line: int  # from 1
    opcode: str  # with modifiers
    operands: tuple[Operand, ...]
    guard: str | None
    source: tuple[str, int]  # the file and line, in the kernel's own file if it was inlined there
    base: str  # the opcode's first word, and its others
    modifiers: tuple[str, ...]

    @property
    def moved_bytes(self) -> int:
        """For each lane of a load or a store."""
        width = next((int(word[1:]) for word in self.modifiers if word in ("v2", "v4", "v8")), 1)
        return width * type_bytes(self.modifiers[-1])


def type_bytes(name: str) -> int:
    """The size of a type such as `u32` or `bf16x2`."""
    size = re.fullmatch(r"[a-z]+(\d+)(x2)?", name)
    return int(size[1]) * (2 if size[2] else 1) // 8 if size else 8


@dataclass(frozen=True)
class Variable:
    name: str
    space: str
    type: str
    count: int = 1  # elements; 0 for `[]`
    alignment: int = 1
    is_array: bool = False
    is_pointer: bool = False
    initial: tuple[Operand, ...] = ()

    @property
    def bytes(self) -> int:
        return self.count * type_bytes(self.type)


@dataclass(frozen=True)
class Function:
    """Names that an inner scope declares end in "@" and a number, which makes them unique."""

    name: str
    is_entry: bool
    parameters: tuple[Variable, ...]
    results: tuple[Variable, ...]
    directives: dict[str, tuple[int, ...]]
    variables: dict[str, Variable]
    labels: dict[str, int]  # to positions in `instructions`
    branch_tables: dict[str, tuple[str, ...]]
    instructions: tuple[Instruction, ...]
    registers: dict[str, str]  # their types; `%r<>` stands for `%r0`, `%r1` and so on

    def register_type(self, name: str) -> str | None:
        stems = (name[:end] for end in range(len(name.rstrip("0123456789")), len(name)))
        return next(filter(None, map(self.registers.get, (name, *(f"{stem}<>" for stem in stems)))), None)


@dataclass(eq=False)
class Module:
    version: str = ""
    target: str = ""
    files: dict[int, str] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)  # those that have a body

    @property
    def entries(self) -> dict[str, Function]:
        return {name: function for name, function in self.functions.items() if function.is_entry}
