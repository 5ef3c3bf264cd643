"""Draws a token for each row of logits, as the largest of them with Gumbel's noise."""

import triton
import triton.language as tl


@triton.jit
def gumbel_sampling(logits, tokens, seed, classes, BLOCK: tl.constexpr):
    row, lanes = tl.program_id(0) * classes, tl.arange(0, BLOCK)
    top, best = tl.full([BLOCK], -1e30, tl.float32), tl.zeros([BLOCK], tl.int32)
    for start in range(0, classes, BLOCK):
        at = start + lanes
        v = tl.load(logits + row + at, at < classes, -1e30) - tl.log(-tl.log(tl.rand(seed, row + at) + 1e-20))
        best = tl.where(v > top, at, best)
        top = tl.maximum(top, v)
    tl.store(tokens + tl.program_id(0), tl.max(tl.where(top == tl.max(top, 0), best, 0), 0))
