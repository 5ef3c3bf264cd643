"""The recurrence h = a h + x along time, as an associative scan of each chunk."""

import triton
import triton.language as tl


@triton.jit
def _after(gate, value, next_gate, next_value):
    return gate * next_gate, value * next_gate + next_value


@triton.jit
def gated_scan(gates, x, out, length, width, CHUNK: tl.constexpr, BLOCK: tl.constexpr):
    across, steps = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, CHUNK)
    state = tl.zeros([BLOCK], tl.float32)
    for start in range(0, length, CHUNK):
        at = (tl.program_id(1) * length + start + steps)[:, None] * width + across[None, :]
        pair = tl.load(gates + at).to(tl.float32), tl.load(x + at).to(tl.float32)
        kept, added = tl.associative_scan(pair, 0, _after)
        states = kept * state[None, :] + added
        tl.store(out + at, states)
        state = tl.sum(tl.where(steps[:, None] == CHUNK - 1, states, 0.0), 0)
