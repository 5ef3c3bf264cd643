"""Lowers an entry, and packs it into the tables that the interpreter runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dse.ptx import Function, Instruction, Module, Variable
from dse.ptx import codes as c
from dse.ptx.lowering.context import Linker, align
from dse.ptx.lowering.emitter import BasicBlock, Loop, operation_table
from dse.ptx.lowering.functions import lower_functions
from dse.ptx.lowering.induction import LoopAnalysis, LoopFacts
from dse.ptx.lowering.layout import lay_out
from dse.ptx.lowering.slicing import WRITES, Dependences, block_axes_read, regroups_blocks
from dse.ptx.lowering.steering import from_own_data


@dataclass(frozen=True)
class Program:
    entry: Function
    parameter_offsets: tuple[int, ...]
    pointers: frozenset[str]  # the parameters that are known to be pointers
    variables: tuple[Variable, ...]  # global and constant ones, in the order of their regions
    symbols: tuple[str, ...]  # of all the module's variables, used or not
    initial_values: dict[str, list[int | float]]
    shared_bytes: int
    frame_bytes: int
    instructions: tuple[Instruction, ...]  # in the order of the text
    instruction_blocks: np.ndarray  # -1 where no path leads
    site_instructions: np.ndarray
    operations: np.ndarray
    blocks: np.ndarray
    targets: np.ndarray
    loops: np.ndarray
    tracked: np.ndarray
    registers: int
    constants: dict[int, int]
    steering_axes: tuple[bool, ...]  # whether any branch depends on the block's index along each
    regroups_blocks: bool  # an address or a branch depends on a quotient of the block's index, or on a look-up by it
    stores_steer: bool
    steered_blocks: np.ndarray  # the basic blocks whose branch a block's own data decides, before or inside some loop
    retries: tuple[tuple[int, int, int], ...]  # of each atomic that is tried again: its instruction, kind and loop
    whole: "Program | None" = None  # the same with no operation dropped; none if it is recursive


def lower(module: Module, entry: Function) -> Program:
    linker = Linker(module, entry)
    loops: list[Loop] = []
    functions = {name: lay_out(blocks, loops) for name, blocks in lower_functions(linker).items()}
    blocks = [block for function in functions.values() for block in function]
    for position, block in enumerate(blocks):
        block.position = position
    dependences = Dependences(blocks, linker.objects)
    dependences.mark_levels()
    operations = [operation for block in blocks for operation in block.operations if operation.level < c.UNNEEDED]
    steering_axes = block_axes_read(operation for operation in operations if operation.level == c.STEERS)

    regroups = regroups_blocks(operations)
    _let_producers_lead(blocks, linker)

    calls = reachable_functions(functions)
    recursive = {name for name, called in calls.items() if name in called}
    irregular = {loop for loop in loops if loop.header.function in recursive} | _entered_sideways(blocks)
    own_data = from_own_data(dependences) if loops and any(steering_axes) else set()
    analyses = [LoopAnalysis(loop, dependences, linker, calls, own_data) for loop in loops]
    facts = [analysis.facts(skippable=analysis.loop not in irregular) for analysis in analyses]
    in_reach = blocks[: max((loop.latch.position for loop in loops), default=0)]
    steered = [block.position for block in in_reach if not own_data.isdisjoint((block.guard, block.a))]
    for block in blocks:
        block.targets += (functions[callee][0] for callee in block.callees)
    whole = None if recursive else _whole(blocks, loops, facts, linker)
    for block in blocks:
        block.operations = [operation for operation in block.operations if operation.level < c.UNNEEDED]
    rows = _Rows(linker, functions, {tracked.register for loop in facts for tracked in loop.tracked})
    loop_table, tracked_table = _loop_tables(loops, facts, rows.of, rows.new)

    listed = [function for function in module.functions.values() if function.name in functions]
    places = [(function.name, index) for function in listed for index in range(len(function.instructions))]
    number = {place: index for index, place in enumerate(places)}
    home = {(block.function, index): block.position for block in blocks for index in block.instructions}
    program = Program(
        entry=entry,
        parameter_offsets=tuple(linker.parameter_offsets.values()),
        pointers=frozenset(name for name, at in linker.parameter_offsets.items() if at in linker.pointers),
        variables=tuple(linker.variables),
        symbols=tuple(module.variables),
        initial_values=linker.initial_values,
        shared_bytes=linker.window_bytes[c.SHARED],
        frame_bytes=align(linker.window_bytes[c.LOCAL], 16),
        instructions=tuple(instruction for function in listed for instruction in function.instructions),
        instruction_blocks=np.array([home.get(place, -1) for place in places], np.int32),
        site_instructions=np.array([number[site] for site in linker.sites], np.int32),
        operations=operation_table(operation for block in blocks for operation in block.operations),
        blocks=_block_table(blocks, loops, {name: rows.spans[name] for name in recursive}),
        targets=np.array([to.position for block in blocks for to in block.targets], np.int32),
        loops=loop_table,
        tracked=tracked_table,
        registers=rows.count,
        constants={rows.of[register]: value for register, value in linker.constants.items() if register in rows.of},
        steering_axes=steering_axes,
        regroups_blocks=regroups,
        stores_steer=any(operation.code in WRITES for operation in operations),
        steered_blocks=np.array(steered, np.int32),
        retries=tuple(
            (number[linker.sites[atomic.site]], kind, loop)
            for loop, analysis in enumerate(analyses)
            for atomic, kind in analysis.retries.items()
        ),
    )
    return replace(program, whole=replace(program, **whole)) if whole else program


def _whole(blocks: list[BasicBlock], loops: list[Loop], facts: list[LoopFacts], linker: Linker) -> dict[str, Any]:
    """The fields of a program that keeps every operation. A register's number is its row."""
    loop_table, tracked = _loop_tables(loops, facts, range(linker.registers), linker.register)
    return {
        "operations": operation_table(operation for block in blocks for operation in block.operations),
        "blocks": _block_table(blocks, loops, {}),
        "loops": loop_table,
        "tracked": tracked,
        "registers": linker.registers,
        "constants": linker.constants,
    }


