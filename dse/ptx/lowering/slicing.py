"""Finds the operations that branches and addresses depend on, through registers and through memory."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from dse.ptx import codes as c
from dse.ptx.lowering.emitter import BasicBlock, Operation

READS, WRITES = (c.LOAD_VALUE, c.ATOMIC_VALUE), (c.STORE_VALUE, c.ATOMIC_VALUE, c.COPY_VALUES)
_KEEPS_POINTER = (c.MOVE, c.ADD, c.SUBTRACT, c.AND, c.OR, c.XOR, c.EXTEND, c.SELECT)

_REGROUPS = (c.DIVIDE, c.REMAINDER, c.MULTIPLY_HIGH, c.SHIFT_RIGHT, c.AND, c.LOAD_VALUE)


class Dependences:
    """Which operations feed which. Order counts only within a basic block: compilers seldom set a register twice."""

    def __init__(self, blocks: list[BasicBlock], objects: dict[int, Hashable]) -> None:
        self.blocks = blocks
        self.block_of = {operation: block for block in blocks for operation in block.operations}
        self.definitions: dict[int, list[Operation]] = defaultdict(list)
        for operation in self.block_of:
            self.definitions[operation.result].append(operation)
        self._nearest: dict[Operation, tuple[Operation | None, ...]] = {}  # the one definition that reaches each source
        for block in blocks:
            latest: dict[int, Operation | None] = {}
            get = latest.get
            for operation in block.operations:
                self._nearest[operation] = get(operation.a), get(operation.b), get(operation.c), get(operation.guard)
                if operation.result != c.ZERO:
                    latest[operation.result] = None if operation.guard else operation
        self.writes = [operation for operation in self.block_of if operation.code in WRITES]
        self._order = {operation: index for index, operation in enumerate(self.block_of)}
        self._objects = objects
        self._pointees: dict[int, frozenset[Hashable]] = {}

    def pointees(self, register: int) -> frozenset[Hashable]:
        """The objects that an address may lie in; none if that is not known."""
        if register not in self._pointees:
            seen, unvisited, found = {register}, [register], set()
            while unvisited:
                current = unvisited.pop()
                if current in self._objects:
                    found.add(self._objects[current])
                elif current in self._pointees:
                    found |= self._pointees[current]
                else:
                    sources = {
                        source for operation in self.definitions[current] for source in pointer_sources(operation)
                    }
                    unvisited += sources - seen
                    seen |= sources
            self._pointees[register] = frozenset(found)
        return self._pointees[register]

    def may_alias(self, read: Operation, write: Operation) -> bool:
        if read.window and write.window and read.window != write.window:
            return False
        ours, theirs = self.pointees(read.a), self.pointees(write.a)
        return not ours or not theirs or not ours.isdisjoint(theirs)

    def _may_feed(self, write: Operation, read: Operation) -> bool:
        """Warps run in step, so a load sees only stores that come before it, unless it waits for them."""
        writer, reader = self.block_of[write], self.block_of[read]
        runs_once = writer.function == reader.function == self.blocks[0].function and not reader.loop
        behind_barrier = read.window == c.SHARED and writer is not reader  # named ones let later code run first
        return self._order[write] < self._order[read] or read.polls or behind_barrier or not runs_once

    def slice(self, registers: Iterable[int]) -> set[Operation]:
        """All that these registers depend on."""
        needed: set[Operation] = set()
        seen = set(registers)
        unvisited = [operation for register in seen for operation in self.definitions[register]]
        unread = self.writes
        while unvisited:
            operation = unvisited.pop()
            if operation in needed:
                continue
            needed.add(operation)
            for source, nearest in zip(operation.sources, self._nearest[operation], strict=True):
                if nearest:
                    unvisited.append(nearest)
                elif source not in seen:
                    seen.add(source)
                    unvisited += self.definitions[source]
            if operation.code in READS:
                fed = {
                    write for write in unread if self.may_alias(operation, write) and self._may_feed(write, operation)
                }
                unread = [write for write in unread if write not in fed]
                unvisited += fed
        return needed

    def mark_levels(self) -> None:
        sleeps = [operation.result for operation in self.block_of if operation.code == c.SLEEP]
        endings = [register for block in self.blocks for register in (block.a, block.b, block.guard)]
        steering = self.slice(sleeps + endings)
        # The time of a match depends on its values, as that of an access does on its addresses.
        accesses = [operation for operation in self.block_of if operation.code in (c.ACCESS, c.MATCH)]
        for operation in self.slice(access.result for access in accesses):
            operation.level = c.ADDRESSES
        for operation in steering:
            operation.level = c.STEERS
        for atomic in self.writes:
            if atomic.code == c.ATOMIC_VALUE and atomic.level < c.UNNEEDED and atomic.mode in (c.ADD, c.INCREMENT):
                atomic.in_step = not atomic.window and not any(block_axes_read(self.slice([atomic.a])))
        for read in (operation for operation in self.block_of if operation.polls and operation.level < c.UNNEEDED):
            is_flag = read.code == c.LOAD_VALUE and any(self.may_alias(read, write) for write in self.writes)
            read.cooperates = is_flag or read.in_step


def pointer_sources(operation: Operation) -> tuple[int, ...]:
    """The sources that the result may point into the same object as."""
    if operation.code == c.MULTIPLY_ADD:
        return (operation.c,)
    if operation.code == c.SHUFFLE:
        return (operation.a,)
    return (operation.a, operation.b) if operation.code in _KEEPS_POINTER else ()


def block_axes_read(operations: Iterable[Operation]) -> tuple[bool, ...]:
    """For each axis of the grid."""
    sources: set[int] = set()
    for operation in operations:
        if operation.in_step or operation.code == c.UNKNOWN:
            return True, True, True
        sources.update(operation.sources)
    return tuple(c.BLOCK_X + axis in sources for axis in range(3))


def regroups_blocks(operations: Iterable[Operation]) -> bool:
    """Whether the index along x is divided or looked up, by operations in the order in which they first run."""
    by_block, by_thread = {c.BLOCK_X}, {c.THREAD, *range(c.THREAD_X, c.THREAD_X + 3)}
    for operation in operations:
        sources = (operation.a, operation.b, operation.c)
        if not by_thread.isdisjoint(sources):
            by_thread.add(operation.result)
        elif not by_block.isdisjoint(sources):
            if operation.code in _REGROUPS:
                return True
            by_block.add(operation.result)
        by_thread.discard(c.ZERO)
        by_block.discard(c.ZERO)
    return False
