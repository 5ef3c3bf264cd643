"""ConvNeXt's global response normalisation: from sums of squares, weighs each channel's norm against their mean."""

import triton
import triton.language as tl


@triton.jit
def response_norm(x, squares, gain, bias, out, pixels, channels, BP: tl.constexpr, BC: tl.constexpr):
    columns, rows = tl.program_id(0) * BC + tl.arange(0, BC), tl.program_id(1) * BP + tl.arange(0, BP)
    image, every = tl.program_id(2), tl.arange(0, 1024)
    mean = tl.sum(tl.sqrt(tl.load(squares + image * channels + every, every < channels, 0.0))) / channels
    factor = 1 + tl.load(gain + columns) * tl.sqrt(tl.load(squares + image * channels + columns)) / (mean + 1e-6)
    at, inside = (image * pixels + rows)[:, None] * channels + columns[None, :], (rows < pixels)[:, None]
    values = tl.load(x + at, inside).to(tl.float32)
    tl.store(out + at, values * factor[None, :] + tl.load(bias + columns)[None, :], inside)
