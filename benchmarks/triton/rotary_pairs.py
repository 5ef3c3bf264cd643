"""Rotary position embedding, with the two parts of each pair next to each other or half a head apart."""

import triton
import triton.language as tl


@triton.jit
def rotary_pairs(x, y, cosines, sines, length, HEADS: tl.constexpr, PAIRED: tl.constexpr):
    token, half = tl.program_id(0), tl.arange(0, 64)
    cosine, sine = tl.load(cosines + token % length * 64 + half), tl.load(sines + token % length * 64 + half)
    heads = (token * 32 + tl.program_id(1) * HEADS + tl.arange(0, HEADS))[:, None] * 128
    first = heads + (2 * half if PAIRED else half)[None, :]
    second = first + (1 if PAIRED else 64)
    a, b = tl.load(x + first).to(tl.float32), tl.load(x + second).to(tl.float32)
    tl.store(y + first, a * cosine - b * sine)
    tl.store(y + second, b * cosine + a * sine)
