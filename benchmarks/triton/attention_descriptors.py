"""Attention without a mask, whose tiles move by tensor maps that the host makes."""

import triton
import triton.language as tl


@triton.jit
def attention_descriptors(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    head = tl.program_id(1) * length
    queries = q.load([head + tl.program_id(0) * BM, 0])
    top, total = tl.full([BM], -1e30, tl.float32), tl.zeros([BM], tl.float32)
    mixed = tl.zeros([BM, D], tl.float32)
    for start in range(head, head + length, BN):
        scores = tl.dot(queries, k.load([start, 0]).T) * 0.125
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        total = total * fade + tl.sum(weights, 1)
        mixed = tl.dot(weights.to(tl.float16), v.load([start, 0]), mixed * fade[:, None])
        top = higher
    out.store([head + tl.program_id(0) * BM, 0], (mixed / total[:, None]).to(tl.float16))
