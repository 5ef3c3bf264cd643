"""Spreads outliers by random signs and a fast Hadamard transform of each 128 activations, and packs them to 4 bits."""

import triton
import triton.language as tl


@triton.jit
def hadamard_quantise(x, signs, packed, scales, ROWS: tl.constexpr):
    groups, dims = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, 128)
    values = tl.load(x + groups[:, None] * 128 + dims[None, :]).to(tl.float32) * tl.load(signs + dims)[None, :]
    for _ in tl.static_range(7):
        even, odd = tl.split(tl.reshape(values, [ROWS, 64, 2]))
        values = tl.reshape(tl.permute(tl.join(even + odd, even - odd), [0, 2, 1]), [ROWS, 128])
    step = tl.maximum(tl.max(tl.abs(values), 1), 1e-8) / 7
    codes = (values * (1 / step)[:, None] + 8.5).to(tl.int32)
    low, high = tl.split(tl.reshape(codes, [ROWS, 64, 2]))
    tl.store(packed + groups[:, None] * 64 + tl.arange(0, 64)[None, :], (low | (high << 4)).to(tl.uint8))
    tl.store(scales + groups, step * 0.0883883)
