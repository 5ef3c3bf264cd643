"""A 3 x 3 convolution of images whose channels lie together, as a matrix product."""

import triton
import triton.language as tl


@triton.jit
def implicit_conv(x, w, y, side, channels, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    pixels, filters = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    row, column = pixels // side % side, pixels % side
    total, steps = tl.zeros([BM, BN], tl.float32), channels // BK
    for step in range(9 * steps):
        tap, inner = step // steps, step % steps * BK + tl.arange(0, BK)
        down, across = tap // 3 - 1, tap % 3 - 1
        inside = (row + down >= 0) & (row + down < side) & (column + across >= 0) & (column + across < side)
        patch = tl.load(x + (pixels + down * side + across)[:, None] * channels + inner[None, :], inside[:, None], 0.0)
        total = tl.dot(patch, tl.load(w + (filters[None, :] * 9 + tap) * channels + inner[:, None]), total)
    tl.store(y + pixels[:, None] * channels + filters[None, :], tl.maximum(total, 0.0))
