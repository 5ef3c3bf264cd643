"""One program for each SM, which takes tile after tile."""

import triton
import triton.language as tl


@triton.jit
def matmul_persistent(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, FLAT: tl.constexpr):
    down = m // BM
    for tile in tl.range(tl.program_id(0), down * (n // BN), tl.num_programs(0), flatten=FLAT):
        row, column = tile % down * BM, tile // down * BN
        total = tl.zeros([BM, BN], tl.float32)
        for inner in range(0, k, BK):
            total = tl.dot(a.load([row, inner]), b.load([column, inner]).T, total)
        c.store([row, column], total.to(tl.float16))
