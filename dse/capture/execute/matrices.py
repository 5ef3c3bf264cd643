"""Tensor-core instructions. Source of the fragments' layouts: the PTX ISA, "Warp Level Matrix Multiply-Accumulate".

The ISA does not say how `wmma` lays its fragments out, so they are laid out as those of `mma`.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from dse.capture.execute import operations as o
from dse.capture.execute.linking import special
from dse.capture.execute.native import WARP
from dse.capture.execute.state import Step
from dse.ptx import codes as c
from dse.ptx.lowering.accesses import place_of, touch
from dse.ptx.lowering.arithmetic import parts
from dse.ptx.lowering.context import Context, UnknownFormError
from dse.ptx.lowering.emitter import TYPES, is_real, width
from dse.ptx.lowering.matrices import move_matrices
from dse.ptx.meaning import real_lane
from dse.ptx.meaning.integer_lane import extend, ones
from dse.ptx.meaning.symbols import F32, F64, Value, intrinsic, select

_TYPES = TYPES | {"e4m3": c.E4M3, "e5m2": c.E5M2}
_UNKNOWN = ("b1", "sp", "kind", "e3m2", "e2m3", "e2m1", "rz", "rm", "rp")


class Fragment(NamedTuple):
    """A matrix, spread over a warp in tiles of eight lines, with four lanes along each line.

    The lines of the second factor are its columns, and those of the others their rows.
    """

    lines: int
    length: int
    type: int
    role: str  # a, b or c

    @property
    def packed(self) -> int:
        """The elements in a register."""
        return max(1, 32 // width(self.type))

    @property
    def run(self) -> int:
        """The elements that a lane has of each tile."""
        return 2 if self.role == "c" else self.packed

    @property
    def slots(self) -> range:
        return range(self.lines * self.length // WARP)

    def place(self, slot: int, lane: int = 0) -> tuple[int, int]:
        """The line of one of a lane's elements, and how far along that it is."""
        tile, element = divmod(slot, self.run)
        if self.role == "b":
            down, along = divmod(tile, self.length // (4 * self.run))
        else:
            along, down = divmod(tile, self.lines // 8)
        return 8 * down + lane // 4, (4 * along + lane % 4) * self.run + element


def _fragment(at: Context, role: str, type: int) -> Fragment:
    shape = next(filter(None, map(re.compile(r"m(\d+)n(\d+)k(\d+)").fullmatch, at.modifiers)))
    m, n, k = map(int, shape.groups())
    fragment = Fragment(n if role == "b" else m, n if role == "c" else k, type, role)
    if fragment.length < 4 * fragment.run:  # Volta's four products at once
        raise UnknownFormError
    return fragment


def _types(at: Context) -> list[int]:
    if at.choice(_UNKNOWN):
        raise UnknownFormError
    return [_TYPES[word] for word in at.modifiers if word in _TYPES]


def _multiply(at: Context) -> None:
    types = _types(at)
    types = [types[0], c.F16, c.F16, types[1]] if len(types) == 2 else types
    if "satfinite" in at.modifiers and is_real(types[0]):
        raise UnknownFormError
    fragments = tuple(_fragment(at, role, type) for role, type in zip("cabc", types, strict=True))
    inputs = [
        at.value(part, fragment.type if fragment.packed == 1 else c.U32)
        for fragment, operand in zip(fragments[1:], at.operands[1:], strict=True)
        for part in parts(operand)[: len(fragment.slots) // fragment.packed]
    ]
    how = {"bits": max(32, width(types[0])), "mode": int("satfinite" in at.modifiers), "detail": fragments}
    at.assign(*special(at, o.MATRIX_PRODUCT, inputs, len(parts(at.operands[0])), **how))


def _move_tile(at: Context) -> None:
    """A fragment with more registers than it needs holds its elements again."""
    out, loads, role = at.out, "load" in at.modifiers, at.choice(("a", "b")) or "c"
    fragment, place = _fragment(at, role, *_types(at)), place_of(at, at.operands[loads])
    bits, lines_are_whole = width(fragment.type), ("row" in at.modifiers) != (role == "b")
    usual = fragment.length if lines_are_whole else fragment.lines
    stride = out.field(at.value(at.operands[2] if len(at.operands) > 2 else usual), 0, c.U32)
    together = fragment.packed if lines_are_whole else 1
    own_line = out.immediate(c.SHIFT_RIGHT, at.lane(), 2)
    own_start = out.emit(c.MULTIPLY_ADD, out.immediate(c.AND, c.THREAD, 3), out.constant(fragment.run))
    registers, pieces = parts(at.operands[not loads]), []
    for slot in fragment.slots[::together]:
        line, along = map(out.immediate, (c.ADD, c.ADD), (own_line, own_start), fragment.place(slot))
        index = out.emit(c.MULTIPLY_ADD, *((line, stride, along) if lines_are_whole else (along, stride, line)))
        offset = out.immediate(c.SHIFT_RIGHT, out.emit(c.MULTIPLY_ADD, index, out.constant(bits)), 3)
        own = place._replace(register=out.emit(c.ADD, place.register, offset))
        if loads:
            pieces.append(touch(at, c.LOAD_VALUE, own, together * bits // 8))
        else:
            register = at.value(registers[slot // fragment.packed], fragment.type if bits > 16 else c.U32)
            value = out.immediate(c.SHIFT_RIGHT, register, slot % fragment.packed * bits)
            touch(at, c.STORE_VALUE, own, together * bits // 8, value)
    if loads:
        count = fragment.packed // together
        values = [out.pack(pieces[first : first + count], together * bits) for first in range(0, len(pieces), count)]
        at.assign(*(values[index % len(values)] for index in range(len(registers))))


def _move_matrices(at: Context) -> None:
    if "m8n8" not in at.modifiers:
        raise UnknownFormError
    move_matrices(at)


MATRIX_RULES: dict[str, Callable[[Context], None]] = {
    "mma": _multiply,
    "wmma": lambda at: _multiply(at) if "mma" in at.modifiers else _move_tile(at),
    "ldmatrix": _move_matrices,
    "stmatrix": _move_matrices,
}


def _number(bits: Value, type: int) -> Value:
    """In the type that sums are made in."""
    if not is_real(type):
        return extend(bits, type)
    real = real_lane.decode(bits & -(1 << 13), c.F32) if type == c.TF32 else real_lane.decode(bits, type)
    return real if type == c.F64 else real.cast("fptrunc", F32)


def _bits(number: Value, type: int, saturates: bool) -> Any:
    if is_real(type):
        return real_lane.encode(number if type == c.F64 else number.cast("fpext", F64), type, c.NEAREST)
    return select(number < -(1 << 31), 1 << 31, select(number < 1 << 31, number, ones(31))) if saturates else number


def multiply(step: Step) -> None:
    """Sums are made in order and rounded to nearest. The ISA leaves both open, so a card's last bits may differ."""
    result, *sources = step.form.detail
    with step.each_warp():
        numbers, register = [], 0
        for fragment in sources:
            places = (divmod(slot, fragment.packed) for slot in fragment.slots)
            bits = (step.source(register + own) >> part * width(fragment.type) for own, part in places)
            numbers.append([_number(each, fragment.type) for each in bits])
            register += len(fragment.slots) // fragment.packed
        holders = [
            {each.place(slot, lane): (slot, lane) for slot in each.slots for lane in range(WARP)} for each in sources
        ]

        def gathered(factor: int, slot: int, k: int) -> Value:
            """For each lane's element of the result, what it needs of a factor. All lanes hold that in one slot."""
            slots, lanes = zip(
                *(holders[factor][result.place(slot, lane)[factor], k] for lane in range(WARP)), strict=True
            )
            return numbers[factor][slots[0]].shuffled(lanes)

        registers: list[Any] = [0] * len(step.form.results)
        for slot, total in zip(result.slots, numbers[2], strict=True):
            for k in range(sources[0].length):
                a, b = gathered(0, slot, k), gathered(1, slot, k)
                total = intrinsic("fma", a, b, total) if total.is_real else a * b + total
            own, part = divmod(slot, result.packed)
            bits = _bits(total, result.type, bool(step.form.mode)) & ones(width(result.type))
            registers[own] |= bits << part * width(result.type)
        for index, value in enumerate(registers):
            step.assign(value, index)
