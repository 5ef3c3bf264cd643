"""The assignment step of k-means, with its distances from tensor cores."""

import triton
import triton.language as tl


@triton.jit
def nearest_centre(points, centres, norms, nearest, count, BM: tl.constexpr, BN: tl.constexpr):
    rows, depth = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, 128)
    mine = tl.load(points + rows[:, None] * 128 + depth[None, :])
    least, best = tl.full([BM], 1e30, tl.float32), tl.zeros([BM], tl.int32)
    for start in range(0, count, BN):
        columns = start + tl.arange(0, BN)
        products = tl.dot(mine, tl.load(centres + columns[None, :] * 128 + depth[:, None]))
        distance, which = tl.min(tl.load(norms + columns)[None, :] - 2 * products, 1, return_indices=True)
        best = tl.where(distance < least, start + which, best)
        least = tl.minimum(least, distance)
    tl.store(nearest + rows, best)
