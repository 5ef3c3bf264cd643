"""A tensor map's 128 bytes. NVIDIA keeps its own layout secret, so the tracer has this one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

MAP_BYTES, MAX_RANK = 128, 5


class Field(NamedTuple):
    offset: int
    bytes: int  # of each of its entries; the contiguous dimension comes first


# By the names that `tensormap.replace` has for them. The strides are those of the second dimension and on, in bytes.
FIELDS = {
    "global_address": Field(0, 8),
    "global_stride": Field(8, 8),
    "global_dim": Field(40, 4),
    "box_dim": Field(60, 4),
    "elemtype": Field(80, 4),
    "swizzle_mode": Field(84, 4),
}
USED_BYTES = 88
SWIZZLE_BYTES = (0, 32, 64, 128)  # by `swizzle_mode`, which the driver numbers alike

# By `elemtype` (PTX ISA 9.0, "Tensormap new_val validity"). Elements of 4 and 6 bits count as bytes of two.
ELEMENT_BITS = (8, 16, 32, 32, 64, 64, 16, 32, 32, 64, 16, 32, 32, 4, 4, 6)


def encode(shape: tuple[int, ...], box: tuple[int, ...], element_bytes: int, swizzle_bytes: int) -> bytes:
    """Of a dense tensor whose last dimension is contiguous, with zeros where its address goes."""
    strides = [element_bytes * shape[-1]]
    for extent in shape[-2:0:-1]:
        strides.append(strides[-1] * extent)
    entries: dict[str, Sequence[int]] = {
        "global_stride": strides,
        "global_dim": shape[::-1],
        "box_dim": box[::-1],
        "elemtype": [ELEMENT_BITS.index(8 * element_bytes)],
        "swizzle_mode": [SWIZZLE_BYTES.index(swizzle_bytes)],
    }
    return packed(entries)


def packed(entries: Mapping[str, Sequence[int]]) -> bytes:
    data = bytearray(MAP_BYTES)
    for name, values in entries.items():
        offset, size = FIELDS[name]
        data[offset : offset + size * len(values)] = b"".join(value.to_bytes(size, "little") for value in values)
    return bytes(data)
