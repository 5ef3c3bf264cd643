"""The gradients of weight normalisation, w = g v / |v|, for each row's length and direction, in two passes."""

import triton
import triton.language as tl


@triton.jit
def weight_norm_backward(dw, v, g, dv, dg, width, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    squares, products = tl.zeros([ROWS, BLOCK], tl.float32), tl.zeros([ROWS, BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)[None, :]
        at, inside = rows[:, None] * width + columns, columns < width
        direction = tl.load(v + at, inside, 0.0)
        squares += direction * direction
        products += direction * tl.load(dw + at, inside, 0.0).to(tl.float32)
    inverse = tl.rsqrt(tl.sum(squares, 1) + 1e-12)
    along = tl.sum(products, 1) * inverse
    tl.store(dg + rows, along)
    scale, pull = (tl.load(g + rows) * inverse)[:, None], (along * inverse)[:, None]
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)[None, :]
        at, inside = rows[:, None] * width + columns, columns < width
        tl.store(dv + at, scale * (tl.load(dw + at, inside).to(tl.float32) - pull * tl.load(v + at, inside)), inside)
