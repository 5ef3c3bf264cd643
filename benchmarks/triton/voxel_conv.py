"""A submanifold 3 x 3 x 3 convolution of a point cloud: a table gives each voxel's neighbours, or -1 for none."""

import triton
import triton.language as tl


@triton.jit
def voxel_conv(x, w, bias, neighbours, out, voxels, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(1) * BM + tl.arange(0, BM), tl.program_id(0) * BN + tl.arange(0, BN)
    total = tl.zeros([BM, BN], tl.float32)
    for step in range(0, 27 * 128 // BK):
        tap, inner = step // (128 // BK), step % (128 // BK) * BK + tl.arange(0, BK)
        source = tl.load(neighbours + tap * voxels + rows, rows < voxels, -1)
        features = tl.load(x + source[:, None] * 128 + inner[None, :], (source >= 0)[:, None], 0.0)
        total = tl.dot(features, tl.load(w + (tap * 128 + inner)[:, None] * 128 + columns[None, :]), total)
    total = tl.maximum(total + tl.load(bias + columns)[None, :], 0.0)
    tl.store(out + rows[:, None] * 128 + columns[None, :], total, (rows < voxels)[:, None])
