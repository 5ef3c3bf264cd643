"""CUDA C++ to PTX, with the list of the files that the compiler read.

nvcc is gcc's preprocessor followed by cicc. Code that needs no host header goes to cicc alone, which gives the same PTX
in less time, and gives it on a machine without gcc too.
"""

import contextlib
import functools
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dse.cache import code_digest, digest
from dse.compile import toolchain
from dse.compile.options import Options
from dse.compile.sources import conditions, read_source, words_in
from dse.compile.targets import Target

OWN_HEADERS = Path(__file__).with_name("include")
TOOLKIT_LINK = "dse_cuda/"
NO_HEADER = re.compile(r"No such file or directory|(cannot|could not) open source file")

_PATH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
_FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
_CPLUSPLUS = {"c++03": 199711, "c++11": 201103, "c++14": 201402, "c++17": 201703, "c++20": 202002}
# Each switch of nvcc, as what nvcc passes on to cicc for it
_CICC_SWITCHES = {
    "use_fast_math": ("-fast-math",),
    "restrict": ("-kernel-params-are-restrict",),
    "extra-device-vectorization": ("-extra-device-vectorization",),
    "expt-relaxed-constexpr": ("--relaxed_constexpr", "-D__CUDACC_RELAXED_CONSTEXPR__"),
    "extended-lambda": ("--extended-lambda", "-D__CUDACC_EXTENDED_LAMBDA__"),
}
_ENTERED = re.compile(r'^# \d+ "(.*)" 1( 3)?(?: 4)?$', re.MULTILINE)  # gcc's mark; 3 is for a system header
_NO_BODY = re.compile(r"^\.extern \.func.*\b_Z", re.MULTILINE)  # it may be one that the host's library defines
_DEFINITION = re.compile(r"^#(?:define|undef) (\w+)(.*)", re.MULTILINE)


class Unit(NamedTuple):
    """What a compiler is given."""

    source: Path
    above: str  # text that comes before the source
    below: str
    options: Options
    target: Target
    toolkit: Path | None = None  # headers that stand in for the toolkit's

    @property
    def links(self) -> dict[str, Path]:
        """The user's folders, under the names that compilers get for them: nvcc hands its arguments to a shell."""
        return {f"dse_{at}": folder for at, folder in enumerate([self.source.parent, *self.options.includes])}

    @property
    def folders(self) -> list[str]:
        """The same as messages name them, from the source's."""
        return [os.path.relpath(folder, self.source.parent) for folder in self.links.values()]

    def path(self, name: str) -> Path:
        """Of a file that a compiler names."""
        link, _, rest = name.partition("/")
        folder = self.links.get(link) or _our_links().get(link)
        return folder / rest if folder else Path(name)


class Output(NamedTuple):
    """It is the same wherever the sources lie. `Unit.path` finds its files."""

    ptx: str  # empty if compiling failed, or was not asked for
    log: str
    compiler: str
    files: list[str]  # the source and the user's headers
    system_files: list[str]  # the toolkit's and the host compiler's
    preprocessed: bool  # whether the lists are whole


def translate(unit: Unit, nvcc: Path | None, list_only: bool = False) -> Output:
    with _scratch(unit) as scratch:
        if nvcc:
            return _by_nvcc(unit, scratch, nvcc, list_only)

        def succeeded(output: Output) -> bool:
            return output.preprocessed if list_only else bool(output.ptx)

        alone = _by_cicc(unit, scratch, "dse_device.h", list_only)
        if succeeded(alone) and not (host_compiler() and (_NO_BODY.search(alone.ptx) or _asks_about_host(unit, alone))):
            return alone
        if not host_compiler():
            return _with_libraries(unit, scratch, list_only)
        hosted = _by_nvcc(unit, scratch, None, list_only)
        if succeeded(hosted) or not hosted.preprocessed:
            return hosted
        # Code that was written for NVRTC may define what the host's headers do, such as uint64_t.
        if not alone.preprocessed:
            alone = _with_libraries(unit, scratch, list_only)
        return alone if succeeded(alone) else hosted


