"""A detector's training targets: each anchor finds the labelled box of its image that it overlaps most."""

import triton
import triton.language as tl


@triton.jit
def box_matching(anchors, boxes, counts, matches, overlaps, n, most, BA: tl.constexpr, BB: tl.constexpr):
    image, mine = tl.program_id(1), tl.program_id(0) * BA + tl.arange(0, BA)
    real = mine < n
    left = tl.load(anchors + 4 * mine, mask=real, other=0.0)[:, None]
    top = tl.load(anchors + 4 * mine + 1, mask=real, other=0.0)[:, None]
    right = tl.load(anchors + 4 * mine + 2, mask=real, other=1.0)[:, None]
    bottom = tl.load(anchors + 4 * mine + 3, mask=real, other=1.0)[:, None]
    area, count = (right - left) * (bottom - top), tl.load(counts + image)
    best, match = tl.zeros([BA], tl.float32), tl.full([BA], -1, tl.int32)
    for start in range(0, count, BB):
        others = start + tl.arange(0, BB)[None, :]
        box, labelled = boxes + 4 * (image * most + others), others < count
        x0, y0 = tl.load(box, mask=labelled, other=0.0), tl.load(box + 1, mask=labelled, other=0.0)
        x1, y1 = tl.load(box + 2, mask=labelled, other=0.0), tl.load(box + 3, mask=labelled, other=0.0)
        wide = tl.maximum(tl.minimum(right, x1) - tl.maximum(left, x0), 0.0)
        common = wide * tl.maximum(tl.minimum(bottom, y1) - tl.maximum(top, y0), 0.0)
        overlap, which = tl.max(common / (area + (x1 - x0) * (y1 - y0) - common), 1, return_indices=True)
        match = tl.where(overlap > best, start + which, match)
        best = tl.maximum(best, overlap)
    tl.store(matches + image * n + mine, match, mask=real)
    tl.store(overlaps + image * n + mine, best, mask=real)
