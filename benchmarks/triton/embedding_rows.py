"""Looks up a row of a table for each token."""

import triton
import triton.language as tl


@triton.jit
def embedding_rows(tokens, table, out, width, TOKENS: tl.constexpr, BLOCK: tl.constexpr):
    mine, across = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    rows = tl.load(table + tl.load(tokens + mine)[:, None] * width + across[None, :])
    tl.store(out + mine[:, None] * width + across[None, :], rows)
