"""A product with a transposed factor, whose warps may take roles, or whose tile a cluster may share."""

import triton
import triton.language as tl


@triton.jit
def matmul_roles(a, b, c, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, ROLES: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [n, k], [k, 1], [BM, BK])
    right = tl.make_tensor_descriptor(b, [n, k], [k, 1], [BN, BK])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [BM, BN])
    for tile in tl.range(tl.program_id(0), (n // BM) * (n // BN), tl.num_programs(0), warp_specialize=ROLES):
        row, column = tile % (n // BM) * BM, tile // (n // BM) * BN
        total = tl.zeros([BM, BN], tl.float32)
        for inner in range(k // BK):
            total = tl.dot(left.load([row, inner * BK]), right.load([column, inner * BK]).T, total)
        out.store([row, column], total.to(tl.float16))
