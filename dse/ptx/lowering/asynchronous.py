"""Work that one thread starts and other units do: bulk copies, the products of warpgroups and of tensor memory.

A copy logs the box that it covers and moves its values at once. Everything logs the `mbarrier` that it signals.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from dse.ptx import Address, Operand
from dse.ptx import codes as c
from dse.ptx.codes import ATOMIC, LOAD, STORE
from dse.ptx.lowering.accesses import ACCESS_RULES, Place, log, place_of, touch
from dse.ptx.lowering.arithmetic import unknown_results
from dse.ptx.lowering.context import Context
from dse.ptx.tensor_maps import ELEMENT_BITS, FIELDS, MAX_RANK, USED_BYTES

_PRODUCT_INSTRUCTIONS = 256  # what a product adds to a warp's time, so that the warps that multiply are the slowest


class _Axis(NamedTuple):
    """Of a box, in registers. The first axis counts bytes, and has the `swizzle_mode` for a stride."""

    stride: int
    length: int
    before: int  # of that, what lies before the tensor
    inside: int


class _Box(NamedTuple):
    start: Place  # of the part that is inside its tensor
    axes: list[_Axis]


def _signal(at: Context, barrier: Operand) -> None:
    log(at, c.SIGNAL, place_of(at, barrier, "shared"), 8)


def _note(at: Context, first: int, second: int = c.ZERO) -> None:
    """Keeps the means of two values for the reader of the machine code."""
    log(at, c.NOTE, Place(c.ZERO), 0, values=(first, second))


def _copy(at: Context) -> None:
    if "mbarrier" in at.modifiers[:2]:  # it signals once the thread's earlier copies are done
        _signal(at, at.operands[0])
    else:
        _bulk_copy(at)


def _bulk_copy(at: Context) -> None:
    out, (target, source, *rest) = at.out, at.operands
    to_space, from_space = (word for word in at.modifiers if word in ("global", "shared"))
    far = target if to_space == "global" else source
    if "tensor" in at.modifiers:
        boxes = _boxes(at, far)
    else:
        size = out.field(at.value(rest.pop(0)), 0, c.U32)
        boxes = [_Box(place_of(at, far, "global"), [_Axis(c.ZERO, size, c.ZERO, size)])]
    row_bytes, rows, pitch = boxes[0].axes[0].inside, out.constant(1), c.ZERO
    for axis in boxes[0].axes[1:]:  # the rows of a box that is deep in three dimensions or more are taken to lie evenly
        pitch = out.emit(c.SELECT, axis.stride, pitch, out.compare("eq", rows, out.constant(1), c.U64))
        rows = out.emit(c.MULTIPLY_ADD, rows, axis.inside)
    if "tensor" not in at.modifiers:
        _move(at, place_of(at, target, to_space), [boxes[0]._replace(start=place_of(at, source, from_space))])
    elif to_space == "shared":
        _move(at, place_of(at, target, to_space), boxes)
    if "global" in at.modifiers:
        kind = LOAD if from_space == "global" else ATOMIC if "reduce" in at.modifiers else STORE
        extent = out.emit(c.MULTIPLY_ADD, rows, out.constant(1 << c.BOX_ROWS_SHIFT), row_bytes)
        for box in boxes:
            log(at, kind, box.start, c.BOX_WORD_BYTES, values=(extent, pitch))
    copies = out.constant(len(boxes))
    if to_space == "shared":
        _signal(at, rest[0])
    if "multicast" in at.modifiers:
        receivers = out.emit(c.COUNT_ONES, out.field(at.value(rest[1]), 0, c.U16), type=c.U32)
        copies = out.emit(c.MULTIPLY_ADD, copies, receivers)
    _note(at, out.emit(c.MULTIPLY_ADD, out.emit(c.MULTIPLY_ADD, rows, row_bytes), copies))


def _move(at: Context, target: Place, boxes: list[_Box]) -> None:
    out = at.out
    for start, axes in boxes:
        # This load is only there to tie the copy to the buffer and the stores that it reads.
        chain = touch(at, c.LOAD_VALUE, start, 1, cooperates=True)
        if "reduce" in at.modifiers:
            chain = out.emit(c.UNKNOWN, chain)
        corner = out.immediate(c.ADD, start.register, start.offset)
        if start.window:
            corner = out.immediate(c.ADD, out.field(corner, 0, c.U32), start.window << c.REGION_SHIFT)
        for number, axis in enumerate(axes):
            extents = out.pack((axis.length, axis.before, out.emit(c.ADD, axis.before, axis.inside)), c.EXTENT_BITS)
            chain = out.emit(c.BOX_AXIS, chain, axis.stride, extents, mode=number)
            back = out.emit(c.MULTIPLY_ADD, axis.before, axis.stride) if number else axis.before
            corner = out.emit(c.SUBTRACT, corner, back)
        touch(at, c.COPY_VALUES, target, 0, corner, chain, mode=len(axes))
        target = target._replace(register=out.emit(c.ADD, target.register, axes[0].length))


def _boxes(at: Context, operand: Operand) -> list[_Box]:
    assert isinstance(operand, Address)
    out, tensor_map = at.out, Place(at.value(operand.base or 0), operand.offset)

    def field(name: str, entry: int = 0) -> int:
        offset, size = FIELDS[name]
        return touch(at, c.LOAD_VALUE, tensor_map, size, skip=offset + size * entry, guard=c.ZERO)

    table = out.constant(sum(bits.bit_length() - 3 << 4 * code for code, bits in enumerate(ELEMENT_BITS)))
    size_code = out.emit(c.SHIFT_RIGHT, table, out.immediate(c.SHIFT_LEFT, field("elemtype"), 2))
    half_bytes = out.emit(c.SHIFT_LEFT, out.constant(1), out.immediate(c.AND, size_code, 15))

    def in_bytes(elements: int) -> int:
        return out.immediate(c.SHIFT_RIGHT, out.emit(c.MULTIPLY_ADD, elements, half_bytes), 1)

    def inside(axis: int, coordinate: Operand) -> tuple[int, int, int, int]:
        """The first index inside the tensor, and the last fields of `_Axis`."""
        first, limit = out.field(at.value(coordinate), 0, c.S32), field("global_dim", axis)
        length = field("box_dim", axis)
        low, high = (out.clamp(end, c.ZERO, limit) for end in (first, out.emit(c.ADD, first, length)))
        return low, length, out.clamp(out.emit(c.SUBTRACT, low, first), c.ZERO, length), out.emit(c.SUBTRACT, high, low)

    column, *others = operand.coordinates
    first_column, *columns = inside(0, column)
    axes = [_Axis(field("swizzle_mode"), *map(in_bytes, columns))]
    start = out.emit(c.ADD, field("global_address"), in_bytes(first_column))
    if re.search("gather4|scatter4", at.instruction.opcode):  # the other coordinates each name a row
        starts = (out.emit(c.MULTIPLY_ADD, inside(1, row)[0], field("global_stride"), start) for row in others)
        return [_Box(Place(start), axes) for start in starts]
    for axis, coordinate in enumerate(others, 1):
        (first, *extents), stride = inside(axis, coordinate), field("global_stride", axis - 1)
        start = out.emit(c.MULTIPLY_ADD, first, stride, start)
        axes.append(_Axis(stride, *extents))
    return [_Box(Place(start), axes)]


def _tensor_map(at: Context) -> None:
    """A draft in shared memory is held in registers, so that no copy seems to depend on all of shared memory."""
    if "cp_fenceproxy" in at.modifiers:
        _publish(at)
    elif name := at.choice(FIELDS):
        address, *entry, value = at.operands
        first, size = FIELDS[name]
        offset = first + size * (at.out.constants[at.value(entry[0])] if entry else 0)
        if "shared" in at.modifiers:
            at.copy(at.registers["tensor map", offset], at.value(value))
        else:
            touch(at, c.STORE_VALUE, place_of(at, address), size, at.value(value), skip=offset)


def _publish(at: Context) -> None:
    target, draft = place_of(at, at.operands[0], "global"), place_of(at, at.operands[1], "shared")
    first_lane = at.out.compare("eq", at.lane(), c.ZERO, c.U32)
    guard = at.out.emit(c.AND, first_lane, at.guard) if at.guard else first_lane
    is_whole = ("tensor map", FIELDS["elemtype"].offset) in at.registers  # otherwise it began as a copy of another
    for first, size in FIELDS.values():
        end = min([other.offset for other in FIELDS.values() if other.offset > first] or [USED_BYTES])
        for offset in range(first, min(end, first + size * MAX_RANK), size):
            if ("tensor map", offset) in at.registers:
                value = at.registers["tensor map", offset]
            else:
                value = c.ZERO if is_whole else touch(at, c.LOAD_VALUE, draft, size, skip=offset)
            touch(at, c.STORE_VALUE, target, size, value, skip=offset, guard=guard)


def _weigh(at: Context) -> None:
    at.out.emit(c.SLEEP, at.out.constant(_PRODUCT_INSTRUCTIONS), mode=c.WORKING, guard=at.guard)


def _warpgroup_product(at: Context) -> None:
    _weigh(at)
    unknown_results(at)


def _tensor_memory(at: Context) -> None:
    out = at.out
    if "commit" in at.modifiers:
        _signal(at, at.operands[0])
    elif "alloc" in at.modifiers:  # it answers with an address in tensor memory
        touch(at, c.STORE_VALUE, place_of(at, at.operands[0], "shared"), 4, c.ZERO)
    elif "mma" in at.modifiers:  # the instruction descriptor has M / 16 and N / 8
        descriptor = at.value(at.operands[3 + ("sp" in at.modifiers)])
        _note(at, out.field(descriptor, 24, 5), out.field(descriptor, 17, 6))
        _weigh(at)


def _in_same_block(at: Context) -> None:
    """A block's own shared memory stands in for that of the others in its cluster."""
    at.assign(at.value(at.operands[1]))


def _cluster_barrier(at: Context) -> None:
    """The other blocks are taken to keep in step."""
    if "wait" in at.modifiers:
        at.end_block(c.BARRIER)


ASYNCHRONOUS_RULES: dict[str, Callable[[Context], None]] = {
    "cp": _copy,
    "st": ACCESS_RULES["st"],
    "red": ACCESS_RULES["red"],
    "barrier": _cluster_barrier,
    "tensormap": _tensor_map,
    "wgmma": _warpgroup_product,
    "tcgen05": _tensor_memory,
    "mapa": _in_same_block,
}
