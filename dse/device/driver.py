"""The local GPU. Nothing else in the package speaks to CuPy, so tests can put a fake in its place."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from dse.device.meter import Load, Meter
from dse.errors import DseError

REPLAYS, QUEUED_REPLAYS = 5, 4
GRAPH_S = 2e-3
MOST_LAUNCHES_IN_GRAPH = 100

Enqueue = Callable[[], object]


class Card(NamedTuple):
    """What the driver says of a GPU."""

    name: str
    cc: str
    sms: int
    l2_bytes: int
    memory_bytes: int
    dram_peak_gbs: float
    ecc: bool
    copy_engines: int
    most_shared_bytes: int  # for one block


class Geometry(NamedTuple):
    grid: tuple[int, ...]
    block: tuple[int, ...]
    dynamic_shared: int = 0
    carveout: int | None = None  # percent


class Resources(NamedTuple):
    """What the driver says of a kernel."""

    registers: int
    static_shared: int
    local_bytes: int
    active_blocks: int


class Device:
    """The first GPU that CUDA shows, with one stream for all work."""

    def __init__(self) -> None:
        try:
            import cupy
        except ImportError as error:
            raise DseError(
                "this command needs a GPU and CuPy, and CuPy is missing: pip install 'gpu-dse[gpu]'"
            ) from error
        try:
            self._stream = cupy.cuda.Stream(non_blocking=True)
        except RuntimeError as error:
            raise DseError(f"this command needs a GPU, and CUDA finds none that it can use ({error})") from error
        self._stream.use()
        self._cupy = cupy
        self.card = self._describe()

    def _describe(self) -> Card:
        properties = self._cupy.cuda.runtime.getDeviceProperties(0)
        attributes = self._cupy.cuda.Device(0).attributes
        transfers_per_s = 2 * attributes["MemoryClockRate"] * 1e3
        return Card(
            name=properties["name"].decode(),
            cc=f"{properties['major']}.{properties['minor']}",
            sms=properties["multiProcessorCount"],
            l2_bytes=properties["l2CacheSize"],
            memory_bytes=properties["totalGlobalMem"],
            dram_peak_gbs=transfers_per_s * properties["memoryBusWidth"] / 8 / 1e9,
            ecc=bool(properties["ECCEnabled"]),
            copy_engines=properties["asyncEngineCount"],
            most_shared_bytes=properties["sharedMemPerBlockOptin"],
        )

    def compile(self, source: str) -> Any:
        return self._cupy.RawModule(code=source, options=("--std=c++17",))

    def load(self, cubin: Path) -> Any:
        return self._cupy.RawModule(path=str(cubin))

    def upload(self, contents: np.ndarray) -> Any:
        return self._cupy.asarray(contents)

    def download(self, array: Any) -> np.ndarray:
        return array.get()

    def address(self, resident: Any) -> int:
        """What a kernel is given for an uploaded array or a texture."""
        return resident.data.ptr if isinstance(resident, self._cupy.ndarray) else resident.ptr

    def texture(self, contents: np.ndarray, shape: Sequence[int]) -> Any:
        """A texture object that reads the nearest element and clamps its coordinates. The shape is width first."""
        runtime, texture = self._cupy.cuda.runtime, self._cupy.cuda.texture
        kind = {
            "f": runtime.cudaChannelFormatKindFloat,
            "i": runtime.cudaChannelFormatKindSigned,
            "u": runtime.cudaChannelFormatKindUnsigned,
        }[contents.dtype.kind]
        channels = contents.size // math.prod(shape)
        channel = texture.ChannelFormatDescriptor(*(8 * contents.itemsize * (c < channels) for c in range(4)), kind)
        if len(shape) == 1:
            resource = texture.ResourceDescriptor(
                runtime.cudaResourceTypeLinear, arr=self.upload(contents), chDesc=channel, sizeInBytes=contents.nbytes
            )
        else:
            array = texture.CUDAarray(channel, *shape)
            array.copy_from(contents.reshape(*shape[:0:-1], -1), self._stream)
            self.wait()
            resource = texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array)
        reading = texture.TextureDescriptor(
            (runtime.cudaAddressModeClamp,) * 3, runtime.cudaFilterModePoint, runtime.cudaReadModeElementType
        )
        return texture.TextureObject(resource, reading)

    def set_variable(self, module: Any, name: str, contents: np.ndarray) -> None:
        """Fill the start of a `__constant__` or `__device__` variable."""
        module.get_global(name).copy_from_host_async(contents.ctypes.data, contents.nbytes, self._stream)
        self.wait()

    def prepare(self, module: Any, name: str, geometry: Geometry, args: Sequence[Any]) -> Enqueue:
        """An argument is an uploaded array, a texture, a NumPy scalar, or an array of one element to pass by value."""
        grid, block, shared, carveout = geometry
        kernel = module.get_function(name)
        kernel.max_dynamic_shared_size_bytes = shared
        kernel.preferred_shared_memory_carveout = -1 if carveout is None else carveout
        function, args = kernel.kernel, tuple(args)
        return lambda: function(grid, block, args, shared)

    def resources(self, module: Any, name: str, geometry: Geometry) -> Resources:
        """Of a kernel that has been prepared."""
        kernel = module.get_function(name)
        active_blocks = self._cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
            kernel.kernel.ptr, math.prod(geometry.block), geometry.dynamic_shared
        )
        return Resources(kernel.num_regs, kernel.shared_size_bytes, kernel.local_size_bytes, active_blocks)

    def prepare_copy(self, size: int, to_device: bool) -> Enqueue:
        """A copy between the GPU and pinned memory."""
        cuda = self._cupy.cuda
        ends = cuda.alloc_pinned_memory(size), cuda.alloc(size)
        source, target = ends if to_device else reversed(ends)
        kind = cuda.runtime.memcpyHostToDevice if to_device else cuda.runtime.memcpyDeviceToHost
        return lambda: cuda.runtime.memcpyAsync(target.ptr, source.ptr, size, kind, cuda.get_current_stream().ptr)

    def wait(self) -> None:
        self._stream.synchronize()

    def has_faulted(self) -> bool:
        """After a fault, every call fails until the process ends. A refused launch leaves no trace."""
        try:
            self.wait()
        except RuntimeError:
            return True
        return False

    def queued_s(self, enqueue: Enqueue) -> float:
        """The time of one launch among many: the median of five replays of a graph of about 2 ms, over its length."""
        graph, launches = self._graph(enqueue)
        return median(self._elapsed_s(graph.launch) for _ in range(REPLAYS)) / launches

    @cached_property
    def meter(self) -> Meter:
        return Meter(self._cupy.cuda.Device(0).pci_bus_id)

    def sustained(self, enqueue: Enqueue) -> Load:
        """The power and the time of one launch among many, once both have settled."""
        meter, (graph, launches) = self.meter, self._graph(enqueue)

        def replay() -> Any:
            graph.launch()
            return self._stream.record()

        # Replays wait in the queue, so that the GPU never waits for the host.
        ends = [replay() for _ in range(QUEUED_REPLAYS)]

        def advance() -> int:
            ends.pop(0).synchronize()
            ends.append(replay())
            return launches

        load = meter.load(advance)
        self.wait()
        return load

    def _graph(self, enqueue: Enqueue) -> tuple[Any, int]:
        self._elapsed_s(enqueue)  # loads the code and warms the caches
        launches = min(max(round(GRAPH_S / self._elapsed_s(enqueue)), 1), MOST_LAUNCHES_IN_GRAPH)
        self._stream.begin_capture()
        for _ in range(launches):
            enqueue()
        graph = self._stream.end_capture()
        graph.launch()  # the first launch of a graph also uploads it
        return graph, launches

    def awaited_s(self, enqueue: Enqueue, repeats: int) -> float:
        """The median time, by the host's clock, to start something and see it end."""
        times_s = []
        for _ in range(repeats):
            start_s = time.perf_counter()
            enqueue()
            self.wait()
            times_s.append(time.perf_counter() - start_s)
        return median(times_s)

    def _elapsed_s(self, enqueue: Enqueue) -> float:
        start, end = self._cupy.cuda.Event(), self._cupy.cuda.Event()
        start.record()
        enqueue()
        end.record()
        end.synchronize()
        return self._cupy.cuda.get_elapsed_time(start, end) / 1e3
