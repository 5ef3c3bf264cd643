"""RWKV-6's recurrence, a token at a time: each head's matrix of state decays by rows and takes an outer product."""

import triton
import triton.language as tl


@triton.jit
def recurrent_wkv(r, k, v, decays, bonuses, initial, out, final, tokens, BV: tl.constexpr):
    head, sequence = tl.program_id(1), tl.program_id(2)
    depth, columns = tl.arange(0, 64), tl.program_id(0) * BV + tl.arange(0, BV)
    held = ((sequence * 32 + head) * 64 + columns[:, None]) * 64 + depth[None, :]
    state, bonus = tl.load(initial + held), tl.load(bonuses + head * 64 + depth)
    for token in range(tokens):
        row = ((sequence * tokens + token) * 32 + head) * 64
        key, value = tl.load(k + row + depth).to(tl.float32), tl.load(v + row + columns).to(tl.float32)
        receptance, decay = tl.load(r + row + depth).to(tl.float32), tl.load(decays + row + depth).to(tl.float32)
        outer = value[:, None] * key[None, :]
        tl.store(out + row + columns, tl.sum((state + outer * bonus[None, :]) * receptance[None, :], 1))
        state = state * tl.exp(-decay)[None, :] + outer
    tl.store(final + held, state)
