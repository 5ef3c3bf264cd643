"""Scores of documents for one query: each of its tokens counts its best match among theirs."""

import triton
import triton.language as tl


@triton.jit
def late_interaction(query, documents, scores, length, TOKENS: tl.constexpr, BN: tl.constexpr):
    across = tl.arange(0, 128)
    tokens = tl.load(query + tl.arange(0, TOKENS)[:, None] * 128 + across[None, :])
    best = tl.full([TOKENS], float("-inf"), tl.float32)
    for start in range(0, length, BN):
        rows = tl.program_id(0) * length + start + tl.arange(0, BN)
        best = tl.maximum(best, tl.max(tl.dot(tokens, tl.load(documents + rows[:, None] * 128 + across[None, :]).T), 1))
    tl.store(scores + tl.program_id(0), tl.sum(best))
