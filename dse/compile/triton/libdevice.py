"""The part of libdevice that a kernel calls. Triton would read all of it for each, which is a seventh of its time."""

import functools
import re
import tempfile
from pathlib import Path
from typing import Any

from triton._C.libtriton import ir, llvm

from dse.cache import cache_folder, digest, write_atomically
from dse.compile import toolchain

_link_whole = llvm.link_extern_libs


def link(module: Any, libraries: list[str]) -> None:
    """In the place of Triton's `llvm.link_extern_libs`."""
    declared = (function.name for function in module.get_functions() if function.is_declaration())
    called = sorted(name for name in declared if not name.startswith("llvm."))
    _link_whole(module, [str(_part(library, *called)) for library in libraries])


def _part(library: str, *names: str) -> Path:
    """A library with these functions and what they need, as Triton's linker takes them from the whole."""
    key = digest(_contents(library), _contents(__file__), *names)
    if not (part := cache_folder("triton") / f"{key}.ll").exists():
        context, llvm_context = ir.context(), llvm.context()
        ir.load_dialects(context)
        with tempfile.NamedTemporaryFile("w") as declarations:
            print(*(f'llvm.func @"{name}"()' for name in names), sep="\n", file=declarations, flush=True)
            module = llvm.to_module(ir.parse_mlir_module(declarations.name, context), llvm_context)
        _link_whole(module, [library])
        # The linker has made them internal, and would not link those again.
        wanted = "|".join(map(re.escape, names))
        text = re.sub(rf"^define internal (?=.*@(?:{wanted})\()", "define ", str(module), flags=re.MULTILINE)
        write_atomically(part, text.encode())
    return part


@functools.cache
def _contents(file: str) -> str:
    return toolchain.file_digest(Path(file))
