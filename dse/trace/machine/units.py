"""What a launch's warps leave to other units: the tensor cores, the copy engine, and the other SMs of their cluster."""

from collections.abc import Mapping
from typing import NamedTuple

from dse.ptx import Instruction
from dse.ptx.operands import flatten
from dse.ptx.syntax import Address
from dse.trace.machine import opcodes
from dse.trace.machine.outline import Counts
from dse.trace.records import Note, Ring
from dse.workload.record import Requests

WARPGROUP_WARPS = 4
_BY_THREADS = ("cp.async.ca", "cp.async.cg")
_FEWEST_ROWS = 128  # a product in tensor memory with 64 rows leaves half of the tensor cores idle


class Product(NamedTuple):
    """One instruction's work for the SM."""

    macs: float  # weighted as `Mix.tensor_macs` is
    operand_bytes: float  # from shared memory
    starts: float  # by the mean block
    turns: float  # for each start by the slowest warp, those of the block


class Units(NamedTuple):
    """What a walk through the machine code has to know of a launch. Lines are those of the PTX."""

    product_cycles: tuple[tuple[int, float], ...] = ()  # by line, with the turns of the block's other warps
    turns: float = 1.0  # as of a `Product`
    copy_rings: tuple[tuple[int, Ring], ...] = ()  # by the line of the wait
    product_rings: tuple[tuple[int, Ring], ...] = ()
    remote_lines: frozenset[int] = frozenset()


def find_products(
    instructions: Mapping[int, Instruction], counts: Counts, notes: Mapping[int, Note]
) -> dict[int, Product]:
    """Whatever its type, a product takes 32 bytes of each row of A and of each column of B; twice that if sparse."""
    shapes: dict[int, tuple[float, float, float]] = {}
    for line, ptx in instructions.items():
        if ptx.opcode.startswith("wgmma.mma_async") and counts.warps[line]:
            shapes[line] = *opcodes.warpgroup_shape(ptx.opcode), counts.warps[line] / WARPGROUP_WARPS
        elif ptx.opcode.startswith("tcgen05.mma") and line in notes:
            starts, (sixteens, eights) = notes[line]
            shapes[line] = 16 * sixteens, 8 * eights, starts
    on_path = sum(counts.path[line] for line in shapes)
    turns = max(1.0, sum(starts for *_, starts in shapes.values()) / on_path) if on_path else 1.0
    products = {}
    for line, (rows, columns, starts) in shapes.items():
        ptx = instructions[line]
        a_is_shared = not isinstance(ptx.operands[1], tuple | Address)
        operand_bytes = opcodes.DEPTH_BYTES * (a_is_shared * rows + (1 + ("sp" in ptx.modifiers)) * columns)
        if ptx.base == "tcgen05":
            rows = max(rows, _FEWEST_ROWS * (1 + ("cta_group::2" in ptx.modifiers)))
        products[line] = Product(rows * columns * opcodes.DEPTH_BYTES / 2, operand_bytes, starts, turns)
    return products


def sort_rings(
    instructions: Mapping[int, Instruction], rings: Mapping[int, Ring]
) -> tuple[tuple[tuple[int, Ring], ...], tuple[tuple[int, Ring], ...]]:
    """Those that wait for copies from global memory, with the lines of these; and those that wait for products."""
    by_threads = tuple(line for line, ptx in instructions.items() if ptx.opcode.startswith(_BY_THREADS))
    copies, products = [], []
    for wait, ring in sorted(rings.items()):
        senders = [instructions[line] for line in ring.lines]
        lines = tuple(ptx.line for ptx in senders if "global" in ptx.modifiers)
        lines += by_threads if any(ptx.opcode.startswith("cp.async.mbarrier") for ptx in senders) else ()
        if lines:
            copies.append((wait, ring._replace(lines=lines)))
        elif any(ptx.base == "tcgen05" for ptx in senders):
            products.append((wait, ring))
    return tuple(copies), tuple(products)


def remote_lines(instructions: Mapping[int, Instruction]) -> frozenset[int]:
    """The loads, stores and atomics whose address comes from `mapa`, and so may be in another block."""
    mapped = {ptx.operands[0] for ptx in instructions.values() if ptx.base == "mapa"}
    passing = [ptx for ptx in instructions.values() if ptx.base in ("add", "sub", "mad", "mov", "cvt", "cvta", "selp")]
    while mapped and (
        more := {ptx.operands[0] for ptx in passing if not mapped.isdisjoint(flatten(ptx.operands[1:]))} - mapped
    ):
        mapped |= more
    return frozenset(
        line
        for line, ptx in instructions.items()
        if mapped and ptx.base in ("ld", "st", "atom", "red")
        if any(isinstance(operand, Address) and operand.base in mapped for operand in ptx.operands)
    )


def copy_requests(
    instructions: Mapping[int, Instruction], counts: Counts, notes: Mapping[int, Note], remote: frozenset[int]
) -> Requests:
    """The bytes of copies, and of accesses to other blocks' shared memory."""
    bulk = [(instructions[line], note) for line, note in notes.items() if instructions[line].base == "cp"]
    moved = [(ptx, note.starts * note.values[0]) for ptx, note in bulk]

    def lanes(line: int) -> float:
        return counts.lanes[line] * min(1.0, counts.requests[line] / max(counts.warps[line], 1e-9))

    by_threads = sum(
        lanes(line) * size
        for line, ptx in instructions.items()
        if ptx.opcode.startswith(_BY_THREADS) and isinstance(size := ptx.operands[2], int)
    )
    arriving = sum(size for ptx, size in moved if "global" in ptx.modifiers and "bulk_group" not in ptx.modifiers)
    return Requests(
        copied_bytes=by_threads + arriving,
        bulk_bytes=sum(size for _, size in moved),
        bulk_copies=sum(note.starts for _, note in bulk),
        remote_bytes=sum(size for ptx, size in moved if "global" not in ptx.modifiers)
        + sum(lanes(line) * instructions[line].moved_bytes for line in remote),
    )
