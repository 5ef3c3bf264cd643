"""The gradient of each expert's weights: a sum over its own number of slots, whose tokens it gathers."""

import triton
import triton.language as tl


@triton.jit
def expert_gradient(dy, x, first, tokens, dw, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    columns, rows = tl.program_id(0) * BN + tl.arange(0, BN), tl.program_id(1) * BM + tl.arange(0, BM)
    expert = tl.program_id(2)
    begin, end = tl.load(first + expert), tl.load(first + expert + 1)
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(begin, end, BK):
        slots = start + tl.arange(0, BK)
        token = tl.load(tokens + slots, slots < end, 0)
        left = tl.load(dy + slots[None, :] * n + rows[:, None], (slots < end)[None, :], 0.0)
        right = tl.load(x + token[:, None] * k + columns[None, :], (slots < end)[:, None], 0.0)
        total = tl.dot(left, right, total)
    tl.store(dw + (expert * n + rows[:, None]) * k + columns[None, :], total)
