"""A product with few tiles, whose long sum is split among programs that add their parts atomically."""

import triton
import triton.language as tl


@triton.jit
def matmul_split(a, b, c, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    share, total = k // tl.num_programs(2), tl.zeros([BM, BN], tl.float32)
    for start in range(tl.program_id(2) * share, (tl.program_id(2) + 1) * share, BK):
        inner = tl.multiple_of(start, BK) + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * k + inner[None, :])
        total = tl.dot(left, tl.load(b + inner[:, None] * n + columns[None, :]), total)
    tl.atomic_add(c + rows[:, None] * n + columns[None, :], total, sem="relaxed")
