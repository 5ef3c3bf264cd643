"""Mends the PTX lines of memory instructions. ptxas gives some, texture fetches above all, a neighbour's line."""

import re
from collections import Counter

from dse.compile.listing import Code, Op
from dse.ptx import Instruction
from dse.trace.machine import opcodes
from dse.trace.machine.outline import Outline

_SPACES = {"global", "shared", "local", "const", "param"}
# For each machine instruction, the PTX instructions that it comes from, and their space
_ORIGINS = {
    "LDG": (("ld", "ldu"), "global"),
    "STG": (("st",), "global"),
    "LDS": (("ld",), "shared"),
    "STS": (("st",), "shared"),
    **dict.fromkeys(("TEX", "TLD", "TLD4", "TXD"), (("tex", "tld4"), "")),
}
# The same for those that start another unit's work or wait for it, by the beginnings of the two opcodes
_ASYNCHRONOUS = {
    opcodes.PRODUCTS: r"(wgmma|tcgen05)\.mma",
    opcodes.BULK_LOADS: r"cp\.async\.bulk.*\.(global|shared\S*)\.(global|shared)",
    ("SYNCS.PHASECHK",): r"mbarrier\.(try|test)_wait",
}
_COMPOUND = (
    "atom",
    "red",
    "wmma",
    "cp",
    "mbarrier",
    "tensormap",
    "tcgen05",
    "call",
)  # each may become loads and stores of any kind


def with_own_lines(code: Code, outline: Outline) -> Code:
    """A stray access takes the line of the same kind that is least used, then nearest, in its PTX block if it can."""
    present = {op.opcode: op.base for block in code.blocks for op in block}
    bases = _ORIGINS.keys() & present.values()
    lines = {base: {at for at, ptx in outline.instructions.items() if _makes(ptx, base)} for base in bases}
    used = Counter((op.base, op.line) for block in code.blocks for op in block if op.base in lines)

    def mended(op: Op, merged: set[int | None]) -> Op:
        """`merged` has the blocks of the PTX that its machine block was made from."""
        candidates, ptx = lines.get(op.base), outline.instructions.get(op.line)
        if not candidates or op.line in candidates or op.guard == "!PT" or (ptx and ptx.base in _COMPOUND):
            return op
        if any(outline.block_of[line] == outline.block_of.get(op.line) for line in candidates):
            beside = (line for line in candidates if outline.block_of[line] in merged)
            line = min(
                (line for line in beside if outline.nest(line) == outline.nest(op.line)),
                key=lambda line: (
                    used[op.base, line],
                    outline.block_of[line] != outline.block_of[op.line],
                    abs(line - op.line),
                ),
            )
        else:
            line = min(candidates, key=lambda line: (used[op.base, line] > 0, abs(line - op.line)))
        used[op.base, line] += 1
        return op._replace(line=line)

    starts = {
        prefix: [ptx for ptx in outline.instructions.values() if re.match(opcode, ptx.opcode)]
        for prefix, opcode in _ASYNCHRONOUS.items()
        if any(each.startswith(prefix) for each in present)
    }

    prefixes = tuple(prefix for alike in starts for prefix in alike)

    def nearest_start(op: Op, block: list[Op]) -> Op:
        if not op.opcode.startswith(prefixes):
            return op
        candidates = next(found for prefix, found in starts.items() if op.opcode.startswith(prefix))
        if shape := re.search(r"GMMA[.\w]*\.64x(\d+)x", op.opcode):
            candidates = [ptx for ptx in candidates if f".m64n{shape[1]}k" in ptx.opcode]
        if not candidates or any(ptx.line == op.line for ptx in candidates):
            return op
        # A try keeps the line of the code before it, but the branch that tests it has its own.
        near = block[-1].line if op.base == "SYNCS" and block[-1].is_conditional else op.line
        home = outline.block_of.get(near)
        start = min(candidates, key=lambda ptx: (outline.block_of[ptx.line] != home, abs(ptx.line - near)))
        return op._replace(line=start.line)

    def own_lines(block: list[Op]) -> list[Op]:
        merged = {outline.block_of.get(op.line) for op in block}
        return [nearest_start(mended(op, merged), block) for op in block]

    return code._replace(blocks=list(map(own_lines, code.blocks)))


def _makes(ptx: Instruction, base: str) -> bool:
    bases, space = _ORIGINS[base]
    if ptx.base not in bases:
        return False
    return _SPACES.intersection(modifier.partition(":")[0] for modifier in ptx.modifiers) <= {space}
