"""Many small products, with a bias and GELU."""

import triton
import triton.language as tl


@triton.jit
def matmul_batched(a, b, bias, c, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    batch = tl.program_id(2)
    rows, columns = batch * n + tl.program_id(1) * BM + tl.arange(0, BM), tl.program_id(0) * BN + tl.arange(0, BN)
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * k + inner[None, :], inner[None, :] < k, 0.0)
        total = tl.dot(
            left, tl.load(b + (batch * k + inner)[:, None] * n + columns[None, :], inner[:, None] < k, 0.0), total
        )
    total += tl.load(bias + columns)[None, :]
    tl.store(c + rows[:, None] * n + columns[None, :], total * tl.sigmoid(1.702 * total))
