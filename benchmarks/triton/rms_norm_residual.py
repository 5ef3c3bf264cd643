"""Adds a residual, keeps the sum, and normalises it by its root mean square."""

import triton
import triton.language as tl


@triton.jit
def rms_norm_residual(x, residual, summed, y, gain, columns, N: tl.constexpr, ROWS: tl.constexpr):
    across = tl.arange(0, N)[None, :]
    at, inside = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * columns + across, across < columns
    v = tl.load(x + at, inside, 0.0).to(tl.float32) + tl.load(residual + at, inside, 0.0).to(tl.float32)
    tl.store(summed + at, v, inside)
    scale = tl.rsqrt(tl.sum(v * v, 1) / columns + 1e-6)
    tl.store(y + at, v * scale[:, None] * tl.load(gain + across, inside), inside)
