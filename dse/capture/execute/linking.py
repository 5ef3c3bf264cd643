"""Gives a kernel's symbols their addresses on the device."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dse.capture.execute.operations import Special
from dse.errors import UnsupportedError
from dse.ptx import Address, Function, Instruction, Module, Operand, Variable
from dse.ptx import codes as c
from dse.ptx.lowering.context import Context, Linker, UnknownFormError
from dse.ptx.lowering.emitter import TYPES, bits_of
from dse.ptx.operands import NAME, flatten
from dse.ptx.syntax import type_bytes

_FUNCTION_ALIGNMENT = 16  # C++ keeps a flag in the low bit of a pointer to a member function


@functools.lru_cache(maxsize=64)
def function_addresses(module: Module) -> dict[str, int]:
    """Of the functions that something in the module points to. They are the same for all its kernels."""
    named = {item for variable in module.variables.values() for item in variable.initial}
    for function in module.functions.values():
        for instruction in function.instructions:
            if not instruction.opcode.startswith("call"):
                named.update(flatten(instruction.operands))
    pointed = (name for name in module.functions if name in named)
    return {name: _FUNCTION_ALIGNMENT * (1 + index) for index, name in enumerate(pointed)}


def initial_bytes(module: Module, name: str, addresses: Mapping[str, int]) -> bytes:
    """What a global or constant variable starts with. `addresses` are those of the module's variables."""
    variable = module.variables[name]

    def bits(item: Operand) -> int:
        if isinstance(item, int | float):
            return bits_of(item, TYPES[variable.type])
        if byte := re.fullmatch(rf"0x(FF(?:00)*)\((?:generic\()?({NAME})\)?(?:\+(\d+))?\)", str(item), re.IGNORECASE):
            return bits(Address(byte[2], int(byte[3] or 0))) >> 4 * (len(byte[1]) - 2)  # of a packed pointer
        symbol, offset = (str(item.base), item.offset) if isinstance(item, Address) else (str(item), 0)
        if symbol in module.variables and symbol in addresses:
            return addresses[symbol] + offset
        if symbol in module.variables or not re.fullmatch(NAME, symbol):
            raise UnsupportedError(f"the variable {name} starts as {symbol}, which is not supported")
        return function_addresses(module).get(symbol, 0)  # a pure virtual function has no body

    words = np.array([bits(item) for item in variable.initial], np.int64)
    return words.astype(f"i{type_bytes(variable.type)}").tobytes().ljust(variable.bytes, b"\0")


class DeviceLinker(Linker):
    """Marks each operation with its site: the instruction that it came from, and what to say if it fails."""

    def __init__(self, module: Module, entry: Function, addresses: Mapping[str, int]) -> None:
        super().__init__(module, entry)
        self.addresses = addresses
        self.origins: list[tuple[Instruction, str]] = [(Instruction(0, "", (), None, ("", 0), "", ()), "")]
        self.collectives: dict[tuple[str, int], int] = {}  # a number for each kind
        self.sms, self.grid_barrier = self.register(), self.register()  # each launch sets these

    def emit(self, code: int, *sources: int, **fields: Any) -> int:
        return super().emit(code, *sources, **fields | {"site": len(self.origins) - 1})

    def function_address(self, name: str) -> int:
        return function_addresses(self.module)[name]

    def symbol(self, variable: Variable, *scope: Any) -> int:
        if variable.space not in ("global", "const"):
            return super().symbol(variable, *scope)
        if variable.name not in self.addresses:
            raise UnknownFormError(f"{variable.name}, which has no address")
        return self.constant(self.addresses[variable.name])


def special(at: Context, code: int, inputs: Sequence[int], results: int = 0, **fields: Any) -> list[int]:
    """Emits an operation under the instruction's guard, and gives the registers of its results."""
    assert isinstance(at.out, DeviceLinker)
    outputs, site = [at.out.register() for _ in range(results)], len(at.out.origins) - 1
    at.out.operations.append(Special(code, c.ZERO, inputs=inputs, outputs=outputs, guard=at.guard, site=site, **fields))
    return outputs
