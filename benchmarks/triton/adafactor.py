"""Adafactor's update from second moments by row and by column, with momentum and weights rounded at random to bf16."""

import triton
import triton.language as tl


@triton.jit
def adafactor(w, gradients, momenta, by_row, by_column, norms, width, rate, seed, BM: tl.constexpr, BN: tl.constexpr):
    columns, rows = tl.program_id(0) * BN + tl.arange(0, BN), tl.program_id(1) * BM + tl.arange(0, BM)
    at = rows[:, None] * width + columns[None, :]
    # The norms are the mean of the rows' moments, and the root mean square of the update, which is clipped to 1.
    down = tl.rsqrt(tl.load(by_row + rows) / tl.load(norms) + 1e-30) / tl.maximum(tl.load(norms + 1), 1.0)
    across = tl.rsqrt(tl.load(by_column + columns) + 1e-30)
    update = tl.load(gradients + at).to(tl.float32) * down[:, None] * across[None, :]
    momentum = 0.9 * tl.load(momenta + at).to(tl.float32) + 0.1 * update
    weight = tl.load(w + at).to(tl.float32) * (1 - 0.01 * rate) - rate * momentum
    bits = weight.to(tl.uint32, bitcast=True) + (tl.randint(seed, at).to(tl.uint32) & 0xFFFF)
    tl.store(momenta + at, momentum)
    tl.store(w + at, (bits >> 16).to(tl.uint16).to(tl.bfloat16, bitcast=True))
