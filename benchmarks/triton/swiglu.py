"""The gate of a transformer's feed-forward layer, from the two halves of each row."""

import triton
import triton.language as tl


@triton.jit
def swiglu(x, y, width, BLOCK: tl.constexpr):
    row, at = tl.program_id(1), tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(x + 2 * row * width + at, at < width).to(tl.float32)
    tl.store(
        y + row * width + at, gate * tl.sigmoid(gate) * tl.load(x + (2 * row + 1) * width + at, at < width), at < width
    )
