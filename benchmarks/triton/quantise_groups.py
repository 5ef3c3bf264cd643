"""Half precision to fp8, with a scale for each group of 128."""

import triton
import triton.language as tl


@triton.jit
def quantise_groups(x, y, scales, GROUPS: tl.constexpr):
    groups = tl.program_id(0) * GROUPS + tl.arange(0, GROUPS)
    at = groups[:, None] * 128 + tl.arange(0, 128)[None, :]
    v = tl.load(x + at).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(v), 1), 1e-10) / 448
    tl.store(y + at, (v / scale[:, None]).to(y.dtype.element_ty))
    tl.store(scales + groups, scale)
