"""A graph network's aggregation: each node takes the mean of its neighbours' 256 features."""

import triton
import triton.language as tl


@triton.jit
def neighbour_mean(first, sources, features, out, EDGES: tl.constexpr, BF: tl.constexpr):
    node, columns = tl.program_id(0), tl.program_id(1) * BF + tl.arange(0, BF)
    begin, end = tl.load(first + node), tl.load(first + node + 1)
    total = tl.zeros([EDGES, BF], tl.float32)
    for start in range(begin, end, EDGES):
        edges = start + tl.arange(0, EDGES)
        rows = tl.load(sources + edges, edges < end, 0)
        total += tl.load(features + rows[:, None] * 256 + columns[None, :], (edges < end)[:, None], 0.0).to(tl.float32)
    tl.store(out + node * 256 + columns, tl.sum(total, 0) / tl.maximum(end - begin, 1))
