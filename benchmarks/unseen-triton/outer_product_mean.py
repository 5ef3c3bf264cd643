"""Protein folding's outer product mean: each pair of residues' 32 x 32 products, averaged over aligned sequences."""

import triton
import triton.language as tl


@triton.jit
def outer_product_mean(a, b, mask, out, residues, depth, BI: tl.constexpr, BJ: tl.constexpr, BS: tl.constexpr):
    rows = tl.program_id(1) * BI * 32 + tl.arange(0, BI * 32)
    columns = tl.program_id(0) * BJ * 32 + tl.arange(0, BJ * 32)
    total, count = tl.zeros([BI * 32, BJ * 32], tl.float32), tl.zeros([BS], tl.float32)
    for start in range(0, depth, BS):
        sequences = start + tl.arange(0, BS)
        present = tl.load(mask + sequences)
        left = tl.load(a + sequences[None, :] * residues * 32 + rows[:, None])
        right = tl.load(b + sequences[:, None] * residues * 32 + columns[None, :])
        total = tl.dot(left * present[None, :], right, total)
        count += present.to(tl.float32)
    pairs = (rows // 32)[:, None] * residues + (columns // 32)[None, :]
    tl.store(out + pairs * 1024 + (rows % 32)[:, None] * 32 + (columns % 32)[None, :], total / (tl.sum(count) + 1e-3))
