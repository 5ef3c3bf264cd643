"""What the data in buffers decides, where it may differ from block to block; and which atomics try again."""

from collections import defaultdict
from collections.abc import Iterable

from dse.ptx import codes as c
from dse.ptx.codes import LOCK, SWAP
from dse.ptx.lowering.emitter import Operation
from dse.ptx.lowering.slicing import READS, WRITES, Dependences

# An update through one of these changes its word every time. A minimum or a maximum soon stops doing so.
_ACCUMULATES = (c.ADD, c.SUBTRACT, c.MULTIPLY_ADD, c.REAL_ADD, c.REAL_MULTIPLY, c.REAL_FMA, c.REAL_DIVIDE)


class Spread:
    """Follows values forward, through registers and through memory, among some operations."""

    def __init__(self, dependences: Dependences, operations: Iterable[Operation]) -> None:
        self._dependences = dependences
        self._users: dict[int, list[Operation]] = defaultdict(list)
        self._reads: list[Operation] = []
        for operation in operations:
            self._reads += [operation] * (operation.code in READS)
            for source in operation.sources:
                self._users[source].append(operation)

    def __call__(self, registers: Iterable[int]) -> set[int]:
        reached, unread = set(registers), self._reads
        unvisited = list(reached)
        while unvisited:
            for user in self._users[unvisited.pop()]:
                results = {user.result}
                if user.code in WRITES:
                    results.update(read.result for read in unread if self._dependences.may_alias(read, user))
                    unread = [read for read in unread if read.result not in results]
                unvisited += results - reached
                reached |= results
        return reached


def from_own_data(dependences: Dependences) -> set[int]:
    """The registers that steer, and depend on what a block reads from its own part of a buffer."""
    steering = [operation for operation in dependences.block_of if operation.level == c.STEERS]
    spread = Spread(dependences, steering)
    by_block = spread(range(c.BLOCK_X, c.BLOCK_X + 3))
    return spread(read.result for read in steering if read.code in READS and not read.window and read.a in by_block)


def kind_of_retry(atomic: Operation, dependences: Dependences, body: list[Operation]) -> int | None:
    """For an atomic that a loop repeats on one word until it succeeds: LOCK, SWAP, or None if it seldom fails."""
    if atomic.code != c.ATOMIC_VALUE or atomic.mode not in (c.COMPARE_AND_SWAP, c.EXCHANGE):
        return None
    spread = Spread(dependences, body)
    seen = spread(read.result for read in body if read.code in READS and dependences.may_alias(read, atomic))
    if atomic.b not in seen and atomic.c not in seen:
        return LOCK
    sums = spread(item.result for item in body if item.code in _ACCUMULATES and not seen.isdisjoint(item.sources))
    return SWAP if atomic.c in sums else None
