"""The gradients of attention's keys and values: four products for each tile of queries."""

import triton
import triton.language as tl


@triton.jit
def attention_backward(
    q, k, v, above, logs, deltas, dk, dv, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    head, depth = tl.program_id(1) * length, tl.arange(0, D)
    mine = (head + tl.program_id(0) * BN + tl.arange(0, BN))[:, None] * D + depth[None, :]
    keys, values = tl.load(k + mine), tl.load(v + mine)
    of_keys, of_values = tl.zeros([BN, D], tl.float32), tl.zeros([BN, D], tl.float32)
    for start in range(head, head + length, BM):
        rows = start + tl.arange(0, BM)
        queries = tl.load(q + rows[None, :] * D + depth[:, None])
        gradient = tl.load(above + rows[:, None] * D + depth[None, :])
        weights = tl.exp2(tl.dot(keys, queries) * 0.125 - tl.load(logs + rows)[None, :])
        of_values = tl.dot(weights.to(tl.float16), gradient, of_values)
        of_scores = weights * (tl.dot(values, gradient.T) - tl.load(deltas + rows)[None, :])
        of_keys = tl.dot(of_scores.to(tl.float16), queries.T, of_keys)
    tl.store(dk + mine, of_keys)
    tl.store(dv + mine, of_values)
