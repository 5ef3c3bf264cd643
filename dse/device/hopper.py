"""What a card needs for tensor maps and clusters, and CuPy does not offer."""

import ctypes
import math
import re

import numpy as np

from dse.ptx.tensor_maps import MAP_BYTES
from dse.spec.launch import ELEMENT_BYTES, TensorMap

# CUtensorMapDataType. It matters only to reductions, so other types go by their size.
_TYPES = {"i32": 3, "i64": 5, "f16": 6, "f32": 7, "f64": 8, "bf16": 9, 1: 0, 2: 1, 4: 2, 8: 4}
_SWIZZLES = {32: 1, 64: 2, 128: 3}
_L2_PROMOTION_128B = 2  # as Triton and CUTLASS ask for


def encode(address: int, tensor: TensorMap) -> bytes:
    """By the driver. Raises ValueError if that refuses the map."""
    type, rank = tensor.buffer.type, len(tensor.shape)
    size = ELEMENT_BYTES[type]
    strides = [size * math.prod(tensor.shape[at:]) for at in range(rank - 1, 0, -1)]
    swizzle_bytes = size * tensor.box[-1] if tensor.swizzle_bytes is None else tensor.swizzle_bytes
    room = np.zeros(2 * MAP_BYTES, np.uint8)
    aligned = room[-room.ctypes.data % MAP_BYTES :][:MAP_BYTES]
    wide, narrow = ctypes.c_uint64 * rank, ctypes.c_uint32 * rank
    failure = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        ctypes.c_void_p(aligned.ctypes.data), _TYPES.get(type, _TYPES[size]), rank, ctypes.c_void_p(address),
        wide(*tensor.shape[::-1]), wide(*strides), narrow(*tensor.box[::-1]), narrow(*[1] * rank),
        0, _SWIZZLES.get(swizzle_bytes, 0), _L2_PROMOTION_128B, 0,
    )  # fmt: skip
    if failure:
        raise ValueError(f"the driver refuses a tensor map of {tensor.shape} with boxes of {tensor.box}")
    return aligned.tobytes()


def in_clusters(ptx: str, entry: str, cluster: tuple[int, ...]) -> str:
    """A kernel that states its cluster needs no attribute at its launch."""
    head = re.search(rf"\.entry\s+{re.escape(entry)}\s*\([^()]*\)[^{{;]*(?={{)", ptx)
    if math.prod(cluster) == 1 or not head or ".reqnctapercluster" in head[0]:
        return ptx
    return f"{ptx[: head.end()]} .reqnctapercluster {', '.join(map(str, cluster))} {ptx[head.end() :]}"
