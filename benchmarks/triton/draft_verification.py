"""Speculative decoding: accepts up to four drafted tokens, then draws one from the target's excess over the draft."""

import triton
import triton.language as tl


@triton.jit
def excess(p, q, tokens, vocabulary, rejected):
    inside = tokens < vocabulary
    return tl.maximum(tl.load(p + tokens, inside, 0.0) - tl.load(q + tokens, inside & rejected, 0.0), 0.0)


@triton.jit
def draft_verification(target, draft, drafted, coins, draws, counts, chosen, vocabulary, BLOCK: tl.constexpr):
    request, places, lanes = tl.program_id(0), tl.arange(0, 4), tl.arange(0, BLOCK)
    guesses = tl.load(drafted + request * 4 + places)
    wanted = tl.load(target + (request * 5 + places) * vocabulary + guesses)
    offered = tl.load(draft + (request * 4 + places) * vocabulary + guesses)
    accepted = tl.min(tl.where(tl.load(coins + request * 4 + places) * offered <= wanted, 4, places))
    p, q = target + (request * 5 + accepted) * vocabulary, draft + (request * 4 + accepted) * vocabulary
    mass = tl.zeros([BLOCK], tl.float32)
    for start in range(0, vocabulary, BLOCK):
        mass += excess(p, q, start + lanes, vocabulary, accepted < 4)
    goal, below, token = tl.sum(mass) * tl.load(draws + request), 0.0, 0
    for start in range(0, vocabulary, BLOCK):
        weights = excess(p, q, start + lanes, vocabulary, accepted < 4)
        token += tl.sum((below + tl.cumsum(weights, 0) <= goal).to(tl.int32))
        below += tl.sum(weights)
    tl.store(counts + request, accepted)
    tl.store(chosen + request, tl.minimum(token, vocabulary - 1))
