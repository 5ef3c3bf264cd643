"""A kernel's machine code, prepared once, and its `Execution` for each launch."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from dse.compile.listing import Code
from dse.ptx import Module
from dse.trace.machine import opcodes, units
from dse.trace.machine.attribution import with_own_lines
from dse.trace.machine.frequency import Estimator, Frequency
from dse.trace.machine.latencies import latencies_of
from dse.trace.machine.memory import MemoryCode, MemoryUse
from dse.trace.machine.outline import Counts, Outline
from dse.trace.machine.ports import register_stalls
from dse.trace.machine.slow_paths import with_groups, with_slow_paths
from dse.trace.machine.timeline import Timeline, Wait
from dse.trace.machine.units import Product, Units
from dse.trace.records import Execution, Trace
from dse.workload.record import Mix, Path

_PARTED_INSTRUCTIONS = 256  # further from a branch, the warps that went one way have formed a convoy again


class _Walk(NamedTuple):
    """A timeline, by region."""

    timeline: Timeline
    paths: np.ndarray
    cycles: np.ndarray
    beside_cycles: np.ndarray  # in which the warp's products run
    between_cycles: np.ndarray  # the others of a loop that has products


class Reading:
    """What is the same on all GPUs that the code stands for."""

    def __init__(self, code: Code, module: Module, entry: str) -> None:
        others = [function for function in module.functions.values() if not function.is_entry]
        self.outline = Outline([module.functions[entry], *others])
        self.code = with_own_lines(code, self.outline)
        self.estimator = Estimator(self.code, self.outline)
        self.memory = MemoryCode(self.code, self.estimator)


class Machine:
    """Arrays have a row for each region, with the cost of one pass through it."""

    def __init__(self, reading: Reading, cc: int) -> None:
        self._code = code = reading.code
        self._outline, self._estimator, self._memory = reading.outline, reading.estimator, reading.memory
        flow, self._region_of = self._estimator.flow, self._estimator.region_of
        self._cc, self._remote_lines = cc, units.remote_lines(self._outline.instructions)
        self._walks: dict[Units, _Walk] = {}
        # Each part of a warp that has split runs the instruction that joins it again.
        self._joins_per_split = any(op.base == "BSYNC" for block in flow.order for op in code.blocks[block])

        self._rows = rows = {region: row for row, region in enumerate(self._estimator.regions)}
        self._mixes = np.zeros((len(rows), len(Mix._fields)))
        self._increments, self._uniform_loads, self._argument_loads = np.zeros((3, len(rows)))
        self._matches, self._instructions = np.zeros((2, len(rows)))
        for block in flow.order:
            mix: dict[str, float] = defaultdict(float)
            for op in code.blocks[block]:
                for name, cost in opcodes.counts(op, cc).items():
                    mix[name] += cost
            mix["register_stalls"] = register_stalls(code.blocks[block], cc)
            row = rows[self._region_of[block]]
            self._mixes[row] += Mix(**mix)
            self._instructions[row] += mix["instructions"]
            self._increments[row] += sum(".POPC.INC" in op.opcode for op in code.blocks[block])
            self._matches[row] += sum(op.base == "MATCH" for op in code.blocks[block])
            self._uniform_loads[row] += sum(opcodes.is_uniform_load(op, cc) for op in code.blocks[block])
            self._argument_loads[row] += sum(map(opcodes.is_argument_load, code.blocks[block]))
        self._rows_before = [[rows[self._region_of[block]] for block in flow.predecessors[first]] for first in rows]
        self._code_bytes = self._instructions * opcodes.instruction_bytes(cc)
        # A number that the regions of one outermost loop share; 0 outside loops
        self._outer_loops = np.array([flow.nests[region][0] + 1 if flow.nests[region] else 0 for region in rows])

    def _walk(self, launch_units: Units) -> _Walk:
        """Made once, unless launches differ in their products or their rings of copies."""
        if launch_units not in self._walks:
            flow = self._estimator.flow
            timeline = Timeline(self._code, flow, self._cc, launch_units)
            walk = _Walk(timeline, np.zeros((len(self._rows), len(Path._fields))), *np.zeros((3, len(self._rows))))
            multiplying = {
                flow.nests[block][0] for block in flow.order if flow.nests[block] and self._multiplies(block)
            }
            for block in flow.order:
                row, beside_cycles = self._rows[self._region_of[block]], timeline.beside_cycles[block]
                walk.paths[row] += timeline.paths[block]
                walk.cycles[row] += timeline.cycles[block]
                walk.beside_cycles[row] += beside_cycles
                if not multiplying.isdisjoint(flow.nests[block]) or (
                    block in timeline.unrolled and self._multiplies(block)
                ):
                    walk.between_cycles[row] += timeline.cycles[block] - beside_cycles
            self._walks[launch_units] = walk
        return self._walks[launch_units]

    def _multiplies(self, block: int) -> bool:
        return any(op.base in opcodes.PRODUCTS for op in self._code.blocks[block])

    def _units(self, trace: Trace, products: dict[int, Product]) -> Units:
        usual = latencies_of(self._cc)
        cycles = (
            (line, round(turns, 1) * max(macs / usual.macs_per_clk, operand_bytes / usual.shared_bytes_per_clk))
            for line, (macs, operand_bytes, _, turns) in products.items()
        )
        turns = round(max((product.turns for product in products.values()), default=1.0), 1)
        rings = units.sort_rings(self._outline.instructions, trace.rings)
        return Units(tuple(cycles), turns, *rings, self._remote_lines)

    def execute(self, trace: Trace, stack_bytes: int) -> Execution:
        counts = self._outline.counts(trace)
        frequencies = self._estimator.frequencies(counts)
        warps, path_runs, lanes = np.array(list(frequencies.values())).T
        products = units.find_products(self._outline.instructions, counts, trace.notes)
        walk = self._walk(self._units(trace, products))
        timeline = walk.timeline
        mix = _with_products(Mix(*(warps @ self._mixes).tolist()), products.values())
        path, own_cycles = Path(*(path_runs @ walk.paths).tolist()), float(path_runs @ walk.cycles)
        mix, path = with_groups(*with_slow_paths(mix, path, trace), trace, float(warps @ self._matches), self._cc)
        memory = MemoryUse(self._memory, frequencies, counts)
        spill_loads, spill_stores = memory.spilled_words("LDL"), memory.spilled_words("STL")

        # The model charges each round a whole hit in L1 and each jump its whole latency, so what overlaps them goes.
        waited, l1_cycles = memory.rounds(timeline.waits), timeline.latencies.l1
        rounds = [(each, 0.0 if wait.is_copy else wait.slack_cycles) for each, wait in waited]
        splits = self._divergent_branches(counts)
        taken_branches = self._taken_branches(frequencies)
        overlap_cycles = sum(each.times * min(slack, l1_cycles) for each, slack in rounds)
        overlap_cycles += taken_branches * timeline.branch_overlap_cycles
        return Execution(
            mix=mix._replace(
                instructions=mix.instructions + self._joins_per_split * splits,
                thread_instructions=float(lanes @ self._instructions),
                divergent_branches=splits,
                unshared_instructions=self._unshared_instructions(warps),
            ),
            path=path._replace(
                fixed_cycles=max(0.0, path.fixed_cycles - overlap_cycles),
                taken_branches=path.taken_branches + taken_branches,
                rounds=sum(each.times for each, _ in rounds),
                beside_share=float(path_runs @ walk.beside_cycles) / max(own_cycles, 1.0),
                between_share=float(path_runs @ walk.between_cycles) / max(own_cycles, 1.0),
                own_product_share=1 / max((product.turns for product in products.values()), default=1.0),
                **_copy_rounds([(each.times, wait) for each, wait in waited if wait.is_copy]),
            ),
            copies=units.copy_requests(self._outline.instructions, counts, trace.notes, self._remote_lines),
            chain_cycles=own_cycles
            + sum(each.times * max(0.0, l1_cycles - slack) for each, slack in rounds)
            + taken_branches * timeline.latencies.alu,
            hit_cycles=l1_cycles,
            rounds=tuple(each for each, _ in rounds),
            slack_cycles=tuple(
                math.inf if wait.is_copy else max(0.0, wait.slack_cycles - l1_cycles) for _, wait in waited
            ),
            shared=memory.shared(),
            shared_increments=float(warps @ self._increments),
            spill_loads=spill_loads,
            spill_stores=spill_stores,
            # ptxas gives no size for the stack of a recursion.
            spill_bytes=max(stack_bytes, self._memory.frame_bytes) if spill_loads or spill_stores else 0,
            hot_spill_bytes=memory.hot_spill_bytes(),
            constant_loads=memory.constant_loads(),
            argument_loads=float(warps @ self._argument_loads),
            constant_uniform_loads=float(warps @ self._uniform_loads),
            generic=memory.generic(),
            global_loads=memory.requests("LDG", "LD", "LDGSTS"),
            local_requests=memory.own_local_requests(),
            bypassing_loads=memory.bypassing_loads(),
            fetching_atomics=memory.requests("ATOMG", "ATOM"),
            idle_requests=memory.idle_requests(),
            merged_atomic_lines=frozenset(self._memory.merged_atomic_lines),
            hot_code_bytes=self._hot_code_bytes(warps),
        )

    def _hot_code_bytes(self, warps: np.ndarray) -> float:
        sizes = np.bincount(self._outer_loops, self._code_bytes * (warps > 0))
        sizes[0] = sizes.sum()
        fetched = warps * self._code_bytes
        return float(fetched @ sizes[self._outer_loops] / max(fetched.sum(), 1e-9))

    def _unshared_instructions(self, warps: np.ndarray) -> float:
        deciding = np.array([max(warps[before], default=0.0) for before in self._rows_before])
        passing_share = np.maximum(0, 1 - warps / np.maximum(deciding, 1e-9))
        return float((warps * passing_share) @ np.minimum(self._instructions, _PARTED_INSTRUCTIONS))

    def _taken_branches(self, frequencies: dict[int, Frequency]) -> float:
        flow = self._estimator.flow

        def runs(block: int) -> float:
            return frequencies[self._region_of[block]].path

        taken = 0.0
        for block in flow.order:
            following = flow.successors[block]
            if len(following) == 2 and following[0] == block + 1:
                target = following[1]
                if block in flow.latches.get(target, ()):
                    entered = min(sum(map(runs, flow.predecessors[target])), runs(block + 1))
                    taken += max(0.0, runs(block) - entered)
                elif len(flow.predecessors[target]) == 1 and target not in flow.loops:
                    taken += min(runs(block), runs(target))
                else:
                    taken += max(0.0, runs(block) - runs(block + 1))
            elif following and following != [block + 1]:
                taken += runs(block)
        return taken

    def _divergent_branches(self, counts: Counts) -> float:
        """Of the PTX's branches, those that ptxas did not turn into predicates."""
        ends = (self._code.blocks[block][-1] for block in self._estimator.flow.order)
        lines = {op.line for op in ends if op.targets and op.line in self._outline.instructions}
        return sum(counts.divergent[line] for line in lines)


def _with_products(mix: Mix, products: Collection[Product]) -> Mix:
    macs = sum(product.starts * product.macs for product in products)
    operand_bytes = sum(product.starts * product.operand_bytes for product in products)
    return mix._replace(tensor_macs=mix.tensor_macs + macs, async_macs=macs, operand_bytes=operand_bytes)


def _copy_rounds(rounds: list[tuple[float, Wait]]) -> dict[str, float]:
    """Fields of `Path`."""
    total = sum(times for times, _ in rounds)
    return {
        "copy_rounds": total,
        "copy_stages": sum(times * (1 + wait.groups_ahead) for times, wait in rounds) / max(total, 1e-9),
        "copy_slack_cycles": sum(times * wait.slack_cycles for times, wait in rounds) / max(total, 1e-9),
    }
