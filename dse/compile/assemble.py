"""ptxas: what a kernel needs on each GPU, and its machine code."""

import functools
import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dse.cache import cache_folder, code_digest, digest, write_atomically
from dse.compile import targets, toolchain
from dse.compile.options import parse_options
from dse.compile.sources import without_comments
from dse.compile.targets import Target
from dse.errors import CompileError, UnsupportedError

_FEWEST_REGISTERS = 16  # the lowest cap that ptxas takes
# Up to the body's brace. Only a `.pragma "...";` may put a semicolon before it.
_FUNCTION = re.compile(r'^[ \t.\w]*\.(?:entry|func)\s+(?:\([^()]*\)\s*)?([\w$]+)(?:[^{;]|(?<=");)*+\{', re.MULTILINE)
_DECLARATION = re.compile(r'^[ \t.\w]*\.(?:entry|func)\s+(?:\([^()]*\)\s*)?([\w$]+)[^{;"]*;', re.MULTILINE)
# The last is a call that the toolkit's headers leave in the place of an instruction that the target lacks.
_LACK = r"requires \.target|not supported on \.target|Unresolved extern function '\w*not_supported"
_TARGET = re.compile(r"^[ \t]*\.target\b.*", re.MULTILINE)
_VERSION = re.compile(r"^[ \t]*\.version\s+(\d+\.\d+)", re.MULTILINE)
# A function may be called `add` or `global`, so its name counts only as an operand.
_OPCODE = re.compile(
    r"(?:[;{}]|(?<!:):(?!:)|^[ \t]*\.loc\b.*)\s*(?:@!?[%\w$]+\s+)?[a-z][\w.:]*+(?!\s*[,}])", re.MULTILINE
)
_SYMBOL = re.compile(r"(?<![\w$.%:])[\w$]+")
_CLUSTER = re.compile(r"\.(reqnctapercluster)[ \t]+(\d[\d, \t]*)")
_BOUND = re.compile(r"\.(maxntid|reqntid|minnctapersm|maxnreg)[ \t]+(\d[\d, \t]*)")


class Resources(NamedTuple):
    registers: int
    static_shared: int = 0
    barriers: int = 0
    stack_bytes: int = 0
    spill_store_bytes: int = 0
    spill_load_bytes: int = 0
    warnings: tuple[str, ...] = ()


class Assembly(NamedTuple):
    """One run of ptxas. Its PTX has the same line numbers as the PTX that it was made from."""

    ptx: str
    target: int
    flags: tuple[str, ...]
    as_written: bool = False  # a user's PTX keeps its `.target`, so that ptxas refuses what it would refuse the user
    ptxas: str = ""  # a part of the toolchain, if not the usual one for the target

    @property
    def key(self) -> str:
        return _key(self)

    def log(self) -> str:
        """Raises UnsupportedError if the target lacks something, and CompileError for any other failure."""
        succeeded, log = _assemble(self)
        if succeeded:
            return log
        errors = re.findall(r"(?:error|fatal)\s*: (?!Ptx assembly aborted)(.*)", log) or [log.strip()]
        message = "; ".join(list(dict.fromkeys(errors))[:3])
        if re.search(_LACK, message):
            raise UnsupportedError(message)
        raise CompileError(f"ptxas: {message}")

    def cubin(self) -> Path:
        self.log()
        path = cache_folder("ptxas") / f"{self.key}.cubin"
        if not path.exists():
            _run_ptxas(self)
        return path

    def resources(self, entry: str) -> Resources:
        return parse_log(self.log(), entry)


def first_assembly(ptx: str, cc: int, max_registers: int | None, options: Sequence[str]) -> Assembly:
    """The run of ptxas that is tried first."""
    parsed = parse_options(options)
    cap = max_registers or parsed.max_registers
    return Assembly(ptx, targets.target_of(cc), (*parsed.ptxas, *([f"-maxrregcount={cap}"] if cap else [])))


def assembly_for(
    ptx: str,
    entry: str,
    cc: int,
    max_registers: int | None = None,
    options: Sequence[str] = (),
    as_written: bool = False,
) -> Assembly:
    """A run of ptxas that succeeds for this kernel, and stands for that GPU."""
    written = written_target(ptx)
    if as_written and written and not written.runs_on(cc):
        raise UnsupportedError(f"the PTX has `.target sm_{written}`, which ptxas refuses for {targets.spelled(cc)}")
    if cc < targets.OLD_TARGETS[0] and (reason := targets.lacking(isolated(ptx, entry), cc)):
        raise UnsupportedError(reason)
    assembly = first_assembly(ptx, cc, max_registers, options)._replace(as_written=as_written)
    if not _assemble(assembly)[0]:  # perhaps because of another kernel
        assembly = assembly._replace(ptx=isolated(ptx, entry))
    try:
        registers = assembly.resources(entry).registers
    except UnsupportedError as error:
        lacks = f"the PTX's `.target sm_{written}`" if as_written else targets.spelled(cc)
        raise UnsupportedError(f"{lacks} lacks something that the kernel uses: {error}") from None
    if cc < targets.OLD_TARGETS[0]:
        bounds = launch_bounds(ptx, entry)
        cap = targets.register_cap(cc, math.prod(bounds.get("maxntid", ()) + bounds.get("minnctapersm", ())))
        if registers > cap:
            return capped(assembly, entry, cap)
    return assembly


