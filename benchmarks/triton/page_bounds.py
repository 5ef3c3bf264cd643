"""Ranks a cache's pages for sparse decoding: the most that four queries could score, from each page's extreme keys."""

import triton
import triton.language as tl


@triton.jit
def page_bounds(q, extremes, table, counts, out, longest, BP: tl.constexpr, BD: tl.constexpr):
    head, start, sequence = tl.program_id(0), tl.program_id(1) * BP, tl.program_id(2)
    count = tl.load(counts + sequence)
    if start >= count:
        return
    places, queries = start + tl.arange(0, BP), (sequence * 8 + head) * 4 + tl.arange(0, 4)
    pages = tl.load(table + sequence * longest + places, places < count, 0)
    bounds = tl.zeros([4, BP], tl.float32)
    for first in range(0, 128, BD):
        dims = first + tl.arange(0, BD)
        at = extremes + (pages[:, None] * 8 + head) * 256 + dims[None, :]
        least, most = tl.load(at).to(tl.float32)[None, :, :], tl.load(at + 128).to(tl.float32)[None, :, :]
        query = tl.load(q + queries[:, None] * 128 + dims[None, :]).to(tl.float32)[:, None, :]
        bounds += tl.sum(tl.maximum(query * least, query * most), 2)
    tl.store(out + (sequence * 8 + head) * longest + places, tl.max(bounds, 0), places < count)
