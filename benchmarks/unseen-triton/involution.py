"""Involution: a 7 x 7 convolution whose weights differ from pixel to pixel, and are shared by 16 channels."""

import triton
import triton.language as tl


@triton.jit
def involution(x, kernels, out, side, channels, BP: tl.constexpr, BG: tl.constexpr):
    pixels, groups = tl.program_id(1) * BP + tl.arange(0, BP), tl.program_id(0) * BG + tl.arange(0, BG)
    row, column = pixels // side % side, pixels % side
    at = pixels[:, None, None] * channels + groups[None, :, None] * 16 + tl.arange(0, 16)[None, None, :]
    own = kernels + pixels[:, None] * 49 * (channels // 16) + groups[None, :]
    total = tl.zeros([BP, BG, 16], tl.float32)
    for dy in range(-3, 4):
        for dx in tl.static_range(-3, 4):
            inside = (row + dy >= 0) & (row + dy < side) & (column + dx >= 0) & (column + dx < side)
            values = tl.load(x + at + (dy * side + dx) * channels, inside[:, None, None], 0.0)
            weight = tl.load(own + (dy * 7 + dx + 24) * (channels // 16))
            total += values.to(tl.float32) * weight.to(tl.float32)[:, :, None]
    tl.store(out + at, total)
