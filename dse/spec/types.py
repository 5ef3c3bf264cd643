"""The element types of buffers and scalars, under their short names and their C names."""

from dse.errors import InputError
from dse.spec.launch import ELEMENT_BYTES
from dse.spec.suggest import unknown

_C_NAMES = {
    "f16": ("half", "__half"),
    "bf16": ("__nv_bfloat16", "nv_bfloat16"),
    "f32": ("float",),
    "f64": ("double",),
    "e4m3": ("__nv_fp8_e4m3",),
    "e5m2": ("__nv_fp8_e5m2",),
    "i8": ("char", "signed char", "int8_t"),
    "u8": ("unsigned char", "uchar", "uint8_t", "bool"),
    "i16": ("short", "short int", "int16_t"),
    "u16": ("unsigned short", "unsigned short int", "ushort", "uint16_t"),
    "i32": ("int", "signed", "signed int", "int32_t"),
    "u32": ("unsigned", "unsigned int", "uint", "uint32_t"),
    "i64": ("long", "long int", "long long", "long long int", "int64_t", "ptrdiff_t"),
    "u64": ("unsigned long", "unsigned long int", "unsigned long long", "unsigned long long int", "uint64_t", "size_t"),
}
_VECTOR_STEMS = {
    "char": "i8", "uchar": "u8", "short": "i16", "ushort": "u16", "int": "i32", "uint": "u32",
    "long": "i64", "ulong": "u64", "longlong": "i64", "ulonglong": "u64", "float": "f32", "double": "f64",
}  # fmt: skip
_TYPES = {
    **{name: (short, 1) for short, names in _C_NAMES.items() for name in (short, *names)},
    **{f"{stem}{lanes}": (short, lanes) for stem, short in _VECTOR_STEMS.items() for lanes in (1, 2, 3, 4)},
    **{f"{name}2": (short, 2) for short in ("f16", "bf16") for name in _C_NAMES[short]},
}


def element_type(name: object) -> tuple[str, int]:
    """The short name of a type's elements, and how many it has: `float4` is four of `f32`."""
    spelling = " ".join(str(name).split()).removeprefix("const ").removeprefix("std::")
    if spelling not in _TYPES:
        raise InputError(unknown("type", name, _TYPES))
    return _TYPES[spelling]


def sizeof(name: object) -> int:
    short, lanes = element_type(name)
    return ELEMENT_BYTES[short] * lanes


def is_type(name: str) -> bool:
    return name in _TYPES
