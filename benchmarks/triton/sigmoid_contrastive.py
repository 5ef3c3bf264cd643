"""SigLIP's loss over all pairs of images and texts, with the gradients of its logits, temperature and bias."""

import triton
import triton.language as tl


@triton.jit
def sigmoid_contrastive(images, texts, slopes, sums, k, heat, bias, BM: tl.constexpr, BN: tl.constexpr):
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    cosines = tl.zeros([BM, BN], tl.float32)
    for start in range(0, k, 64):
        cosines = tl.dot(images.load([row, start]), texts.load([column, start]).T, cosines)
    sign = tl.where((row + tl.arange(0, BM))[:, None] == (column + tl.arange(0, BN))[None, :], 1.0, -1.0)
    margin = sign * (cosines * heat + bias)
    small = tl.exp(-tl.abs(margin))
    slope = -sign * tl.where(margin > 0, small, 1.0) / (1 + small)
    slopes.store([row, column], slope.to(tl.bfloat16))
    tl.atomic_add(sums, tl.sum(tl.maximum(-margin, 0.0) + tl.log(1 + small)), sem="relaxed")
    tl.atomic_add(sums + 1, tl.sum(slope * cosines), sem="relaxed")
    tl.atomic_add(sums + 2, tl.sum(slope), sem="relaxed")