def host_compiler() -> str:
    """Empty if there is none."""
    gcc = shutil.which("gcc")
    return os.path.realpath(gcc) if gcc else ""


def environment_folders() -> list[str]:
    """Where gcc looks for headers besides."""
    lists = filter(None, map(os.environ.get, _PATH_VARIABLES))
    return [str(Path(folder).resolve()) for folders in lists for folder in folders.split(os.pathsep)]


def version(nvcc: Path | None) -> str:
    """Changes with anything that decides the output, other than the unit and the files that it reads."""
    flags = [os.environ.get(name, "") for name in _FLAG_VARIABLES if nvcc]
    modules = (f"compile/{name}.py" for name in ("frontends", "series", "sources", "trimming"))
    code = code_digest(*modules, "compile/include/*.h")
    return digest(toolchain.fingerprint(nvcc), code, host_compiler(), *environment_folders(), *flags)


def first_errors(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\b(error( #[\w-]+)?|fatal)\s*:", line)] or lines
    return "; ".join(errors[:3]) or "the compiler failed without a message"


def _our_links() -> dict[str, Path]:
    return {"dse_own": OWN_HEADERS, "dse_cuda": toolchain.locate("headers")}


@contextlib.contextmanager
def _scratch(unit: Unit) -> Iterator[Path]:
    """The folder in which compilers run."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        stand_in = {"dse_cuda": unit.toolkit} if unit.toolkit else {}
        for link, folder in (unit.links | _our_links() | stand_in).items():
            (scratch / link).symlink_to(folder.absolute())
        (scratch / "empty").mkdir()
        for header in ("utility", "cstring"):  # cuda_fp16.h includes them, for what dse_device.h has declared
            (scratch / "empty" / header).touch()
        yield scratch


def _text(unit: Unit, header: str) -> str:
    return (
        f'#include "dse_own/{header}"\n#line 1 "defines"\n{unit.above}#include "dse_0/{unit.source.name}"\n{unit.below}'
    )


def _include_flags(unit: Unit, toolkit: Sequence[str]) -> list[str]:
    """The user's folders come first, but for that of another toolkit, whose headers would not suit this compiler."""
    flags = {f"-Idse_{at}": folder for at, folder in enumerate(unit.options.includes, 1)}
    late = [flag for flag, folder in flags.items() if toolkit and (folder / "crt/host_config.h").exists()]
    return [*(flag for flag in flags if flag not in late), *(f"-I{folder}" for folder in toolkit), *late]


def _by_cicc(unit: Unit, scratch: Path, header: str, list_only: bool) -> Output:
    (scratch / "unit.cup").write_text(_text(unit, header), encoding="utf-8")
    later = [*environment_folders(), "dse_cuda/cccl", "dse_cuda/nvtx3", "dse_cuda/nv", "dse_own", "empty"]
    flags = [*_cicc_flags(unit), *_include_flags(unit, ["dse_cuda"]), *(f"-I{folder}" for folder in later)]
    flags += ["--dependencies" if list_only else "--trace_includes"]
    environment = {"NVVMIR_LIBRARY_DIR": str(toolchain.locate("libdevice")), "USR_INCLUDE": "empty"}
    result = toolchain.run([toolchain.locate("cicc"), *flags, "unit.cup", "-o", "out.ptx"], scratch, environment)
    lines = [line.removeprefix("unit.o:").lstrip() for line in result.stdout.splitlines()]
    named = (line for line in dict.fromkeys(lines) if line.startswith(("dse_", "/")))
    read = [name for name in named if os.path.isfile(scratch / name)]  # noqa: PTH113
    log = "\n".join(itertools.filterfalse(set(read).__contains__, lines))
    ptx = _content(scratch / "out.ptx") if result.returncode == 0 and not list_only else ""
    system = [name for name in read if name.startswith((TOOLKIT_LINK, "dse_own/"))]
    whole = not re.search(r"catastrophic error", log)
    return _in_users_terms(unit, scratch, Output(ptx, log, f"cicc {toolchain.release()}", read, system, whole))


def _with_libraries(unit: Unit, scratch: Path, list_only: bool) -> Output:
    # Before C++20, libcu++ imitates concepts by __COUNTER__, which cicc lacks.
    unit = unit._replace(options=replace(unit.options, std="c++20"))
    return _by_cicc(unit, scratch, "dse_libraries.h", list_only)


def _cicc_flags(unit: Unit) -> list[str]:
    """As `nvcc --dryrun` shows them."""
    options, cc = unit.options, unit.target.cc
    fast = "use_fast_math" in options.switches
    floats = {"ftz": fast, "prec-div": not fast, "prec-sqrt": not fast, "fmad": True} | options.floats
    major, minor, build = toolchain.release().split(".")
    macros = [f"__cplusplus={_CPLUSPLUS[options.standard]}L", "__CUDACC__", "__NVCC__", "CUDA_DOUBLE_MATH_FUNCTIONS"]
    macros += [f"__CUDA_ARCH__={cc}0", f"__CUDA_ARCH_LIST__={cc}0", *_suffix_macros(unit.target)]
    macros += [f"__CUDACC_VER_MAJOR__={major}", f"__CUDACC_VER_MINOR__={minor}", f"__CUDACC_VER_BUILD__={build}"]
    macros += ["__NVCC_DIAG_PRAGMA_SUPPORT__", "__CUDACC_DEVICE_ATOMIC_BUILTINS__"]
    flags = [f"--{options.standard}", "--static-host-stub", "--device-hidden-visibility", "--gnu_version=120200"]
    flags += ["--orig_src_file_name", "unit.cu", "--orig_src_path_name", "unit.cu", "--allow_managed", "-tused"]
    flags += ["-arch", f"compute_{unit.target}", "-m64", "--no-version-ident", "-generate-line-info"]
    flags += [f"-{name.replace('-', '_')}={int(value)}" for name, value in floats.items()]
    flags += [flag for switch in options.switches for flag in _CICC_SWITCHES[switch]]
    if fast and not floats["prec-div"]:
        flags.append("--gen_div_approx_ftz" if floats["ftz"] else "--gen_div_approx_no_ftz")
    return flags + [f"-D{macro}" for macro in macros]


def _suffix_macros(target: Target) -> list[str]:
    family = [f"__CUDA_ARCH_FAMILY_SPECIFIC__={target.cc}0"]
    specific = [f"__CUDA_ARCH_SPECIFIC__={target.cc}0", f"__CUDA_ARCH_FEAT_SM{target.cc}_ALL"]
    return {"": [], "f": family, "a": family + specific}[target.suffix]


def _asks_about_host(unit: Unit, output: Output) -> bool:
    """Whether an `#if` of the user's may go another way under nvcc, as one on `__GNUC__` or `M_PI` does."""
    asked = set().union(*(conditions(read_source(unit.path(name))) for name in output.files))
    asked -= {"__cplusplus", "__CUDACC__", "__NVCC__", "__CUDA_ARCH__", "__CUDACC_VER_MAJOR__", "CUDART_VERSION"}
    return bool(asked) and not asked.isdisjoint({"__has_include", *_host_macros(version(None))})


@functools.cache
def _host_macros(compilers: str) -> list[str]:
    def listed() -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "empty.cu").touch()
            command = [str(toolchain.locate("nvcc")), "-E", "-allow-unsupported-compiler", "-Xcompiler=-dM", "empty.cu"]
            return [name for name, _ in _DEFINITION.findall(toolchain.run(command, Path(scratch)).stdout)]

    return toolchain.remembered("ptx", compilers, listed)


def _by_nvcc(unit: Unit, scratch: Path, users_nvcc: Path | None, list_only: bool) -> Output:
    options = unit.options
    (scratch / "unit.cu").write_text(_text(unit, "dse_dropped.h"), encoding="utf-8")
    nvcc = users_nvcc.absolute() if users_nvcc else toolchain.locate("nvcc")
    flags = [f"-arch=compute_{unit.target}", "-lineinfo", "-allow-unsupported-compiler", *options.nvcc]
    includes = _include_flags(unit, [] if users_nvcc else ["dse_cuda"])
    includes += [] if users_nvcc else ["-Xcompiler=-idirafter,dse_cuda/nvtx3"]  # CUDA 13 moved nvToolsExt.h there
    environment = {"CPATH": os.pathsep.join(environment_folders()), "CPLUS_INCLUDE_PATH": ""}
    environment |= {} if users_nvcc else dict.fromkeys(_FLAG_VARIABLES, "")

    macros = [f"-D{macro}" for macro in _suffix_macros(unit.target)]  # nvcc leaves them out under -E
    preprocess = [str(nvcc), "-E", *flags, *includes, *macros, "-Xcompiler=-dD", "unit.cu"]
    first = toolchain.run(preprocess, scratch, environment, output=scratch / "unit.ii")
    text, log, ptx = _content(scratch / "unit.ii"), first.stdout, ""
    if first.returncode == 0 and not list_only:
        (scratch / "unit.cup").write_text(_with_unroll_macros(text), encoding="utf-8", errors="surrogateescape")
        second = toolchain.run([nvcc, "-ptx", *flags, "unit.cup", "-o", "out.ptx"], scratch, environment)
        log, ptx = log + second.stdout, _content(scratch / "out.ptx") if second.returncode == 0 else ""

    entered = {re.sub(r"\\(.)", r"\1", name): bool(system) for name, system in _ENTERED.findall(text)}
    read = [name for name in entered if (scratch / name).is_file()]
    toolkit = next((name.removesuffix("cuda_runtime.h") for name in read if name.endswith("/cuda_runtime.h")), "")
    ours = ("dse_own/", TOOLKIT_LINK, *[toolkit] * toolkit.startswith("/"))
    system = [name for name in read if name.startswith(ours) or (entered[name] and name.startswith("/"))]
    compiler = f"nvcc {toolchain.release(users_nvcc)}"
    return _in_users_terms(unit, scratch, Output(ptx, log, compiler, read, system, first.returncode == 0))


def _with_unroll_macros(text: str) -> str:
    """gcc expands no macro in `#pragma unroll`, so those that one needs stay defined for cicc, and the others go."""
    needed = words_in(*re.findall(r"^#pragma unroll\b(.*)", text, re.MULTILINE))
    definitions = _DEFINITION.findall(text) if needed else []
    while more := words_in(*(body for name, body in definitions if name in needed)) - needed:
        needed |= more
    return _DEFINITION.sub(lambda found: found[0] if found[1] in needed else "", text)


def _content(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="surrogateescape") if file.exists() else ""


def _in_users_terms(unit: Unit, scratch: Path, output: Output) -> Output:
    """With the folders that the links stand for in its text."""
    folders = {link: f"{folder}/".removeprefix("./") for link, folder in zip(unit.links, unit.folders, strict=True)}
    folders |= dict.fromkeys(_our_links(), "")
    link = re.compile(rf"(?:{re.escape(str(scratch))}/|(?<![\w/]))({'|'.join(folders)})/")

    def named(text: str) -> str:
        return link.sub(lambda found: folders[found[1]], text)

    def file_directive(found: re.Match[str]) -> str:
        # PTX is ASCII, with other bytes as octal escapes.
        path = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), os.fsencode(found[2]))
        return f'{found[1]}"{named(path.decode(errors="replace")).removeprefix(f"{scratch}/")}"'

    system = dict.fromkeys(output.system_files)
    files = dict.fromkeys([f"dse_0/{unit.source.name}", *output.files])
    return output._replace(
        ptx=re.sub(r'^(\s*\.file\s+\d+\s+)"(.*)".*', file_directive, output.ptx, flags=re.MULTILINE),
        log=os.fsencode(named(output.log)).decode(errors="replace"),
        files=[name for name in files if name not in system],
        system_files=list(system),
    )
