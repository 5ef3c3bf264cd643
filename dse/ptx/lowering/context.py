"""What the lowering of one instruction can see: its operands, its function and the module's symbols."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

from dse.ptx import Address, Function, Instruction, Module, Operand, Variable
from dse.ptx import codes as c
from dse.ptx.lowering.emitter import TYPES, BasicBlock, Emitter, Operation
from dse.ptx.operands import NAME

WINDOWS = {"shared": c.SHARED, "local": c.LOCAL}
_VECTORS = {"%tid": c.THREAD_X, "%ctaid": c.BLOCK_X, "%ntid": c.THREADS_X, "%nctaid": c.BLOCKS_X}
_OF_CLUSTERS = re.compile(r"%(n?clusterid|cluster_n?ctaid)\.[xyz]|%cluster_n?ctarank|%is_explicit_cluster")
_SPECIAL_REGISTERS = {
    **{f"{name}.{axis}": first + "xyz".index(axis) for name, first in _VECTORS.items() for axis in "xyz"},
    "%dynamic_smem_size": c.DYNAMIC_SHARED,
}
# The driver passes the address of grid.sync()'s counter in two environment registers. It goes at the heap's end.
_SPECIAL_CONSTANTS = {
    "%envreg1": c.HEAP << c.REGION_SHIFT - 32, "%envreg2": c.HEAP_BYTES - 16, "%gridid": 1, "%nwarpid": 64,
}  # fmt: skip
_RESERVED_SHARED = Variable("reserved", "shared", "b8", 1024, 16)  # cooperative groups keep scratch values there
_CLOCKS = {
    "%clock": c.WAITS_CYCLES, "%clock64": c.WAITS_CYCLES, "%globaltimer": c.WAITS_NS, "%globaltimer_lo": c.WAITS_NS,
}  # fmt: skip
_HIGH_WORDS = {"%clock_hi": "%clock64", "%globaltimer_hi": "%globaltimer"}
_LANE_MASKS = {"eq": (1, 0), "lt": (1, -1), "le": (2, -1), "ge": (-1, 0), "gt": (-2, 0)}
_NOT_MODELLED = re.compile(r"%(n?smid|(total|aggr)_smem_size|envreg\d+|pm\d(_64)?|current_graph_exec)")


class UnknownFormError(Exception):
    """An operand of a form that lowering does not know. The message says which, if that is not plain."""


def align(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


class Linker(Emitter):
    """Gives addresses to the variables and functions that an entry uses, as they turn up."""

    def __init__(self, module: Module, entry: Function) -> None:
        super().__init__()
        self.module = module
        self.functions = [entry.name]
        # In a launch without clusters, each block is a cluster of its own.
        self.cluster = (*entry.directives.get("reqnctapercluster", ()), 1, 1, 1)[:3]
        self.pointed: list[str] = []  # a function's address is its place here, from 1
        self.variables: list[Variable] = []  # global and constant ones, each a region
        self.initial_values: dict[str, list[int | float]] = {}
        self.window_bytes = {c.SHARED: 0, c.LOCAL: 0}
        self.dynamic_shared: list[int] = []  # the registers that hold its address
        self.sites: list[tuple[str, int]] = []  # the function and the instruction of each access
        self.objects: dict[int, Hashable] = {}  # registers that are known to point into an object
        self.pointers: set[Hashable] = set()  # the objects whose addresses are converted to global ones
        self.passed: dict[Hashable, int] = defaultdict(self.register)  # arguments and results on their way
        self._symbols: dict[Hashable, int] = {}
        self.parameter_offsets: dict[str, int] = {}
        end = 0
        for parameter in entry.parameters:
            self.parameter_offsets[parameter.name] = align(end, parameter.alignment)
            end = self.parameter_offsets[parameter.name] + parameter.bytes

    def use(self, function: str) -> None:
        if function not in self.functions:
            self.functions.append(function)

    def function_address(self, name: str) -> int:
        if name not in self.pointed:
            self.pointed.append(name)
            self.use(name)
        return self.pointed.index(name) + 1

    def symbol(self, variable: Variable, owner: str = "") -> int:
        """The register that holds a variable's address."""
        key = owner, variable.name
        if key not in self._symbols:
            register = self._symbols[key] = self.register()
            self.objects[register] = key
            if variable.name in self.parameter_offsets:
                self.constants[register] = (c.PARAMETERS << c.REGION_SHIFT) + self.parameter_offsets[variable.name]
            elif variable.space in ("global", "const"):
                self.constants[register] = c.FIRST_VARIABLE + len(self.variables) << c.REGION_SHIFT
                self.variables.append(variable)
                self.initial_values[variable.name] = [self._initial_value(item) for item in variable.initial]
            elif variable.space == "shared" and not variable.count:
                self.objects[register] = "dynamic shared memory"
                self.dynamic_shared.append(register)
            else:
                window = WINDOWS.get(variable.space, c.LOCAL)
                self.constants[register] = align(self.window_bytes[window], variable.alignment)
                self.window_bytes[window] = self.constants[register] + variable.bytes
        return self._symbols[key]

    def _initial_value(self, item: Operand) -> int | float:
        if isinstance(item, int | float):
            return item
        name, offset = (item.base, item.offset) if isinstance(item, Address) else (item, 0)
        if name in self.module.variables:
            return self.constants[self.symbol(self.module.variables[str(name)])] + offset
        if not re.fullmatch(NAME, str(name)):
            raise UnknownFormError(f"a variable that starts as {name}")
        return self.function_address(str(name)) if name in self.module.functions else 0  # one with no body

    def place_dynamic_shared(self) -> None:
        if self.dynamic_shared:
            self.window_bytes[c.SHARED] = align(self.window_bytes[c.SHARED], 16)
            self.constants |= dict.fromkeys(self.dynamic_shared, self.window_bytes[c.SHARED])