def capped(assembly: Assembly, entry: str, registers: int) -> Assembly:
    """The same under a register cap. Launch bounds would overrule the cap, so they go."""
    flags = [flag for flag in assembly.flags if not flag.startswith("-maxrregcount")]
    cap = f"-maxrregcount={max(registers, _FEWEST_REGISTERS)}"
    return assembly._replace(ptx=_BOUND.sub("", isolated(assembly.ptx, entry)), flags=(*flags, cap))


def written_target(ptx: str) -> Target | None:
    directive = _TARGET.search(ptx)
    return next(iter(targets.targets_in(directive[0] if directive else "")), None)


def launch_bounds(ptx: str, entry: str) -> dict[str, tuple[int, ...]]:
    """A kernel's directives, such as `maxntid`."""
    head = next(function[0] for function in _FUNCTION.finditer(ptx) if function[1] == entry)
    directives = _BOUND.findall(head) + _CLUSTER.findall(head)
    return {name: tuple(map(int, re.findall(r"\d+", values))) for name, values in directives}


@functools.lru_cache(maxsize=16)
def isolated(ptx: str, entry: str) -> str:
    """The PTX with empty lines in place of the functions that this kernel does not need."""
    spans = {function[1]: (function.start(), _body_end(ptx, function.end())) for function in _FUNCTION.finditer(ptx)}
    initialisers = " ".join(re.findall(r"^[ \t.\w]*\.(?:global|const)\b[^;=]*=([^;]*);", ptx, re.MULTILINE))
    needed = [entry, *(spans.keys() & set(_SYMBOL.findall(initialisers)) - {entry})]
    for name in needed:
        words = set(_SYMBOL.findall(_OPCODE.sub(" ", without_comments(ptx[slice(*spans[name])]))))
        needed.extend(other for other in spans if other in words and other not in needed)
    unused = spans.keys() - needed
    for name, (start, end) in reversed(spans.items()):
        if name in unused:
            ptx = ptx[:start] + "\n" * ptx.count("\n", start, end) + ptx[end:]
    return _DECLARATION.sub(lambda found: found[0] if found[1] not in unused else "\n" * found[0].count("\n"), ptx)


def _body_end(ptx: str, start: int) -> int:
    depth = 1
    for mark in re.compile(r"//.*|[{}]").finditer(ptx, start):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if depth == 0:
            return mark.end()
    return len(ptx)


def parse_log(log: str, entry: str) -> Resources:
    """One kernel's figures from the output of `ptxas -v`, whose fields come and go between releases."""
    report = log.partition(f"Compiling entry function '{entry}'")[2].partition("Compiling entry function")[0]

    def figure(pattern: str) -> int:
        found = re.search(pattern, report)
        return int(found[1]) if found else 0

    if "registers" not in report:
        raise CompileError(f"ptxas made no code for {entry}")
    warnings = re.findall(r"warning\s*: (.*)", log)
    return Resources(
        registers=figure(r"Used (\d+) registers"),
        static_shared=figure(r"(\d+) bytes smem"),
        barriers=figure(r"used (\d+) barriers"),
        stack_bytes=max(figure(r"(\d+) bytes stack frame"), figure(r"(\d+) bytes cumulative stack")),
        spill_store_bytes=figure(r"(\d+) bytes spill stores"),
        spill_load_bytes=figure(r"(\d+) bytes spill loads"),
        warnings=tuple(dict.fromkeys(text for text in warnings if entry in text or "entry" not in text)),
    )


@functools.lru_cache(maxsize=256)
def _key(assembly: Assembly) -> str:
    return digest(toolchain.fingerprint(), code_digest("compile/assemble.py"), assembly.ptx, repr(assembly[1:]))


def _assemble(assembly: Assembly) -> tuple[bool, str]:
    return toolchain.remembered("ptxas", assembly.key, lambda: _run_ptxas(assembly))


def _run_ptxas(assembly: Assembly) -> tuple[bool, str]:
    old = assembly.target in targets.OLD_TARGETS and not assembly.ptxas
    written, newest = written_target(assembly.ptx), "7.8" if old else "9.0"
    # Code for one GPU or one family, such as sm_90a, stays so.
    target = f"sm_{assembly.target}{written.suffix if written and written.runs_on(assembly.target) else ''}"
    if assembly.as_written:
        ptx = _VERSION.sub(lambda found: f".version {min(found[1], newest, key=float)}", assembly.ptx, count=1)
    else:
        ptx = _TARGET.sub(f".target {target}", _VERSION.sub(f".version {newest}", assembly.ptx, count=1), count=1)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "in.ptx").write_text(ptx, encoding="ascii", errors="replace")
        ptxas = toolchain.locate(assembly.ptxas or ("old ptxas" if old else "ptxas"))
        flags = ["-v", "-lineinfo", f"-arch={target}", *assembly.flags]
        result = toolchain.run([ptxas, *flags, "in.ptx", "-o", "out.cubin"], scratch)
        if result.returncode == 0 and not old:
            write_atomically(cache_folder("ptxas") / f"{assembly.key}.cubin", (scratch / "out.cubin").read_bytes())
    return result.returncode == 0, result.stdout
