"""The blocks and loops of the PTX that machine code was made from, and how often a launch ran them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dse.ptx import Function, Instruction
from dse.trace.machine.flow import Flow
from dse.trace.records import Trace


class Counts(NamedTuple):
    """A trace's counts by PTX line."""

    warps: list[float]
    requests: list[float]
    path: list[float]
    lanes: list[float]
    taken: list[float]
    divergent: list[float]


class Outline:
    def __init__(self, functions: Sequence[Function]) -> None:
        self.blocks: list[Sequence[Instruction]] = []
        self._jumps: list[list[int]] = []
        successors: list[list[int]] = []
        roots = []
        for function in functions:
            if function.instructions:
                roots.append(len(self.blocks))
                successors += self._add(function)
        self.flow = Flow(successors, roots)
        self.block_of = {each.line: at for at in self.flow.order for each in self.blocks[at]}
        self.instructions = {each.line: each for at in self.flow.order for each in self.blocks[at]}
        self._lines = 1 + max((block[-1].line for block in self.blocks), default=0)

    def _add(self, function: Function) -> list[list[int]]:
        code = function.instructions
        after_jumps = {at + 1 for at, each in enumerate(code) if each.base in ("bra", "brx", "ret", "exit")}
        starts = sorted({0, len(code), *after_jumps, *function.labels.values()})
        number = {start: len(self.blocks) + at for at, start in enumerate(starts[:-1])}
        successors = []
        for start, end in pairwise(starts):
            last = code[end - 1]
            names = [str(last.operands[-1])] if last.base in ("bra", "brx") else []
            labels = [label for name in names for label in function.branch_tables.get(name, (name,))]
            jumps = [number[at] for label in labels if (at := function.labels.get(label, -1)) in number]
            falls_through = end < len(code) and (end not in after_jumps or last.guard)
            self.blocks.append(code[start:end])
            self._jumps.append(jumps)
            successors.append(list(dict.fromkeys([number[end], *jumps] if falls_through else jumps)))
        return successors

    def nest(self, line: int) -> list[int]:
        return self.flow.nests[self.block_of[line]]

    def first_line(self, block: int) -> int:
        return self.blocks[block][0].line

    def controls_loop(self, line: int) -> bool:
        """Whether the branch on this line goes round its loop again or leaves it."""
        block = self.block_of[line]
        loop = self.flow.innermost(block)
        return loop is not None and any(
            to == loop or to not in self.flow.loops[loop] for to in self.flow.successors[block]
        )

    def counts(self, trace: Trace) -> Counts:
        table = np.zeros((len(Counts._fields), self._lines))
        table[:, trace.ptx_lines] = (
            trace.warp_counts,
            trace.request_counts,
            trace.path_counts,
            trace.lane_counts,
            trace.taken_counts,
            trace.divergent_counts,
        )
        return Counts(*table.tolist())

    def _passages(self, block: int, to: int, counts: Counts) -> float:
        """The times that some of a warp's lanes went from one block to another."""
        line = self.blocks[block][-1].line
        if len(self.flow.successors[block]) == 1:
            return counts.warps[line]
        return (
            counts.taken[line]
            if to in self._jumps[block]
            else counts.warps[line] - counts.taken[line] + counts.divergent[line]
        )

    def entries(self, loop: int, counts: Counts) -> float:
        """The times that a warp came into the loop."""
        total = sum(self._passages(block, loop, counts) for block in self.flow.predecessors[loop])
        return min(total, counts.warps[self.first_line(loop)])

    def leaving_share(self, line: int, counts: Counts) -> float:
        """Of the times that a warp came to the branch on this line, those in which some lanes left its loop."""
        block = self.block_of[line]
        body = self.flow.loops.get(self.flow.innermost(block), self.flow.order)  # type: ignore[arg-type]
        left = sum(self._passages(block, to, counts) for to in self.flow.successors[block] if to not in body)
        return left / max(counts.warps[line], 1e-9)
