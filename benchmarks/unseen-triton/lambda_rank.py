"""LambdaRank: each document's loss and gradient from its pairs in a list, weighed by what a swap does to NDCG."""

import triton
import triton.language as tl


@triton.jit
def lambda_rank(scores, labels, ranks, counts, ideals, losses, gradients, longest, BI: tl.constexpr, BJ: tl.constexpr):
    query, first = tl.program_id(1), tl.program_id(0) * BI
    count, base, own = tl.load(counts + query), query * longest, first + tl.arange(0, BI)
    score, gain = tl.load(scores + base + own), tl.exp2(tl.load(labels + base + own).to(tl.float32))
    discount = 1 / tl.log2(tl.load(ranks + base + own) + 2.0)
    loss, gradient = tl.zeros([BI], tl.float32), tl.zeros([BI], tl.float32)
    for start in range(0, tl.where(first < count, count, 0), BJ):
        other = start + tl.arange(0, BJ)
        better = gain[:, None] - tl.exp2(tl.load(labels + base + other).to(tl.float32))[None, :]
        moved = discount[:, None] - (1 / tl.log2(tl.load(ranks + base + other) + 2.0))[None, :]
        weight = tl.where((other < count)[None, :], tl.abs(better * moved), 0.0)
        sign = tl.where(better > 0, 1.0, -1.0)
        odds = tl.exp(sign * (tl.load(scores + base + other)[None, :] - score[:, None]))
        loss += tl.sum(weight * tl.log(1 + odds), 1)
        gradient -= tl.sum(sign * weight * odds / (1 + odds), 1)
    scale = tl.where(own < count, 1 / tl.load(ideals + query), 0.0)
    tl.store(losses + base + own, 0.5 * scale * loss)
    tl.store(gradients + base + own, scale * gradient)
