"""Each row's loss, and the gradient of its logits."""

import triton
import triton.language as tl


@triton.jit
def cross_entropy(logits, labels, losses, gradient, classes, BLOCK: tl.constexpr):
    row, label = tl.program_id(0).to(tl.int64) * classes, tl.load(labels + tl.program_id(0))
    top, total = -1e30, 0.0
    for start in range(0, classes, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.load(logits + row + at, at < classes, -1e30).to(tl.float32)
        higher = tl.maximum(top, tl.max(v, 0))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(v - higher), 0)
        top = higher
    tl.store(losses + tl.program_id(0), top + tl.log(total) - tl.load(logits + row + label))
    for start in range(0, classes, BLOCK):
        at = start + tl.arange(0, BLOCK)
        v = tl.load(logits + row + at, at < classes).to(tl.float32)
        tl.store(gradient + row + at, tl.exp(v - top) / total - (at == label), at < classes)
