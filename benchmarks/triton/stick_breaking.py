"""Stick-breaking attention: from the nearest key backwards, each takes a sigmoid's share of what the others left."""

import triton
import triton.language as tl


@triton.jit
def stick_breaking(q, k, v, out, remainders, length, BM: tl.constexpr, BN: tl.constexpr):
    tile, base = tl.num_programs(0) - 1 - tl.program_id(0), tl.program_id(1) * length
    rows, steps, dims = tile * BM + tl.arange(0, BM), tl.arange(0, BN), tl.arange(0, 64)
    queries = tl.load(q + (base + rows)[:, None] * 64 + dims[None, :])
    # A product with this triangle is a running sum from the right.
    triangle = tl.where(steps[:, None] >= steps[None, :], 1.0, 0.0).to(tl.float16)
    left, total = tl.zeros([BM], tl.float32), tl.zeros([BM, 64], tl.float32)
    blocks = tl.cdiv((tile + 1) * BM, BN)
    for block in range(0, blocks):
        columns = (blocks - 1 - block) * BN + steps
        at, earlier = (base + columns)[:, None] * 64 + dims[None, :], columns[None, :] < rows[:, None]
        scores = tl.dot(queries, tl.trans(tl.load(k + at))) * 0.1803
        kept = tl.where(earlier, -tl.where(scores > 15, scores, tl.log2(1 + tl.exp2(scores))), 0.0)
        shares = tl.exp2(tl.dot(kept.to(tl.float16), triangle, scores + left[:, None]))
        total = tl.dot(tl.where(earlier, shares, 0.0).to(tl.float16), tl.load(v + at), total)
        left += tl.sum(kept, 1)
    tl.store(out + (base + rows)[:, None] * 64 + dims[None, :], total)
    tl.store(remainders + base + rows, tl.exp2(left))
