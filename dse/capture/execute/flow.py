"""Lowers a kernel to one list of basic blocks, each of which ends in a step that gives its threads their positions.

Calls become jumps: a thread keeps its way back in a register, and a recursive function saves its own on the stack.
"""

from typing import NamedTuple

from dse.capture.execute import operations as o
from dse.capture.execute import state as s
from dse.capture.execute.linking import DeviceLinker, function_addresses
from dse.capture.execute.lowering import Lowering
from dse.capture.execute.operations import Special, operands
from dse.ptx import codes as c
from dse.ptx.lowering.context import align
from dse.ptx.lowering.emitter import BasicBlock, Operation
from dse.ptx.lowering.layout import lay_out
from dse.ptx.lowering.program import reachable_functions

_DEEPEST_CALLS = 1024
_LARGEST_STACK = 512 << 10  # a card's limit
_WARP_PATIENCE = 4096  # turns that a waiting warp gives to others, before its own other lanes get one


class Flow(NamedTuple):
    blocks: list[BasicBlock]
    start: int
    local_bytes: int


def lower(linker: DeviceLinker) -> Flow:
    # The list grows as calls turn up.
    lowerings = (Lowering(linker, linker.module.functions[name]) for name in linker.functions)
    functions = {each.function.name: lay_out(each.lower(), []) for each in lowerings}
    linker.place_dynamic_shared()
    return _Joiner(linker, functions).join()


def _waits_for_lanes(poll: Operation) -> bool:
    """Whether it takes a lock or tests an `mbarrier`, which other lanes of its own warp may well hold up."""
    return poll.cooperates or (poll.code == c.ATOMIC_VALUE and poll.mode in (c.EXCHANGE, c.COMPARE_AND_SWAP))


