"""Bilinear upsampling by two, with the channels last."""

import triton
import triton.language as tl


@triton.jit
def upsampling(x, out, side, PIXELS: tl.constexpr, CHANNELS: tl.constexpr):
    pixels = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    channels = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    row, column, total = pixels // (2 * side), pixels % (2 * side), tl.zeros([PIXELS, CHANNELS], tl.float32)
    for corner in tl.static_range(4):
        down = tl.minimum(tl.maximum(row - 1 + corner // 2 * 2, 0) // 2, side - 1)
        along = tl.minimum(tl.maximum(column - 1 + corner % 2 * 2, 0) // 2, side - 1)
        share = tl.where(down == row // 2, 0.75, 0.25) * tl.where(along == column // 2, 0.75, 0.25)
        total += share[:, None] * tl.load(x + (down * side + along)[:, None] * 256 + channels[None, :])
    tl.store(out + pixels[:, None] * 256 + channels[None, :], total)
