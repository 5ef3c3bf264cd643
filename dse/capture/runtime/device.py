"""Questions about the device, answered from the catalog; errors; and settings that change nothing here."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from dse.arch.gpu import Gpu, select
from dse.capture.runtime.process import CudaError, Process, answers
from dse.model.occupancy import KIB, MAX_STATIC_SHARED_BYTES, Limits, usable_dram_bytes

_VERSION = 13000
_BUS_BITS = 512  # the catalog has only the product of the width and the clock, and programs want only that
_HEAP_LIMIT = 2
# Where an attribute's name is not that of a property, but for case
_PROPERTY_OF = {
    "MaxSharedMemoryPerBlock": "sharedMemPerBlock", "MaxSharedMemoryPerBlockOptin": "sharedMemPerBlockOptin",
    "MaxSharedMemoryPerMultiprocessor": "sharedMemPerMultiprocessor", "TotalConstantMemory": "totalConstMem",
    "ReservedSharedMemoryPerBlock": "reservedSharedMemPerBlock", "MaxRegistersPerBlock": "regsPerBlock",
    "MaxRegistersPerMultiprocessor": "regsPerMultiprocessor", "MaxPitch": "memPitch", "GpuOverlap": "deviceOverlap",
    "GlobalMemoryBusWidth": "memoryBusWidth", "ComputeCapabilityMajor": "major", "ComputeCapabilityMinor": "minor",
    "MaxBlockDim": "maxThreadsDim", "MaxGridDim": "maxGridSize",
}  # fmt: skip


def properties(gpu: Gpu) -> dict[str, Any]:
    """Those that are left out are zero."""
    v, cc = gpu.values, gpu.cc_number
    threads = v["max_threads_per_block"]
    supported = (
        "canMapHostMemory unifiedAddressing managedMemory concurrentManagedAccess cooperativeLaunch deviceOverlap "
        "streamPrioritiesSupported localL1CacheSupported hostRegisterSupported memoryPoolsSupported"
    )
    return dict.fromkeys(supported.split(), 1) | {
        "name": f"NVIDIA {gpu.name}",
        "major": cc // 10,
        "minor": cc % 10,
        "multiProcessorCount": v["sms"],
        "clockRate": v["clock_mhz"] * 1e3,
        "warpSize": 32,
        "maxThreadsPerBlock": threads,
        "maxThreadsDim": (threads, threads, 64),
        "maxGridSize": (v["max_grid_x"], 65535, v["max_grid_z"]),
        "maxThreadsPerMultiProcessor": 32 * v["max_warps_per_sm"],
        "maxBlocksPerMultiProcessor": v["max_blocks_per_sm"],
        "regsPerBlock": v["registers_per_block"],
        "regsPerMultiprocessor": v["registers_per_sm"],
        "sharedMemPerBlock": min(MAX_STATIC_SHARED_BYTES, v["shared_per_block_kib"] * KIB),
        "sharedMemPerBlockOptin": v["shared_per_block_kib"] * KIB,
        "sharedMemPerMultiprocessor": v["shared_per_sm_kib"] * KIB,
        "reservedSharedMemPerBlock": v["shared_reserved_bytes"],
        "totalGlobalMem": _dram_bytes(v),
        "totalConstMem": 64 * KIB,
        "l2CacheSize": v["l2_kib"] * KIB,
        "memoryBusWidth": _BUS_BITS,
        "memoryClockRate": v["dram_peak_gbs"] * 1e6 / (2 * _BUS_BITS / 8),
        "ECCEnabled": v["ecc"],
        "globalL1CacheSupported": cc >= 35,
        "concurrentKernels": v["concurrent_kernels"] > 1,
        "asyncEngineCount": v["copy_engines"],
        "clusterLaunch": cc >= 90,
        "singleToDoublePrecisionPerfRatio": v["fp32_per_clk"] / max(1, v["fp64_per_clk"]),
        "memPitch": 2**31 - 1,
        "textureAlignment": 512,
        "surfaceAlignment": 512,
        "texturePitchAlignment": 32,
        "maxTexture1D": 2**17,
        "maxTexture1DLinear": 2**28,
        "maxTexture2D": (2**17, 2**16),
        "maxTexture3D": (2**14,) * 3,
    }


def _dram_bytes(values: Mapping[str, float]) -> int:
    return int(usable_dram_bytes(select(Limits, values)))


def free_bytes(process: Process) -> int:
    return _dram_bytes(process.card.gpu.values) - process.card.memory.used_bytes


def asked(process: Process) -> Gpu:
    process.card.was_asked = True
    return process.card.gpu


@answers("cudaSetDevice cudaInitDevice")
def set_device(_: Process, device: int) -> None:
    if device:
        raise CudaError("InvalidDevice")


@answers("cudaGetDeviceProperties")
def get_properties(process: Process, out: int, device: int) -> None:
    set_device(process, device)
    process.caller.write(out, process.toolkit.packed("cudaDeviceProp", properties(asked(process))))


@answers("cudaDeviceGetAttribute")
def get_attribute(process: Process, out: int, attribute: int, device: int) -> None:
    set_device(process, device)
    names = (name for name, value in process.toolkit.constants.items() if value == attribute)
    name = next((name.removeprefix("cudaDevAttr") for name in names if name.startswith("cudaDevAttr")), "")
    sides = re.fullmatch(r"(.*Dim|.*Texture.*)(X|Y|Z|Width|Height|Depth)", name)
    name, side = (sides[1], {"X": 0, "W": 0, "Y": 1, "H": 1}.get(sides[2][0], 2)) if sides else (name, 0)
    known = {key.lower(): value for key, value in properties(asked(process)).items()}
    value = known.get(_PROPERTY_OF.get(name, name).lower(), 0)
    process.caller.set(out, int(value[side] if isinstance(value, tuple) else value), 4)


@answers("cudaMemGetInfo")
def get_memory(process: Process, free: int, total: int) -> None:
    process.caller.set(free, free_bytes(process))
    process.caller.set(total, _dram_bytes(asked(process).values))


def _gives(value: int, names: str) -> None:
    answers(names)(lambda process, out: process.caller.set(out, value, 4))


_gives(1, "cudaGetDeviceCount")
_gives(_VERSION, "cudaDriverGetVersion cudaRuntimeGetVersion")
_gives(
    0,
    "cudaGetDevice cudaChooseDevice cudaGetDeviceFlags cudaDeviceCanAccessPeer cudaDeviceGetCacheConfig "
    "cudaDeviceGetSharedMemConfig cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool cudaMemPoolCreate cudaHostGetFlags",
)
answers(
    "cudaSetDeviceFlags cudaDeviceSetCacheConfig cudaDeviceSetSharedMemConfig cudaFuncSetCacheConfig "
    "cudaFuncSetSharedMemConfig cudaProfilerStart cudaProfilerStop cudaMemPrefetchAsync cudaMemAdvise "
    "cudaStreamAttachMemAsync cudaMemPoolSetAttribute cudaMemPoolTrimTo cudaMemPoolDestroy cudaStreamSetAttribute "
    "cudaCtxResetPersistingL2Cache cudaThreadExchangeStreamCaptureMode cudaGraphUpload cuInit"
)(lambda _: None)


@answers("cudaDeviceSetLimit")
def set_limit(process: Process, limit: int, value: int) -> None:
    if limit == _HEAP_LIMIT:
        process.card.heap_bytes = value


@answers("cudaDeviceGetLimit")
def get_limit(process: Process, out: int, limit: int) -> None:
    process.caller.set(out, {0: KIB, 1: KIB * KIB, _HEAP_LIMIT: process.card.heap_bytes}.get(limit, 0))


@answers("cudaDeviceGetStreamPriorityRange")
def get_priorities(process: Process, least: int, greatest: int) -> None:
    process.caller.set(least, 0, 4)
    process.caller.set(greatest, -5, 4)


def _lasting(process: Process, text: str) -> int:
    """The address of a C string."""
    if text not in process.texts:
        process.texts[text] = allocation = process.card.memory.allocate(len(text) + 1)
        allocation.array[:-1] = np.frombuffer(text.encode(), np.uint8)
    return process.texts[text].address


def _error_name(process: Process, error: int) -> str:
    names = (name for name, value in process.toolkit.constants.items() if value == error)
    return next((name for name in names if re.match("cudaSuccess|cudaError[A-Z]", name)), "cudaErrorUnknown")


@answers("cudaGetErrorName")
def error_name(process: Process, error: int) -> int:
    return _lasting(process, _error_name(process, error))


@answers("cudaGetErrorString")
def error_string(process: Process, error: int) -> int:
    words = re.findall(r"[A-Z][a-z]*", _error_name(process, error))[1:]
    return _lasting(process, " ".join(words).lower() or "no error")


answers("cublasGetStatusName cublasGetStatusString")(lambda process: _lasting(process, "CUBLAS_STATUS_SUCCESS"))
