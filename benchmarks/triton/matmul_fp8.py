"""A product of fp8 matrices, by tensor maps that the host makes."""

import triton
import triton.language as tl


@triton.jit
def matmul_fp8(a, b, c, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros([BM, BN], tl.float32)
    for inner in range(0, k, BK):
        total = tl.dot(a.load([row, inner]), b.load([column, inner]).T, total)
    c.store([row, column], total.to(tl.bfloat16))
