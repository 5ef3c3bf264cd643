"""One new token's latent attention: 64 heads share a paged cache whose rows are both keys and values."""

import triton
import triton.language as tl


@triton.jit
def latent_decode(q, cache, pages, out, sums, length, BH: tl.constexpr, BN: tl.constexpr):
    heads, split, sequence = tl.program_id(0) * BH + tl.arange(0, BH), tl.program_id(1), tl.program_id(2)
    latent, rotary, rows = tl.arange(0, 512), 512 + tl.arange(0, 64), sequence * 64 + heads
    q_latent = tl.load(q + rows[:, None] * 576 + latent[None, :])
    q_rotary = tl.load(q + rows[:, None] * 576 + rotary[None, :])
    most, weight = tl.full([BH], -float("inf"), tl.float32), tl.zeros([BH], tl.float32)
    total = tl.zeros([BH, 512], tl.float32)
    for step in range(0, length // (4 * BN)):
        start = split * (length // 4) + step * BN
        slots = tl.load(pages + (sequence * length + start) // 64) * 64 + start % 64 + tl.arange(0, BN)
        values = tl.load(cache + slots[:, None] * 576 + latent[None, :])
        turned = tl.load(cache + slots[None, :] * 576 + rotary[:, None])
        scores = tl.dot(q_rotary, turned, tl.dot(q_latent, tl.trans(values))) * 0.104
        higher = tl.maximum(most, tl.max(scores, 1))
        chances, decay = tl.exp2(scores - higher[:, None]), tl.exp2(most - higher)
        total = tl.dot(chances.to(tl.bfloat16), values, total * decay[:, None])
        most, weight = higher, weight * decay + tl.sum(chances, 1)
    tl.store(out + (rows[:, None] * 4 + split) * 512 + latent[None, :], total / weight[:, None])
    tl.store(sums + rows * 4 + split, most + tl.log2(weight))
