"""A launch's arguments as the bytes that its kernel expects, for the tracer and for a card alike."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from dse.errors import InputError, UnsupportedError
from dse.ptx import Function, Variable, tensor_maps
from dse.ptx.lowering.context import align
from dse.ptx.lowering.emitter import TYPES, bits_of, is_real
from dse.ptx.syntax import type_bytes
from dse.spec.launch import ELEMENT_BYTES, Argument, Buffer, Launch, Pointer, Scalar, Struct, TensorMap, Texture

POINTER_BYTES = 8
_MAP_ALIGNMENT = 64
Pointee = Buffer | Texture | TensorMap | Pointer


class Packed(NamedTuple):
    """One parameter or variable."""

    data: bytes  # with zeros where addresses go
    pointees: tuple[tuple[int, Pointee], ...]  # each with the offset of its address, which a tensor map starts with
    alignment: int

    def with_addresses(self, addresses: Iterable[int]) -> bytes:
        data = bytearray(self.data)
        for (offset, _), address in zip(self.pointees, addresses, strict=True):
            data[offset : offset + POINTER_BYTES] = address.to_bytes(POINTER_BYTES, "little")
        return bytes(data)


def pack_parameters(kernel: Function, launch: Launch, pointers: Collection[str] = ()) -> list[Packed]:
    """`pointers` names the parameters that the kernel is known to use as such."""
    entry, parameters, packed = launch.variant.entry, kernel.parameters, []
    if len(launch.args) != len(parameters):
        raise InputError(f"{entry} takes {len(parameters)} arguments, but args has {len(launch.args)}")
    for number, (parameter, argument) in enumerate(zip(parameters, launch.args, strict=True), 1):
        place = f"argument {number} of {entry}"
        if (parameter.is_pointer or parameter.name in pointers) and isinstance(argument, Scalar) and argument.value:
            raise InputError(f"{place} is a pointer, but args gives a scalar; write it like f32[n]")
        packed.append(_fit(argument, parameter, place, "args"))
    return packed


def pack_variable(variable: Variable, launch: Launch) -> tuple[str, Buffer | Packed | None]:
    """Its name in `constants`, and what that gives it. A buffer is the variable's own contents."""
    given = ((name, argument) for name, argument in launch.constants if _is_called(variable.name, name))
    name, argument = next(given, (variable.name, None))
    if argument is None:
        return name, None
    if isinstance(argument, Buffer):
        # PTX does not tell a pointer from an integer of 64 bits.
        is_one_integer = argument.type in ("i64", "u64") and argument.count == 1
        if variable.is_array or variable.type != "u64" or is_one_integer:
            if argument.bytes > variable.bytes:
                raise InputError(f"{name} has {variable.bytes:,} bytes, but constants gives it {argument.bytes:,}")
            return name, argument
    return name, _fit(argument, variable, f"{name} of {launch.variant.entry}", "constants")


def absent_variables(symbols: Collection[str], launch: Launch) -> list[str]:
    """Warnings, since perhaps only some of the defines keep a variable."""
    absent = (name for name, _ in launch.constants if not any(_is_called(symbol, name) for symbol in symbols))
    return [f"constants gives {name}, but the compiled source has no such variable" for name in absent]


def _is_called(symbol: str, name: str) -> bool:
    """Whether this is a symbol's name in the source. C++ mangles the names in namespaces."""
    mangled = "".join(f"{len(part)}{part}" for part in name.split("::"))
    return symbol == name or (symbol.startswith("_Z") and symbol.endswith((mangled, f"{mangled}E")))


def _fit(argument: Argument, variable: Variable, place: str, key: str) -> Packed:
    if isinstance(argument, Scalar) and not variable.is_array:
        argument = Scalar(argument.value, variable.type)
    elif isinstance(argument, Scalar) and not argument.type:
        if variable.bytes > 2 and argument.value:
            raise InputError(f"{place} is {_kind(variable)}, but {key} gives a scalar; list its fields")
        if not argument.value and not _is_tensor_map(variable):
            return Packed(bytes(variable.bytes), (), variable.alignment)
        argument = Scalar(argument.value, "f16" if variable.bytes == 2 else "u8")  # `half` is a struct
    packed = _pack(argument, place)
    # A struct that asks for a wider alignment than its fields do is padded to it. A variable may be given in part.
    spare = variable.bytes - len(packed.data)
    points_with_a_real = isinstance(argument, Buffer | Texture | Pointer) and variable.type == "f64"
    if spare >= 0 and (spare < variable.alignment or key == "constants") and not points_with_a_real:
        return packed._replace(data=packed.data + bytes(spare))
    given = f"struct of {len(packed.data)} bytes" if isinstance(argument, Struct) else type(argument).__name__.lower()
    raise InputError(f"{place} is {_kind(variable)}, but {key} gives a {given}")


def _is_tensor_map(variable: Variable) -> bool:
    return variable.bytes == tensor_maps.MAP_BYTES and variable.alignment >= _MAP_ALIGNMENT


def _kind(variable: Variable) -> str:
    if _is_tensor_map(variable):
        return "a tensor map, as in tensor_map(f16[m, k], [128, 64])"
    if variable.is_array:
        return f"a struct of {variable.bytes} bytes"
    if is_real(TYPES[variable.type]):
        return f"a real number of {8 * variable.bytes} bits"
    return "a pointer or an integer of 64 bits" if variable.bytes == 8 else f"an integer of {8 * variable.bytes} bits"


def _pack(argument: Argument, place: str) -> Packed:
    """As C does: each field lies at the next multiple of its own alignment."""
    if isinstance(argument, Buffer | Texture | Pointer):
        return Packed(bytes(POINTER_BYTES), ((0, argument),), POINTER_BYTES)
    if isinstance(argument, TensorMap):
        element_bytes = ELEMENT_BYTES[argument.buffer.type]
        span_bytes = element_bytes * argument.box[-1] if argument.swizzle_bytes is None else argument.swizzle_bytes
        swizzle_bytes = span_bytes if span_bytes in tensor_maps.SWIZZLE_BYTES else 0
        data = tensor_maps.encode(argument.shape, argument.box, element_bytes, swizzle_bytes)
        return Packed(data, ((0, argument),), _MAP_ALIGNMENT)
    if isinstance(argument, Scalar):
        return _pack_scalar(argument, place)
    data, alignment = b"", 1
    pointees: list[tuple[int, Pointee]] = []
    for field in (_pack(one, place) for one in argument.fields):
        start = align(len(data), field.alignment)
        pointees += [(start + offset, pointee) for offset, pointee in field.pointees]
        data, alignment = data.ljust(start, b"\0") + field.data, max(alignment, field.alignment)
    return Packed(data.ljust(align(len(data), alignment), b"\0"), tuple(pointees), alignment)


def _pack_scalar(scalar: Scalar, place: str) -> Packed:
    if not scalar.type:
        raise InputError(f"{place} has a field with no type; write it like i32({scalar.value})")
    type, size = TYPES[scalar.type], type_bytes(scalar.type)
    value = scalar.value if is_real(type) else int(scalar.value)
    if not is_real(type) and not -(1 << 8 * size - 1) <= value < 1 << 8 * size:
        raise UnsupportedError(f"{place} is {value:,}, which does not fit in {8 * size} bits")
    return Packed(bits_of(value, type).to_bytes(8, "little", signed=True)[:size], (), size)
