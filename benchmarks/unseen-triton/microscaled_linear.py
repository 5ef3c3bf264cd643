"""A linear layer with MXFP4 weights: floats of four bits, with a power of two for each 32, widened to bf16."""

import triton
import triton.language as tl


@triton.jit
def microscaled_linear(x, w, scales, bias, out, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    tokens, features = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    inputs = x + tokens[None, :] * k + tl.arange(0, BK)[:, None]
    codes = w + features[:, None] * (k // 2) + tl.arange(0, BK // 2)[None, :]
    powers = scales + features[:, None] * (k // 32) + tl.arange(0, BK // 32)[None, :]
    total = tl.zeros([BN, BM], tl.float32)
    for step in range(0, k // BK):
        packed = tl.load(codes + step * (BK // 2)).to(tl.uint16)
        nibbles = tl.interleave(packed & 15, packed >> 4)
        # The bits go to the bottom of bf16's exponent, and 2 ** 126 mends the bias.
        small = ((nibbles & 7) << 6 | (nibbles & 8) << 12).to(tl.uint16).to(tl.bfloat16, bitcast=True)
        scale = (tl.load(powers + step * (BK // 32)).to(tl.uint16) << 7).to(tl.bfloat16, bitcast=True)
        weights = tl.reshape(small * tl.full([], 2.0**126, tl.bfloat16), [BN, BK // 32, 32]) * scale[:, :, None]
        values = tl.load(inputs + step * BK, (tokens < m)[None, :], 0.0)
        total = tl.dot(tl.reshape(weights, [BN, BK]).to(tl.bfloat16), values, total)
    total += tl.load(bias + features)[:, None]
    tl.store(out + tokens[None, :] * n + features[:, None], total, (tokens < m)[None, :])