class _Joiner:
    def __init__(self, linker: DeviceLinker, functions: dict[str, list[BasicBlock]]) -> None:
        self.out, self.functions = linker, functions
        self.reaches = reachable_functions(functions)
        self.link = linker.register()  # carries the way back into a function
        self.ways_back = {name: linker.register() for name in functions}
        self.frame_bytes = align(linker.window_bytes[c.LOCAL], 16)
        self.recursive = [name for name in functions if name in self.reaches[name]]
        self.saved = {name: self._lasting(name) for name in self.recursive}
        deepest = _DEEPEST_CALLS * (self.frame_bytes + 8 * max(map(len, self.saved.values()), default=0) + 8)
        self.local_bytes = max(self.frame_bytes, min(deepest, _LARGEST_STACK) if self.recursive else 0)

    def _lasting(self, function: str) -> list[int]:
        """The function's own registers that may be read in another basic block than they were set in."""
        written, arriving = set[int](), set[int]()
        for block in self.functions[function]:
            fresh: set[int] = set()
            for operation in block.operations:
                results, sources = operands(operation)
                arriving |= {*sources, operation.guard} - fresh
                written.update(results)
                fresh.update(() if operation.guard else results)
            arriving |= {block.a, block.b, block.guard} - fresh
        return [self.ways_back[function], *sorted(arriving & written - {c.ZERO, *self.out.passed.values()})]

    def join(self) -> Flow:
        """Callees come first, so that they end before their callers go on."""
        entry = self.out.functions[0]
        order = sorted(self.functions, key=lambda name: (name == entry, len(self.reaches[name] | {name})))
        self.nowhere, self.overflow = self._failure("jumps to no function"), self._failure("overflows its stack")
        blocks = [self.nowhere, self.overflow]
        self.starts = {name: self._start(name) for name in order}
        for name in order:
            blocks.append(self.starts[name])
            for block in self.functions[name]:
                blocks += [block, self._landing(block)] if block.ending == c.CALL else [block]
        for position, block in enumerate(blocks):
            block.position = position
        self.blocks = blocks
        for block in blocks:
            self.out.operations = block.operations
            self._end(block)
        return Flow(blocks, self.starts[entry].position, self.local_bytes)

    def _failure(self, what: str) -> BasicBlock:
        self.out.origins.append((self.out.origins[0][0], what))
        return BasicBlock("", [Special(o.FAIL, c.ZERO, site=len(self.out.origins) - 1)], ending=c.EXIT)

    def _start(self, function: str) -> BasicBlock:
        """What must run once, though the function's first block may be a loop's."""
        is_entry = function == self.out.functions[0]
        first = Operation(c.MOVE, c.STACK) if is_entry else Operation(c.MOVE, self.ways_back[function], self.link)
        return BasicBlock(function, [first], next=self.functions[function][0])

    def _landing(self, call: BasicBlock) -> BasicBlock:
        """Where a call comes back to."""
        out, landing = self.out, BasicBlock(call.function, next=call.next)
        if call.function in self.saved:
            out.operations = landing.operations
            out.operations.append(Operation(c.SUBTRACT, c.STACK, c.STACK, out.constant(self._depth_bytes(call))))
            for index, register in enumerate(self.saved[call.function]):
                place = self.frame_bytes + 8 * index
                out.operations.append(Operation(c.LOAD_VALUE, register, c.STACK, offset=place, window=c.LOCAL, bytes=8))
        return landing

    def _depth_bytes(self, call: BasicBlock) -> int:
        return align(self.frame_bytes + 8 * len(self.saved[call.function]), 16)

    def _chosen(self, index: int, targets: dict[int, BasicBlock]) -> int:
        out, position = self.out, self.out.constant(self.nowhere.position)
        for value, target in targets.items():
            matches = out.compare("eq", index, out.constant(value), c.U32)
            position = out.emit(c.SELECT, out.constant(target.position), position, matches)
        return position

    def _call(self, block: BasicBlock) -> int:
        """The register that holds where it goes."""
        out, guard = self.out, block.guard
        if block.a == c.ZERO:
            target = out.constant(self.starts[block.callees[0]].position)
        else:  # the common lowering has taken one from the address
            addresses = function_addresses(out.module)
            target = self._chosen(block.a, {addresses[name] - 1: self.starts[name] for name in block.callees})
        out.operations.append(Operation(c.MOVE, self.link, out.constant(block.position + 1)))
        if block.function not in self.saved:
            return target
        depth = self._depth_bytes(block)
        for index, register in enumerate(self.saved[block.function]):
            place = self.frame_bytes + 8 * index
            out.emit(c.STORE_VALUE, c.STACK, register, offset=place, window=c.LOCAL, bytes=8, guard=guard)
        out.operations.append(Operation(c.ADD, c.STACK, c.STACK, out.constant(depth), guard=guard))
        has_room = out.compare(
            "lt", c.STACK, out.constant(self.local_bytes - self.local_bytes // _DEEPEST_CALLS - depth), c.S32
        )
        return out.emit(c.SELECT, target, out.constant(self.overflow.position), has_room)

    def _waits(self, latch: BasicBlock) -> list[Operation]:
        """What the loop does that may make it wait for another thread."""
        assert latch.loop
        inside = self.blocks[latch.loop.header.position : latch.position]
        called = {name for block in inside for callee in block.callees for name in (callee, *self.reaches[callee])}
        inside += (block for name in called for block in self.functions[name])
        read = {source for block in inside for each in block.operations for source in operands(each)[1]}
        polls = (operation for block in inside for operation in block.operations if operation.polls)
        return [each for each in polls if each.code == o.FENCE or (each.code <= c.ATOMIC_VALUE and each.result in read)]

    def _end(self, block: BasicBlock) -> None:
        out, following = self.out, block.next.position if block.next else s.EXITED
        code, inputs, immediate, mode = o.BRANCH, [c.ZERO], 0, 0
        match block.ending:
            case c.JUMP:
                immediate = block.targets[0].position if block.targets else following
            case c.JUMP_TABLE:
                inputs = [self._chosen(block.a, dict(enumerate(block.targets)))]
            case c.CALL:
                inputs = [self._call(block)]
            case c.RETURN:  # a stray store may have changed it
                last = out.constant(len(self.blocks) - 1)
                inputs = [out.emit(c.MINIMUM, self.ways_back[block.function], last, type=c.U32)]
            case c.EXIT:
                immediate = s.EXITED
            case c.BARRIER if block.a == block.b == c.ZERO:
                immediate = following | s.AT_BARRIER
            case c.BARRIER | c.ARRIVE:
                code, inputs, mode = o.COUNTED_BARRIER, [block.a, block.b], block.ending == c.BARRIER
            case o.WARP_BARRIER:
                code, inputs, immediate = o.WARP_BARRIER, [block.a], out.constants[block.b]
            case c.LATCH if waits := self._waits(block):
                code, immediate = o.POLL, 0 if any(map(_waits_for_lanes, waits)) else _WARP_PATIENCE
            case c.LATCH:
                immediate = following
        ending = Special(code, c.ZERO, guard=block.guard, mode=int(mode), offset=immediate, inputs=inputs, bits=32)
        ending.site = following
        block.operations.append(ending)
