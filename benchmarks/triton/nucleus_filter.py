"""Keeps the likeliest tokens that make up a share of each row's probability, by bisecting for a threshold."""

import triton
import triton.language as tl


@triton.jit
def nucleus_filter(chances, out, words, share, BLOCK: tl.constexpr):
    first, offsets = tl.program_id(0) * words, tl.arange(0, BLOCK)
    most, sums = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, words, BLOCK):
        chance = tl.load(chances + first + start + offsets, start + offsets < words, 0.0)
        most, sums = tl.maximum(most, chance), sums + chance
    low, high, kept = 0.0, tl.max(most), tl.sum(sums)
    wanted = share * kept
    for _ in range(12):
        middle, above = (low + high) / 2, tl.zeros([BLOCK], tl.float32)
        for start in range(0, words, BLOCK):
            chance = tl.load(chances + first + start + offsets, start + offsets < words, 0.0)
            above += tl.where(chance >= middle, chance, 0.0)
        mass = tl.sum(above)
        enough = mass >= wanted
        low, high, kept = tl.where(enough, middle, low), tl.where(enough, high, middle), tl.where(enough, mass, kept)
    for start in range(0, words, BLOCK):
        inside = start + offsets < words
        chance = tl.load(chances + first + start + offsets, inside, 0.0)
        tl.store(out + first + start + offsets, tl.where(chance >= low, chance / kept, 0.0), inside)
