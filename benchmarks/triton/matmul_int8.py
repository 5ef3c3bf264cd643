"""A product of 8-bit integers, scaled by row and by column."""

import triton
import triton.language as tl


@triton.jit
def matmul_int8(a, b, c, row_scales, column_scales, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros([BM, BN], tl.int32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * k + inner[None, :], rows[:, None] < m, 0)
        total = tl.dot(left, tl.load(b + columns[None, :] * k + inner[:, None]), total, out_dtype=tl.int32)
    scaled = total * tl.load(row_scales + rows, rows < m)[:, None] * tl.load(column_scales + columns)[None, :]
    tl.store(c + rows[:, None] * n + columns[None, :], scaled, rows[:, None] < m)
