"""Runs ptxas and nvdisasm once for many variants, and leaves in the cache what each would have got alone.

Both take far longer to start than to do a kernel. Whatever goes wrong here is left for the variant's own run to find.
"""

import contextlib
import functools
import math
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable

from dse.compile import forks, toolchain
from dse.compile.assemble import Assembly
from dse.compile.listing import Op, listing_key, listings
from dse.errors import CompileError, UnsupportedError

_MOST_BYTES = 4 << 20  # of PTX in one run
_FEWEST_BYTES = 1 << 18  # for which another core is worth another start
_HEADER = re.compile(r"^[ \t]*\.(?:version|target|address_size)\b.*", re.MULTILINE)
# These stand once for all variants, so that their addresses stay the same.
_COMMON = re.compile(r"^(?:\.\w+ )?\.const\b[^;]*;|^\.extern \.func[^;]*;", re.MULTILINE)
_FUNCTION = re.compile(r"^(?:\.visible |\.weak )?\.(?:entry|func)\s+(?:\([^()]*\)\s*)?([\w$]+)", re.MULTILINE)
_VARIABLE = re.compile(r"^(?:\.\w+ )?\.(?:global|shared)\b[^;=]*?([\w$]+)\s*(?:\[\d*\]\s*)*[=;]", re.MULTILINE)
_FILE_NUMBER = re.compile(r"(\.file|\.loc|inlined_at)(\s+)(\d+)")
_FILES_EACH = 1000


def assemble_together(assemblies: Iterable[Assembly], to_read: Collection[Assembly], in_forks: bool = False) -> None:
    """`in_forks` pays where the listings are long, since threads take turns to read them."""
    groups: dict[Hashable, list[Assembly]] = defaultdict(list)
    for one in dict.fromkeys(assemblies):
        is_new = toolchain.recall("ptxas", one.key) is None
        is_users = one.as_written and not one.ptxas
        # A call through a pointer may reach any function of the module.
        if is_new and not is_users and ".callprototype" not in one.ptx and _names(one.ptx):
            groups[one._replace(ptx=""), *_HEADER.findall(one.ptx), *_COMMON.findall(one.ptx)].append(one)
    runs = []
    for group in groups.values():
        size = sum(len(one.ptx) for one in group)
        side_by_side = max(1, min(toolchain.cores(), size // _FEWEST_BYTES))
        count = side_by_side * math.ceil(size / _MOST_BYTES / side_by_side)
        runs += _even_parts(group, min(count, len(group)))

    def attempt(group: list[Assembly]) -> None:
        with contextlib.suppress(CompileError, UnsupportedError):
            if toolchain.recall("ptxas", group[-1].key) is None:  # or else a fork has done it
                _run(group, to_read)

    runs.sort(key=lambda group: (group[0] in to_read, group[0].target), reverse=True)  # the longest first
    list(forks.map_cached(attempt, runs, is_new=True) if in_forks else toolchain.each_on_spare_cores(attempt, runs))


def _even_parts(group: list[Assembly], count: int) -> list[list[Assembly]]:
    parts: list[list[Assembly]] = [[] for _ in range(count)]
    sizes = [0] * count
    for one in sorted(group, key=lambda one: -len(one.ptx)):
        parts[least := sizes.index(min(sizes))].append(one)
        sizes[least] += len(one.ptx)
    return parts


@functools.lru_cache(maxsize=256)
def _names(ptx: str) -> list[str]:
    """Of its functions and variables; none if one could be taken for an instruction."""
    names = list(dict.fromkeys([*_FUNCTION.findall(ptx), *_VARIABLE.findall(ptx)]))
    is_opcode = (
        re.search(rf"^\s*(?:@\S+\s+)?{re.escape(name)}[.\s;]", ptx, re.MULTILINE) for name in names if name.isalnum()
    )
    return [] if any(is_opcode) else names


@functools.lru_cache(maxsize=32)
def _renamed(ptx: str, number: int) -> str:
    """With the same lines."""
    # A name is found far sooner if it comes first, and what stands before it is looked at afterwards.
    names = "|".join(rf'{name}(?<![\w$.%:"/]{name})' for name in map(re.escape, _names(ptx)))
    ptx = re.sub(rf"(?:{names})(?![\w$])", rf"\g<0>{_mark(number)}", ptx)
    ptx = ptx.replace("$L__info_string", f"$L__info_string{number}_")
    ptx = _FILE_NUMBER.sub(lambda found: f"{found[1]}{found[2]}{int(found[3]) + number * _FILES_EACH}", ptx)
    return _COMMON.sub(lambda found: "\n" * found[0].count("\n"), _HEADER.sub("", ptx)) if number else ptx


def _mark(number: int) -> str:
    return f"_dse{number}_"


def _run(group: list[Assembly], to_read: Collection[Assembly]) -> None:
    if len(group) < 2:
        return
    texts = [_renamed(one.ptx, number) + "\n" for number, one in enumerate(group)]
    whole = group[0]._replace(ptx="".join(texts))
    log = whole.log()
    if "warning" in log:  # it may not say whose it is
        return
    reports = re.split(r"(?=^.*Compiling entry function)", log, flags=re.MULTILINE)[1:]
    sections = listings(whole) if any(one in to_read for one in group) else {}
    first_line = 0
    for number, (one, text) in enumerate(zip(group, texts, strict=True)):
        mark = _mark(number)
        if sections:
            own = {name.replace(mark, ""): items for name, items in sections.items() if mark in name}
            moved = {name: [_moved(item, mark, first_line) for item in items] for name, items in own.items()}
            toolchain.keep("sass", listing_key(one), moved)
        own_log = "".join(report for report in reports if mark in report.partition("\n")[0])
        toolchain.keep("ptxas", one.key, (True, own_log.replace(mark, "")))
        first_line += text.count("\n")


def _moved(item: str | Op, mark: str, first_line: int) -> str | list[str | int]:
    if isinstance(item, str):
        return item.replace(mark, "")
    line, opcode, guard, operands, *scheduling = item  # `_replace` takes several times as long
    return [line and line - first_line, opcode, guard, operands.replace(mark, ""), *scheduling]
