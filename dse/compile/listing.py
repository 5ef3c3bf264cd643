"""nvdisasm's listing of a kernel, as basic blocks of instructions that know their PTX lines."""

import functools
import re
from typing import NamedTuple

from dse.cache import code_digest, digest
from dse.compile import toolchain
from dse.compile.assemble import Assembly
from dse.errors import CompileError

NO_SCOREBOARD = 7

_ITEM = re.compile(
    r'\n(?:[ \t]*+//## File "\.nv_debug_ptx_txt", line (?P<line>\d+)'
    r"|(?P<label>[\w.$]++):"
    r"|[ \t]*+/\*[0-9a-f]++\*/\s*+(?P<text>.*);\s*+/\* 0x\w++ \*/\s*+/\* (?P<high>0x\w+) \*/)"
)
_PARTS = re.compile(r"(?:@(!?\w+)\s+)?(\S+)\s*(.*)")
# Division, reciprocal and square root call these only for operands such as denormals and infinities.
_SLOW_PATH = re.compile(r"slowpath|mediumpath|_full\b")
_BY_ONE_LANE = ("UTMA", "UBLK", "UTC")
_ENDS_BLOCK = ("BRA", "BRX", "BRXU", "JMP", "EXIT", "RET", "BPT")


class _Fields(NamedTuple):
    line: int  # of the PTX
    opcode: str
    guard: str  # empty if it always runs
    operands: str
    stall: int  # cycles before the warp may issue again
    write_scoreboard: int  # released when the result arrives
    read_scoreboard: int  # released when the operands have been read
    wait_mask: int  # the scoreboards that must be clear before it issues


class Op(_Fields):
    """A machine instruction, with the scheduling that the compiler wrote into it."""

    @functools.cached_property  # it is asked for dozens of times
    def base(self) -> str:
        return self.opcode.partition(".")[0]

    @property
    def targets(self) -> list[str]:
        return re.findall(r"\.L_\w+", self.operands) if self.base in _ENDS_BLOCK else []

    @property
    def callee(self) -> str:
        return self.operands.rpartition("`(")[2].partition(")")[0] if self.base == "CALL" else ""

    @property
    def is_conditional(self) -> bool:
        return bool(self.guard) or bool(re.match(r"!?U?P\d", self.operands))


class Code(NamedTuple):
    """Without the paths that ordinary operands and converged warps never take."""

    blocks: list[list[Op]]
    successors: list[list[int]]
    roots: list[int]  # the kernel's first block, then those of the functions that it calls


def disassemble(assembly: Assembly, entry: str) -> Code:
    return read_code(toolchain.remembered("sass", listing_key(assembly), lambda: listings(assembly))[entry])


def listing_key(assembly: Assembly) -> str:
    return digest(assembly.key, code_digest("compile/listing.py"))


def listings(assembly: Assembly) -> dict[str, list[str | Op]]:
    """Starting the program costs more than its work, so one run does all of a file's kernels."""
    cubin = assembly.cubin()
    # Its analysis of data flow takes a fifth of the time. That finds where indirect jumps lead, and tells spills from
    # the kernel's own use of local memory; Triton's code mostly has neither.
    needs_flow = not assembly.ptxas or "brx.idx" in assembly.ptx or ".local" in assembly.ptx
    flags = ["-c", "-hex", "-gp", *["-ndf"] * (not needs_flow)]
    result = toolchain.run([toolchain.locate("nvdisasm"), *flags, cubin.name], cubin.parent)
    if result.returncode:
        raise CompileError(f"nvdisasm: {result.stdout.strip()[-200:]}")
    parts = re.split(r"\.section\s+\.text\.([\w$]+).*", result.stdout)
    return {name: parse_section(text) for name, text in zip(parts[1::2], parts[2::2], strict=True)}


