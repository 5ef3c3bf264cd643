"""Code after a loop that lanes leave at different times.

The trace runs it once for all the lanes that have left. The card runs it for each group of them as it leaves, until an
instruction joins the warp again. That makes two cases: code before a `break`; and all that follows a loop which reads
what other threads write, since such a loop yields, and the join after it does not wait for lanes that have yielded.
"""

from collections.abc import Mapping

from dse.compile.listing import Code
from dse.trace.machine.flow import Flow
from dse.trace.machine.outline import Counts, Outline

_MEETINGS = ("WARPSYNC", "BAR", "SHFL", "VOTE", "MATCH", "REDUX")  # which wait for every lane


def yielding_loops(code: Code, flow: Flow) -> set[int]:
    yielding = (block for block in flow.order if any(op.base == "YIELD" for op in code.blocks[block]))
    return {flow.nests[block][-1] for block in yielding if flow.nests[block]}


class WaysOut:
    def __init__(self, code: Code, outline: Outline, flow: Flow, region_of: Mapping[int, int]) -> None:
        self._code, self._outline, self._flow, self._region_of = code, outline, flow, region_of
        # The lines of the PTX's branches, by the blocks at an exit's two ends
        self._exits = {
            (block, to): line
            for block in flow.order
            for to in (flow.successors[block] if flow.nests[block] else ())
            if to not in flow.loops[flow.nests[block][-1]] and (line := code.blocks[block][-1].line) in outline.block_of
        }
        self._before_joins: list[int] = []
        for region in (block for block in flow.order[1:] if self._exits and region_of[block] == block):
            inner = [block for block in flow.predecessors[region] if (block, region) not in self._exits]
            is_apart = flow.predecessors[region] and all(region_of[block] in self._before_joins for block in inner)
            if is_apart and not self._has(region, "BSYNC", *_MEETINGS) and (inner or region not in flow.loops):
                self._before_joins.append(region)
        self._after_yields = {loop: self._until_meeting(loop) for loop in yielding_loops(code, flow)}

    def _has(self, block: int, *bases: str) -> bool:
        return any(op.base in bases for op in self._code.blocks[block])

    def _until_meeting(self, loop: int) -> set[int]:
        """The regions that lanes come to from a loop, before anything makes them wait for each other."""
        body, reached = self._flow.loops[loop], set[int]()
        unvisited = list(body)
        while unvisited:
            following = set(self._flow.successors[unvisited.pop()]) - body - reached
            onward = [block for block in following if not self._has(block, *_MEETINGS)]
            reached.update(onward)
            unvisited += onward
        met = {self._region_of[block] for block in self._flow.order if block not in reached}
        return {self._region_of[block] for block in reached} - met

    def groups(self, warps: Mapping[int, float], counts: Counts) -> dict[int, float]:
        """For each such region, how often it runs for each time that it does in `warps`."""
        flow, groups = self._flow, dict[int, float]()

        def runs(block: int) -> float:
            return warps[self._region_of[block]] * groups.get(self._region_of[block], 1)

        def departures(block: int, to: int) -> float:
            return runs(block) * self._outline.leaving_share(self._exits[block, to], counts)

        for region in self._before_joins:
            arrivals, before = 0.0, flow.predecessors[region]
            for block in before:
                if (block, region) in self._exits:
                    arrivals += departures(block, region)
                elif len(flow.successors[block]) == 1 and region not in flow.loops:
                    arrivals += runs(block)
                else:
                    arrivals += warps[region] * groups[self._region_of[block]] / len(before)
            groups[region] = max(1.0, arrivals / max(warps[region], 1e-9))

        drifting: dict[int, float] = {}
        for loop, regions in self._after_yields.items():
            left = sum(departures(*way) for way in self._exits if flow.nests[way[0]][-1] == loop)
            entered = min(runs(loop), sum(map(runs, flow.predecessors[loop])))
            for region in regions:
                # A loop that is seldom entered seldom parts a warp.
                own = 1 + (left - entered) / max(entered, min(warps[region], self._passes(loop, warps)), 1e-9)
                drifting[region] = max(own, groups.get(region, 1), drifting.get(region, 1))
        return groups | drifting

    def _passes(self, loop: int, warps: Mapping[int, float]) -> float:
        """Through the loop around this one, or through the kernel."""
        return warps[self._region_of[[0, *self._flow.nests[loop]][-2]]]
