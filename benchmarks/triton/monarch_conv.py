"""Hyena's long convolution of 2,048 tokens, by Fourier transforms of 64 x 64 points done as matrix products."""

import triton
import triton.language as tl


@triton.jit
def product(a, b, c, d):
    a, b, c, d = a.to(tl.bfloat16), b.to(tl.bfloat16), c.to(tl.bfloat16), d.to(tl.bfloat16)
    return tl.dot(a, c) - tl.dot(b, d), tl.dot(a, d, tl.dot(b, c))


@triton.jit
def monarch_conv(x, fourier, twiddles, filters, out, channels, PAIRS: tl.constexpr):
    channel, side = tl.program_id(1), tl.arange(0, 64)
    at, given = side[:, None] * 64 + side[None, :], (side < 32)[:, None]
    f_re, f_im = tl.load(fourier + at), tl.load(fourier + 4096 + at)
    t_re, t_im = tl.load(twiddles + at), tl.load(twiddles + 4096 + at)
    k_re, k_im = tl.load(filters + channel * 8192 + at), tl.load(filters + channel * 8192 + 4096 + at)
    for pair in range(0, PAIRS):
        # Two sequences go through as one complex one. The way back is the same transform of the conjugate.
        one = ((tl.program_id(0) * PAIRS + pair) * 2 * channels + channel) * 2048 + at
        two = one + channels * 2048
        re, im = product(f_re, f_im, tl.load(x + one, given, 0.0), tl.load(x + two, given, 0.0))
        re, im = product(re * t_re - im * t_im, re * t_im + im * t_re, f_re, f_im)
        re, im = product(re * k_re - im * k_im, -(re * k_im + im * k_re), f_re, f_im)
        re, im = product(f_re, f_im, re * t_re - im * t_im, re * t_im + im * t_re)
        tl.store(out + one, re / 4096, given)
        tl.store(out + two, -im / 4096, given)
