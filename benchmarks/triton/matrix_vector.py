"""A matrix times a vector, without tensor cores."""

import triton
import triton.language as tl


@triton.jit
def matrix_vector(w, x, y, k, ROWS: tl.constexpr, BK: tl.constexpr):
    rows, total = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.zeros([ROWS, BK], tl.float32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        total += tl.load(w + rows[:, None] * k + inner[None, :]).to(tl.float32) * tl.load(x + inner)[None, :]
    tl.store(y + rows, tl.sum(total, 1))
