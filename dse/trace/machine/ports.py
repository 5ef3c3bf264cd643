"""Issue slots lost to the read ports of the register file.

From Volta on there are two banks, of the even and the odd registers, and each reads one register a cycle for a whole
warp (Jia and others, 2018). An operand marked `.reuse` is kept for the next instruction that has it in the same place.
"""

import re
from collections.abc import Sequence
from itertools import filterfalse

from dse.compile.listing import Op
from dse.trace.machine import opcodes

BANKS = 2
_FIRST_CC = 70
_BACKLOG_READS = 1  # that a bank may still owe when the next instruction issues
_READ_AT_ISSUE = ("fp32", "fp16", "fp64", "integer", "multiply")  # the other pipes read when a bank is free
_PREDICATE = re.compile(r"!?U?P[\dT]")
_REGISTER = re.compile(r"\bR(\d+)")


def register_stalls(ops: Sequence[Op], cc: int) -> float:
    """In one pass through a basic block."""
    if cc < _FIRST_CC:
        return 0.0
    stalls, backlog, kept = 0, [0] * BANKS, dict[int, int]()
    for op in ops:
        pipe = opcodes.pipe(op)
        if pipe in _READ_AT_ISSUE:
            sources = filterfalse(_PREDICATE.fullmatch, op.operands.split(", ")[1:])
            read = set[int]()
            for place, operand in enumerate(sources):
                if found := _REGISTER.search(operand):
                    register = int(found[1])
                    if kept.pop(place, None) != register:
                        is_pair = pipe == "fp64" or (".WIDE" in op.opcode and place == 2)
                        read.update(range(register, register + 1 + is_pair))
                    if ".reuse" in operand:
                        kept[place] = register
            for register in read:
                backlog[register % BANKS] += 1
        cycles = max(1, max(backlog) - _BACKLOG_READS)
        stalls += cycles - 1
        backlog = [max(0, reads - cycles) for reads in backlog]
    return stalls
