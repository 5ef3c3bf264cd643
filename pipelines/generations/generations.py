"""A half-precision matrix product, and causal attention with a running softmax."""

import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GROUP: tl.constexpr):
    tile, across = tl.program_id(0), n // BN
    first = tile // (GROUP * across) * GROUP
    height = min(m // BM - first, GROUP)
    rows = (first + tile % height) * BM + tl.arange(0, BM)
    columns = tile % (GROUP * across) // height * BN + tl.arange(0, BN)
    inner = tl.arange(0, BK)
    left, right = a + rows[:, None] * k + inner[None, :], b + inner[:, None] * n + columns[None, :]
    total = tl.zeros([BM, BN], tl.float32)
    for _ in range(0, k, BK):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += BK
        right += BK * n
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(c.dtype.element_ty))


@triton.jit
def attention(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    head = tl.program_id(1) * length * D
    rows, depth = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    queries = tl.load(q + head + rows[:, None] * D + depth[None, :])
    top, total = tl.full([BM], -1e30, tl.float32), tl.zeros([BM], tl.float32)
    mixed = tl.zeros([BM, D], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BM, BN):
        columns = start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.load(k + head + columns[None, :] * D + depth[:, None])) * 0.125
        scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e30)
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        total = total * fade + tl.sum(weights, 1)
        values = tl.load(v + head + columns[:, None] * D + depth[None, :])
        mixed = tl.dot(weights.to(tl.float16), values, mixed * fade[:, None])
        top = higher
    tl.store(out + head + rows[:, None] * D + depth[None, :], (mixed / total[:, None]).to(tl.float16))
