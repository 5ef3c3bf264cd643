"""The gradients of layer normalisation: a program takes a band of rows, and sums their share of the gain's."""

import triton
import triton.language as tl


@triton.jit
def layer_norm_backward(x, dy, dx, gain, means, scales, partial, band, N: tl.constexpr):
    at = tl.arange(0, N)
    weights, total = tl.load(gain + at).to(tl.float32), tl.zeros([N], tl.float32)
    for row in range(tl.program_id(0) * band, (tl.program_id(0) + 1) * band):
        scale = tl.load(scales + row)
        normal = (tl.load(x + row * N + at).to(tl.float32) - tl.load(means + row)) * scale
        above = tl.load(dy + row * N + at).to(tl.float32)
        weighted = above * weights
        tl.store(
            dx + row * N + at, (weighted - (normal * tl.sum(normal * weighted, 0) + tl.sum(weighted, 0)) / N) * scale
        )
        total += above * normal
    tl.store(partial + tl.program_id(0) * N + at, total)
