"""A linear layer with a low-rank adapter and a bias, in one pass over its rows."""

import triton
import triton.language as tl


@triton.jit
def low_rank_linear(x, weights, down, up, bias, out, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(1) * BM + tl.arange(0, BM), tl.program_id(0) * BN + tl.arange(0, BN)
    rank = tl.arange(0, 16)
    total, narrow = tl.zeros([BM, BN], tl.float32), tl.zeros([BM, 16], tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(x + rows[:, None] * k + inner[None, :])
        total = tl.dot(left, tl.load(weights + columns[None, :] * k + inner[:, None]), total)
        narrow = tl.dot(left, tl.load(down + rank[None, :] * k + inner[:, None]), narrow)
    total = tl.dot(narrow.to(tl.bfloat16), tl.load(up + rank[:, None] * n + columns[None, :]), total)
    tl.store(out + rows[:, None] * n + columns[None, :], total + tl.load(bias + columns)[None, :])
