"""Adds to the common lowering what only execution needs, where the tracer counts an instruction or guesses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dse.capture.execute import state as s
from dse.capture.execute.linking import DeviceLinker, function_addresses
from dse.ptx import Function, Variable, forms
from dse.ptx import codes as c
from dse.ptx.lowering.context import UnknownFormError
from dse.ptx.lowering.emitter import Operation
from dse.ptx.lowering.functions import _FunctionLowering

_COLLECTIVES = ("shfl", "vote", "match", "redux", "elect")
_HOST_CALLS = {"vprintf": s.PRINT, "malloc": s.MALLOC, "free": s.FREE, "__assertfail": s.FAIL}


@dataclass(slots=True, eq=False)
class Special(Operation):
    """An operation with any number of sources and results, all of one width."""

    inputs: Sequence[int] = ()
    outputs: Sequence[int] = ()
    bits: int = 64
    detail: tuple[Any, ...] = ()


class Lowering(_FunctionLowering):
    out: DeviceLinker

    def __init__(self, linker: DeviceLinker, function: Function, may_yield: bool) -> None:
        super().__init__(linker, function)
        self.may_yield = may_yield

    def special(self, code: int, inputs: Sequence[int], results: int = 0, **fields: Any) -> list[int]:
        outputs = [self.out.register() for _ in range(results)]
        fields = {"guard": self.guard, "site": len(self.out.origins) - 1} | fields
        self.out.operations.append(Special(code, c.ZERO, inputs=inputs, outputs=outputs, **fields))
        return outputs

    def refuse(self, reason: str) -> None:
        """A launch is refused only if a thread gets here."""
        self.out.origins.append((self.instruction, reason))
        self.special(s.REFUSE, ())

    def _lower_instruction(self, form: forms.Form | None) -> None:
        self.out.origins.append((self.instruction, ""))
        try:
            self._lower_known(form)
        except UnknownFormError as detail:
            what = f"the instruction {self.instruction.opcode} cannot be executed"
            self.refuse(f"{what} with {detail}" if detail.args else what)

    def _lower_known(self, form: forms.Form | None) -> None:
        if form is None:
            raise UnknownFormError
        is_warp_barrier = self.base == "bar" and "warp" in self.modifiers
        # Without a loop that yields, the order of the basic blocks has brought the lanes together already.
        if is_warp_barrier or (self.may_yield and self.base in _COLLECTIVES and "sync" in self.modifiers):
            self.end_block(s.WARP_BARRIER, a=self.value(self.operands[-1]))
            self.blocks[-2].next = self.block
        match self.base:
            case "membar" | "fence":
                self.special(s.FENCE, (), polls=True)
            case "createpolicy":  # only caches read it
                self.assign(c.ZERO)
            case "trap" | "brkpt":
                self.special(s.FAIL, ())
            case "tex" | "tld4" | "mbarrier" | "ldmatrix" | "stmatrix" | "wmma":
                raise UnknownFormError
            case _ if form.kind == forms.UNCOMPUTED:
                raise UnknownFormError
            case _:
                super()._lower_instruction(form)

    def _special(self, name: str) -> int:
        out = self.out
        if name in ("%envreg1", "%envreg2"):  # the high and low words of the address of grid.sync()'s counter
            return out.immediate(c.SHIFT_RIGHT, out.grid_barrier, 32) if name == "%envreg1" else out.grid_barrier
        if name in ("%smid", "%nsmid"):
            return out.emit(c.REMAINDER, c.BLOCK, out.sms, type=c.U32) if name == "%smid" else out.sms
        register = super()._special(name)
        if out.operations and out.operations[-1].code == c.UNKNOWN:
            out.operations.pop()
            raise UnknownFormError(f"the operand {name}")
        return register

    def _passing(self, function: str, direction: str, variables: Sequence[Variable]) -> Iterator[tuple[int, int]]:
        """All functions share their carriers, so a call through a pointer is like any other."""
        return super()._passing("", direction, variables)

    def _call(self) -> None:
        first = len(self.blocks) - 1
        super()._call()
        if self.blocks[first].callees == [""]:
            module = self.out.module
            self.blocks[first].callees = [name for name in function_addresses(module) if name not in module.entries]
            for callee in self.blocks[first].callees:
                self.out.use(callee)

    def _call_runtime(self, name: str, results: list[Variable], arguments: list[Variable]) -> None:
        if name not in _HOST_CALLS:
            self.refuse(f"the call to {name} cannot be executed: its body is not in the PTX")
            return
        returned = self.special(_HOST_CALLS[name], [self.words(argument)[0] for argument in arguments], len(results))
        for variable, value in zip(results, returned, strict=True):
            self.copy(self.words(variable)[0], value)
