"""The router of a mixture of 64 experts: the best four for each token, and their weights."""

import triton
import triton.language as tl


@triton.jit
def expert_gating(logits, chosen, weights, TOKENS: tl.constexpr):
    tokens, experts = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS), tl.arange(0, 64)
    scores = tl.load(logits + tokens[:, None] * 64 + experts[None, :]).to(tl.float32)
    shares = tl.exp(scores - tl.max(scores, 1)[:, None])
    total = tl.sum(shares, 1)
    for place in tl.static_range(4):
        share, expert = tl.max(shares, 1, return_indices=True)
        tl.store(chosen + tokens * 4 + place, expert)
        tl.store(weights + tokens * 4 + place, share / total)
        shares = tl.where(experts[None, :] == expert[:, None], -1.0, shares)
