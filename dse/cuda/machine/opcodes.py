"""What each machine instruction uses and produces, on its own GPU and on the older ones that it stands in for."""

import re

from dse.cuda.machine.listing import Op

MEMORY_LOADS = ("LDG", "LD", "LDL", "LDGSTS", "ATOMG", "ATOM", "TEX", "TLD", "TLD4", "TXD", "SULD")
SHARED_READS = ("LDS", "LDSM", "ATOMS", "SHFL", "MOVM", "MATCH", "REDUX", "LDC")

_PIPES = {
    "fp32": "FFMA FADD FMUL FFMA32I FADD32I FMUL32I FFMA2 FADD2 FMUL2 FSWZADD VIADD",
    "fp16": "HFMA2 HADD2 HMUL2 HSETP2 HSET2 HMNMX2",
    "fp64": "DFMA DADD DMUL DSETP DMNMX",
    "integer": "IADD3 IADD IADD32I LOP3 LOP SHF SHL SHR LEA ISETP IMNMX VIMNMX VIMNMX3 VIADDMNMX IABS SEL MOV PRMT "
    "SGXT BMSK PLOP3 P2R R2P CS2R FSETP FSET FSEL FMNMX FMNMX3 I2FP F2FP F2IP I2I I2IP VABSDIFF VABSDIFF4 VOTE",
    "multiply": "IMAD IMUL IDP",
    "sfu": "MUFU FCHK",
    "convert": "I2F F2I F2F FRND POPC FLO BREV",
    "shuffles": "SHFL MOVM MATCH REDUX",
    "branches": "BRA BRX BRXU JMP",
}
_PIPE_OF = {base: pipe for pipe, bases in _PIPES.items() for base in bases.split()}
_REGISTER = re.compile(r"\bU?[RP]\d+")
_NO_RESULT = ("BRA", "BRX", "BRXU", "EXIT", "RET", "CALL", "BAR", "WARPSYNC", "NANOSLEEP")
# The time of a multiply-add against one in half precision, from the peak rates in NVIDIA's A100 and Blackwell papers
_TENSOR_COSTS = {
    "DMMA": 16.0,
    "BMMA": 1 / 16,
    ".S4": 0.25,
    ".U4": 0.25,
    "IMMA": 0.5,
    "QMMA": 0.5,
    ".TF32": 2.0,
    "": 1.0,
}
# Measured on Hopper:
_CROSSBAR_PASSES = {"REDUX": 2, "BAR.RED": 4}  # where a shuffle takes one
_FEWEST_MACS = 1024  # a smaller product takes as long as one of so many multiply-adds
_LARGE_DMMA_COST = 9.0  # the shapes of 16 rows, which are new there
_HALF_COMPARISONS = ("HSETP2", "HSET2", "HMNMX2")
_FERMI, _MAXWELL, _VOLTA, _TURING, _AMPERE, _HOPPER = 20, 50, 70, 75, 80, 90
_XMADS = 3  # the 16-bit instructions that make one multiplication on Maxwell and Pascal


def pipe(op: Op) -> str:
    """The field of `Mix` for its arithmetic, or an empty string."""
    if op.base == "IMAD" and re.match(r"IMAD\.(MOV|IADD|SHL|X|U32)", op.opcode):
        return "fp32"  # a move, addition or shift, sent to the multiplier because the integer pipe is busy
    if op.base == "HFMA2" and "-RZ, RZ" in op.operands:
        return "fp32"  # loads a constant
    if op.base.startswith("U") or op.base == "LDCU":
        return "uniform"
    return "tensor_macs" if op.base.endswith("MMA") else _PIPE_OF.get(op.base, "")


def costs(op: Op, cc: int) -> dict[str, float]:
    """What it adds to the fields of `Mix`."""
    field = pipe(op)
    if field == "tensor_macs":
        return {"instructions": 1, field: max(_tensor_macs(op.opcode), _FEWEST_MACS * (cc >= _AMPERE))}
    if passes := _CROSSBAR_PASSES.get("BAR.RED" if op.opcode.startswith("BAR.RED") else op.base):
        return {"instructions": 1, "shuffles": passes}
    if field == "fp16" and cc == _HOPPER and ".MMA" not in op.opcode:
        # Half of the rate in half precision is the tensor cores'. The rest shares the integers' pipes.
        return {"instructions": 1, "fp16": 1, "integer" if op.base in _HALF_COMPARISONS else "multiply": 1}
    if cc < _TURING and (older := _older_costs(op, field, cc)) is not None:
        return older
    if field == "multiply" and (".WIDE" in op.opcode or ".HI" in op.opcode):
        return {"instructions": 1, "multiply": 2, "wide_multiplies": 1}
    return {"instructions": 1, field: 1} if field else {"instructions": 1}


def _older_costs(op: Op, field: str, cc: int) -> dict[str, float] | None:
    """Turing's code as a GPU without its uniform datapath, or without Volta's multiplier, would have it."""
    if op.base in ("ULDC", "UMOV", "R2UR"):
        return {"instructions": 0}  # an operand instead
    if op.base.startswith("U"):
        return costs(op._replace(opcode=op.opcode[1:]), cc)
    if cc >= _VOLTA or op.base != "IMAD":
        return None
    words = 2 if ".WIDE" in op.opcode and cc >= _FERMI else 1  # cc 1.x has 32-bit addresses
    factor = re.search(r", (0x[0-9a-f]+),", op.operands)
    is_shift = factor is not None and int(factor[1], 16).bit_count() == 1
    if field != "multiply" or (is_shift and not _FERMI <= cc < _MAXWELL):
        return {"instructions": words, "integer": words}
    return {"instructions": words * (_XMADS if cc >= _MAXWELL else 1), "multiply": words}


def _tensor_macs(opcode: str) -> float:
    shape = re.search(r"\.(16|8)x?8x?(\d+)", opcode)
    macs = int(shape[1]) * 8 * int(shape[2]) if shape else 0
    if opcode.startswith("DMMA.16"):
        return macs * _LARGE_DMMA_COST
    return macs * next(cost for mark, cost in _TENSOR_COSTS.items() if mark in opcode)


def instruction_bytes(cc: int) -> int:
    return 16 if cc >= _VOLTA else 8


def word_bytes(op: Op) -> int:
    """What a load or store moves for each lane."""
    size = re.search(r"\.[US]?(8|16|64|128|256)\b", op.opcode)
    return int(size[1]) // 8 if size else 4


def registers(op: Op) -> tuple[list[str], list[str]]:
    """Those that it writes, and those that it reads. Of a wide operand that is read, only the first is named."""
    operands = op.operands.split(", ")
    results = 0 if op.base in _NO_RESULT or "[" in operands[0] else 1
    if results and any(re.fullmatch(r"U?P[\dT]", operand) for operand in operands[:2]):
        results = 2
    written = _REGISTER.findall(" ".join(operands[:results]))
    return written, _REGISTER.findall(" ".join([op.guard, *operands[results:]]))
