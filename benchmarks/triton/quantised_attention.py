"""Attention with 8-bit integer queries and keys, scaled by token, and transposed fp8 values, scaled by channel."""

import triton
import triton.language as tl


@triton.jit
def quantised_attention(q, k, v, q_scales, k_scales, v_scales, out, length, BM: tl.constexpr, BN: tl.constexpr):
    head, dims = tl.program_id(1), tl.arange(0, 128)
    rows = head * length + tl.program_id(0) * BM + tl.arange(0, BM)
    queries, scale = tl.load(q + rows[:, None] * 128 + dims[None, :]), tl.load(q_scales + rows) * 0.1275
    most, weight = tl.full([BM], -float("inf"), tl.float32), tl.zeros([BM], tl.float32)
    total = tl.zeros([BM, 128], tl.float32)
    for start in range(0, length, BN):
        columns = start + tl.arange(0, BN)
        keys = tl.load(k + (head * length + columns)[None, :] * 128 + dims[:, None])
        scores = tl.dot(queries, keys, out_dtype=tl.int32).to(tl.float32)
        scores *= scale[:, None] * tl.load(k_scales + head * length + columns)[None, :]
        higher = tl.maximum(most, tl.max(scores, 1))
        # The chances reach 256, to use the range of fp8.
        chances, decay = tl.exp2(scores - (higher - 8)[:, None]), tl.exp2(most - higher)
        values = tl.load(v + (head * 128 + dims)[None, :] * length + columns[:, None])
        total = tl.dot(chances.to(tl.float8e4nv), values, total * decay[:, None])
        most, weight = higher, weight * decay + tl.sum(chances, 1)
    total *= tl.load(v_scales + head * 128 + dims)[None, :]
    tl.store(out + rows[:, None] * 128 + dims[None, :], total / weight[:, None])
