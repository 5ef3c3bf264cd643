"""Layer normalisation of each row, in three passes."""

import triton
import triton.language as tl


@triton.jit
def layer_norm(x, y, gain, bias, columns, BLOCK: tl.constexpr):
    row, lanes = tl.program_id(0) * columns, tl.arange(0, BLOCK)
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, columns, BLOCK):
        sums += tl.load(x + row + start + lanes, start + lanes < columns, 0.0).to(tl.float32)
    mean = tl.sum(sums, 0) / columns
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, columns, BLOCK):
        inside = start + lanes < columns
        centred = tl.where(inside, tl.load(x + row + start + lanes, inside, 0.0).to(tl.float32) - mean, 0.0)
        squares += centred * centred
    scale = tl.rsqrt(tl.sum(squares, 0) / columns + 1e-5)
    for start in range(0, columns, BLOCK):
        at = start + lanes
        normal = (tl.load(x + row + at, at < columns).to(tl.float32) - mean) * scale
        tl.store(
            y + row + at, normal * tl.load(gain + at, at < columns) + tl.load(bias + at, at < columns), at < columns
        )
