"""Barriers in memory, and the bulk copies that signal them. Every copy is over as soon as it is asked for."""

from typing import Any

from dse.capture.execute import operations as o
from dse.ptx import Address
from dse.ptx import codes as c
from dse.ptx.lowering.accesses import Place, place_of, touch
from dse.ptx.lowering.context import Context, UnknownFormError
from dse.ptx.lowering.emitter import BasicBlock, Operation
from dse.ptx.meaning.symbols import select

# From its low end, an `mbarrier` holds the arrivals that are pending and those of each phase, the parity of the phase,
# and the bytes that are awaited.
_COUNT_BITS = 20
_PHASE_SHIFT, _BYTES_SHIFT = 2 * _COUNT_BITS, 2 * _COUNT_BITS + 1
_COUNT = (1 << _COUNT_BITS) - 1
_PIECE_BYTES = 16  # a bulk copy is a multiple of it


def signalled(word: Any, arrivals: Any, bytes: Any) -> Any:
    """A phase ends when nothing is pending or awaited."""
    word = word - arrivals + (bytes << _BYTES_SHIFT)
    is_over = (word & _COUNT == 0) & (word >> _BYTES_SHIFT == 0)
    return select(is_over, word ^ 1 << _PHASE_SHIFT | word >> _COUNT_BITS & _COUNT, word)


def _signal(at: Context, place: Place, arrivals: int, bytes: int) -> int:
    """Gives the phase that it fell in."""
    word = touch(at, c.ATOMIC_VALUE, place, 8, arrivals, bytes, mode=o.SIGNAL)
    return at.out.field(word, _PHASE_SHIFT, c.PREDICATE)


def use_barrier(at: Context) -> None:
    index = next((index for index, each in enumerate(at.operands) if isinstance(each, Address)), None)
    if index is None:
        raise UnknownFormError
    out, place = at.out, place_of(at, at.operands[index])
    given = out.field(at.value(at.operands[index + 1]), 0, c.U32) if at.operands[index + 1 :] else out.constant(1)
    has_bytes = at.choice(("expect_tx", "complete_tx"))
    bytes = c.ZERO if not has_bytes else given if has_bytes == "expect_tx" else out.negate(given, c.S64)
    if "init" in at.modifiers:
        touch(at, c.STORE_VALUE, place, 8, out.pack((given, given), _COUNT_BITS))
    elif at.choice(("test_wait", "try_wait")):
        word = touch(at, c.LOAD_VALUE, place, 8, polls=True, cooperates=True)
        at.assign(out.compare("ne", out.field(word, _PHASE_SHIFT, c.PREDICATE), given, c.PREDICATE))
    elif at.choice(("arrive", "arrive_drop")) and (at.base != "cp" or "noinc" in at.modifiers):
        count = out.constant(1) if has_bytes else given
        arrivals = out.pack((count, count), _COUNT_BITS) if "arrive_drop" in at.modifiers else count
        phase = _signal(at, place, arrivals, bytes)
        if index and at.operands[0] != "_":
            at.assign(phase)
    elif has_bytes:
        _signal(at, place, c.ZERO, bytes)


def copy_in_bulk(at: Context) -> None:
    """As a loop over its pieces."""
    if at.choice(("commit_group", "wait_group", "prefetch")):
        return
    spaces = [word for word in at.modifiers if word in ("shared", "global")]
    if at.choice(("tensor", "reduce", "multicast", "cp_mask")) or sorted(spaces) != ["global", "shared"]:
        raise UnknownFormError
    out, guard = at.out, at.guard
    target, source = (place_of(at, operand, space) for operand, space in zip(at.operands, spaces, strict=False))
    size = out.field(at.value(at.operands[2]), 0, c.U32)
    done = out.emit(c.MOVE, c.ZERO)
    at.block.next = loop = BasicBlock(at.function.name)
    at.start(loop)
    is_left = out.compare("lt", done, size, c.U64)
    at.guard = out.emit(c.AND, is_left, guard or is_left)
    target, source = (place._replace(register=out.emit(c.ADD, place.register, done)) for place in (target, source))
    for skip, value in [(skip, touch(at, c.LOAD_VALUE, source, 8, skip=skip)) for skip in (0, 8)]:
        touch(at, c.STORE_VALUE, target, 8, value, skip=skip)
    out.operations.append(Operation(c.ADD, done, done, out.constant(_PIECE_BYTES)))
    loop.instructions.append(at.position)  # so that the budget counts each piece
    at.end_block(c.JUMP, targets=[loop])
    at.guard = guard
    if "mbarrier" in at.modifiers:
        _signal(at, place_of(at, at.operands[3], "shared"), c.ZERO, out.negate(size, c.S64))
