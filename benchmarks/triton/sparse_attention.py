"""Block-sparse attention: each 128 queries have their own list of blocks of 128 keys."""

import triton
import triton.language as tl


@triton.jit
def sparse_attention(q, k, v, counts, lists, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    head = tl.program_id(1) * length * D
    rows, depth = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    mine = (tl.program_id(1) * length + tl.program_id(0) * BM) // 128
    queries = tl.load(q + head + rows[:, None] * D + depth[None, :])
    top, total = tl.full([BM], -1e30, tl.float32), tl.zeros([BM], tl.float32)
    mixed = tl.zeros([BM, D], tl.float32)
    for step in range(tl.load(counts + mine) * (128 // BN)):
        block = tl.load(lists + mine * 16 + step // (128 // BN))
        columns = block * 128 + step % (128 // BN) * BN + tl.arange(0, BN)
        keys = tl.load(k + head + columns[:, None] * D + depth[None, :])
        scores = tl.dot(queries, tl.trans(keys)) * (1.442695 / D**0.5)
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        values = tl.load(v + head + columns[:, None] * D + depth[None, :])
        mixed = tl.dot(weights.to(tl.bfloat16), values, mixed * fade[:, None])
        top, total = higher, total * fade + tl.sum(weights, 1)
    tl.store(out + head + rows[:, None] * D + depth[None, :], (mixed / total[:, None]).to(tl.bfloat16))
