"""Loads, stores, atomics, copies and texture fetches.

Each gives an ACCESS, which logs the request, and other operations that move the values, which are seldom needed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from dse.ptx import Address, Operand
from dse.ptx import codes as c
from dse.ptx.codes import ATOMIC, LOAD, READ_ONLY_LOAD, STORE
from dse.ptx.lowering.arithmetic import is_paired, parts
from dse.ptx.lowering.context import WINDOWS, Context, UnknownFormError
from dse.ptx.lowering.emitter import is_real, width
from dse.ptx.lowering.integers import insert, low_ones
from dse.ptx.operands import flatten

_POLLING = ("volatile", "relaxed", "acquire", "release", "cv", "mmio")
_INTEGER_ATOMICS = {
    "add": c.ADD, "and": c.AND, "or": c.OR, "xor": c.XOR, "min": c.MINIMUM, "max": c.MAXIMUM, "inc": c.INCREMENT,
    "dec": c.DECREMENT, "exch": c.EXCHANGE, "cas": c.COMPARE_AND_SWAP,
}  # fmt: skip
_REAL_ATOMICS = {"add": c.REAL_ADD, "min": c.REAL_MINIMUM, "max": c.REAL_MAXIMUM}


class TextureDescriptor(NamedTuple):
    """What a texture object points to, eight bytes a field."""

    texels: int
    as_reals: int  # the same texels as f32, and as 32-bit integers
    as_integers: int
    channels: int
    texel_bytes: int
    width: int
    height: int
    depth: int


class Place(NamedTuple):
    register: int
    offset: int = 0
    window: int = c.NOWHERE


def place_of(at: Context, operand: Operand, space: str | None = None) -> Place:
    assert isinstance(operand, Address)
    variable = at.variables.get(operand.base or "") or at.out.module.variables.get(operand.base or "")
    space = variable.space if variable else space or at.choice((*WINDOWS, "param"))
    if space == "param" and not at.function.is_entry:
        space = "local"
    return Place(at.value(operand.base or 0), operand.offset, WINDOWS.get(space or "", c.NOWHERE))


def touch(at: Context, code: int, place: Place, bytes: int, *values: int, skip: int = 0, **fields: Any) -> int:
    """Emits a memory operation, `skip` bytes past a place."""
    fields = {"guard": at.guard, "polls": code == c.ATOMIC_VALUE or at.choice(_POLLING) is not None} | fields
    return at.out.emit(
        code, place.register, *values, offset=place.offset + skip, window=place.window, bytes=bytes, **fields
    )


def log(
    at: Context, kind: int, place: Place, bytes: int, *, condition: int = c.ZERO, values: tuple[int, ...] = ()
) -> None:
    """Logs a request by the lanes that pass the guard and the condition."""
    guard = at.out.emit(c.AND, at.guard, condition) if at.guard and condition else at.guard or condition
    touch(at, c.ACCESS, place, bytes, *values, mode=kind, guard=guard, site=len(at.out.sites))
    at.out.sites.append((at.function.name, at.position))


def _element_bytes(at: Context) -> int:
    return width(at.type) // 8


def _call_parameter(at: Context, operand: Operand, element: int) -> tuple[int, int] | None:
    """The register and the bit at which an element lies, if the address is that of a call's parameter."""
    if not isinstance(operand, Address) or operand.base in at.out.parameter_offsets:
        return None
    variable = at.variables.get(operand.base or "")
    if not variable or variable.space != "param":
        return None
    word, byte = divmod(operand.offset + element * _element_bytes(at), 8)
    return at.words(variable)[word], 8 * byte


def _load(at: Context) -> None:
    results, address = parts(at.operands[0]), at.operands[1]
    bytes = _element_bytes(at)
    type = -8 * bytes if at.type < 0 else 8 * bytes
    held = [_call_parameter(at, address, element) for element in range(len(results))]
    if all(held):
        at.assign(*(at.out.field(word, start, type) for word, start in filter(None, held)))
        return
    place = place_of(at, address)
    if "param" not in at.modifiers or (at.function.is_entry and place.register not in at.out.constants):
        log(at, READ_ONLY_LOAD if "nc" in at.modifiers or at.base == "ldu" else LOAD, place, bytes * len(results))
    values = [touch(at, c.LOAD_VALUE, place, bytes, skip=element * bytes) for element in range(len(results))]
    at.assign(*(at.out.field(value, 0, type) if c.S64 < type < 0 else value for value in values))
    if "param" in at.modifiers and bytes == 8 and place.register in at.out.constants:
        for element, name in enumerate(results):  # each pointer that is passed has a buffer of its own
            at.out.objects[at.registers[name]] = (
                at.out.constants[place.register] % (1 << 32) + place.offset + 8 * element
            )


def _store(at: Context) -> None:
    out, bytes = at.out, _element_bytes(at)
    address, values = at.operands[0], [at.value(part, at.type) for part in parts(at.operands[1])]
    held = [_call_parameter(at, address, element) for element in range(len(values))]
    if all(held):
        for value, (word, start) in zip(values, filter(None, held), strict=True):
            whole = bytes == 8 or not (start or at.variables[getattr(address, "base", "")].is_array)
            at.copy(word, value if whole else insert(at, value, word, out.constant(start), out.constant(8 * bytes)))
        return
    place = place_of(at, address)
    log(at, STORE, place, bytes * len(values))
    for element, value in enumerate(values):
        touch(at, c.STORE_VALUE, place, bytes, value, skip=element * bytes)


