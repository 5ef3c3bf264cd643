"""A product of fp8 matrices that have a scale for each 128 of the summed dimension."""

import triton
import triton.language as tl


@triton.jit
def matmul_block_scaled(a, b, row_scales, tile_scales, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr):
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    rows, total = row + tl.arange(0, BM), tl.zeros([BM, BN], tl.float32)
    for step in range(k // 128):
        scale = tl.load(row_scales + step * m + rows) * tl.load(tile_scales + column // 128 * (k // 128) + step)
        total += tl.dot(a.load([row, step * 128]), b.load([column, step * 128]).T) * scale[:, None]
    tl.store(c + rows[:, None] * n + (column + tl.arange(0, BN))[None, :], total)