def reachable_functions(functions: dict[str, list[BasicBlock]]) -> dict[str, set[str]]:
    """All that each function may call, directly or not."""
    callees = {name: {callee for block in blocks for callee in block.callees} for name, blocks in functions.items()}
    for middle in functions:
        for reached in callees.values():
            if middle in reached:
                reached |= callees[middle]
    return callees


def _let_producers_lead(blocks: list[BasicBlock], linker: Linker) -> None:
    """Warps that wait on an mbarrier and then read what steers them go on after those that may hand it over."""
    waiting = None
    for block in blocks:
        reads = (item for item in block.operations if item.code == c.LOAD_VALUE and item.level < c.UNNEEDED)
        if waiting and any(read.window == c.SHARED for read in reads):
            waiting.a = linker.constant(c.LATE_TURN)
        if block.ending == c.BARRIER and linker.constants.get(block.a) == c.TURN:
            waiting = block
        elif block.ending == c.LATCH and waiting and waiting.loop and block.loop is waiting.loop.parent:
            waiting = None  # the end of the loop around that of its tries


def _entered_sideways(blocks: list[BasicBlock]) -> set[Loop]:
    """The loops that a branch enters elsewhere than at the header."""
    loops = set()
    for block in blocks:
        for to in block.successors:
            loop = to.loop
            while loop and block not in loop:
                if to is not loop.header:
                    loops.add(loop)
                loop = loop.parent
    return loops


