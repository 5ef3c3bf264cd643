"""A radiance field's volume rendering: a running product of transparencies weighs each ray's colours and depths."""

import triton
import triton.language as tl


@triton.jit
def ray_compositing(density, edges, colours, weights, pixels, depths, samples, RAYS: tl.constexpr, BS: tl.constexpr):
    rays, channels = tl.program_id(0) * RAYS + tl.arange(0, RAYS), tl.arange(0, 4)
    light, depth = tl.full([RAYS], 1.0, tl.float32), tl.zeros([RAYS], tl.float32)
    colour = tl.zeros([RAYS, 4], tl.float32)
    for start in range(0, samples, BS):
        steps = start + tl.arange(0, BS)[None, :]
        at, bounds = rays[:, None] * samples + steps, edges + rays[:, None] * (samples + 1) + steps
        near, far = tl.load(bounds), tl.load(bounds + 1)
        clear = tl.maximum(tl.exp(-tl.load(density + at).to(tl.float32) * (far - near)), 1e-10)
        left = light[:, None] * tl.cumprod(clear, 1)
        weight = left / clear - left
        tl.store(weights + at, weight)
        logits = tl.load(colours + at[:, :, None] * 4 + channels[None, None, :]).to(tl.float32)
        colour += tl.sum(weight[:, :, None] * tl.sigmoid(logits), 1)
        depth += tl.sum(weight * (near + far), 1) / 2
        light = tl.min(left, 1)
    tl.store(pixels + rays[:, None] * 4 + channels[None, :], colour + light[:, None])
    tl.store(depths + rays, depth)
