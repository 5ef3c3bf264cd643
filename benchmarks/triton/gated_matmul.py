"""The first half of a feed-forward layer: two products of the same rows, one of which gates the other."""

import triton
import triton.language as tl


@triton.jit
def gated_matmul(x, gates, ups, out, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    gate, up = tl.zeros([BM, BN], tl.float32), tl.zeros([BM, BN], tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        left, at = tl.load(x + rows[:, None] * k + inner[None, :]), columns[None, :] * k + inner[:, None]
        gate = tl.dot(left, tl.load(gates + at), gate)
        up = tl.dot(left, tl.load(ups + at), up)
    tl.store(out + rows[:, None] * n + columns[None, :], gate * tl.sigmoid(gate) * up)
