"""One new token's attention over a paged cache, for 16 heads that share their keys, in several splits."""

import triton
import triton.language as tl


@triton.jit
def split_decode(q, k, v, pages, out, logs, length, BN: tl.constexpr):
    sequence, heads, depth = tl.program_id(0), tl.arange(0, 16), tl.arange(0, 128)
    queries = tl.load(q + (sequence * 16 + heads[:, None]) * 128 + depth[None, :])
    top, total = tl.full([16], -1e30, tl.float32), tl.zeros([16], tl.float32)
    mixed, share = tl.zeros([16, 128], tl.float32), length // tl.num_programs(1)
    for start in range(tl.program_id(1) * share, (tl.program_id(1) + 1) * share, BN):
        tokens = start + tl.arange(0, BN)
        slots = tl.load(pages + sequence * (length // 16) + tokens // 16) * 16 + tokens % 16
        scores = tl.dot(queries, tl.load(k + slots[None, :] * 128 + depth[:, None])) * 0.125
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        total = total * fade + tl.sum(weights, 1)
        mixed = tl.dot(
            weights.to(tl.float16), tl.load(v + slots[:, None] * 128 + depth[None, :]), mixed * fade[:, None]
        )
        top = higher
    mine = (sequence * tl.num_programs(1) + tl.program_id(1)) * 16 + heads
    tl.store(out + mine[:, None] * 128 + depth[None, :], mixed / total[:, None])
    tl.store(logs + mine, top + tl.log2(total))
