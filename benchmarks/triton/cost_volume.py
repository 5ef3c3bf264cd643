"""Optical flow's correlation layer: each pixel's 128 features times those of 9 x 9 pixels of the next frame."""

import triton
import triton.language as tl


@triton.jit
def cost_volume(first, second, out, height, width, BP: tl.constexpr, SHIFTS: tl.constexpr):
    pixels, image, area = tl.program_id(1) * BP + tl.arange(0, BP), tl.program_id(2), height * width
    y, x, channels = pixels // width, pixels % width, tl.arange(0, 128)
    at = (image * area + pixels)[:, None] * 128 + channels[None, :]
    own = tl.load(first + at).to(tl.float32)
    for step in range(0, SHIFTS):
        shift = tl.program_id(0) * SHIFTS + step
        dy, dx = shift // 9 - 4, shift % 9 - 4
        inside = (y + dy >= 0) & (y + dy < height) & (x + dx >= 0) & (x + dx < width)
        other = tl.load(second + at + (dy * width + dx) * 128, inside[:, None], 0.0).to(tl.float32)
        cost = tl.sum(own * other, 1) / 128
        tl.store(out + (image * 81 + shift) * area + pixels, tl.maximum(cost, 0.1 * cost))
