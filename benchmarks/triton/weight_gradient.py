"""The gradient of a linear layer's weights, added to what is there; its tiles move by tensor descriptors."""

import triton
import triton.language as tl


@triton.jit
def weight_gradient(errors, x, sums, tokens, n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    row, column = tl.program_id(1) * BM, tl.program_id(0) * BN
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, tokens, BK):
        total = tl.dot(errors.load([start, row]).T, x.load([start, column]), total)
    at = sums + (row + tl.arange(0, BM))[:, None] * n + (column + tl.arange(0, BN))[None, :]
    tl.store(at, tl.load(at) + total)
