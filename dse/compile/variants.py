"""From a variant to its PTX and the name of its kernel there."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dse.compile import targets, toolchain
from dse.compile.frontends import NO_HEADER, Output, Unit, first_errors, host_compiler
from dse.compile.headers import translated
from dse.compile.kernels import entry_names, plain_name
from dse.compile.options import parse_options
from dse.compile.sources import (
    definitions,
    is_ptx,
    is_python,
    macro_lines,
    read_source,
    sources_beside,
    steering_macros,
    without_comments,
)
from dse.compile.targets import Target
from dse.compile.triton.files import imported_files
from dse.errors import CompileError, InputError
from dse.spec.launch import Variant
from dse.spec.suggest import unknown

USUAL = Target(90)  # the PTX that every GPU shares, unless the source tells GPUs apart

# Taking a kernel's address makes the compiler instantiate it, and spell out its mangled name.
_REFERENCE = '#line 1 "entry"\n__device__ void* dse_entry = (void*){};\n'
_REFERENCE_IN_PTX = re.compile(r"^.*\bdse_entry = (?:generic\()?([\w$]+).*$", re.MULTILINE)
_WAYS_OUT = {
    NO_HEADER.pattern: 'name its folder in options = ["-I", "FOLDER"]',
    r'\btexture is not a template|"(texture|cuda(Bind|Unbind)Texture\w*)" is undefined': (
        "texture references need CUDA 11: use texture objects instead, or give its compiler with --nvcc PATH"
    ),
    r"^entry\(1\)": "check `entry`: it needs the kernel's namespaces and template arguments",
    r'identifier "\w+" is undefined': "a macro can be set under `defines`; older code may need its own --nvcc PATH",
}
_READS_ARCH = re.compile(r"__CUDA_ARCH|\bNV_(?:IF|IF_ELSE|DISPATCH)_TARGET\b|\bCUB_PTX_ARCH\b")
# Their conversions are one instruction on some GPUs and dozens on others.
_NARROW_FLOATS = ("/cuda_fp8.h", "/cuda_fp6.h", "/cuda_fp4.h")


class Compiled(NamedTuple):
    ptx: str
    entry: str  # mangled
    compiler: str  # with its version and its target; empty for a PTX file
    warnings: tuple[str, ...]


class Listing(NamedTuple):
    files: tuple[Path, ...]  # the source, then the user's headers, by the paths that the compiler took to them
    detours: dict[Path, Path]  # each folder that a path with `..` passes through, and the file that it ends at
    steering: set[str] | None  # the macros by which another variant may read other files; None for any


def list_files(variant: Variant, target: Target = USUAL, nvcc: Path | None = None) -> Listing:
    """As the preprocessor tells them. Where it fails, these are the files up to that place."""
    if is_ptx(variant.source):
        return Listing((variant.source, *sources_beside(variant.source)), {}, set())
    if is_python(variant.source):
        modules, tops = imported_files(Path(os.path.normpath(variant.source)))
        return Listing(tuple(modules), dict.fromkeys(tops, modules[0]), set())
    unit = _unit(variant, target, nvcc)
    output = translated(unit, nvcc, list_only=True)
    acts = ("include",) if output.preprocessed else ("include", "error")
    files = tuple(map(unit.path, output.files))
    climbing = (Path(name) for name in output.files if "/../" in name and not name.startswith("/"))
    detours = {unit.path(str(folder)): unit.path(str(name)) for name in climbing for folder in name.parents[:-1]}
    return Listing(files, detours, steering_macros([unit.above, *map(read_source, files)], acts))


def tells_gpus_apart(variant: Variant, nvcc: Path | None = None) -> bool:
    """Whether each GPU needs PTX of its own."""
    unit = _unit(variant, USUAL, nvcc)

    def reads_arch(texts: Iterable[str]) -> bool:
        return any(_READS_ARCH.search(text) and _READS_ARCH.search(without_comments(text)) for text in texts)

    if reads_arch([unit.above, read_source(variant.source)]):
        return True
    # A template is not compiled without its reference, and its sweep should not pay for that twice.
    output = translated(unit._replace(below=_reference(variant) if "<" in variant.entry else ""), nvcc)
    return reads_arch(_texts(unit, output)) or any(name.endswith(_NARROW_FLOATS) for name in output.system_files)


def compile_variant(variant: Variant, target: Target = USUAL, nvcc: Path | None = None) -> Compiled:
    """Raises CompileError, or InputError if no choice of defines could help."""
    if is_ptx(variant.source):
        ptx = read_source(variant.source)
        entry = _find_entry(variant, ptx)
        if entry is None:
            raise _no_such_kernel(variant, ptx)
        return Compiled(ptx, entry, compiler="", warnings=())

    unit = _unit(variant, target, nvcc)

    def compiled(below: str) -> Output:
        output = translated(unit._replace(below=below), nvcc)
        if output.ptx:
            return output
        name = variant.entry.partition("<")[0].rpartition("::")[2].strip()
        if below and not any(name in text for text in _texts(unit, output)):
            raise _no_such_kernel(variant, compiled("").ptx)
        raise CompileError(_failure(output.log, nvcc))

    # Kernels of one file share one compilation, unless they are templates that it does not instantiate.
    output = compiled(_reference(variant) if "<" in variant.entry else "")
    ptx, entry = output.ptx, _find_entry(variant, output.ptx)
    if entry is None:
        output = compiled(_reference(variant))
        reference = _REFERENCE_IN_PTX.search(output.ptx)
        if not reference or reference[1] not in entry_names(output.ptx):
            raise _no_such_kernel(variant, output.ptx)
        ptx, entry = _REFERENCE_IN_PTX.sub("", output.ptx), reference[1]
    compiler = f"{output.compiler} for compute_{unit.target}"
    return Compiled(ptx, entry, compiler, _overridden(variant, output.log, _texts(unit, output)))


def _unit(variant: Variant, target: Target, nvcc: Path | None) -> Unit:
    toolchain.fingerprint(nvcc)  # refuses what is no program
    if nvcc and target.cc not in (known := toolchain.architectures(nvcc) or (target.cc,)):
        target = Target(targets.at_or_below(target.cc, known))
    return Unit(variant.source, macro_lines(definitions(variant)), "", parse_options(variant.options), target)


def _reference(variant: Variant) -> str:
    """Empty for an entry that is no C++ name."""
    return _REFERENCE.format(variant.entry) if re.fullmatch(r"[\w:<>,\s*&()+\-.']+", variant.entry) else ""


def _texts(unit: Unit, output: Output) -> list[str]:
    return [read_source(unit.path(name)) for name in output.files]


def _find_entry(variant: Variant, ptx: str) -> str | None:
    """The one kernel with that mangled name or C++ name. Namespaces may be left out where that is not ambiguous."""
    entries = entry_names(ptx)
    if variant.entry in entries:
        return variant.entry
    exact = [entry for entry in entries if plain_name(entry) == variant.entry]
    matches = exact or [entry for entry in entries if plain_name(entry).endswith(f"::{variant.entry}")]
    if len(matches) > 1:
        raise InputError(
            f"{variant.source.name}: several kernels are called {variant.entry!r}; give `entry` its namespace, "
            f"its template arguments or one of these mangled names: {', '.join(matches)}"
        )
    return matches[0] if matches else None


def _no_such_kernel(variant: Variant, ptx: str) -> InputError:
    names = [plain_name(entry) for entry in entry_names(ptx)]
    return InputError(f"{variant.source.name}: {unknown('kernel', variant.entry, names)}")


def _failure(log: str, nvcc: Path | None) -> str:
    errors = first_errors(log)
    if not (nvcc or host_compiler()):
        return f"{errors} (host code needs gcc on PATH, and there is none)"
    return errors + next((f" ({way})" for symptom, way in _WAYS_OUT.items() if re.search(symptom, errors)), "")


def _overridden(variant: Variant, log: str, texts: Iterable[str]) -> tuple[str, ...]:
    replaced = set(re.findall(r'"(\w+)" redefined', log) + re.findall(r'redefinition of macro "(\w+)"', log))
    for text in texts:
        replaced.update(re.findall(r"^[ \t]*#[ \t]*undef[ \t]+(\w+)\s*#[ \t]*define[ \t]+\1\b", text, re.MULTILINE))
    return tuple(
        f"{variant.source.name} overrides the define {name}, so its values have no effect there; "
        f"put the source's #define inside #ifndef {name}"
        for name, _ in variant.defines
        if name in replaced
    )
