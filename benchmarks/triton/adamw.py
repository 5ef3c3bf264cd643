"""One step of AdamW, with weights and gradients in half precision."""

import triton
import triton.language as tl


@triton.jit
def adamw(weights, gradients, firsts, seconds, rate, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gradient = tl.load(gradients + at, at < n).to(tl.float32)
    first = 0.9 * tl.load(firsts + at, at < n) + 0.1 * gradient
    second = 0.999 * tl.load(seconds + at, at < n) + 0.001 * gradient * gradient
    weight = tl.load(weights + at, at < n).to(tl.float32)
    tl.store(weights + at, weight - rate * (first / (tl.sqrt(second) + 1e-8) + 0.01 * weight), at < n)
    tl.store(firsts + at, first, at < n)
    tl.store(seconds + at, second, at < n)
