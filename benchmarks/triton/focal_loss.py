"""A detector's focal loss over 80 classes for each anchor, and the gradient of its logits."""

import triton
import triton.language as tl


@triton.jit
def focal_loss(logits, labels, losses, gradients, anchors, alpha, ROWS: tl.constexpr):
    rows, classes = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, 128)
    at, inside = rows[:, None] * 80 + classes[None, :], (rows < anchors)[:, None] & (classes < 80)[None, :]
    # Label 80 is the background, and -1 an anchor to ignore.
    label = tl.load(labels + rows, rows < anchors, -1)[:, None]
    positive = label == classes[None, :]
    sign = tl.where(positive, 1.0, -1.0)
    margin = sign * tl.load(logits + at, inside, 0.0).to(tl.float32)
    surprise = tl.maximum(-margin, 0.0) + tl.log(1 + tl.exp(-tl.abs(margin)))
    wrong = tl.sigmoid(-margin)
    weight = tl.where(inside & (label >= 0), tl.where(positive, alpha, 1 - alpha) * wrong * wrong, 0.0)
    tl.store(gradients + at, -sign * weight * (2 * (1 - wrong) * surprise + wrong), inside)
    tl.store(losses + rows, tl.sum(weight * surprise, 1), rows < anchors)
