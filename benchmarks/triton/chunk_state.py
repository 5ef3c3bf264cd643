"""The state that each chunk of 256 tokens leaves in a Mamba-2 layer: decayed inputs times their projections."""

import triton
import triton.language as tl


@triton.jit
def chunk_state(x, b, steps, decays, states, tokens, heads, BN: tl.constexpr, BK: tl.constexpr):
    chunk, head = tl.program_id(1), tl.program_id(2)
    depth, columns = tl.arange(0, 64), tl.program_id(0) * BN + tl.arange(0, BN)
    last = tl.load(decays + head * tokens + chunk * 256 + 255)
    total = tl.zeros([64, BN], tl.float32)
    for start in range(0, 256, BK):
        times = chunk * 256 + start + tl.arange(0, BK)
        inputs = tl.load(x + (times[None, :] * heads + head) * 64 + depth[:, None])
        scale = tl.exp(last - tl.load(decays + head * tokens + times)) * tl.load(steps + head * tokens + times)
        projections = tl.load(b + times[:, None] * 128 + columns[None, :]).to(tl.float32) * scale[:, None]
        total = tl.dot(inputs, projections.to(tl.bfloat16), total)
    tl.store(states + ((chunk * heads + head) * 64 + depth[:, None]) * 128 + columns[None, :], total)
