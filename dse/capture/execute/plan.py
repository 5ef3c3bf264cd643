"""Turns a kernel's operations into steps: drops those that nothing needs, and gives each register a row."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dse.capture.execute import computing, flow, matrices, memory, scheduling, simplifying, textures
from dse.capture.execute import operations as o
from dse.capture.execute.linking import DeviceLinker
from dse.capture.execute.native import EVERY_LANE, Routine, address_of
from dse.capture.execute.operations import Special, operands
from dse.capture.execute.state import Form, Step
from dse.ptx import Module
from dse.ptx import codes as c
from dse.ptx.lowering.emitter import Operation, width
from dse.ptx.meaning.real_lane import source_count

_BITWISE = (c.MOVE, c.ADD, c.SUBTRACT, c.MULTIPLY_ADD, c.AND, c.OR, c.XOR)  # no bit depends on a higher one
_PER_THREAD = (c.THREAD, *range(c.THREAD_X, c.THREAD_X + 3))
INDICES = (*range(c.BLOCK_X, c.BLOCK_X + 3), c.BLOCK)  # in the order of `CONTEXT`'s rows


def _ask_host(step: Step) -> None:
    step.routine.call(step.context.host, step.context.address, step.record.address)


_WRITERS: dict[int, Callable[[Step], None]] = {
    **dict.fromkeys(range(c.FIRST_REAL), computing.compute_integer),
    **dict.fromkeys(range(c.FIRST_REAL, c.FIRST_IMPURE), computing.compute_real),
    **dict.fromkeys((o.PRINT, o.MALLOC, o.FREE, o.FAIL, o.REFUSE), _ask_host),
    c.LOAD_VALUE: memory.load, c.STORE_VALUE: memory.store, c.ATOMIC_VALUE: memory.update, o.FENCE: memory.fence,
    c.BALLOT: computing.vote, c.SHUFFLE: computing.shuffle, c.MATCH: computing.match, c.REDUCE: computing.reduce,
    c.BLOCK_SUM: computing.count_in_block, c.CLOCK: computing.read_clock,
    o.TEXTURE: textures.fetch, o.SURFACE: textures.locate_in_surface, o.MATRIX_PRODUCT: matrices.multiply,
    o.BRANCH: scheduling.branch, o.POLL: scheduling.poll, o.COUNTED_BARRIER: scheduling.counted_barrier,
    o.WARP_BARRIER: scheduling.warp_barrier,
}  # fmt: skip


def _write_step(routine: Routine, form: Form) -> None:
    step = Step(routine, form)
    _WRITERS[form.code](step)
    routine.give(0 if form.code >= o.BRANCH else step.following)


class Row(NamedTuple):
    """A register's place. A uniform row serves all warps. A preset one is filled before a block starts."""

    key: int  # a register, or below zero for one that temporaries share
    bits: int
    is_uniform: bool = False
    is_preset: bool = False


@dataclass
class PlannedStep:
    form: Form
    guard: Row
    rows: list[Row]
    spare_lanes: int
    immediate: int
    site: int

    @property
    def routine(self) -> int:
        return address_of(_write_step, self.form)


