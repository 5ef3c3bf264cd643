"""The running sum of each row."""

import triton
import triton.language as tl


@triton.jit
def row_cumsum(x, y, columns, BLOCK: tl.constexpr):
    row, carried = tl.program_id(0) * columns, 0.0
    for start in range(0, columns, BLOCK):
        at = row + start + tl.arange(0, BLOCK)
        v = tl.load(x + at)
        tl.store(y + at, tl.cumsum(v, 0) + carried)
        carried += tl.sum(v, 0)