def parse_section(text: str) -> list[str | Op]:
    """Labels and instructions."""
    items: list[str | Op] = []
    line = 0
    for item in _ITEM.finditer("\n" + text):
        if item["line"]:
            line = int(item["line"])
        elif item["label"]:
            items.append(item["label"])
        elif parts := _PARTS.match(item["text"]):
            # Bits 105 to 121 of the encoding: Jia and others, "Dissecting the NVIDIA Volta GPU Architecture", 2.1.
            control = int(item["high"], 16) >> 41
            scheduling = control & 15, control >> 5 & 7, control >> 8 & 7, control >> 11 & 63
            items.append(Op(line, parts[2], parts[1] or "", " ".join(parts[3].split()), *scheduling))
    return items


def read_code(items: list[str | Op]) -> Code:
    listed = _with_helpers_inlined([item if isinstance(item, str) else Op(*item) for item in items])
    jumps = (op for op in listed if isinstance(op, Op) and (op.base in _ENDS_BLOCK or op.base == "CALL"))
    pointees = _pointees(listed)
    named = {name for op in jumps for name in (*op.targets, op.callee)} | pointees
    blocks: list[list[Op]] = [[]]
    labels = {}
    for item in listed:
        if isinstance(item, Op):
            blocks[-1].append(item)
            if item.base in _ENDS_BLOCK:
                blocks.append([])
        elif item in named:
            if blocks[-1]:
                blocks.append([])
            labels[item] = len(blocks) - 1
    blocks = [block for block in blocks if block]

    calls = [(at, op) for at, block in enumerate(blocks) for op in block if op.base == "CALL"]
    slow = {at for at, op in calls if _SLOW_PATH.search(op.callee) and not op.guard}
    successors = []
    for at, block in enumerate(blocks):
        following = [to for to in _successors(block[-1], at + 1, labels) if to < len(blocks)]
        following = _if_wait_succeeds(block, following)
        successors.append([to for to in following if to not in slow] or following)
    callees = {labels[name] for name in (*(op.callee for _, op in calls), *pointees) if name in labels}
    return Code(blocks, successors, [0, *sorted(callees - {0})])


def _pointees(items: list[str | Op]) -> set[str]:
    """A call through a pointer, or of a virtual method, names no function. It may reach any that ptxas has kept."""
    if not any(isinstance(op, Op) and op.base == "CALL" and not op.operands.startswith("`") for op in items):
        return set()
    return {label for label in items if isinstance(label, str) and label.startswith("$")}


def _successors(last: Op, next_block: int, labels: dict[str, int]) -> list[int]:
    if last.base not in _ENDS_BLOCK or ".DIV" in last.opcode:
        return [next_block]
    targets = list(dict.fromkeys(labels[name] for name in last.targets))
    falls_through = last.is_conditional and ".CONV" not in last.opcode and next_block not in targets
    return [next_block, *targets] if falls_through else targets


def _if_wait_succeeds(block: list[Op], following: list[int]) -> list[int]:
    """A wait on an mbarrier is tried until it succeeds. That time is the wait's, so only the last try counts."""
    if block[-1].opcode == "BRA.U.ANY" and any(op.base.startswith(_BY_ONE_LANE) for op in block):
        return following[:1]  # lanes would take turns, but programs leave this to one
    tested = block[-1].guard.lstrip("!")
    if len(following) != 2 or not tested:
        return following
    test = next((op for op in reversed(block) if op.operands.startswith(f"{tested},")), block[-1])
    if not test.opcode.startswith("SYNCS.PHASECHK"):
        return following
    return following[:1] if block[-1].guard.startswith("!") else following[1:]


def _with_helpers_inlined(items: list[str | Op]) -> list[str | Op]:
    """ptxas's own subroutines, such as 64-bit division, have no PTX: they count as part of the line that calls them."""
    own: list[str | Op] = []
    helpers: dict[str, list[str | Op]] = {}
    current = own
    for item in items:
        if isinstance(item, str) and not item.startswith("."):
            current = helpers.setdefault(item, []) if item.startswith("$__internal") else own
        current.append(item)

    inlined: list[str | Op] = []
    for item in own:
        inlined.append(item)
        if isinstance(item, Op) and item.base == "CALL" and not _SLOW_PATH.search(item.callee):
            body = (op for op in helpers.get(item.callee, []) if isinstance(op, Op))
            inlined += [op._replace(line=item.line) for op in body if op.base not in (*_ENDS_BLOCK, "NOP")]
    return inlined
