"""Linear attention a chunk at a time, with its state in registers."""

import triton
import triton.language as tl


@triton.jit
def linear_attention(q, k, v, out, length, CHUNK: tl.constexpr, BV: tl.constexpr):
    head, steps, depth = tl.program_id(1) * length, tl.arange(0, CHUNK), tl.arange(0, 64)
    across, state = tl.program_id(0) * BV + tl.arange(0, BV), tl.zeros([64, BV], tl.float32)
    for start in range(head, head + length, CHUNK):
        rows = start + steps
        queries = tl.load(q + rows[:, None] * 64 + depth[None, :])
        keys = tl.load(k + rows[None, :] * 64 + depth[:, None])
        values = tl.load(v + rows[:, None] * 128 + across[None, :])
        scores = tl.where(steps[:, None] >= steps[None, :], tl.dot(queries, keys), 0.0)
        mixed = tl.dot(scores.to(tl.bfloat16), values, tl.dot(queries, state.to(tl.bfloat16)))
        tl.store(out + rows[:, None] * 128 + across[None, :], mixed)
        state = tl.dot(keys, values, state)
