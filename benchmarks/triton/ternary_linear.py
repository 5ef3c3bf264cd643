"""BitNet's linear layer: 8-bit tokens times weights of -1, 0 or 1. A byte holds one from each quarter of a row."""

import triton
import triton.language as tl


@triton.jit
def ternary_linear(x, w, scales, out, n, quarter, scale, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    inner = tl.arange(0, BK)
    left, right = x + rows[:, None] * 4 * quarter + inner[None, :], w + columns[None, :] * quarter + inner[:, None]
    total = tl.zeros([BM, BN], tl.int32)
    for start in range(0, quarter, BK):
        packed = tl.load(right + start)
        for part in tl.static_range(4):
            weights = ((packed >> (2 * part)) & 3).to(tl.int8) - 1
            total = tl.dot(tl.load(left + part * quarter + start), weights, total, out_dtype=tl.int32)
    result = total.to(tl.float32) * (tl.load(scales + rows) * scale)[:, None]
    tl.store(out + rows[:, None] * n + columns[None, :], result)
