"""A vision transformer's first layer: patches of 16 x 16 from planar images, projected, with their positions added."""

import triton
import triton.language as tl


@triton.jit
def patch_embedding(
    images, weights, positions, out, patches, width, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows, columns = tl.program_id(1) * BM + tl.arange(0, BM), tl.program_id(0) * BN + tl.arange(0, BN)
    patch, real = rows % 196, rows[:, None] < patches
    corners = rows // 196 * (3 * 224 * 224) + patch // 14 * (16 * 224) + patch % 14 * 16
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, 768, BK):
        inner = start + tl.arange(0, BK)
        within = inner // 256 * (224 * 224) + inner // 16 % 16 * 224 + inner % 16
        pixels = tl.load(images + corners[:, None] + within[None, :], mask=real, other=0.0)
        total = tl.dot(pixels, tl.load(weights + columns[None, :] * 768 + inner[:, None]), total)
    total += tl.load(positions + patch[:, None] * width + columns[None, :])
    tl.store(out + rows[:, None] * width + columns[None, :], total.to(tl.float16), mask=real)
