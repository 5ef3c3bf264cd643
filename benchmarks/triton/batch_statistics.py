"""The mean and the variance of each channel of a batch of images."""

import triton
import triton.language as tl


@triton.jit
def batch_statistics(x, means, variances, images, channels, pixels, IMAGES: tl.constexpr, PIXELS: tl.constexpr):
    channel = tl.program_id(0)
    sums, squares = tl.zeros([IMAGES, PIXELS], tl.float32), tl.zeros([IMAGES, PIXELS], tl.float32)
    for first in range(0, images, IMAGES):
        planes = ((first + tl.arange(0, IMAGES)) * channels + channel) * pixels
        for start in range(0, pixels, PIXELS):
            at = start + tl.arange(0, PIXELS)[None, :]
            v = tl.load(x + planes[:, None] + at, at < pixels, 0.0).to(tl.float32)
            sums += v
            squares += v * v
    mean = tl.sum(sums) / (images * pixels)
    tl.store(means + channel, mean)
    tl.store(variances + channel, tl.sum(squares) / (images * pixels) - mean * mean)
