"""Copies and memsets. Their direction follows from the addresses."""

import struct
from typing import Any

from dse.capture.caller import Rows
from dse.capture.memory import is_on_device
from dse.capture.order import Stream
from dse.capture.runtime.kernels import variable_at
from dse.capture.runtime.process import CudaError, Process, Task, answers
from dse.capture.runtime.storage import Array, texel_bytes

_TO_DEVICE, _TO_HOST, _ON_DEVICE = 1, 2, 3


def _check(process: Process, rows: Rows, must_be_on_device: bool = False) -> None:
    owner = process.card.memory.owner(rows.address)
    if owner and 0 <= rows.address - owner.address <= owner.bytes - rows.span:
        return
    if must_be_on_device or not rows.address or is_on_device(rows.address):
        process.card.faults["copy"] = f"a copy or memset of {rows.bytes:,} B failed, since it lies in no allocation"
        raise CudaError("InvalidValue")


def copying(process: Process, to: Rows, source: Rows, direction: int = 0) -> Task:
    if not to.bytes:
        return lambda _: None
    _check(process, to, direction in (_TO_DEVICE, _ON_DEVICE))
    _check(process, source, direction in (_TO_HOST, _ON_DEVICE))
    if to.pitch == source.pitch == to.width:
        to, source = Rows(to.address, to.bytes), Rows(source.address, to.bytes)
    return lambda stream: process.card.copy(process.caller, to, source, stream)


def filling(process: Process, to: Rows, value: int, size: int = 1) -> Task:
    if not to.bytes:
        return lambda _: None
    _check(process, to, must_be_on_device=True)
    return lambda stream: process.card.fill(to, (value % 256**size).to_bytes(size, "little"), stream)


@answers("cudaMemcpy cudaMemcpyAsync")
def copy(process: Process, to: int, source: int, size: int, direction: int, stream: int | None = None) -> None:
    # Within the device, even the plain call returns at once.
    stream = stream or 0 if direction == _ON_DEVICE else stream
    process.submit(stream, copying(process, Rows(to, size), Rows(source, size), direction))


@answers("cudaMemcpy2D cudaMemcpy2DAsync")
def copy_2d(
    process: Process, to: int, to_pitch: int, source: int, pitch: int, width: int, height: int, direction: int,
    stream: int | None = None,
) -> None:  # fmt: skip
    ends = Rows(to, width, to_pitch, height), Rows(source, width, pitch, height)
    process.submit(stream, copying(process, *ends, direction))


@answers("cudaMemcpyToSymbol cudaMemcpyToSymbolAsync")
def to_symbol(
    process: Process, symbol: int, source: int, size: int, at: int, _: int, stream: int | None = None
) -> None:
    copy(process, variable_at(process, symbol).address + at, source, size, 0, stream)


@answers("cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync")
def from_symbol(process: Process, to: int, symbol: int, size: int, at: int, _: int, stream: int | None = None) -> None:
    copy(process, to, variable_at(process, symbol).address + at, size, 0, stream)


def _in_array(process: Process, handle: int, x_bytes: int, y: int) -> tuple[int, int]:
    array = process.get(handle, Array)
    return array.allocation.address + y * array.pitch + x_bytes, array.pitch


@answers("cudaMemcpyToArray cudaMemcpyToArrayAsync")
def to_array(
    process: Process, array: int, x: int, y: int, source: int, size: int, _: int, stream: int | None = None
) -> None:
    copy(process, _in_array(process, array, x, y)[0], source, size, 0, stream)


@answers("cudaMemcpyFromArray cudaMemcpyFromArrayAsync")
def from_array(
    process: Process, to: int, array: int, x: int, y: int, size: int, _: int, stream: int | None = None
) -> None:
    copy(process, to, _in_array(process, array, x, y)[0], size, 0, stream)


@answers("cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync")
def to_array_2d(
    process: Process, array: int, x: int, y: int, source: int, pitch: int, width: int, height: int, _: int,
    stream: int | None = None,
) -> None:  # fmt: skip
    copy_2d(process, *_in_array(process, array, x, y), source, pitch, width, height, 0, stream)


@answers("cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync")
def from_array_2d(
    process: Process, to: int, pitch: int, array: int, x: int, y: int, width: int, height: int, _: int,
    stream: int | None = None,
) -> None:  # fmt: skip
    copy_2d(process, to, pitch, *_in_array(process, array, x, y), width, height, 0, stream)


def copying_3d(process: Process, address: int) -> Task:
    given = process.struct_at("cudaMemcpy3DParms", address)
    arrays = {end: process.get(given[f"{end}Array"], Array) for end in ("dst", "src") if given[f"{end}Array"]}
    element_bytes = next((texel_bytes(array.format) for array in arrays.values()), 1)
    width, height, depth = struct.unpack("3Q", given["extent"])
    height, depth = max(1, height), max(1, depth)

    def slices(end: str) -> list[Rows]:
        x, y, z = struct.unpack("3Q", given[f"{end}Pos"])
        start, pitch, _, rows = struct.unpack("4Q", given[f"{end}Ptr"])
        if array := arrays.get(end):
            start, pitch, rows, x = array.allocation.address, array.pitch, max(1, array.height), x * element_bytes
        starts = (start + ((z + layer) * rows + y) * pitch + x for layer in range(depth))
        return [Rows(at, width * element_bytes, pitch, height) for at in starts]

    ends: Any = slices("dst"), slices("src")
    if all(end[-1].address - end[0].address == (depth - 1) * height * end[0].pitch for end in ends):
        ends = [[end[0]._replace(height=height * depth)] for end in ends]
    tasks = [copying(process, to, source) for to, source in zip(*ends, strict=True)]

    def each(stream: Stream) -> None:
        for task in tasks:
            task(stream)

    return each


@answers("cudaMemcpy3D cudaMemcpy3DAsync")
def copy_3d(process: Process, address: int, stream: int | None = None) -> None:
    process.submit(stream, copying_3d(process, address))


@answers("cudaMemset cudaMemsetAsync")
def memset(process: Process, to: int, value: int, size: int, stream: int = 0) -> None:
    process.submit(stream, filling(process, Rows(to, size), value))


@answers("cudaMemset2D cudaMemset2DAsync")
def memset_2d(process: Process, to: int, pitch: int, value: int, width: int, height: int, stream: int = 0) -> None:
    process.submit(stream, filling(process, Rows(to, width, pitch, height), value))


@answers("cudaMemset3D cudaMemset3DAsync")
def memset_3d(process: Process, to: tuple[int, ...], value: int, extent: tuple[int, ...], stream: int = 0) -> None:
    (address, pitch, _, rows), (width, height, depth) = to, extent
    for layer in range(depth):
        memset_2d(process, address + layer * rows * pitch, pitch, value, width, height, stream)
