"""Starting a process quickly. Only for those that are dse's own: a user's script keeps its settings."""

import atexit
import contextlib
import ctypes
import gc
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import Any

ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000
KEPT_FREE_BYTES, LARGEST_FROM_THE_HEAP = 256 << 20, 32 << 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # of glibc's malloc.h


def collect_seldom() -> None:
    """Imports make a million objects and no garbage. Searching them again and again is a quarter of a small sweep."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextlib.contextmanager
def leaving_at_once() -> Iterator[None]:
    """After the block's `sys.exit` and all that runs at exit, but without freeing each module and object."""
    statuses: list[int] = []

    @atexit.register  # the last to run
    def leave() -> None:
        with contextlib.suppress(IndexError, AttributeError, OSError, ValueError):  # then it is left to Python
            sys.stdout.flush()
            sys.stderr.flush()
            ctypes.CDLL(None).fflush(None)
            os._exit(statuses[0])

    try:
        yield
    except SystemExit as leaving:
        statuses += [leaving.code] if isinstance(leaving.code, int) else []
        raise


def keep_extras_from_numba() -> None:
    """Numba spends a fifth of a small sweep loading SciPy's BLAS and cffi's C parser, which nothing here calls."""
    for module in ("scipy.linalg.cython_blas", "cffi"):
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]


def defer_unused_imports() -> None:
    """Libraries spend a tenth of a small command on modules that are seldom called, and on docstrings."""
    for name in ("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars"):
        sys.modules.setdefault(name, ModuleType(name))
    for name in {"importlib.metadata", "numcodecs", "pickle", "subprocess"} - sys.modules.keys():
        if spec := importlib.util.find_spec(name):
            _load_at_first_use(spec)


def _load_at_first_use(spec: Any) -> None:
    """`importlib`'s own lazy modules are loaded by the next `import` of them."""
    module: Any = importlib.util.module_from_spec(spec)
    lock, is_begun = threading.RLock(), threading.Event()

    def load(attribute: str) -> Any:
        with lock:
            if not is_begun.is_set():
                is_begun.set()
                spec.loader.exec_module(module)
        return object.__getattribute__(module, attribute)

    module.__getattr__, sys.modules[spec.name] = load, module
    parent, _, child = spec.name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)


def set_lean_defaults() -> None:
    """OpenBLAS would start a spinning thread for each core, and pydantic search every installed package for plugins."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")  # or each of Polars's threads hoards what it has freed


def keep_freed_memory() -> None:
    """Freed arrays would otherwise go back to the kernel, and faulting them in again is a quarter of a large sweep."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, KEPT_FREE_BYTES)
        mallopt(_M_MMAP_THRESHOLD, LARGEST_FROM_THE_HEAP)
        mallopt(_M_ARENA_MAX, 1)  # a thread's own arena gives memory back whatever the threshold
