"""Instructions in which threads act together: barriers, shuffles, votes and reductions."""

from collections.abc import Callable

from dse.ptx import Address
from dse.ptx import codes as c
from dse.ptx.codes import ATOMIC
from dse.ptx.lowering.accesses import Place, log, place_of
from dse.ptx.lowering.context import Context

_REDUCTIONS = {"add": c.ADD, "min": c.MINIMUM, "max": c.MAXIMUM, "and": c.AND, "or": c.OR, "xor": c.XOR}
MASKED = r"^((shfl|vote|match|redux)\..*sync|bar\.warp)"  # the opcodes that end with a mask of lanes


def note_groups(at: Context) -> None:
    """Counts the groups of a warp that have masks of their own, each by its lowest lane."""
    out = at.out
    lower_lanes = out.immediate(c.ADD, out.emit(c.SHIFT_LEFT, out.constant(1), at.lane()), -1)
    is_lowest = out.compare("eq", out.emit(c.AND, at.value(at.operands[-1]), lower_lanes), c.ZERO, c.U32)
    log(at, c.NOTE, Place(c.ZERO), 0, condition=is_lowest, values=(out.constant(1),))


def _barrier(at: Context) -> None:
    reduces = "red" in at.modifiers
    number, *threads = map(at.value, at.operands[1:-1] if reduces else at.operands)
    at.end_block(c.ARRIVE if "arrive" in at.modifiers else c.BARRIER, a=number, b=threads[0] if threads else c.ZERO)
    if reduces:
        out, vote = at.out, at.value(at.operands[-1])
        total = out.emit(c.BLOCK_SUM, out.immediate(c.XOR, vote, 1) if "and" in at.modifiers else vote)
        relation = "eq" if "and" in at.modifiers else "ne"
        at.assign(total if "popc" in at.modifiers else out.compare(relation, total, c.ZERO, c.U32))


def _memory_barrier(at: Context) -> None:
    """Waiting on an `mbarrier` succeeds once the warps with other roles have had a turn."""
    waits = at.choice(("test_wait", "try_wait"))
    address = next(operand for operand in at.operands if isinstance(operand, Address))
    log(at, c.SIGNAL if waits else ATOMIC, place_of(at, address), 8)
    if waits:
        at.end_block(c.BARRIER, a=at.out.constant(c.TURN))
    if address is not at.operands[0] and at.operands[0] != "_":
        at.assign(at.out.constant(1))


def _shuffle(at: Context) -> None:
    out, lane, (value, index, limits, *_) = at.out, at.lane(), at.inputs()
    index, segment = out.field(index, 0, 5), out.field(limits, 8, 5)
    within = out.immediate(c.XOR, segment, 31)
    first = out.emit(c.AND, lane, segment)
    bound = out.emit(c.OR, first, out.emit(c.AND, limits, within))
    if "idx" in at.modifiers:
        source = out.emit(c.OR, first, out.emit(c.AND, index, within))
    else:
        codes = {"up": c.SUBTRACT, "down": c.ADD, "bfly": c.XOR}
        source = out.emit(codes[at.choice(codes) or ""], lane, index)
    valid = out.compare("ge" if "up" in at.modifiers else "le", source, bound, c.S32)
    at.assign(out.emit(c.SHUFFLE, value, out.emit(c.SELECT, source, lane, valid)), valid)


def _members(at: Context) -> int:
    return at.value(at.operands[-1] if "sync" in at.modifiers else -1)


def _present(at: Context) -> int:
    return at.out.emit(c.BALLOT, at.out.constant(1), _members(at), guard=at.guard)


def _vote(at: Context) -> None:
    out = at.out
    ayes = out.emit(c.BALLOT, at.value(at.operands[1]), _members(at), guard=at.guard)
    if "ballot" in at.modifiers:
        at.assign(ayes)
    elif "any" in at.modifiers:
        at.assign(out.compare("ne", ayes, c.ZERO, c.U32))
    else:
        everyone = out.compare("eq", ayes, _present(at), c.U32)
        at.assign(
            everyone if "all" in at.modifiers else out.emit(c.OR, everyone, out.compare("eq", ayes, c.ZERO, c.U32))
        )


def _match(at: Context) -> None:
    out = at.out
    alike = out.emit(c.MATCH, at.inputs()[0], _members(at), type=at.type, guard=at.guard)
    if "any" in at.modifiers:
        at.assign(alike)
    else:
        everyone = out.compare("eq", alike, _present(at), c.U32)
        at.assign(out.emit(c.SELECT, alike, c.ZERO, everyone), everyone)


def _reduce(at: Context) -> None:
    mode = _REDUCTIONS[at.choice(_REDUCTIONS) or ""]
    at.assign(at.out.emit(c.REDUCE, *at.inputs(), type=at.type, mode=mode, guard=at.guard))


def _elect(at: Context) -> None:
    leader = at.out.emit(c.NTH_ONE, _present(at), c.ZERO, at.out.constant(1))
    at.assign(leader, at.out.compare("eq", leader, at.lane(), c.U32))


COLLECTIVE_RULES: dict[str, Callable[[Context], None]] = {
    "bar": _barrier,
    "barrier": _barrier,
    "mbarrier": _memory_barrier,
    "shfl": _shuffle,
    "vote": _vote,
    "activemask": lambda at: at.assign(_present(at)),
    "match": _match,
    "redux": _reduce,
    "elect": _elect,
}
