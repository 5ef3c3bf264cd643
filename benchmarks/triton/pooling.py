"""The maximum over windows of 3 x 3 pixels, two apart."""

import triton
import triton.language as tl


@triton.jit
def pooling(x, y, side, n, BLOCK: tl.constexpr):
    at, half = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), side // 2
    plane, row, column = at // (half * half), at // half % half * 2 - 1, at % half * 2 - 1
    top = tl.full([BLOCK], -1e30, tl.float32)
    for down in tl.static_range(3):
        for across in tl.static_range(3):
            inside = (at < n) & (row + down >= 0) & (column + across >= 0)
            top = tl.maximum(top, tl.load(x + (plane * side + row + down) * side + column + across, inside, -1e30))
    tl.store(y + at, top, at < n)
