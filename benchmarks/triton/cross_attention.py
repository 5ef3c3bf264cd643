"""Attention of many queries to one short context, with capped scores and four heads for each key."""

import triton
import triton.language as tl


@triton.jit
def cross_attention(q, k, v, out, queries, keys, BM: tl.constexpr, BN: tl.constexpr):
    head, across = tl.program_id(1), tl.arange(0, 128)
    own = (head * queries + tl.program_id(0) * BM + tl.arange(0, BM))[:, None] * 128 + across[None, :]
    query, total = tl.load(q + own), tl.zeros([BM, 128], tl.float32)
    most, weight = tl.full([BM], float("-inf"), tl.float32), tl.zeros([BM], tl.float32)
    for start in range(0, keys, BN):
        at = (head // 4 * keys + start + tl.arange(0, BN))[:, None] * 128 + across[None, :]
        scores = tl.minimum(tl.dot(query, tl.load(k + at).T) * 0.1275, 50.0)
        new_most = tl.maximum(most, tl.max(scores, 1))
        shares, fading = tl.exp2(scores - new_most[:, None]), tl.exp2(most - new_most)
        total = tl.dot(shares.to(tl.bfloat16), tl.load(v + at), total * fading[:, None])
        most, weight = new_most, weight * fading + tl.sum(shares, 1)
    tl.store(out + own, total / weight[:, None])
