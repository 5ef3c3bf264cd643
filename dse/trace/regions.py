"""Lays out a launch's memory: its parameters, buffers, textures and variables."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dse.errors import UnsupportedError
from dse.ptx import codes as c
from dse.ptx.lowering.accesses import TextureDescriptor
from dse.ptx.lowering.context import align
from dse.ptx.lowering.emitter import TYPES, bits_of, is_real
from dse.ptx.lowering.program import Program
from dse.ptx.syntax import type_bytes
from dse.spec.launch import ELEMENT_BYTES, Buffer, Launch, Pointer, TensorMap, Texture
from dse.trace.contents import Contents, Value
from dse.trace.interpreter import state as s
from dse.trace.packing import Packed, absent_variables, pack_parameters, pack_variable
from dse.trace.records import BUFFER_SHIFT, CONSTANT_SPACE, GLOBAL_SPACE, LOCAL_SPACE, SHARED_SPACE, TEXTURE_SPACE

_MAX_BUFFER_BYTES = 1 << c.REGION_SHIFT - 1
_GIVE_CONTENTS = "and it steers addresses, branches or loops; give its contents"
_DEFAULT_INTEGERS = (
    f"an integer buffer left at its default of zeros, {_GIVE_CONTENTS} with `= EXPRESSION` or `= file(...)`"
)
_DEFAULT_REALS = (
    f"a buffer left at its default of random numbers in [0, 1), {_GIVE_CONTENTS} with `= EXPRESSION` or `= file(...)`"
)
_UNSET_VARIABLE = f"a variable left at its default of zeros, {_GIVE_CONTENTS} under `constants`"
_NO_SPACE = -1  # what describes a texture
_REACHES = {
    GLOBAL_SPACE: s.DEVICE_WIDE, TEXTURE_SPACE: s.DEVICE_WIDE, LOCAL_SPACE: s.PER_THREAD,
    SHARED_SPACE: s.ON_CHIP, CONSTANT_SPACE: s.ON_CHIP, _NO_SPACE: s.UNLOGGED,
}  # fmt: skip


@dataclass
class Region:
    name: str
    space: int
    bytes: int
    element_bytes: int = 8
    operations: tuple[int, int] = (0, 0)
    result: int = c.ZERO
    buffer: Buffer | None = None  # that gives its contents
    default: str = ""  # what it is, if nothing gives them
    shape: tuple[int, ...] = ()  # of a texture


class Regions:
    """Raises InputError if the arguments don't fit the kernel's parameters."""

    def __init__(self, program: Program, launch: Launch) -> None:
        self.kernel = launch.variant.entry
        self.contents = Contents()
        self.warnings = absent_variables(program.symbols, launch)
        self.seeds: dict[tuple[str, int], int] = {}  # of buffers, by a symbol and the offset of their address in it
        self.all = [
            Region("", GLOBAL_SPACE, 0),
            Region("its shared memory", SHARED_SPACE, program.shared_bytes + launch.dynamic_shared),
            Region("its local memory", LOCAL_SPACE, program.frame_bytes * s.MAX_DEPTH),
            Region("its parameters", CONSTANT_SPACE, 0),
            Region("the heap", GLOBAL_SPACE, c.HEAP_BYTES),
        ]
        self.all += (
            Region(variable.name, CONSTANT_SPACE if variable.space == "const" else GLOBAL_SPACE, variable.bytes)
            for variable in program.variables
        )
        self.first_argument = len(self.all)
        for name, buffer in launch.buffers:
            self.seeds[f"&{name}", 0] = self._next_seed
            self._add(self._fill(Region(f"the buffer {name}", GLOBAL_SPACE, 0), buffer))
        self._hold(self.all[c.PARAMETERS], self._parameters(program, launch))
        self._fill_variables(program, launch)

    def table(self) -> tuple[np.ndarray, list[int]]:
        """The interpreter's table, and the region of each buffer: arguments first, and the heap and nowhere last."""
        numbers = (*range(self.first_argument, len(self.all)), *range(c.FIRST_VARIABLE, self.first_argument))
        buffers = [
            number for number in (*numbers, c.HEAP, c.NOWHERE) if _REACHES[self.all[number].space] == s.DEVICE_WIDE
        ]
        origins = {number: index + 1 << BUFFER_SHIFT for index, number in enumerate(buffers)}
        rows, constant_bytes = [], 0
        for number, region in enumerate(self.all):
            origin = origins.get(number, 0)
            if region.space == CONSTANT_SPACE:
                origin, constant_bytes = constant_bytes, align(constant_bytes + region.bytes, 16)
            rows.append(
                (
                    region.space,
                    _REACHES[region.space],
                    origin,
                    region.bytes,
                    region.element_bytes,
                    *region.operations,
                    region.result,
                    0,
                    0,
                )
            )
        return np.array(rows, s.REGION), buffers

    def _describe(self, region: Region, element_bytes: int, element: Callable[[], int]) -> None:
        first = len(self.contents.operations)
        region.element_bytes, region.result = element_bytes, element()
        region.operations = first, len(self.contents.operations)

    def _hold(self, region: Region, data: bytes) -> None:
        region.bytes = max(region.bytes, len(data))
        words = np.frombuffer(data.ljust(align(max(1, region.bytes), 8), b"\0"), np.int64)
        self._describe(region, 8, lambda: self.contents.fetch(words).register)

    def _add(self, region: Region) -> int:
        """The region's address."""
        self.all.append(region)
        return len(self.all) - 1 << c.REGION_SHIFT

    @property
    def _next_seed(self) -> int:
        return 1 + len(self.contents.operations)

    def _fill(self, region: Region, buffer: Buffer) -> Region:
        if buffer.bytes > _MAX_BUFFER_BYTES:
            raise UnsupportedError(f"{region.name} passes the limit of {_MAX_BUFFER_BYTES:,} bytes")
        buffer = replace(buffer, seed=self._next_seed)
        padded = region.bytes > buffer.bytes
        self._describe(
            region, ELEMENT_BYTES[buffer.type], lambda: self.contents.element(buffer, padded, self.first_argument)
        )
        region.bytes = max(region.bytes, buffer.bytes)
        region.buffer = buffer
        if not (buffer.fill or buffer.file):
            region.default = _DEFAULT_REALS if is_real(TYPES[buffer.type]) else _DEFAULT_INTEGERS
        return region

    def _texture(self, texture: Texture, name: str) -> int:
        texels = self._fill(Region(name, TEXTURE_SPACE, 0, shape=texture.shape), texture.buffer)
        contents, element = self.contents, Value(texels.result, TYPES[texture.buffer.type])
        real = contents.cast(element, c.F32)
        if not is_real(element.type):  # read as a real, an integer is a fraction of its range
            largest = 2.0 ** (abs(element.type) - (element.type < 0)) - 1
            real = contents.real(c.REAL_DIVIDE, c.F32, real, contents.constant(largest, c.F32))
        results, operations = (real, contents.cast(element, c.S32)), (texels.operations[0], len(contents.operations))
        view = replace(texels, space=_NO_SPACE, bytes=4 * texture.buffer.count, element_bytes=4, shape=())
        views = [replace(view, operations=operations, result=result) for result in results]
        addresses = map(self._add, (texels, *views))
        channels = texture.buffer.count // math.prod(texture.shape)
        texels.element_bytes *= channels
        fields = TextureDescriptor._make((*addresses, channels, texels.element_bytes, *(*texture.shape, 1, 1)[:3]))
        descriptor = Region(name, _NO_SPACE, 0)
        self._hold(descriptor, np.array(fields, np.int64).tobytes())
        return self._add(descriptor)

    def _encode(self, packed: Packed, symbol: str, name: str) -> bytes:
        """Gives a region to each buffer or texture that it points to."""
        addresses = []
        for offset, pointee in packed.pointees:
            self.seeds[symbol, offset] = self._next_seed
            if isinstance(pointee, Texture):
                addresses.append(self._texture(pointee, name))
            elif isinstance(pointee, Pointer):
                addresses.append((self.first_argument + pointee.place << c.REGION_SHIFT) + pointee.offset_bytes)
            else:
                buffer = pointee.buffer if isinstance(pointee, TensorMap) else pointee
                addresses.append(self._add(self._fill(Region(name, GLOBAL_SPACE, 0), buffer)))
        return packed.with_addresses(addresses)

    def _parameters(self, program: Program, launch: Launch) -> bytes:
        data = b""
        for index, packed in enumerate(pack_parameters(program.entry, launch, program.pointers)):
            own = self._encode(packed, program.entry.parameters[index].name, f"argument {index + 1}")
            data = data.ljust(program.parameter_offsets[index], b"\0") + own
        return data

    def _fill_variables(self, program: Program, launch: Launch) -> None:
        regions = self.all[c.FIRST_VARIABLE : self.first_argument]
        for variable, region in zip(program.variables, regions, strict=True):
            region.name, given = pack_variable(variable, launch)
            if isinstance(given, Buffer):
                self.seeds[variable.name, 0] = self._next_seed
                self._fill(region, given)
            elif given:
                self._hold(region, self._encode(given, variable.name, region.name))
            elif values := program.initial_values[variable.name]:
                bits = np.array([bits_of(value, TYPES[variable.type]) for value in values], np.int64)
                self._hold(region, bits.astype(f"i{type_bytes(variable.type)}").tobytes())
            else:
                region.default = _UNSET_VARIABLE
