"""The forward pass of the CTC loss: an utterance's chances of each of up to 255 states, a frame at a time."""

import triton
import triton.language as tl


@triton.jit
def ctc_loss(log_chances, labels, frames, lengths, alphas, losses, longest, vocabulary, STAGES: tl.constexpr):
    utterance, states = tl.program_id(0), tl.arange(0, 256)
    last = 2 * tl.load(lengths + utterance)
    # Odd states are labels, and even ones the blank, which is token 0.
    spoken, place = (states % 2 == 1) & (states < last), labels + utterance * 128 + states // 2
    token, before = tl.load(place, spoken, 0), tl.load(place - 1, spoken & (states > 1), 0)
    skips = spoken & (states > 1) & (token != before)
    alpha = tl.where(states == 0, 0.0, -1e30)
    for frame in tl.range(0, tl.load(frames + utterance), num_stages=STAGES):
        row = utterance * longest + frame
        emitted = tl.load(log_chances + row * vocabulary + token)
        one = tl.where(states > 0, tl.gather(alpha, tl.maximum(states - 1, 0), 0), -1e30)
        two = tl.where(skips, tl.gather(alpha, tl.maximum(states - 2, 0), 0), -1e30)
        most = tl.maximum(alpha, tl.maximum(one, two))
        alpha = most + tl.log(tl.exp(alpha - most) + tl.exp(one - most) + tl.exp(two - most)) + emitted
        tl.store(alphas + row * 256 + states, alpha, states <= last)
    ends = tl.where((states == last) | (states == last - 1), alpha, -1e30)
    best = tl.max(ends)
    tl.store(losses + utterance, -best - tl.log(tl.sum(tl.exp(ends - best))))
