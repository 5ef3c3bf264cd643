"""Allocations, arrays, and textures."""

import struct
from typing import NamedTuple

from dse.capture.caller import Rows
from dse.capture.execute import Texture
from dse.capture.memory import Allocation
from dse.capture.runtime.device import free_bytes
from dse.capture.runtime.process import CudaError, Process, answers
from dse.errors import DseError
from dse.ptx import tensor_maps

_PITCH_BYTES = 512
_LAYERED = 1
_ARRAY, _LINEAR = 0, 2  # kinds of resource
_ADDRESS_MODES = ("wrap", "clamp", "mirror", "border")
_MAP_ELEMENT_BITS = (8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6)  # by CUtensorMapDataType
_FORMAT = struct.Struct("5i")  # the bits of four channels, and their kind


class Array(NamedTuple):
    allocation: Allocation
    format: bytes
    width: int
    height: int  # 0 if it has none
    depth: int
    flags: int

    @property
    def pitch(self) -> int:
        return self.width * texel_bytes(self.format)


def texel_bytes(format: bytes) -> int:
    return sum(_FORMAT.unpack(format)[:4]) // 8


def _allocate(process: Process, size: int, host_sees: bool = False) -> Allocation:
    try:
        if host_sees or size <= free_bytes(process):
            return process.card.memory.allocate(size, host_sees)
    except MemoryError:
        pass
    process.card.faults["memory"] = f"an allocation of {size:,} B failed, since the card has too little memory left"
    raise CudaError("MemoryAllocation")


@answers("cudaMalloc cudaMallocAsync cudaMallocFromPoolAsync")
def malloc(process: Process, out: int, size: int) -> None:
    process.caller.set(out, size and _allocate(process, size).address)


@answers("cudaMallocHost cudaHostAlloc cudaMallocManaged")
def malloc_shared(process: Process, out: int, size: int) -> None:
    process.caller.set(out, size and _allocate(process, size, host_sees=True).address)


