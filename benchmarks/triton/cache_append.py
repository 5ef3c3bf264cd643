"""Appends keys and values to a paged cache, as fp8."""

import triton
import triton.language as tl


@triton.jit
def cache_append(keys, values, slots, key_cache, value_cache, scale, TOKENS: tl.constexpr, BLOCK: tl.constexpr):
    tokens, across = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    source, target = tokens[:, None] * 1024 + across[None, :], tl.load(slots + tokens)[:, None] * 1024 + across[None, :]
    tl.store(key_cache + target, (tl.load(keys + source).to(tl.float32) * scale).to(tl.float8e4nv))
    tl.store(value_cache + target, (tl.load(values + source).to(tl.float32) * scale).to(tl.float8e4nv))
