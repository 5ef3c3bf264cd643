"""The memory instructions of machine code, and how often each one reaches memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from dse.compile.listing import Code, Op
from dse.trace.machine import opcodes
from dse.trace.machine.frequency import Estimator, Frequency
from dse.trace.machine.outline import Counts
from dse.trace.machine.timeline import Position, Wait
from dse.trace.records import Round, SharedAccess

_MEMORY = (*opcodes.MEMORY_LOADS, "STG", "ST", "STL", "LDS", "STS", "LDC")
_SHARED = ("LDS", "STS", "LDSM", "STSM")
_MOST_COPIES_LISTED = 32


class _Access(NamedTuple):
    """Memory instructions that are alike."""

    region: int
    line: int  # 0 for a spill
    base: str
    word_bytes: int
    predicated: bool
    bypasses_l1: bool


class MemoryCode:
    def __init__(self, code: Code, estimator: Estimator) -> None:
        self.outline, self.region_of = estimator.outline, estimator.region_of
        self.at: dict[Position, _Access] = {}
        self.spill_bytes: dict[int, set[int]] = defaultdict(set)  # of the stack, by region inside a loop
        self.frame_bytes = 0  # as far into a frame as any spill goes
        self.merged_atomic_lines: set[int] = set()
        self.tile_lines: dict[int, bool] = {}  # that move a matrix through shared memory; true for a store
        self.commits: set[Position] = set()  # of groups of asynchronous copies
        for block in estimator.flow.order:
            for position, op in enumerate(code.blocks[block]):
                ptx = self.outline.instructions.get(op.line)
                if op.base in ("VOTEU", "REDUX") and ptx and ptx.base in ("atom", "red"):
                    self.merged_atomic_lines.add(op.line)
                if op.base in _SHARED and ptx and ptx.base in ("wmma", "ldmatrix", "stmatrix"):
                    self.tile_lines[op.line] = op.base.startswith("ST")
                if op.base == "LDGDEPBAR":
                    self.commits.add((block, position))
                if access := self._access(block, op):
                    self.at[block, position] = access
                    if not access.line and op.base == "STL":
                        self.frame_bytes = max(self.frame_bytes, _stack_bytes(op).stop)
                    if not access.line and estimator.flow.nests[block]:
                        self.spill_bytes[access.region].update(_stack_bytes(op))
        self.copies = Counter(self.at.values())

    def _access(self, block: int, op: Op) -> _Access | None:
        if op.base not in _MEMORY or op.guard == "!PT" or opcodes.is_argument_load(op):
            return None
        ptx = self.outline.instructions.get(op.line)
        if ptx and ptx.base == "tensormap":  # its whole cost is a constant of the model
            return None
        is_own = ptx is not None and ptx.base in ("ld", "st") and not {"global", "param", "shared"} & {*ptx.modifiers}
        is_spill = op.base in ("LDL", "STL") and ("Spill" in op.operands or not is_own)
        line = op.line if ptx and not is_spill else 0
        predicated, bypasses_l1 = bool(op.guard) and line > 0, ".BYPASS" in op.opcode
        return _Access(self.region_of[block], line, op.base, opcodes.word_bytes(op), predicated, bypasses_l1)


class MemoryUse:
    """In one launch. A predicated access is issued with its block, but reaches memory only as often as its PTX ran."""

    def __init__(self, code: MemoryCode, frequencies: dict[int, Frequency], counts: Counts) -> None:
        self._code, self._frequencies, self._counts = code, frequencies, counts
        self._runs = {access: frequencies[access.region] for access in code.copies}
        issued: dict[int, float] = defaultdict(float)
        for access, copies in code.copies.items():
            issued[access.line] += copies * self._runs[access].warps
        predicated = [access for access, runs in self._runs.items() if access.predicated and runs.warps]
        # Two accesses may bear one line, so the least issued line of a PTX block speaks for it.
        chances: dict[int, float] = {}
        for access in predicated:
            block = code.outline.block_of[access.line]
            chances[block] = min(chances.get(block, issued[access.line]), issued[access.line])
        for access in predicated:
            share = min(1.0, counts.requests[access.line] / chances[code.outline.block_of[access.line]])
            warps, path, lanes = self._runs[access]
            self._runs[access] = Frequency(warps * share, min(path, counts.path[access.line]), lanes * share)

    def _requests(self, *bases: str) -> dict[_Access, float]:
        return {each: n * self._runs[each].warps for each, n in self._code.copies.items() if each.base in bases}

    def requests(self, *bases: str) -> float:
        return sum(self._requests(*bases).values())

    def bypassing_loads(self) -> float:
        return sum(requests for each, requests in self._requests("LDGSTS").items() if each.bypasses_l1)

    def idle_requests(self) -> float:
        issued = sum(copies * self._frequencies[each.region].warps for each, copies in self._code.copies.items())
        return max(0.0, issued - self.requests(*_MEMORY))

    def shared(self) -> tuple[SharedAccess, ...]:
        """A matrix counts as the plain accesses that the trace makes of it."""
        tiles = self._code.tile_lines
        accesses = [SharedAccess(line, 4, self._counts.requests[line], store) for line, store in tiles.items()]
        accesses += [
            SharedAccess(each.line, each.word_bytes, requests, store=each.base != "LDS")
            for each, requests in self._requests("LDS", "STS", "LDGSTS").items()
            if each.line not in tiles
        ]
        return tuple(access for access in accesses if access.requests)

    def generic(self) -> tuple[SharedAccess, ...]:
        """Only their addresses tell whether these reach shared memory."""
        accesses = self._requests("LD", "ST").items()
        return tuple(SharedAccess(each.line, each.word_bytes, n, store=each.base == "ST") for each, n in accesses)

    def constant_loads(self) -> tuple[tuple[int, float], ...]:
        return tuple((each.line, requests) for each, requests in self._requests("LDC").items())

    def own_local_requests(self) -> float:
        return sum(n for each, n in self._requests("LDL", "STL", "LD", "ST").items() if each.line)

    def spilled_words(self, base: str) -> float:
        return sum(n * max(1, each.word_bytes / 4) for each, n in self._requests(base).items() if not each.line)

    def hot_spill_bytes(self) -> int:
        touched = (stack for region, stack in self._code.spill_bytes.items() if self._frequencies[region].warps)
        return len(set().union(*touched))

    def rounds(self, waits: Sequence[Wait]) -> list[tuple[Round, Wait]]:
        # Either way out of a branch may wait for the same load, but each time that it runs it is waited for only once.
        unclaimed = {position: self._runs[access].path for position, access in self._code.at.items()}
        unclaimed |= {at: self._frequencies[self._code.region_of[at[0]]].path for at in self._code.commits}
        rounds = []
        for wait in waits:
            if wait.lines:
                times = self._frequencies[self._code.region_of[wait.block]].path / wait.rivals
                rounds += [(Round(times / (1 + wait.groups_ahead), wait.lines), wait)] * (times > 0)
                continue
            awaited = max(unclaimed.get(load, 0.0) for load in wait.awaited)
            times = max(0.0, min(self._frequencies[self._code.region_of[wait.block]].path, awaited))
            lines = []
            for load in (load for load in wait.loads if times and unclaimed.get(load, 0.0) > 0):
                access = self._code.at.get(load)
                # A loop of asynchronous copies starts many before one wait.
                copies = max(1, round(unclaimed[load] / times)) if access and access.base == "LDGSTS" else 1
                unclaimed[load] -= times * copies
                lines += [access.line] * min(copies, _MOST_COPIES_LISTED) if access else []
            if lines:
                rounds.append((Round(times / (1 + wait.groups_ahead), tuple(lines)), wait))
        return rounds


def _stack_bytes(op: Op) -> range:
    offset = re.search(r"\+(-?0x\w+)\]", op.operands)
    start = int(offset[1], 16) if offset else 0
    return range(start, start + opcodes.word_bytes(op))
