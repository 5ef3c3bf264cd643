"""Operations, basic blocks, and the means to write them."""

import itertools
import operator
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dse.ptx import codes as c
from dse.ptx.codes import U64, UNNEEDED, ZERO

TYPES = {
    "pred": c.PREDICATE, "f16": c.F16, "f16x2": c.F16, "bf16": c.BF16, "bf16x2": c.BF16,
    "f32": c.F32, "f32x2": c.F32, "tf32": c.TF32, "f64": c.F64, "e4m3x2": c.E4M3, "e5m2x2": c.E5M2,
    "e4m3": c.E4M3, "e5m2": c.E5M2,
    "s16x2": -16, "u16x2": 16,
    **{f"{kind}{bits}": -bits if kind in "si" else bits for kind in "busi" for bits in (2, 4, 8, 16, 32, 64)},
}  # fmt: skip
_REAL_BITS = {c.F16: 16, c.BF16: 16, c.F32: 32, c.F64: 64, c.TF32: 32, c.E4M3: 8, c.E5M2: 8}


def is_real(type: int) -> bool:
    return type in _REAL_BITS


def width(type: int) -> int:
    return _REAL_BITS.get(type, abs(type))


def bits_of(value: int | float, type: int) -> int:
    """A literal as a register holds it."""
    if isinstance(value, int) and not is_real(type):
        return (value + (1 << 63)) % (1 << 64) - (1 << 63)
    if type == c.BF16:
        return bits_of(value, c.F32) >> 16
    size = max(2, width(type) // 8)
    with np.errstate(over="ignore"):
        return int(np.array(value, f"f{size}").view(f"i{size}"))


@dataclass(slots=True, eq=False)
class Operation:
    """The fields are those of `codes.OPERATION`."""

    code: int
    result: int
    a: int = ZERO
    b: int = ZERO
    c: int = ZERO
    guard: int = ZERO
    type: int = U64
    source_type: int = U64
    mode: int = 0
    offset: int = 0
    window: int = 0
    bytes: int = 0
    site: int = 0
    level: int = UNNEEDED
    flushes: bool = False
    checked: bool = False
    temporary: bool = False
    polls: bool = False
    cooperates: bool = False
    in_step: bool = False

    @property
    def sources(self) -> tuple[int, int, int, int]:
        return self.a, self.b, self.c, self.guard


@dataclass(eq=False)
class BasicBlock:
    function: str
    operations: list[Operation] = field(default_factory=list)
    instructions: list[int] = field(default_factory=list)  # positions in the function
    ending: int = c.JUMP
    a: int = c.ZERO
    b: int = c.ZERO
    guard: int = c.ZERO
    targets: list["BasicBlock"] = field(default_factory=list)
    next: "BasicBlock | None" = None
    callees: list[str] = field(default_factory=list)
    position: int = -1  # in the layout
    loop: "Loop | None" = None

    @property
    def successors(self) -> list["BasicBlock"]:
        return self.targets + ([self.next] if self.next else [])


@dataclass(eq=False)
class Loop:
    """Its blocks lie together, from the header to a latch through which every way back to the header passes."""

    header: BasicBlock
    latch: BasicBlock
    parent: "Loop | None"

    def __contains__(self, block: BasicBlock) -> bool:
        return self.header.position <= block.position <= self.latch.position


class Emitter:
    """Appends operations to a list. Registers are numbers."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.registers = c.FIRST_FREE
        self.constants = {c.ZERO: 0}
        self._literals = {0: c.ZERO}

    def register(self) -> int:
        self.registers += 1
        return self.registers - 1

    def constant(self, value: int | float, type: int = c.U64) -> int:
        bits = bits_of(value, type)
        if bits not in self._literals:
            self._literals[bits] = self.register()
            self.constants[self._literals[bits]] = bits
        return self._literals[bits]

    def emit(self, code: int, *sources: int, **fields: Any) -> int:
        """The register of the result."""
        a, b, third = (*sources, ZERO, ZERO, ZERO)[:3]
        self.operations.append(Operation(code, self.register(), a, b, third, **fields))
        return self.registers - 1

    def immediate(self, code: int, source: int, value: int, type: int = c.U64) -> int:
        return self.emit(code, source, self.constant(value), type=type)

    def real(self, code: int, type: int, *sources: int, mode: int = c.NEAREST) -> int:
        return self.emit(code, *sources, type=type, source_type=type, mode=mode)

    def convert(self, source: int, source_type: int, type: int, mode: int = c.NEAREST) -> int:
        """Between numbers of any types; an integer result saturates."""
        return self.emit(c.CONVERT, source, type=type, source_type=source_type, mode=mode)

    def negate(self, source: int, type: int) -> int:
        if is_real(type):
            return self.immediate(c.XOR, source, 1 << width(type) - 1)
        return self.emit(c.SUBTRACT, c.ZERO, source)

    def absolute(self, source: int, type: int) -> int:
        if is_real(type):
            return self.immediate(c.AND, source, (1 << width(type) - 1) - 1)
        return self.emit(c.MAXIMUM, source, self.negate(source, type), type=type)

    def compare(self, relation: str, a: int, b: int, type: int) -> int:
        """`relation` is spelled as in PTX."""
        if is_real(type):
            return self.emit(c.REAL_COMPARE, a, b, type=c.PREDICATE, source_type=type, mode=OUTCOMES[relation])
        code, swapped, negated = _INTEGER_RELATIONS[relation]
        return self.emit(code, *((b, a) if swapped else (a, b)), type=type, mode=negated)

    def clamp(self, source: int, low: int, high: int, type: int = c.S64) -> int:
        return self.emit(c.MINIMUM, self.emit(c.MAXIMUM, source, low, type=type), high, type=type)

    def field(self, source: int, start: int, type: int) -> int:
        """The integer of this type that starts at a bit."""
        return self.emit(c.EXTEND, self.immediate(c.SHIFT_RIGHT, source, start) if start else source, type=type)

    def pack(self, parts: Iterable[int], bits: int) -> int:
        """The first part is the lowest."""
        whole = c.ZERO
        for index, part in enumerate(parts):
            placed = self.immediate(c.SHIFT_LEFT, self.field(part, 0, bits), index * bits)
            whole = self.emit(c.OR, whole, placed) if index else placed
        return whole

    def uniform(self, source: int, seed: int, type: int) -> int:
        """A real in [0, 1) that is a hash of `source`."""
        precision = {c.F16: 11, c.BF16: 8, c.E4M3: 4, c.E5M2: 3}.get(type, 24)
        whole = self.field(self.emit(c.RANDOM, source, offset=seed), 0, precision)
        scale = self.constant(2.0**-precision, c.F64)
        return self.emit(c.REAL_MULTIPLY, self.convert(whole, c.S32, c.F64), scale, type=type, source_type=c.F64)


_ORDERED = {
    "eq": c.SAME, "ne": c.BELOW | c.ABOVE, "lt": c.BELOW, "le": c.BELOW | c.SAME, "gt": c.ABOVE, "ge": c.ABOVE | c.SAME,
}  # fmt: skip
OUTCOMES = {
    **_ORDERED, **{f"{name}u": outcomes | c.UNORDERED for name, outcomes in _ORDERED.items()},
    "num": c.BELOW | c.SAME | c.ABOVE, "nan": c.UNORDERED,
}  # fmt: skip
_INTEGER_RELATIONS = {
    "eq": (c.EQUAL, False, 0), "ne": (c.EQUAL, False, 1),
    "lt": (c.LESS, False, 0), "ge": (c.LESS, False, 1), "gt": (c.LESS, True, 0), "le": (c.LESS, True, 1),
    "lo": (c.LESS, False, 0), "hs": (c.LESS, False, 1), "hi": (c.LESS, True, 0), "ls": (c.LESS, True, 1),
}  # fmt: skip


def operation_table(operations: Iterable[Operation]) -> np.ndarray:
    """NumPy would take several times as long over each record."""
    names = c.OPERATION.names or ()
    record = struct.Struct("".join(c.OPERATION[name].char for name in names) + "0q")  # both align as C does
    rows = itertools.starmap(record.pack, map(operator.attrgetter(*names), operations))
    return np.frombuffer(bytearray().join(rows), c.OPERATION)
