"""Texture fetches and surfaces. Source: the CUDA C++ Programming Guide, "Texture Fetching"."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from dse.capture.execute import operations as o
from dse.capture.execute.device import Texture
from dse.capture.execute.linking import special
from dse.capture.execute.native import WARP, Record, ballot, lanes_of
from dse.capture.execute.state import Step, record
from dse.ptx import Address
from dse.ptx import codes as c
from dse.ptx.lowering.accesses import Place, touch
from dse.ptx.lowering.context import Context, UnknownFormError
from dse.ptx.lowering.emitter import TYPES, is_real, width
from dse.ptx.meaning import real_lane
from dse.ptx.meaning import symbols as s
from dse.ptx.meaning.symbols import Value, select
from dse.ptx.operands import flatten

_MODES = WRAP, CLAMP, MIRROR, BORDER = "wrap", "clamp", "mirror", "border"
_DESCRIPTOR = record(
    "handle texels element_bytes channels sign_bit is_half largest is_linear is_normalised",
    extents=("i8", 3), pitches=("i8", 3), modes=("i8", 3),
)  # fmt: skip
_GATHERED = 0b00_01_11_10  # the corners that `tld4` gives, from the right, with a bit for each axis
_WEIGHT_STEPS = 256.0  # a filter's weights have eight bits of fraction


def descriptors(textures: Mapping[int, Texture]) -> np.ndarray:
    table = np.zeros(len(textures), _DESCRIPTOR)
    for index, (handle, texture) in enumerate(textures.items()):
        type = TYPES[texture.type]
        extents = [max(1, extent) for extent in (texture.width, texture.height, texture.depth)]
        texel_bytes, sign_bit = width(type) // 8 * texture.channels, 1 << -type - 1 if type < 0 else 0
        pitch = texture.pitch_bytes or texel_bytes * extents[0]
        largest = (sign_bit or 1 << width(type)) - 1 if texture.normalised_read and not is_real(type) else 0
        usable = _MODES if texture.normalised_coordinates else (CLAMP, BORDER)
        modes = [_MODES.index(mode if mode in usable else CLAMP) for mode in (*texture.address_modes, CLAMP, CLAMP)[:3]]
        table[index] = (
            extents, (texel_bytes, pitch, pitch * extents[1]), modes, handle, texture.address, width(type) // 8,
            texture.channels, sign_bit, type == c.F16, largest, texture.linear_filter, texture.normalised_coordinates,
        )  # fmt: skip
    return table


def _operands(at: Context, address: object) -> tuple[list[int], int, bool]:
    """The handle, the layer and the coordinates; how many of those there are; and whether there are layers."""
    geometry = at.choice(("1d", "2d", "3d", "a1d", "a2d"))
    if not geometry or not isinstance(address, Address) or address.base in at.out.module.variables:
        raise UnknownFormError
    axes, is_layered = int(geometry[-2]), geometry.startswith("a")
    layer = at.value(address.coordinates[0]) if is_layered else c.ZERO
    coordinates = [at.value(each, at.types[-1]) for each in address.coordinates[is_layered:][:axes]]
    return [at.value(address.base or 0), layer, *coordinates], axes, is_layered


def _fetch(at: Context) -> None:
    """A texture has no smaller levels here, so a level of detail changes nothing."""
    (inputs, *geometry), results = _operands(at, at.operands[1]), flatten(at.operands[:1])
    if len(results) != 4:
        raise UnknownFormError("a test of residency")
    channel = "rgba".index(at.choice(tuple("rgba")) or "r") if at.base == "tld4" else None
    values = special(at, o.TEXTURE, inputs, 4, bits=32, source_type=at.types[-1], detail=(*geometry, channel))
    at.operands = (results, *at.operands[1:])
    at.assign(*(at.out.convert(value, c.F32, c.F16) if at.type == c.F16 else value for value in values))


def _access_surface(at: Context) -> None:
    """With `.trap`, an access outside the surface is a stray one."""
    if "b" not in at.modifiers:
        raise UnknownFormError
    out, loads, bytes = at.out, at.base == "suld", width(at.type) // 8
    (inputs, *geometry), parts = _operands(at, at.operands[loads]), flatten((at.operands[not loads],))
    (address,) = special(
        at, o.SURFACE, inputs, 1, bytes=bytes * len(parts), detail=(*geometry, "clamp" in at.modifiers)
    )
    is_inside = out.compare("ne", address, c.ZERO, c.U64)
    guard = at.guard if "zero" not in at.modifiers else out.emit(c.AND, is_inside, at.guard or is_inside)
    for_each = [{"skip": bytes * index, "guard": guard} for index in range(len(parts))]
    if loads:
        values = [touch(at, c.LOAD_VALUE, Place(address), bytes, **fields) for fields in for_each]
        at.assign(*(out.emit(c.SELECT, value, c.ZERO, is_inside) for value in values))
    else:
        for value, fields in zip([at.value(part, at.type) for part in parts], for_each, strict=True):
            touch(at, c.STORE_VALUE, Place(address), bytes, value, **fields)


TEXTURE_RULES: dict[str, Callable[[Context], None]] = {
    "tex": _fetch, "tld4": _fetch, "suld": _access_surface, "sust": _access_surface,
}  # fmt: skip


class _Sampler:
    """The lanes of a warp that use one texture."""

    def __init__(self, step: Step, texture: Record, lanes: Value) -> None:
        self.step, self.routine, self.texture, self.lanes = step, step.routine, texture, lanes
        self.axes, is_layered = step.form.detail[:2]
        self.extents, self.pitches, self.modes = (
            [self.routine.load(first + 8 * axis) for axis in range(3)]
            for first in (texture.extents, texture.pitches, texture.modes)
        )
        layer = _clamped(_signed(step.source(1)), self.extents[2]) if is_layered else 0
        self.origin = texture.texels + layer * self.pitches[2]

    def locate(self, indices: list[Value]) -> tuple[Value, Value]:
        """The addresses of some texels, and a mask of the lanes for which that is no border."""
        address, inside = self.origin, self.lanes
        for index, extent, pitch, mode in zip(indices, self.extents, self.pitches, self.modes, strict=False):
            is_buffer = self.step.form.source_type != c.F32 and self.axes == 1  # tex1Dfetch gives zero outside
            is_border = (mode == _MODES.index(BORDER)) | is_buffer
            inside &= ballot((index >= 0) & (index < extent) | ~is_border)
            round_once = select(index < 0, index + extent, select(index >= extent, index - extent, index))
            address = address + _clamped(select(mode == _MODES.index(WRAP), round_once, index), extent) * pitch
        return address, inside

    def read(self, indices: list[Value], channel: Value) -> Value:
        """As a register holds it."""
        routine, texture, context = self.routine, self.texture, self.step.context
        address, inside = self.locate(indices)
        address = address + channel * texture.element_bytes
        inside &= ballot((address >= context.device) & (address <= context.device + context.device_bytes - 4))
        places, words = routine.array(address), routine.array(routine.constant([0] * WARP, s.I32))
        with routine.each_bit(select(channel < texture.channels, inside, 0)) as lane:
            words[lane] = routine.load(places[lane], 32)
        bits = words.value.resized(64) & (1 << 8 * texture.element_bytes) - 1
        value = routine.variable((bits ^ texture.sign_bit) - texture.sign_bit)
        with routine.when(texture.is_half != 0):
            value.value = s.single_bits(real_lane.decode(bits, c.F16))
        with routine.when(texture.largest != 0):
            fraction = s.from_signed(value.value) / s.from_signed(texture.largest)
            value.value = s.single_bits(select(fraction < -1.0, -1.0, fraction))
        return value.value

    def coordinate(self, axis: int) -> Value:
        """In texels, and no further outside than makes a difference."""
        x, mode = real_lane.decode(self.step.source(2 + axis), self.step.form.source_type), self.modes[axis]
        extent = s.from_signed(self.extents[axis])
        mirrored = abs(x - 2.0 * s.nearest(x * 0.5))
        x = select(mode == _MODES.index(WRAP), x - s.floor(x), select(mode == _MODES.index(MIRROR), mirrored, x))
        x = select(self.texture.is_normalised != 0, x * extent, x)
        return select(x != x, 0.0, select(x < -1.0, -1.0, select(x > extent + 1.0, extent + 1.0, x)))

    def sample(self) -> list[Value]:
        routine, gathered = self.routine, self.step.form.detail[2]
        coordinates = [self.coordinate(axis) for axis in range(self.axes)]
        is_linear = (self.texture.is_linear != 0) & (self.step.form.source_type == c.F32)
        centred = [select(is_linear | (gathered is not None), x - 0.5, x) for x in coordinates]
        firsts = [s.to_signed(s.floor(x)) for x in centred]
        weights = [s.floor((x - s.floor(x)) * _WEIGHT_STEPS + 0.5) / _WEIGHT_STEPS for x in centred]
        results = [routine.variable(routine.constant([0] * WARP)) for _ in range(4)]
        with routine.each_bit(0b1111 if gathered is not None else (1 << self.texture.channels) - 1) as place:
            corners = select(is_linear, (1 << (1 << self.axes)) - 1, 1)
            if gathered is not None:
                corners = 1 << (routine.constant(_GATHERED) >> 2 * place & 3)
            bits, total = routine.variable(results[0].value), routine.variable(routine.constant([0] * WARP, s.F64))
            with routine.each_bit(corners) as corner:
                sides = [corner >> axis & 1 for axis in range(self.axes)]
                indices = [first + side for first, side in zip(firsts, sides, strict=True)]
                bits.value = self.read(indices, place if gathered is None else routine.constant(gathered))
                share = s.from_single(bits.value)
                for weight, side in zip(weights, sides, strict=True):
                    own = select(side != 0, weight, 1.0 - weight)
                    share = select(own == 0.0, 0.0, share * own)  # whatever the texel is
                total.value += share
            value = select(is_linear & (gathered is None), s.single_bits(total.value), bits.value)
            for index, result in enumerate(results):
                result.value = select(place == index, value, result.value)
        return [result.value for result in results]


def _signed(word: Value) -> Value:
    return word << 32 >> 32


def _clamped(index: Value, extent: Value) -> Value:
    return select(index < 0, 0, select(index < extent, index, extent - 1))


@contextmanager
def _each_texture(step: Step) -> Iterator[_Sampler]:
    """A handle that is none of the device's counts as a stray load."""
    routine, context, handles = step.routine, step.context, step.source(0)
    left, index = routine.variable(step.mask), routine.variable(0)
    with routine.loop() as leave_if:
        leave_if((left.value == 0) | (index.value == context.texture_count))
        texture = Record(routine, context.textures + index.value * _DESCRIPTOR.itemsize, _DESCRIPTOR)
        lanes = left.value & ballot(handles == texture.handle)
        left.value, index.value = left.value & ~lanes, index.value + 1
        with routine.when(lanes != 0):
            yield _Sampler(step, texture, lanes)
    with routine.when(left.value != 0):
        step.report("stray_load", routine.array(handles)[s.trailing_zeros(left.value)])


def fetch(step: Step) -> None:
    with step.each_warp():
        results = [step.routine.variable(step.routine.constant([0] * WARP)) for _ in range(4)]
        with _each_texture(step) as sampler:
            for result, value in zip(results, sampler.sample(), strict=True):
                result.value = select(lanes_of(sampler.lanes), value, result.value)
        for index, result in enumerate(results):
            step.assign(result.value, index)


def locate_in_surface(step: Step) -> None:
    """The first coordinate counts bytes. Outside the surface the address is zero, unless it is clamped."""
    bytes, clamps = step.form.bytes, step.form.detail[2]
    with step.each_warp():
        result = step.routine.variable(step.routine.constant([0] * WARP))
        with _each_texture(step) as surface:
            extents = [surface.extents[0] * surface.pitches[0] - (bytes - 1), *surface.extents[1:]]
            address, inside = surface.origin, surface.lanes
            for axis in range(surface.axes):
                index = _signed(step.source(2 + axis))
                inside &= ballot((index == _clamped(index, extents[axis])) | clamps)
                address = address + _clamped(index, extents[axis]) * (surface.pitches[axis] if axis else 1)
            result.value = select(lanes_of(inside), address, result.value)
        step.assign(result.value)
