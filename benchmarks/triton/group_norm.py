"""Group normalisation with SiLU, as in diffusion models: two passes over each group of channels."""

import triton
import triton.language as tl


@triton.jit
def group_norm(x, gains, out, pixels, BLOCK: tl.constexpr):
    first, total, squares = tl.program_id(0) * 8 * pixels, tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, 8 * pixels, BLOCK):
        value = tl.load(x + first + start + tl.arange(0, BLOCK)).to(tl.float32)
        total, squares = total + value, squares + value * value
    mean = tl.sum(total) / (8 * pixels)
    scale = tl.rsqrt(tl.sum(squares) / (8 * pixels) - mean * mean + 1e-5)
    for start in range(0, 8 * pixels, BLOCK):
        at, gain = first + start + tl.arange(0, BLOCK), tl.load(gains + tl.program_id(0) % 32 * 8 + start // pixels)
        value = (tl.load(x + at).to(tl.float32) - mean) * scale * gain
        tl.store(out + at, value * tl.sigmoid(value))
