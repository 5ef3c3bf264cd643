"""Unpacks 4-bit weights through a table of 16 values. Each 64 have a scale, which is itself quantised to a byte."""

import triton
import triton.language as tl


@triton.jit
def dequantise_nf4(packed, values, scale_codes, scale_values, outer_scales, out, offset, GROUPS: tl.constexpr):
    groups = tl.program_id(0) * GROUPS + tl.arange(0, GROUPS)
    scales = tl.load(scale_values + tl.load(scale_codes + groups).to(tl.int32))
    scales = scales * tl.load(outer_scales + groups // 256) + offset
    pairs = tl.load(packed + groups[:, None] * 32 + tl.arange(0, 32)[None, :]).to(tl.int32)
    weights = tl.interleave(tl.load(values + (pairs >> 4)), tl.load(values + (pairs & 15))) * scales[:, None]
    tl.store(out + groups[:, None] * 64 + tl.arange(0, 64)[None, :], weights.to(tl.bfloat16))
