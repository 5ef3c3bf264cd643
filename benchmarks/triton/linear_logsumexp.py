"""The denominator of a language model's loss, without its logits in memory."""

import triton
import triton.language as tl


@triton.jit
def linear_logsumexp(x, w, out, classes, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, inner = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, BK)
    share = classes // tl.num_programs(1)
    top, total = tl.full([BM], -1e30, tl.float32), tl.zeros([BM], tl.float32)
    for first in range(tl.program_id(1) * share, (tl.program_id(1) + 1) * share, BN):
        columns, logits = first + tl.arange(0, BN), tl.zeros([BM, BN], tl.float32)
        for start in range(0, k, BK):
            left = tl.load(x + rows[:, None] * k + start + inner[None, :])
            logits = tl.dot(left, tl.load(w + columns[None, :] * k + start + inner[:, None]), logits)
        higher = tl.maximum(top, tl.max(logits, 1))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(logits - higher[:, None]), 1)
        top = higher
    tl.store(out + rows * tl.num_programs(1) + tl.program_id(1), top + tl.log(total))
