"""The gradients of gain * tanh(alpha x) + bias, which stands in for a norm. 64 programs share each column's rows."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def dynamic_tanh_backward(x, dy, alpha, gain, dx, parts, d_alpha, n, width, BM: tl.constexpr, BN: tl.constexpr):
    columns, group = tl.program_id(0) * BN + tl.arange(0, BN), tl.program_id(1)
    slope, gains = tl.load(alpha), tl.load(gain + columns)[None, :]
    for_gain, for_bias = tl.zeros([BM, BN], tl.float32), tl.zeros([BM, BN], tl.float32)
    for_alpha = tl.zeros([BM, BN], tl.float32)
    for start in range(group * BM, n, 64 * BM):
        rows = start + tl.arange(0, BM)
        at, inside = rows[:, None] * width + columns[None, :], (rows < n)[:, None]
        values, given = tl.load(x + at, inside, 0.0).to(tl.float32), tl.load(dy + at, inside, 0.0).to(tl.float32)
        squashed = libdevice.tanh(slope * values)
        inner = given * gains * (1 - squashed * squashed)
        tl.store(dx + at, inner * slope, inside)
        for_gain, for_bias, for_alpha = for_gain + given * squashed, for_bias + given, for_alpha + inner * values
    tl.store(parts + group * width + columns, tl.sum(for_gain, 0))
    tl.store(parts + (64 + group) * width + columns, tl.sum(for_bias, 0))
    tl.atomic_add(d_alpha, tl.sum(for_alpha), sem="relaxed")