def _atomic(at: Context) -> None:
    address, operand, *others = at.operands[at.base == "atom" :]
    table = _REAL_ATOMICS if is_real(at.type) else _INTEGER_ATOMICS
    mode, place, bytes = table[at.choice(table) or ""], place_of(at, address), width(at.type) // 8
    values = [at.value(part, at.type) for part in parts(operand)]
    if is_paired(at):
        values = [at.out.field(value, start, c.U16) for value in values for start in (0, 16)]
    swap = [at.value(others[0], at.type)] if mode == c.COMPARE_AND_SWAP else []
    log(at, ATOMIC, place, bytes * len(values))
    flushes = at.type == c.F32 and place.window != c.SHARED
    how = {"mode": mode, "type": at.type, "flushes": flushes, "site": len(at.out.sites) - 1}
    olds = [
        touch(at, c.ATOMIC_VALUE, place, bytes, value, *swap, skip=element * bytes, **how)
        for element, value in enumerate(values)
    ]
    if is_paired(at):
        olds = [at.out.pack(olds[first : first + 2], 16) for first in range(0, len(olds), 2)]
    if at.base == "atom":
        at.assign(*olds)


def _copy(at: Context) -> None:
    """`cp.async`. What lies past the source's size is filled with zeros, and a size of zero reads nothing."""
    out = at.out
    target, source = place_of(at, at.operands[0], "shared"), place_of(at, at.operands[1], "global")
    bytes = out.constants[at.value(at.operands[2])]
    sizes = at.operands[3 : -1 if "L2::cache_hint" in at.instruction.modifiers else None]
    size, reads = out.constant(bytes), c.ZERO
    if sizes:
        ignores = at.function.register_type(str(sizes[0]).lstrip("!")) == "pred"
        size = out.emit(c.SELECT, c.ZERO, size, at.value(sizes[0])) if ignores else at.value(sizes[0])
        reads = out.compare("ne", size, c.ZERO, c.U32)
    log(at, LOAD, source, bytes, condition=reads)
    log(at, STORE, target, bytes)
    piece = min(bytes, 8)
    for skip in range(0, bytes, piece):
        value = touch(at, c.LOAD_VALUE, source, piece, skip=skip)
        if sizes:
            kept_bytes = out.emit(c.MAXIMUM, out.immediate(c.ADD, size, -skip), type=c.S32)
            value = out.emit(c.AND, value, low_ones(at, out.immediate(c.SHIFT_LEFT, kept_bytes, 3)))
        touch(at, c.STORE_VALUE, target, piece, value, skip=skip)


def _texture(at: Context) -> None:
    """Coordinates count texels and are clamped. A layer is the last dimension."""
    out, address = at.out, at.operands[1]
    geometry = at.choice(("1d", "2d", "3d", "a1d", "a2d"))
    assert isinstance(address, Address) and geometry
    if address.base in out.module.variables:
        raise UnknownFormError("a texture reference; give it a texture object")
    if len(results := flatten(at.operands[:1])) != 4:
        raise UnknownFormError("a test of residency")
    handle, fields = place_of(at, address), range(len(TextureDescriptor._fields))
    texture = TextureDescriptor(*(touch(at, c.LOAD_VALUE, handle, 8, skip=8 * field) for field in fields))
    layers, gathers, type = geometry.startswith("a"), at.base == "tld4", at.types[-1]
    coordinates = [at.value(operand, type) for operand in address.coordinates[layers:][: int(geometry[-2])]]
    if gathers:
        coordinates = [out.real(c.REAL_ADD, type, x, out.constant(-0.5, type)) for x in coordinates]
    coordinates = [out.emit(c.ROUND, x, type=c.S32, source_type=type, mode=c.DOWNWARD) for x in coordinates]
    coordinates += [at.value(layer) for layer in address.coordinates[:layers]]

    def texel(*shifts: int) -> int:
        index = c.ZERO
        for x, shift, extent in reversed(list(zip(coordinates, (*shifts, 0), texture[-3:], strict=False))):
            inside = out.clamp(out.immediate(c.ADD, x, shift), c.ZERO, out.immediate(c.ADD, extent, -1), c.S32)
            index = out.emit(c.MULTIPLY_ADD, index, extent, inside)
        return index

    def read(index: int, channel: int) -> int:
        last = out.immediate(c.ADD, texture.channels, -1)  # stands in for the channels that a texel lacks
        index = out.emit(c.MULTIPLY_ADD, index, texture.channels, out.clamp(out.constant(channel), c.ZERO, last, c.S32))
        first = texture.as_reals if is_real(at.type) else texture.as_integers
        value = touch(at, c.LOAD_VALUE, Place(out.emit(c.MULTIPLY_ADD, index, out.constant(4), first)), 4)
        return out.convert(value, c.F32, c.F16) if at.type == c.F16 else value

    index = texel(0, 0)
    log(at, READ_ONLY_LOAD, Place(out.emit(c.MULTIPLY_ADD, index, texture.texel_bytes, texture.texels)), 0)
    if gathers:
        channel = "rgba".index(at.choice(tuple("rgba")) or "r")
        values = [read(corner, channel) for corner in (texel(0, 1), texel(1, 1), texel(1, 0), index)]
    else:
        values = [read(index, channel) for channel in range(4)]
    at.operands = (results, *at.operands[1:])
    at.assign(*values)


ACCESS_RULES: dict[str, Callable[[Context], None]] = {
    "ld": _load,
    "ldu": _load,
    "st": _store,
    "atom": _atomic,
    "red": _atomic,
    "cp": _copy,
    "tex": _texture,
    "tld4": _texture,
}
