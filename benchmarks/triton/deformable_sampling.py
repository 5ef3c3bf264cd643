"""Deformable attention: each query's eight heads weigh bilinear samples at four places on each of four levels."""

import triton
import triton.language as tl


@triton.jit
def deformable_sampling(values, places, weights, out, queries, pixels, side, BQ: tl.constexpr):
    head, image = tl.program_id(1), tl.program_id(2)
    mine, depth = tl.program_id(0) * BQ + tl.arange(0, BQ), tl.arange(0, 32)
    real, slots = mine < queries, (image * queries + mine) * 8 + head
    total = tl.zeros([BQ, 32], tl.float32)
    first = image * pixels
    for level in range(4):
        size = side >> level
        for point in range(4):
            sample = slots * 16 + level * 4 + point
            x = tl.load(places + 2 * sample, mask=real, other=0.0) * size - 0.5
            y = tl.load(places + 2 * sample + 1, mask=real, other=0.0) * size - 0.5
            weight = tl.load(weights + sample, mask=real, other=0.0)
            for corner in tl.static_range(4):
                column, row = tl.floor(x).to(tl.int32) + corner % 2, tl.floor(y).to(tl.int32) + corner // 2
                inside = real & (column >= 0) & (column < size) & (row >= 0) & (row < size)
                source = ((first + row * size + column) * 8 + head) * 32
                share = weight * (1 - tl.abs(x - column)) * (1 - tl.abs(y - row))
                found = tl.load(values + source[:, None] + depth[None, :], mask=inside[:, None], other=0.0)
                total += share[:, None] * found
        first += size * size
    tl.store(out + slots[:, None] * 32 + depth[None, :], total.to(tl.float16), mask=real[:, None])
