"""Scores earlier tokens for sparse attention: a weighted sum over 32 heads of rectified fp8 products."""

import triton
import triton.language as tl


@triton.jit
def token_indexer(q, k, weights, scales, out, tokens, BM: tl.constexpr, BN: tl.constexpr):
    if tl.program_id(0) * BN >= (tl.program_id(1) + 1) * BM:
        return
    rows, columns = tl.program_id(1) * BM + tl.arange(0, BM), tl.program_id(0) * BN + tl.arange(0, BN)
    depth = tl.arange(0, 128)
    keys = tl.load(k + columns[None, :] * 128 + depth[:, None])
    total = tl.zeros([BM, BN], tl.float32)
    for head in range(32):
        queries = tl.load(q + (rows[:, None] * 32 + head) * 128 + depth[None, :])
        total += tl.maximum(tl.dot(queries, keys), 0.0) * tl.load(weights + head * tokens + rows)[:, None]
    total *= tl.load(scales + columns)[None, :]
    earlier = columns[None, :] <= rows[:, None]
    tl.store(out + rows[:, None] * tokens + columns[None, :], tl.where(earlier, total, -float("inf")))