class Plan:
    def __init__(self, module: Module, entry: str, variables: Mapping[str, int]) -> None:
        self.linker = linker = DeviceLinker(module, module.functions[entry], variables)
        self.blocks, self.start, self.local_bytes = flow.lower(linker)
        self.shared_bytes = linker.window_bytes[c.SHARED]
        self._true = linker.constant(1)
        self.parameters = simplifying.hoist_parameters(self.blocks, linker.constants)
        simplifying.read_originals(self.blocks, self._is_preset)
        self._drop_unneeded()
        for block in self.blocks:
            block.operations = list(simplifying.join_accesses(block.operations))
        simplifying.drop_copies(self.blocks)
        self._drop_unneeded()
        self.uses_textures = any(operation.code in (o.TEXTURE, o.SURFACE) for operation in self._operations())
        self._temporaries = self._find_temporaries()
        self.steps = [list(self._steps(block.operations)) for block in self.blocks]

    def _operations(self) -> Iterator[Operation]:
        return (operation for block in self.blocks for operation in block.operations)

    def _is_preset(self, register: int) -> bool:
        linker = self.linker
        is_builtin = register < c.FIRST_FREE and register != c.STACK
        is_given = register in self.parameters or register in (linker.sms, linker.grid_barrier)
        return is_builtin or is_given or register in linker.constants

    def _reads(self, operation: Operation, wanted: int) -> list[int]:
        """How many low bits of each source decide so many of the result."""
        code, own, count = operation.code, width(operation.type), len(operands(operation)[1])
        if c.LOAD_VALUE <= code <= c.ATOMIC_VALUE:
            return [32 if operation.window else 64] + [8 * operation.bytes] * (count - 1)
        if isinstance(operation, Special):
            return [64 if code == o.TEXTURE else operation.bits] + [operation.bits] * (count - 1)
        if code in _BITWISE:
            return [wanted] * 3
        if c.FIRST_REAL <= code < c.FIRST_IMPURE:
            return [width(operation.source_type)] * source_count(code)
        if code in (c.SHIFT_RIGHT, c.EXTEND):
            return [min(own, wanted + self.linker.constants.get(operation.b, 64) % (1 << 32)), 32]
        others = {
            c.SHIFT_LEFT: [wanted, 32], c.SELECT: [wanted, wanted, 1], c.SHUFFLE: [wanted, 32], c.BALLOT: [1, 32],
            c.BLOCK_SUM: [1], c.MATCH: [own, 32], c.PERMUTE: [64, 32],
        }  # fmt: skip
        return others.get(code, [own] * 3)

    def _demanded_bits(self) -> dict[int, int]:
        bits: dict[int, int] = defaultdict(int)
        writers = defaultdict(list)
        for operation in self._operations():
            writers[operation.result].append(operation)
        unvisited = list(filter(_has_effect, self._operations()))
        while unvisited:
            operation = unvisited.pop()
            reads = zip(operands(operation)[1], self._reads(operation, bits[operation.result]), strict=False)
            kept = [(each, operation.bits) for each in operation.outputs] if isinstance(operation, Special) else []
            for source, count in (*reads, *kept, (operation.guard, 1)):
                if source != c.ZERO and count > bits[source]:
                    bits[source] = count
                    unvisited += writers[source]
        return bits

    def _drop_unneeded(self) -> None:
        bits = self._bits = self._demanded_bits()
        for block in self.blocks:
            block.operations = [each for each in block.operations if bits[each.result] or _has_effect(each)]

    def _find_temporaries(self) -> set[int]:
        """The registers that are set once, and read only later in the same basic block, by the lanes that set them."""
        writes: Counter[int] = Counter()
        lasting = set(self.linker.passed.values())
        for block in self.blocks:
            guards: dict[int, int] = {}  # under which each was set
            for operation in block.operations:
                results, sources = operands(operation)
                lasting.update(each for each in sources if guards.get(each) not in (c.ZERO, operation.guard))
                lasting.update([] if guards.get(operation.guard) == c.ZERO else [operation.guard])
                writes.update(results)
                guards |= dict.fromkeys(results, operation.guard)
        return {register for register, count in writes.items() if count == 1} - lasting

    def _steps(self, operations: list[Operation]) -> Iterator[PlannedStep]:
        """Temporaries share rows, which so stay in the CPU's cache."""
        last_read = {source: each for each in operations for source in (*operands(each)[1], each.guard)}
        free: dict[int, list[Row]] = defaultdict(list)
        held: dict[int, Row] = {}
        made = Counter[int]()

        def written(register: int, bits: int) -> Row:
            if register not in self._temporaries:
                return Row(register, bits)
            made[bits] += not free[bits]
            held[register] = free[bits].pop() if free[bits] else Row(-made[bits], bits)
            return held[register]

        for operation in operations:
            results, sources = operands(operation)
            reads = self._reads(operation, self._bits[operation.result])
            is_special = isinstance(operation, Special)
            rows = [
                None if source == c.ZERO and not is_special else held.get(source) or self._row(source, count)
                for source, count in zip(sources, reads, strict=False)
            ]
            guard = held.get(operation.guard) or self._row(operation.guard or self._true, 1)
            if guard.bits > 1:
                wide, guard = guard, Row(c.SCRATCH, 1)
                yield PlannedStep(Form(c.MOVE, (1,), (wide.bits,)), self._row(self._true, 1), [guard, wide], 0, 0, 0)
            outputs = [written(each, _row_bits(self._bits[each])) for each in results if self._bits[each]]
            spare_lanes = EVERY_LANE if self._temporaries.issuperset(results) else 0
            form = _form(operation, outputs, rows)
            yield PlannedStep(
                form, guard, [*outputs, *filter(None, rows)], spare_lanes, operation.offset, operation.site
            )
            for register in dict.fromkeys((*sources, operation.guard, *results)):
                if register in held and last_read.get(register, operation) is operation:
                    row = held.pop(register)
                    free[row.bits].append(row)

    def _row(self, register: int, wanted_bits: int) -> Row:
        if register in INDICES or register in _PER_THREAD:
            return Row(register, 32, is_uniform=register in INDICES, is_preset=True)
        if self._is_preset(register):
            return Row(register, _row_bits(wanted_bits), is_uniform=True, is_preset=True)
        return Row(register, _row_bits(self._bits[register]))


def _has_effect(operation: Operation) -> bool:
    return isinstance(operation, Special) or operation.code in (c.STORE_VALUE, c.ATOMIC_VALUE)


def _row_bits(bits: int) -> int:
    return 1 if bits <= 1 else 32 if bits <= 32 else 64


def _form(operation: Operation, results: list[Row], sources: list[Row | None]) -> Form:
    """What makes no difference is left out, so that fewer routines are compiled."""
    code = operation.code
    return Form(
        code,
        tuple(row.bits for row in results),
        tuple(row.bits if row else 0 for row in sources),
        c.U64 if code in (*_BITWISE, c.SHIFT_LEFT) else operation.type,
        operation.source_type,
        operation.mode,
        operation.window,
        operation.bytes,
        operation.flushes,
        operation.polls,
        operation.detail if isinstance(operation, Special) else (),
    )
