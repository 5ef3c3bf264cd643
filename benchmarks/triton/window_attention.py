"""Attention over a sliding window, with four heads of queries to each head of keys."""

import triton
import triton.language as tl


@triton.jit
def window_attention(q, k, v, out, length, window, BM: tl.constexpr, BN: tl.constexpr):
    head, shared = tl.program_id(1) * length * 128, tl.program_id(1) // 4 * length * 128
    rows, depth = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, 128)
    queries = tl.load(q + head + rows[:, None] * 128 + depth[None, :])
    top, total = tl.full([BM], -1e30, tl.float32), tl.zeros([BM], tl.float32)
    mixed = tl.zeros([BM, 128], tl.float32)
    for start in range(max(0, tl.program_id(0) * BM - window), (tl.program_id(0) + 1) * BM, BN):
        columns = start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.load(k + shared + columns[None, :] * 128 + depth[:, None])) * 0.125
        behind = rows[:, None] - columns[None, :]
        scores = tl.where((behind >= 0) & (behind < window), scores, -1e30)
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        total = total * fade + tl.sum(weights, 1)
        values = tl.load(v + shared + columns[:, None] * 128 + depth[None, :])
        mixed = tl.dot(weights.to(tl.bfloat16), values, mixed * fade[:, None])
        top = higher
    tl.store(out + head + rows[:, None] * 128 + depth[None, :], mixed / total[:, None])
