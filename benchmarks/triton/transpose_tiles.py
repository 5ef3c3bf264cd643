"""A matrix transposed a tile at a time."""

import triton
import triton.language as tl


@triton.jit
def transpose_tiles(x, y, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    down, across = tl.program_id(1) * ROWS + tl.arange(0, ROWS), tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    tl.store(y + across[:, None] * n + down[None, :], tl.load(x + down[:, None] * n + across[None, :]).T)
