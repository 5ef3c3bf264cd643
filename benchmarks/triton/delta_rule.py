"""The gated delta rule's pass over chunks of 64 tokens: the state corrects their values, then takes them in."""

import triton
import triton.language as tl


@triton.jit
def delta_rule(k, w, u, gates, corrected, states, tokens, BV: tl.constexpr):
    head, sequence = tl.program_id(1), tl.program_id(2)
    depth, columns = tl.arange(0, 128), tl.program_id(0) * BV + tl.arange(0, BV)
    state = tl.zeros([128, BV], tl.float32)
    for start in range(0, tokens, 64):
        first = sequence * tokens + start
        rows, rounded = (first + tl.arange(0, 64)) * 16 + head, state.to(tl.bfloat16)
        tl.store(states + ((first // 64 * 16 + head) * 128 + depth[:, None]) * 128 + columns[None, :], rounded)
        known = tl.dot(tl.load(w + rows[:, None] * 128 + depth[None, :]), rounded)
        at = rows[:, None] * 128 + columns[None, :]
        values = tl.load(u + at).to(tl.float32) - known
        tl.store(corrected + at, values)
        last = tl.load(gates + (first + 63) * 16 + head)
        values *= tl.exp(last - tl.load(gates + rows))[:, None]
        keys = tl.load(k + rows[None, :] * 128 + depth[:, None])
        state = tl.dot(keys, values.to(tl.bfloat16), state * tl.exp(last))
