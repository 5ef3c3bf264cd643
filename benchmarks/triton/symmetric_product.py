"""A step of Muon's orthogonalisation, b A + c A A for a symmetric A: the lower tiles are made and mirrored."""

import triton
import triton.language as tl


@triton.jit
def symmetric_product(a, out, n, linear, square, BLOCK: tl.constexpr, BK: tl.constexpr):
    row, column, first = tl.program_id(1), tl.program_id(0), tl.program_id(2) * n * n
    if column > row:
        return
    rows, columns = row * BLOCK + tl.arange(0, BLOCK), column * BLOCK + tl.arange(0, BLOCK)
    left = a + first + rows[:, None] * n + tl.arange(0, BK)[None, :]
    right = a + first + columns[None, :] * n + tl.arange(0, BK)[:, None]
    total = tl.zeros([BLOCK, BLOCK], tl.float32)
    for _ in range(0, n, BK):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left, right = left + BK, right + BK
    at = first + rows[:, None] * n + columns[None, :]
    result = (square * total + linear * tl.load(a + at).to(tl.float32)).to(tl.bfloat16)
    tl.store(out + at, result)
    if column < row:
        tl.store(out + first + columns[:, None] * n + rows[None, :], tl.trans(result))