@lru_cache(maxsize=1024)
def _spelling(opcode: str) -> tuple[str, tuple[str, ...], tuple[int, ...]]:
    base, *modifiers = (word.partition("::")[0] for word in opcode.split("."))
    return base, tuple(modifiers), tuple(TYPES[word] for word in modifiers if word in TYPES)


class Context:
    """One function, at one instruction."""

    def __init__(self, linker: Linker, function: Function) -> None:
        self.out = linker
        self.function = function
        self.registers: dict[Hashable, int] = defaultdict(linker.register)
        self.variables = {item.name: item for item in (*function.parameters, *function.results)} | function.variables
        self.blocks: list[BasicBlock] = []
        self.start(BasicBlock(function.name))

    def start(self, block: BasicBlock) -> None:
        self.block = block
        self.blocks.append(block)
        self.out.operations = block.operations

    def end_block(self, ending: int, **fields: Any) -> None:
        """The instruction's guard decides which lanes the ending applies to."""
        following = BasicBlock(self.function.name)
        continues = self.guard or ending in (c.CALL, c.BARRIER, c.ARRIVE)
        vars(self.block).update(ending=ending, guard=self.guard, next=following if continues else None, **fields)
        self.start(following)

    def visit(self, position: int, instruction: Instruction) -> None:
        self.position, self.instruction, self.operands = position, instruction, instruction.operands
        self.base, self.modifiers, self.types = _spelling(instruction.opcode)
        self.block.instructions.append(position)
        self._first_new = self.out.registers
        self.guard = self.value(instruction.guard) if instruction.guard else c.ZERO

    @property
    def type(self) -> int:
        return self.types[0]

    def choice(self, options: Sequence[str] | dict[str, Any]) -> str | None:
        """The instruction's first modifier that is among these."""
        return next((word for word in self.modifiers if word in options), None)

    def inputs(self, type: int | None = None) -> list[int]:
        return [self.value(operand, type or self.type) for operand in self.operands[1:]]

    def value(self, operand: Operand, type: int = c.U64) -> int:
        if isinstance(operand, int | float):
            return self.out.constant(operand, type)
        if isinstance(operand, Address):
            return self.out.immediate(c.ADD, self.value(operand.base or 0), operand.offset)
        if isinstance(operand, tuple):
            if len(operand) != 1:
                raise UnknownFormError
            return self.value(operand[0], type)
        if operand in self.registers:
            return self.registers[operand]
        if operand.startswith("!"):
            return self.out.immediate(c.XOR, self.value(operand[1:]), 1)
        if variable := self.variables.get(operand):
            address = self.out.symbol(variable, self.function.name)
            on_stack = variable.space == "local" or (variable.space == "param" and not self.function.is_entry)
            return self.out.emit(c.ADD, address, c.STACK) if on_stack else address
        if operand in self.out.module.variables:
            return self.out.symbol(self.out.module.variables[operand])
        if operand in self.out.module.functions:
            return self.out.constant(self.out.function_address(operand))
        return self.registers[operand] if self.function.register_type(operand) else self._special(operand)

    def lane(self) -> int:
        return self.out.immediate(c.AND, c.THREAD, 31)

    def _special(self, name: str) -> int:
        out = self.out
        if name in _SPECIAL_CONSTANTS:
            return out.constant(_SPECIAL_CONSTANTS[name])
        if _OF_CLUSTERS.fullmatch(name):
            return self._of_cluster(name)
        if name.startswith("%reserved_smem_offset"):
            return out.symbol(_RESERVED_SHARED)
        if name in _CLOCKS:
            return out.emit(c.CLOCK, mode=_CLOCKS[name])
        if name in _HIGH_WORDS:
            return out.immediate(c.SHIFT_RIGHT, self._special(_HIGH_WORDS[name]), 32)
        if name == "%laneid":
            return self.lane()
        if name == "%warpid":
            return out.immediate(c.SHIFT_RIGHT, c.THREAD, 5)
        if name.removeprefix("%lanemask_") in _LANE_MASKS:
            first, change = _LANE_MASKS[name[-2:]]
            return out.immediate(c.ADD, out.emit(c.SHIFT_LEFT, out.constant(first), self.lane()), change)
        if _NOT_MODELLED.fullmatch(name):
            return out.emit(c.UNKNOWN)
        if name not in _SPECIAL_REGISTERS:
            raise UnknownFormError(f"the operand {name}")
        return _SPECIAL_REGISTERS[name]

    def _of_cluster(self, name: str) -> int:
        out, (vector, _, axis) = self.out, name.partition(".")
        if not axis:
            blocks, rank = math.prod(out.cluster), c.ZERO
            if name != "%cluster_ctarank":
                return out.constant(blocks if name == "%cluster_nctarank" else int(blocks > 1))
            for axis, extent in zip("zyx", reversed(out.cluster), strict=True):
                if extent > 1:
                    rank = out.emit(c.MULTIPLY_ADD, rank, out.constant(extent), self._special(f"%cluster_ctaid.{axis}"))
            return rank
        extent = out.cluster["xyz".index(axis)]
        if vector == "%cluster_nctaid":
            return out.constant(extent)
        in_grid = _SPECIAL_REGISTERS[f"{'%nctaid' if vector == '%nclusterid' else '%ctaid'}.{axis}"]
        if extent == 1:
            return c.ZERO if vector == "%cluster_ctaid" else in_grid
        return out.immediate(c.REMAINDER if vector == "%cluster_ctaid" else c.DIVIDE, in_grid, extent, c.U32)

    def copy(self, register: int, source: int) -> None:
        self.out.operations.append(Operation(c.MOVE, register, source, guard=self.guard))

    def assign(self, *results: int) -> None:
        """Gives the instruction's first operand its value, or each of its parts theirs."""
        first = self.operands[0]
        names = first if isinstance(first, tuple) else (first,)
        if any("." in str(name) for name in names):  # a part of a vector register
            raise UnknownFormError(f"the operand {first}")
        last = self.out.operations[-1] if self.out.operations else None
        if len(names) == 1 and last and last.result == results[0] >= self._first_new:
            last.result, last.guard = self.registers[names[0]], self.guard
            return
        if len(names) > 1:  # one part may be the source of another, or the guard
            results = tuple(self.out.emit(c.MOVE, each) if each < self._first_new else each for each in results)
            self.guard = self.out.emit(c.MOVE, self.guard) if self.guard else c.ZERO
        for name, result in zip(names, results[: len(names)], strict=True):
            self.copy(self.registers[name], result)

    def words(self, variable: Variable) -> list[int]:
        """A parameter of a call is held in registers, eight bytes in each."""
        return [self.registers[variable.name, word] for word in range(align(variable.bytes, 8) // 8)]