def _pitched(process: Process, width: int, rows: int) -> tuple[int, int]:
    pitch = -(-width // _PITCH_BYTES) * _PITCH_BYTES
    return _allocate(process, pitch * rows).address, pitch


@answers("cudaMallocPitch")
def malloc_pitch(process: Process, out: int, pitch_out: int, width: int, height: int) -> None:
    address, pitch = _pitched(process, width, height)
    process.caller.set(out, address)
    process.caller.set(pitch_out, pitch)


@answers("cudaMalloc3D")
def malloc_3d(process: Process, out: int, extent: tuple[int, int, int]) -> None:
    width, height, depth = extent
    process.caller.write(out, struct.pack("4Q", *_pitched(process, width, height * depth), width, height))


def _free(process: Process, address: int) -> None:
    if address:
        if address not in process.card.memory.live:
            raise CudaError("InvalidValue")
        process.card.memory.free(process.card.memory.live[address])


@answers("cudaFree cudaFreeHost")
def free(process: Process, address: int) -> None:
    process.wait(process.card.order.issued)
    _free(process, address)


@answers("cudaFreeAsync")
def free_later(process: Process, address: int) -> None:
    if not process.capturing:  # a graph keeps its memory for every launch
        _free(process, address)


@answers("cudaHostRegister")
def register(process: Process, address: int, size: int) -> None:
    process.registered[address] = size


@answers("cudaHostUnregister")
def unregister(process: Process, address: int) -> None:
    process.registered.pop(address, None)
    process.twins.pop(address, None)


@answers("cudaHostGetDevicePointer")
def device_pointer(process: Process, out: int, address: int) -> None:
    for start, size in process.registered.items():
        if start <= address < start + size:
            if start not in process.twins:
                process.twins[start] = Rows(_allocate(process, size, host_sees=True).address, size)
                process.caller.copy(process.twins[start], Rows(start, size))
            address += process.twins[start].address - start
            break
    process.caller.set(out, address)


@answers("cudaPointerGetAttributes")
def pointer_attributes(process: Process, out: int, address: int) -> None:
    owner = process.card.memory.owner(address)
    seen = not owner or owner.host_sees
    members = {"type": 2 - seen if owner else 0, "devicePointer": address * bool(owner), "hostPointer": address * seen}
    process.caller.write(out, process.toolkit.packed("cudaPointerAttributes", members))


@answers("cudaCreateChannelDesc")
def channel_format(_: Process, x: int, y: int, z: int, w: int, kind: int) -> bytes:
    return _FORMAT.pack(x, y, z, w, kind)


@answers("cudaGetChannelDesc")
def format_of(process: Process, out: int, array: int) -> None:
    process.caller.write(out, process.get(array, Array).format)


@answers("cudaMalloc3DArray")
def malloc_array_3d(process: Process, out: int, format_at: int, extent: tuple[int, int, int], flags: int) -> None:
    format, (width, height, depth) = bytes(process.caller.read(format_at, _FORMAT.size)), extent
    allocation = _allocate(process, texel_bytes(format) * width * max(1, height) * max(1, depth))
    process.new(out, Array(allocation, format, *extent, flags))


@answers("cudaMallocArray")
def malloc_array(process: Process, out: int, format_at: int, width: int, height: int, flags: int) -> None:
    malloc_array_3d(process, out, format_at, (width, height, 0), flags)


@answers("cudaFreeArray")
def free_array(process: Process, array: int) -> None:
    if array:
        _free(process, process.get(array, Array).allocation.address)


@answers("cudaCreateTextureObject cudaCreateSurfaceObject")
def create_texture(process: Process, out: int, resource_at: int, reading_at: int = 0) -> None:
    """Its handle is the address of an allocation of its own, so that it is found wherever pointers are."""
    memory, resource = process.card.memory, process.struct_at("cudaResourceDesc", resource_at)
    if resource["resType"] == _ARRAY:
        array = process.get(resource["res.array.array"], Array)
        address, format, pitch, layered = array.allocation.address, array.format, array.pitch, array.flags & _LAYERED
        sides = array.width, array.height, array.depth
    else:
        address, format, pitch, width, height = (
            resource[f"res.pitch2D.{name}"] for name in ("devPtr", "desc", "pitchInBytes", "width", "height")
        )
        sides, layered = (width, height, 0), False
    if not (texels := memory.owner(address)):
        raise CudaError("InvalidValue")
    if resource["resType"] == _LINEAR:
        pitch = min(resource["res.linear.sizeInBytes"], texels.address + texels.bytes - address)
        sides = pitch // texel_bytes(format), 0, 0
    *bits, kind = _FORMAT.unpack(format)
    reading = process.struct_at("cudaTextureDesc", reading_at) if reading_at else {}
    handle = _allocate(process, 8)
    handle.texels = texels
    modes = tuple(_ADDRESS_MODES[mode % 4] for mode in struct.unpack("3i", reading.get("addressMode", bytes(12))))
    if "border" in modes and any(reading["borderColor"]):
        raise DseError("the program gives a texture a border colour, which the stand-in for CUDA does not have")
    memory.device.textures[handle.address] = Texture(
        address=address,
        width=sides[0],
        height=sides[1],
        depth=sides[2],
        pitch_bytes=pitch,
        layered=bool(layered),
        type=f"{'suf'[min(kind, 2)]}{bits[0]}",
        channels=sum(map(bool, bits)),
        address_modes=modes,
        linear_filter=bool(reading.get("filterMode")),
        normalised_coordinates=bool(reading.get("normalizedCoords")),
        normalised_read=bool(reading.get("readMode")),
    )
    process.caller.set(out, handle.address)


@answers("cudaDestroyTextureObject cudaDestroySurfaceObject")
def destroy_texture(process: Process, handle: int) -> None:
    _free(process, handle)


@answers("cuTensorMapEncodeTiled")
def encode_tensor_map(
    process: Process, out: int, type: int, rank: int, address: int, sizes: int, strides: int, box: int,
    _element_strides: int, _interleave: int, swizzle: int,
) -> None:  # fmt: skip
    """In the tracer's layout, so that it is a struct like any other."""
    entries = {
        "global_address": [address],
        "global_dim": process.caller.words(sizes, rank),
        "global_stride": process.caller.words(strides, rank - 1),
        "box_dim": struct.unpack(f"{rank}I", process.caller.read(box, 4 * rank)),
        "elemtype": [tensor_maps.ELEMENT_BITS.index(_MAP_ELEMENT_BITS[type])],
        "swizzle_mode": [swizzle],
    }
    process.caller.write(out, tensor_maps.packed(entries))
