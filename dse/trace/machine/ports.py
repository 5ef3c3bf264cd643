"""Issue slots lost to the read ports of the register file.

From Volta on there are two banks, of the even and the odd registers, and each reads one register a cycle for a whole
warp (Jia and others, 2018). An operand marked `.reuse` is kept for the next instruction that has it in the same place.
"""

import functools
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
            read = set()
            for place, register, is_reused in _sources(op.operands.partition(", ")[2]):
                if kept.pop(place, None) != register:
                    read.add(register)
                    if pipe == "fp64" or (place == 2 and ".WIDE" in op.opcode):
                        read.add(register + 1)
                if is_reused:
                    kept[place] = register
            for register in read:
                backlog[register % BANKS] += 1
        if most := max(backlog):
            cycles = max(1, most - _BACKLOG_READS)
            stalls += cycles - 1
            backlog = [reads - cycles if reads > cycles else 0 for reads in backlog]
    return stalls


@functools.lru_cache(maxsize=1 << 14)
def _sources(text: str) -> list[tuple[int, int, bool]]:
    """Each register's place and number, and whether it is kept."""
    operands = enumerate(filterfalse(_PREDICATE.fullmatch, text.split(", ")))
    return [(place, int(found[1]), ".reuse" in one) for place, one in operands if (found := _REGISTER.search(one))]
