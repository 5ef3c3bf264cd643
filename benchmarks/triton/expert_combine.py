"""The end of a mixture of experts: each token gathers its experts' rows, weighs them, and adds the shared expert's."""

import triton
import triton.language as tl


@triton.jit
def expert_combine(results, places, gates, shared, out, width, CHOSEN: tl.constexpr, BLOCK: tl.constexpr):
    token, across = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(shared + token * width + across).to(tl.float32)
    for choice in range(CHOSEN):
        place = tl.load(places + token * CHOSEN + choice)
        if place >= 0:
            row = tl.load(results + place * width + across).to(tl.float32)
            total += row * tl.load(gates + token * CHOSEN + choice)
    tl.store(out + token * width + across, total.to(tl.bfloat16))
