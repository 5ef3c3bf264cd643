"""Adds to the common lowering what only execution needs, where the tracer counts an instruction or guesses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dse.capture.execute import operations as o
from dse.capture.execute import state as s
from dse.capture.execute.asynchronous import copy_in_bulk, use_barrier
from dse.capture.execute.linking import DeviceLinker, function_addresses, special
from dse.capture.execute.matrices import MATRIX_RULES
from dse.capture.execute.textures import TEXTURE_RULES
from dse.ptx import Variable, forms
from dse.ptx import codes as c
from dse.ptx.lowering.arithmetic import ARITHMETIC_RULES
from dse.ptx.lowering.context import UnknownFormError
from dse.ptx.lowering.functions import FunctionLowering
from dse.ptx.lowering.video import VIDEO_RULES

_COLLECTIVES = ("shfl", "vote", "match", "redux", "elect")
_HOST_CALLS = {"vprintf": o.PRINT, "malloc": o.MALLOC, "free": o.FREE, "__assertfail": o.FAIL}
# The common lowering gives all that these do. Of other instructions it may give only what their time depends on.
_EXACT = {
    *ARITHMETIC_RULES, "ld", "ldu", "st", "atom", "red", "cp", "shfl", "vote", "match", "redux", "elect", "activemask",
    "bar", "barrier", "bra", "brx", "call", "ret", "exit", "nanosleep", "prefetch", "prefetchu", "griddepcontrol",
    "setmaxnreg", "pmevent", "applypriority", "discard",
}  # fmt: skip
_RULES = {
    **MATRIX_RULES, **TEXTURE_RULES, **VIDEO_RULES,
    **dict.fromkeys(("trap", "brkpt"), lambda at: special(at, o.FAIL, ())),
    "createpolicy": lambda at: at.assign(c.ZERO),  # only caches read it
    "mbarrier": use_barrier,
}  # fmt: skip


class Lowering(FunctionLowering):
    out: DeviceLinker

    def _refuse(self, reason: str) -> None:
        """A launch is refused only if a thread gets here."""
        self.out.origins.append((self.instruction, reason))
        special(self, o.REFUSE, ())

    def _lower_instruction(self, form: forms.Form | None) -> None:
        self.out.origins.append((self.instruction, ""))
        first = len(self.out.operations)
        try:
            self._lower_exactly(form)
        except UnknownFormError as detail:
            what = f"the instruction {self.instruction.opcode} cannot be executed"
            self._refuse(f"{what} with {detail}" if detail.args else what)
        if self.base == "cp" and "bulk" not in self.modifiers:  # it may be told to read nothing, from anywhere
            made = self.out.operations[first:]
            reads = next((each.guard for each in made if each.code == c.ACCESS), self.guard)
            for load in (each for each in made if each.code == c.LOAD_VALUE):
                load.guard = reads

    def _lower_exactly(self, form: forms.Form | None) -> None:
        is_barrier = self.base in ("bar", "barrier")
        if self.base == "cp" and "bulk" in self.modifiers:
            copy_in_bulk(self)
        elif self.base in ("membar", "fence"):  # of whatever kind
            special(self, o.FENCE, (), polls=True)
        elif (form is None and self.base not in ("suld", "sust")) or (is_barrier and "cluster" in self.modifiers):
            raise UnknownFormError
        elif is_barrier and "red" in self.modifiers and len(self.operands) > 3:
            raise UnknownFormError("a count of threads")
        elif self.base == "cp" and "mbarrier" in self.modifiers:
            use_barrier(self)
        elif self.base == "bar" and "warp" in self.modifiers:
            self._wait_for_lanes(self.value(self.operands[0]), s.AT_WARP_BARRIER)
        elif self.base in _RULES:
            _RULES[self.base](self)
        elif self.base not in _EXACT or not form or form.kind == forms.UNCOMPUTED or "mbarrier" in self.modifiers:
            raise UnknownFormError
        elif self.base in _COLLECTIVES and "sync" in self.modifiers:
            self._lower_collective(form)
        else:
            super()._lower_instruction(form)

    def _wait_for_lanes(self, members: int, tag: int) -> None:
        self.end_block(o.WARP_BARRIER, a=members, b=self.out.constant(tag))
        self.blocks[-2].next = self.block

    def _lower_collective(self, form: forms.Form) -> None:
        """Lanes may meet from different branches, so each kind of collective has registers of its own for all places.

        It is computed each time that some lanes arrive, for those that wait as well. They read it when all are there.
        """
        out, members, first = self.out, self.value(self.operands[-1]), len(self.out.operations)
        guard = self.guard
        super()._lower_instruction(form)
        made, out.operations[first:], self.guard = out.operations[first:], [], guard
        count = 0
        for operation in made:
            if not c.BALLOT <= operation.code <= c.REDUCE:
                out.operations.append(operation)
                continue
            count += 1
            kind = out.collectives.setdefault((self.instruction.opcode, count), len(out.collectives))
            a, b, result = (out.passed["collective", kind, role] for role in range(3))
            tag = s.AT_COLLECTIVE + (kind << s.TAG_SHIFT)
            self.copy(a, operation.a)
            self.copy(b, operation.b)
            out.operations.append(replace(operation, result=result, a=a, b=b, guard=guard, polls=True, offset=tag))
            self._wait_for_lanes(members, tag)
            self.copy(operation.result, result)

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
        caller = self.block
        super()._call()
        if caller.callees == [""]:
            module = self.out.module
            caller.callees = [name for name in function_addresses(module) if not module.functions[name].is_entry]
            for callee in caller.callees:
                self.out.use(callee)

    def _call_runtime(self, name: str, results: list[Variable], arguments: list[Variable]) -> None:
        if name not in _HOST_CALLS:
            self._refuse(f"the call to {name} cannot be executed: its body is not in the PTX")
            return
        returned = special(self, _HOST_CALLS[name], [self.words(argument)[0] for argument in arguments], len(results))
        for variable, value in zip(results, returned, strict=True):
            self.copy(self.words(variable)[0], value)
