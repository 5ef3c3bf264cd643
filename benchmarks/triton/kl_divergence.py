"""The divergence of each row of log-probabilities from a row of probabilities."""

import triton
import triton.language as tl


@triton.jit
def kl_divergence(logs, targets, losses, classes, BLOCK: tl.constexpr):
    row, total = tl.program_id(0) * classes, tl.zeros([BLOCK], tl.float32)
    for start in range(0, classes, BLOCK):
        at = start + tl.arange(0, BLOCK)
        target = tl.load(targets + row + at, at < classes, 0.0)
        total += target * (tl.log(tl.maximum(target, 1e-10)) - tl.load(logs + row + at, at < classes, 0.0))
    tl.store(losses + tl.program_id(0), tl.sum(total, 0))
