"""Differential attention: the difference of two causal softmaxes over the same values, normalised for each head."""

import triton
import triton.language as tl


@triton.jit
def absorb(queries, keys, values, visible, most, weight, total):
    scores = tl.where(visible, tl.dot(queries, keys) * 0.18034, -float("inf"))
    higher = tl.maximum(most, tl.max(scores, 1))
    chances, decay = tl.exp2(scores - higher[:, None]), tl.exp2(most - higher)
    total = tl.dot(chances.to(tl.bfloat16), values, total * decay[:, None])
    return higher, weight * decay + tl.sum(chances, 1), total


@triton.jit
def differential_attention(q, k, v, gain, out, length, share, BM: tl.constexpr, BN: tl.constexpr):
    tile, base = tl.num_programs(0) - 1 - tl.program_id(0), tl.program_id(1) * length * 128
    rows, half, dims = tile * BM + tl.arange(0, BM), tl.arange(0, 64), tl.arange(0, 128)
    queries = q + base + rows[:, None] * 128 + half[None, :]
    q1, q2 = tl.load(queries), tl.load(queries + 64)
    m1, w1, t1 = tl.full([BM], -float("inf"), tl.float32), tl.zeros([BM], tl.float32), tl.zeros([BM, 128], tl.float32)
    m2, w2, t2 = m1, w1, t1
    for start in range(0, (tile + 1) * BM, BN):
        columns = start + tl.arange(0, BN)
        keys, visible = k + base + columns[None, :] * 128 + half[:, None], columns[None, :] <= rows[:, None]
        values = tl.load(v + base + columns[:, None] * 128 + dims[None, :])
        m1, w1, t1 = absorb(q1, tl.load(keys), values, visible, m1, w1, t1)
        m2, w2, t2 = absorb(q2, tl.load(keys + 64), values, visible, m2, w2, t2)
    mixed = t1 / w1[:, None] - share * t2 / w2[:, None]
    mixed *= tl.rsqrt(tl.sum(mixed * mixed, 1) / 128 + 1e-5)[:, None] * tl.load(gain + dims)[None, :]
    tl.store(out + base + rows[:, None] * 128 + dims[None, :], mixed)
