"""The gradient of a softmax, for several rows at a time."""

import triton
import triton.language as tl


@triton.jit
def softmax_backward(y, above, below, columns, ROWS: tl.constexpr, N: tl.constexpr):
    across = tl.arange(0, N)[None, :]
    at, inside = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * columns + across, across < columns
    share, gradient = tl.load(y + at, inside, 0.0).to(tl.float32), tl.load(above + at, inside, 0.0).to(tl.float32)
    tl.store(below + at, share * (gradient - tl.sum(share * gradient, 1)[:, None]), inside)
