"""Timing one compiled launch, in the process that holds the GPU."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dse.device import hopper
from dse.device.bench import source
from dse.device.driver import REPLAYS, Device, Enqueue, Geometry, Resources
from dse.ptx.tensor_maps import MAP_BYTES
from dse.spec.launch import PLACE_SHIFT, POINTER_TAG, TAG_SHIFT, Buffer, Pointer, TensorMap, Texture
from dse.trace.packing import Packed

KEPT_BYTES = 2**31  # of buffers' contents, since most launches of a sweep have the same as some launch before


class TimingJob(NamedTuple):
    cubin: Path
    entry: str
    geometry: Geometry
    parameters: tuple[Packed, ...] = ()
    variables: tuple[tuple[str, Buffer | Packed], ...] = ()
    cold: bool = False
    synchronize: bool = False
    power: bool = False  # whether to measure that too
    buffers: tuple[Buffer, ...] = ()


class Ready(NamedTuple):
    enqueue: Enqueue
    resources: Resources
    residents: list[Any]  # the GPU frees them when this record goes


class Timer:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._modules: dict[Path, Any] = {}
        self._kept: dict[Buffer, np.ndarray] = {}
        self._named: list[int] = []  # the addresses of the job's `buffers`

    def prepare(self, job: TimingJob) -> Ready:
        """Every launch gets fresh buffers, so that it does not see what another wrote."""
        if job.cubin not in self._modules:
            self._modules = {job.cubin: self.device.load(job.cubin)}
        module = self._modules[job.cubin]
        residents = [self._resident(replace(buffer, has_pointers=False)) for buffer in job.buffers]
        self._named = list(map(self.device.address, residents))
        for buffer, resident in zip(job.buffers, residents, strict=True):
            if buffer.has_pointers:
                resident[...] = self.device.upload(self._contents(buffer))
        args = [self._value(parameter, residents) for parameter in job.parameters]
        for name, value in job.variables:
            filling = self._contents(value) if isinstance(value, Buffer) else self._value(value, residents)
            self.device.set_variable(module, name, filling)
        enqueue = self.device.prepare(module, job.entry, job.geometry, args)
        return Ready(enqueue, self.device.resources(module, job.entry, job.geometry), residents)

    def time_s(self, job: TimingJob, ready: Ready) -> float:
        def once_s(enqueue: Enqueue) -> float:
            return self.device.awaited_s(enqueue, 2 * REPLAYS + 1) if job.synchronize else self.device.queued_s(enqueue)

        if not job.cold:
            return once_s(ready.enqueue)
        # The eviction is always queued, so that a wait for the launch is not taken away with it.
        evict = self._evict
        return once_s(lambda: (evict(), ready.enqueue())) - self.device.queued_s(evict)

    @cached_property
    def _evict(self) -> Enqueue:
        threads, blocks = 256, self.device.card.l2_bytes // 256  # four times L2, in words of 4 bytes
        zeros = self.device.upload(np.zeros(blocks * threads, np.uint32))
        module = self.device.compile(source("chip.cu"))
        return self.device.prepare(module, "evict", Geometry((blocks,), (threads,)), [zeros])

    def _value(self, packed: Packed, residents: list[Any]) -> np.ndarray:
        """The bytes of one parameter, with its buffers put on the GPU and added to `residents`."""
        addresses = []
        for _, pointee in packed.pointees:
            if isinstance(pointee, Pointer):
                addresses.append(self._named[pointee.place] + pointee.offset_bytes)
            else:
                residents.append(self._resident(pointee))
                addresses.append(self.device.address(residents[-1]))
        data = bytearray(packed.with_addresses(addresses))
        for (at, pointee), address in zip(packed.pointees, addresses, strict=True):
            if isinstance(pointee, TensorMap):
                data[at : at + MAP_BYTES] = hopper.encode(address, pointee)
        return np.frombuffer(data, f"V{len(data)}")

    def _resident(self, pointee: Buffer | Texture | TensorMap) -> Any:
        buffer = pointee if isinstance(pointee, Buffer) else pointee.buffer
        if buffer.bytes > self.device.card.memory_bytes:
            raise MemoryError(f"a buffer of {buffer.bytes:,} bytes is larger than the GPU's memory")
        values = self._contents(buffer)
        return (
            self.device.texture(values, pointee.shape) if isinstance(pointee, Texture) else self.device.upload(values)
        )

    def _contents(self, buffer: Buffer) -> np.ndarray:
        from dse.trace.filling import contents  # loads Numba, which a machine with no GPU should not wait for

        self._kept[buffer] = values = self._kept.pop(buffer) if buffer in self._kept else contents(buffer)
        while sum(kept.nbytes for kept in self._kept.values()) > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        if buffer.has_pointers:
            values = values.copy()
            for place, address in enumerate(self._named):
                mark = POINTER_TAG << TAG_SHIFT | place << PLACE_SHIFT
                values[values >> PLACE_SHIFT == mark >> PLACE_SHIFT] -= mark - address
        return values
