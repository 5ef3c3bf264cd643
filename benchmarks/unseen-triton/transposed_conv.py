"""A vocoder's upsampling by eight: leaky ReLU, then a transposed convolution of 16 taps, two for each phase."""

import triton
import triton.language as tl


@triton.jit
def transposed_conv(x, w, bias, out, frames, wide, narrow, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    phase, clip = tl.program_id(0) % 8, tl.program_id(2)
    times, columns = tl.program_id(1) * BM + tl.arange(0, BM), tl.program_id(0) // 8 * BN + tl.arange(0, BN)
    total = tl.zeros([BM, BN], tl.float32)
    for step in range(0, 2 * (wide // BK)):
        back, inner = step % 2, step // 2 * BK + tl.arange(0, BK)
        source, tap = times + (phase + 4) // 8 - back, (phase + 4) % 8 + 8 * back
        inside = (source >= 0) & (source < frames)
        values = tl.load(x + (clip * frames + source)[:, None] * wide + inner[None, :], inside[:, None], 0.0)
        weights = tl.load(w + (tap * wide + inner)[:, None] * narrow + columns[None, :])
        total = tl.dot(tl.where(values > 0, values, values * 0.1).to(tl.float16), weights, total)
    at = ((clip * frames + times) * 8 + phase)[:, None] * narrow + columns[None, :]
    tl.store(out + at, total + tl.load(bias + columns)[None, :], (times < frames)[:, None])
