"""Half-precision activations times weights of 4 bits, which have a scale for each 128 rows."""

import triton
import triton.language as tl


@triton.jit
def matmul_w4(a, packed, scales, c, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        words = tl.load(packed + (inner // 8)[:, None] * n + columns[None, :])
        weights = ((words >> (inner % 8 * 4)[:, None] & 15) - 8).to(tl.float16)
        weights *= tl.load(scales + start // 128 * n + columns)[None, :]
        total = tl.dot(tl.load(a + rows[:, None] * k + inner[None, :]), weights, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total)
