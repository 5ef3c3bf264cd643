"""Projects tokens to 16 heads of queries and four each of keys and values; normalises and turns all but the values."""

import triton
import triton.language as tl


@triton.jit
def qkv_projection(x, w, gains, turns, positions, out, k, BM: tl.constexpr, BK: tl.constexpr):
    head, rows = tl.program_id(0), tl.program_id(1) * BM + tl.arange(0, BM)
    dims, inner = tl.arange(0, 128), tl.arange(0, BK)
    left, right = x + rows[:, None] * k + inner[None, :], w + (head * 128 + dims)[None, :] * k + inner[:, None]
    total = tl.zeros([BM, 128], tl.float32)
    for start in range(0, k, BK):
        total = tl.dot(tl.load(left + start), tl.load(right + start), total)
    if head < 20:
        gain = tl.load(gains + head // 16 * 128 + dims)
        total *= tl.rsqrt(tl.sum(total * total, 1) / 128 + 1e-6)[:, None] * gain[None, :]
        even, odd = tl.split(tl.reshape(total, [BM, 64, 2]))
        angles = turns + tl.load(positions + rows)[:, None] * 128 + tl.arange(0, 64)[None, :]
        cos, sin = tl.load(angles), tl.load(angles + 64)
        total = tl.interleave(even * cos - odd * sin, odd * cos + even * sin)
    tl.store(out + rows[:, None] * 3072 + head * 128 + dims[None, :], total)
