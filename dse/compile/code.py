"""Each GPU's code for a variant: from the PTX that all GPUs share where that serves, and otherwise from its own."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from dse.compile import series, targets, toolchain
from dse.compile.assemble import Assembly, assembly_for, first_assembly
from dse.compile.options import parse_options
from dse.compile.sources import is_ptx
from dse.compile.targets import Target
from dse.compile.together import assemble_together
from dse.compile.variants import USUAL, Compiled, compile_variant, tells_gpus_apart
from dse.errors import CompileError, UnsupportedError
from dse.spec.launch import Variant

_WORTH_TRIMMING = 6  # variants


def assembled(variant: Variant, compiled: Compiled, cc: int) -> Assembly:
    as_written = is_ptx(variant.source) and not variant.retarget
    return assembly_for(compiled.ptx, compiled.entry, cc, variant.max_registers, variant.options, as_written)


def all_targets(variant: Variant, ccs: Iterable[int]) -> list[Target]:
    """Those that it may be compiled for."""
    asked = parse_options(variant.options).targets
    return list(dict.fromkeys([USUAL, *(target for cc in ccs for target in targets.own_targets(cc, asked))]))


class CodeMaker:
    def __init__(self, variant: Variant, nvcc: Path | None) -> None:
        self._variant, self._nvcc = variant, nvcc
        self.source = variant.source
        self._compiled: dict[Target, Compiled | CompileError] = {}
        self._tells: bool | None = None

    def code_for(self, cc: int, shared: bool = True) -> tuple[Compiled, Assembly]:
        """Raises UnsupportedError if the GPU lacks something, and CompileError if the source is at fault."""
        failures: list[CompileError | UnsupportedError] = []
        for target in self._targets(cc, shared):
            compiled = self._compile(target)
            if isinstance(compiled, CompileError):
                failures.append(compiled)
                if cc < USUAL.cc:  # an older GPU's headers declare nothing more
                    break
                continue
            try:
                assembly = assembled(self._variant, compiled, cc)
            except UnsupportedError as lack:  # the toolkit's headers may have another way to do it on that GPU
                failures.append(lack)
                continue
            return compiled._replace(warnings=compiled.warnings + self._warnings(cc)), assembly
        raise next((failure for failure in failures if isinstance(failure, UnsupportedError)), failures[0])

    def first_tries(self, cc: int) -> list[Assembly]:
        """For that GPU, and for the first of its family, whose machine code is read."""
        variant, compiled = self._variant, self._compile(self._targets(cc, shared=True)[0])
        if isinstance(compiled, CompileError) or is_ptx(variant.source):
            return []
        ccs = cc, targets.at_or_below(cc, targets.FAMILIES)
        return [first_assembly(compiled.ptx, one, variant.max_registers, variant.options) for one in ccs]

    def _targets(self, cc: int, shared: bool) -> list[Target]:
        if is_ptx(self._variant.source):
            return [USUAL]
        own = targets.own_targets(cc, parse_options(self._variant.options).targets)
        return list(dict.fromkeys([USUAL, *own])) if shared and not (own[0].suffix or self._tells_gpus_apart) else own

    @property  # before Python 3.12, `cached_property` would let only one variant compile at a time
    def _tells_gpus_apart(self) -> bool:
        if self._tells is None:
            self._tells = not is_ptx(self._variant.source) and tells_gpus_apart(self._variant, self._nvcc)
        return self._tells

    def _compile(self, target: Target) -> Compiled | CompileError:
        if target not in self._compiled:
            try:
                self._compiled[target] = compile_variant(self._variant, target, self._nvcc)
            except CompileError as error:
                self._compiled[target] = error
        return self._compiled[target]

    def _warnings(self, cc: int) -> tuple[str, ...]:
        if cc >= targets.TARGETS[0] or not self._tells_gpus_apart:
            return ()
        oldest = targets.spelled(targets.TARGETS[0])
        return (
            f"{self._variant.source.name} reads __CUDA_ARCH__, and GPUs before {oldest} "
            f"get the code for {oldest}: the compiler knows none older",
        )


def prepare_together(makers: Sequence[CodeMaker], ccs: Sequence[int]) -> None:
    """Fills the caches for many variants at once."""
    if len(makers) < 2:
        return
    if len(makers) >= _WORTH_TRIMMING:
        series.expect_many(makers[0].source)

    def first_tries(maker: CodeMaker) -> list[list[Assembly]]:
        with contextlib.suppress(Exception):  # `code_for` meets it again, and it becomes that variant's status
            return [pair for cc in ccs if (pair := maker.first_tries(cc))]
        return []

    tries = [pair for pairs in toolchain.map_on_spare_cores(first_tries, makers) for pair in pairs]
    assemble_together((one for pair in tries for one in pair), {family for _, family in tries})
