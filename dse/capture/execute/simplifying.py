"""Rewrites operations as fewer, since each costs a pass over a row of memory."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator

from dse.capture.execute.operations import Special, operands
from dse.ptx import codes as c
from dse.ptx.lowering.emitter import BasicBlock, Operation

_WIDEST_ACCESS = 16


def _writes(blocks: list[BasicBlock]) -> Counter[int]:
    return Counter(result for block in blocks for each in block.operations for result in operands(each)[0])


def hoist_parameters(blocks: list[BasicBlock], constants: dict[int, int]) -> dict[int, tuple[int, int]]:
    """Drops the loads of registers that only ever hold a parameter. Gives the offset and the bytes of each."""
    writes, parameters = _writes(blocks), {}
    for block in blocks:
        for load in block.operations:
            if load.code == c.LOAD_VALUE and not load.window and load.a in constants and writes[load.result] == 1:
                address = constants[load.a] + load.offset
                if address >> c.REGION_SHIFT == c.PARAMETERS:
                    parameters[load.result] = address & c.OFFSET_MASK, load.bytes
        block.operations = [operation for operation in block.operations if operation.result not in parameters]
    return parameters


def read_originals(blocks: list[BasicBlock], is_preset: Callable[[int], bool]) -> None:
    """Where a register only ever holds a copy of one that no step sets, later operations read that one."""
    writes, originals = _writes(blocks), dict[int, int]()
    for operation in (operation for block in blocks for operation in block.operations):
        operation.a, operation.b, operation.c = (originals.get(each, each) for each in operation.sources[:3])
        if operation.code == c.MOVE and writes[operation.result] == 1 and is_preset(operation.a):
            originals[operation.result] = operation.a


def join_accesses(operations: list[Operation]) -> Iterator[Operation]:
    """Makes one access of a vector's elements. Scans that look back count on a flag and its value moving together."""
    for (code, *_), group in itertools.groupby(
        operations, lambda each: (each.code, each.a, each.guard, each.bytes, each.window, each.site)
    ):
        run = list(group)
        while run:
            first, count = run[0], 1
            while code in (c.LOAD_VALUE, c.STORE_VALUE) and 2 * count * first.bytes <= _WIDEST_ACCESS:
                if [each.offset for each in run[: 2 * count]] != [
                    first.offset + at * first.bytes for at in range(2 * count)
                ]:
                    break
                count *= 2
            parts, run = run[:count], run[count:]
            yield first if count == 1 else _vector(parts)


def _vector(parts: list[Operation]) -> Special:
    first, loads = parts[0], parts[0].code == c.LOAD_VALUE
    return Special(
        first.code, c.ZERO, guard=first.guard, offset=first.offset, window=first.window, bytes=first.bytes,
        site=first.site, polls=first.polls, bits=8 * first.bytes, detail=(len(parts),),
        inputs=[first.a, *(each.b for each in parts if not loads)], outputs=[each.result for each in parts if loads],
    )  # fmt: skip


def drop_copies(blocks: list[BasicBlock]) -> None:
    """A value that is made only to be copied is made in its final place."""
    writes = _writes(blocks)
    reads = Counter(
        source for block in blocks for each in block.operations for source in (*operands(each)[1], each.guard)
    )
    for block in blocks:
        kept: list[Operation] = []
        made: dict[int, int] = {}  # the place among those kept at which a register was last set
        read: dict[int, int] = {}
        for operation in block.operations:
            source, target, at = operation.a, operation.result, made.get(operation.a, -1)
            is_copy = operation.code == c.MOVE and at >= 0 and reads[source] == writes[source] == 1
            is_undisturbed = (
                read.get(target, -1) <= at and max(made.get(target, -1), made.get(operation.guard, -1)) < at
            )
            if is_copy and is_undisturbed and kept[at].guard == operation.guard:
                maker, made[target] = kept[at], at
                if isinstance(maker, Special):
                    maker.outputs = [target if each == source else each for each in maker.outputs]
                else:
                    maker.result = target
                continue
            results, sources = operands(operation)
            read |= dict.fromkeys((*sources, operation.guard), len(kept))
            made |= dict.fromkeys({*results} - {c.ZERO}, len(kept))
            kept.append(operation)
        block.operations = kept
