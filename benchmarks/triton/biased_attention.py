"""Attention with a bias from memory and a soft cap on its scores."""

import triton
import triton.language as tl


@triton.jit
def biased_attention(q, k, v, bias, out, length, BM: tl.constexpr, BN: tl.constexpr):
    head = tl.program_id(1) * length * 64
    rows, depth = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, 64)
    queries = tl.load(q + head + rows[:, None] * 64 + depth[None, :])
    top, total = tl.full([BM], -1e30, tl.float32), tl.zeros([BM], tl.float32)
    mixed = tl.zeros([BM, 64], tl.float32)
    for start in range(0, length, BN):
        columns = start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.load(k + head + columns[None, :] * 64 + depth[:, None])) * 0.005
        scores = 100 * tl.sigmoid(scores) - 50 + tl.load(bias + rows[:, None] * length + columns[None, :])
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        total = total * fade + tl.sum(weights, 1)
        values = tl.load(v + head + columns[:, None] * 64 + depth[None, :])
        mixed = tl.dot(weights.to(tl.float16), values, mixed * fade[:, None])
        top = higher
    tl.store(out + head + rows[:, None] * 64 + depth[None, :], mixed / total[:, None])
