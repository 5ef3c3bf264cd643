"""A recommender's jagged product: each user's history, of its own length, times that user's matrix, plus a bias."""

import triton
import triton.language as tl


@triton.jit
def jagged_product(offsets, history, matrices, biases, out, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    user = tl.program_id(2)
    first, end = tl.load(offsets + user) + tl.program_id(1) * BM, tl.load(offsets + user + 1)
    if first >= end:
        return
    rows, columns = first + tl.arange(0, BM), tl.program_id(0) * BN + tl.arange(0, BN)
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        events = tl.load(history + rows[:, None] * k + inner[None, :], mask=rows[:, None] < end, other=0.0)
        total = tl.dot(events, tl.load(matrices + (user * k + inner[:, None]) * n + columns[None, :]), total)
    total += tl.load(biases + user * n + columns).to(tl.float32)[None, :]
    tl.store(out + rows[:, None] * n + columns[None, :], total.to(tl.bfloat16), mask=rows[:, None] < end)
