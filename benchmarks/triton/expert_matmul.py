"""A mixture of experts' product: each tile gathers its tokens, and looks up its expert's weights."""

import triton
import triton.language as tl


@triton.jit
def expert_matmul(x, w, out, order, experts, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    tile, columns = tl.program_id(0) // (n // BN), tl.program_id(0) % (n // BN) * BN + tl.arange(0, BN)
    tokens, inner = tl.load(order + tile * BM + tl.arange(0, BM)), tl.arange(0, BK)
    left = x + (tokens // 2)[:, None] * k + inner[None, :]
    right = w + (tl.load(experts + tile) * n + columns)[None, :] * k + inner[:, None]
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, k, BK):
        total = tl.dot(tl.load(left + start), tl.load(right + start), total)
    tl.store(out + tokens[:, None] * n + columns[None, :], total)
