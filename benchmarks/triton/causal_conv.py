"""A causal convolution of four taps along time for each channel, and SiLU."""

import triton
import triton.language as tl


@triton.jit
def causal_conv(x, w, y, width, STEPS: tl.constexpr, BLOCK: tl.constexpr):
    across, steps = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1) * STEPS + tl.arange(0, STEPS)
    at, total = steps[:, None] * width + across[None, :], tl.zeros([STEPS, BLOCK], tl.float32)
    for tap in tl.static_range(4):
        earlier = tl.load(x + at - tap * width, steps[:, None] >= tap, 0.0).to(tl.float32)
        total += earlier * tl.load(w + tap * width + across)[None, :]
    tl.store(y + at, total * tl.sigmoid(total))
