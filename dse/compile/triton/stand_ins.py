"""What a kernel's file, and Triton itself, see in the place of a GPU, its tensors and PyTorch."""

from collections.abc import Sequence
from functools import reduce
from types import SimpleNamespace
from typing import Any

import triton.language as tl
from triton.backends.compiler import GPUTarget

DTYPES = {
    "f16": tl.float16, "bf16": tl.bfloat16, "f32": tl.float32, "f64": tl.float64, "e4m3": tl.float8e4nv,
    "e5m2": tl.float8e5, "i8": tl.int8, "u8": tl.uint8, "i16": tl.int16, "u16": tl.uint16, "i32": tl.int32,
    "u32": tl.uint32, "i64": tl.int64, "u64": tl.uint64,
}  # fmt: skip
_TORCH_DTYPES = {
    **{name: getattr(tl, name) for name in ("float16", "bfloat16", "float32", "float64", "uint8")},
    **{f"int{bits}": getattr(tl, f"int{bits}") for bits in (8, 16, 32, 64)},
    "half": tl.float16, "float": tl.float32, "bool": tl.int1,
    "float8_e4m3fn": tl.float8e4nv, "float8_e5m2": tl.float8e5,
}  # fmt: skip


class Tensor:
    """A buffer or a view of one, aligned as a GPU's allocator gives it. `number` says which of the launch's it is."""

    def __init__(self, number: int, type: str, count: int, offset_bytes: int) -> None:
        self.number, self.dtype, self._count, self._offset_bytes = number, DTYPES[type], count, offset_bytes

    def data_ptr(self) -> int:
        return self._offset_bytes % 256

    def numel(self) -> int:
        return self._count

    def element_size(self) -> int:
        return self.dtype.primitive_bitwidth // 8


class Driver:
    def __init__(self, cc: int) -> None:
        self._target = GPUTarget("cuda", cc, 32)

    def get_current_target(self) -> GPUTarget:
        return self._target

    def get_current_device(self) -> int:
        return 0

    def get_active_torch_device(self) -> str:
        return "cuda"


def torch(cc: int, sms: int | None) -> Any:
    """Enough of it to choose configurations by the GPU. Code is shared by a generation, and cannot know `sms`."""
    major, minor = divmod(cc, 10)
    size = {"multi_processor_count": sms} if sms else {}
    cuda = SimpleNamespace(
        is_available=lambda: True,
        current_device=lambda: 0,
        get_device_capability=lambda *_: (major, minor),
        get_device_properties=lambda *_: SimpleNamespace(major=major, minor=minor, **size),
    )
    version = SimpleNamespace(hip=None, cuda="12.8")
    return SimpleNamespace(cuda=cuda, version=version, Tensor=Tensor, dtype=tl.dtype, device=str, **_TORCH_DTYPES)


def member(package: Any, path: Sequence[str]) -> Any:
    try:
        return reduce(getattr, path, package)
    except AttributeError:
        raise ImportError(f"kernels are compiled without torch.{'.'.join(path)}") from None
