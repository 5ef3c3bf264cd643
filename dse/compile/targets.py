"""Which compiler target stands for each compute capability, and what the oldest GPUs lack.

A compute capability is a number here, as in `sm_86`. Sources: the CUDA C Programming Guide's tables of features and
of technical specifications (versions 4.2 and 8.0 for cc 1.x and 2.x).
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

OLD_TARGETS = (35, 37, 50, 52, 53, 60, 61, 62, 70, 72)  # of ptxas 11.8
TARGETS = (75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121)  # of CUDA 13.0, and of the disassembler
# Within each of these families the machine code is nearly the same, so one disassembly serves them all.
FAMILIES = (75, 80, 90, 100, 120)
FIRST_SPECIFIC = 90  # from which each GPU has an `a` target too
FIRST_BLACKWELL = 100
MOST_REGISTERS = 255

# No ptxas knows a GPU before cc 3.5, so none can refuse these for it.
_FIRST_WITH = (
    (11, "atomics", r"\s(atom|red)\."),
    (12, "atomics on shared memory or 64-bit words", r"\s(atom|red)\.[\w.:]*(shared|[bus]64)"),
    (12, "warp votes", r"\svote\."),
    (13, "double precision", r"\s[a-z][\w.]*\.f64\b"),
    (20, "floating-point atomics", r"\s(atom|red)\.[\w.:]*f32"),
    (20, "ballots and counting barriers", r"\s(vote\.[\w.]*ballot|bar(rier)?\.red)"),
    (20, "printf and assert", r"\scall[^;]*\b(vprintf|__assertfail)\b"),
    (30, "warp shuffles", r"\sshfl\."),
)


class Target(NamedTuple):
    """As in `sm_120a`. The suffix `a` adds what only that GPU has, and `f` what its family has."""

    cc: int
    suffix: str = ""

    def __str__(self) -> str:
        return f"{self.cc}{self.suffix}"

    def runs_on(self, cc: int) -> bool:
        """The rule of the PTX ISA's `.target`."""
        own = target_of(cc)
        if self.suffix == "a":
            return own == self.cc
        return cc >= self.cc and (not self.suffix or own // 10 == self.cc // 10)


def targets_in(text: str) -> list[Target]:
    found = re.findall(r"\b(?:sm|compute)_(\d{2,3})([af]?)\b", text)
    # CUDA 13 renamed Thor's sm_101a and sm_101f.
    return [Target(110 if cc == "101" and suffix else int(cc), suffix) for cc, suffix in found]


def own_targets(cc: int, asked: Sequence[Target]) -> list[Target]:
    """What to compile for that GPU, until one builds: the targets that `-arch` names for it, or else all of its own."""
    own = at_or_below(cc, TARGETS)
    named = [target for target in asked if target.runs_on(cc) and (target.suffix or target.cc == own)]
    if named:  # of several, the driver takes the closest
        return [max(named, key=lambda target: (target.cc, target.suffix == "a", target.suffix))]
    return [Target(own), *[Target(own, "a")] * (own >= FIRST_SPECIFIC)]


def at_or_below(cc: int, choices: tuple[int, ...]) -> int:
    """The nearest choice that is no newer, or else the oldest."""
    return max((choice for choice in choices if choice <= cc), default=choices[0])


def target_of(cc: int) -> int:
    return at_or_below(cc, OLD_TARGETS + TARGETS)


def spelled(cc: int) -> str:
    return f"cc {cc // 10}.{cc % 10}"


def lacking(ptx: str, cc: int) -> str | None:
    """Why a GPU from before cc 3.5 cannot run this PTX."""
    for first, feature, instruction in _FIRST_WITH:
        if cc < first and re.search(instruction, ptx):
            return f"{spelled(cc)} has no {feature}, which came with {spelled(first)}"
    return None


def register_cap(cc: int, resident_threads: int) -> int:
    """The most registers a thread may have, if its launch bounds ask for that many threads on one SM."""
    per_thread = 124 if cc < 20 else 63 if cc <= 30 else MOST_REGISTERS
    per_sm = 8192 if cc < 12 else 16384 if cc < 20 else 32768 if cc < 30 else 65536
    return min(per_thread, per_sm // resident_threads)