class _Rows:
    """Renumbers the registers that are still used. Those that die in their block share rows, which stay in cache."""

    def __init__(self, linker: Linker, functions: dict[str, list[BasicBlock]], tracked: set[int]) -> None:
        self.of = {register: register for register in range(c.FIRST_FREE)}
        self.count = c.FIRST_FREE
        self.spans: dict[str, tuple[int, int]] = {}  # the rows that are a function's own
        blocks = [block for function in functions.values() for block in function]
        used = {block: _registers(block) for block in blocks}
        homes = Counter(register for registers in used.values() for register in set(registers))
        carriers = set(linker.passed.values())
        for register in homes:
            if register in linker.constants or register in carriers:
                self._keep(register)
        for block in blocks:
            _mark_temporaries(block, {item for item in used[block] if homes[item] == 1} - tracked - carriers)
        temporaries = {operation.result for block in blocks for operation in block.operations if operation.temporary}
        for name, function in functions.items():
            first = self.count
            for register in (register for block in function for register in used[block]):
                if register not in temporaries:
                    self._keep(register)
            self.spans[name] = first, self.count
        self._pool: list[int] = []
        for block in blocks:
            self._renumber(block, temporaries)

    def new(self) -> int:
        self.count += 1
        return self.count - 1

    def _keep(self, register: int) -> None:
        if register not in self.of:
            self.of[register] = self.new()

    def _renumber(self, block: BasicBlock, temporaries: set[int]) -> None:
        uses, free = Counter(_registers(block)), list(self._pool)
        for operation in block.operations:
            if operation.temporary:
                if not free:
                    self._pool.append(self.new())
                    free.append(self._pool[-1])
                self.of[operation.result] = free.pop()
            registers = (*operation.sources, operation.result)
            for register in registers:
                uses[register] -= 1
                if not uses[register] and register in temporaries:
                    free.append(self.of[register])
            operation.a, operation.b, operation.c, operation.guard, operation.result = map(
                self.of.__getitem__, registers
            )
        block.a, block.b, block.guard = self.of[block.a], self.of[block.b], self.of[block.guard]


def _registers(block: BasicBlock) -> list[int]:
    """Every mention of a register, in order."""
    mentions = [register for operation in block.operations for register in (*operation.sources, operation.result)]
    return [*mentions, block.a, block.b, block.guard]


def _mark_temporaries(block: BasicBlock, local: set[int]) -> None:
    results = Counter(operation.result for operation in block.operations)
    for operation in block.operations:
        local.difference_update(operation.sources)  # read before it is set, so it comes from the last iteration
        operation.temporary = operation.result in local and results[operation.result] == 1


def _loop_tables(
    loops: list[Loop], facts: list[LoopFacts], row_of: Mapping[int, int] | range, new_row: Callable[[], int]
) -> tuple[np.ndarray, np.ndarray]:
    table = []
    tracked: list[tuple[int, ...]] = []
    for loop, (own, *others) in zip(loops, facts, strict=True):
        parent = loops.index(loop.parent) if loop.parent else -1
        table.append(
            (loop.header.position, loop.latch.position, parent, len(tracked), len(tracked) + len(own), *others)
        )
        tracked += [(row_of[register], new_row(), *rest) for register, *rest in own]
    return np.array(table, c.LOOP), np.array(tracked, c.TRACKED)


def _block_table(blocks: list[BasicBlock], loops: list[Loop], saved: dict[str, tuple[int, int]]) -> np.ndarray:
    number: dict[Loop | None, int] = defaultdict(lambda: -1, {loop: index for index, loop in enumerate(loops)})
    table, operations, targets = [], 0, 0
    for block in blocks:
        accesses = sum(operation.code == c.ACCESS for operation in block.operations)
        table.append((
            operations, operations + len(block.operations), len(block.instructions), accesses,
            block.ending, block.a, block.b, block.guard, block.next.position if block.next else -1,
            targets, len(block.targets), number[block.loop], *saved.get(block.function, (-1, -1)),
        ))  # fmt: skip
        operations += len(block.operations)
        targets += len(block.targets)
    return np.array(table, c.BASIC_BLOCK)
