"""Numba compilation with a cache that cannot run stale code, and that the installation has already filled."""

import contextlib
import functools
import shutil
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dse.cache import cache_folder, digest

PRECOMPILED = Path(__file__).parent / "precompiled"  # setup.py fills it


def compiler(*source_files: str | Path, allocates: bool = True) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit`, for functions whose code and constants all come from `source_files`.

    Numba's own cache notices an edit only to the file of the function itself, so the folder is keyed on them all.
    Functions that make no array can do without counting references, which is dear in a loop that takes views.
    """
    import numba
    from numba.core.caching import IndexDataCacheFile

    folder = cache_folder("numba") / digest(_machine(), *(Path(file).read_bytes() for file in source_files))
    if not folder.exists() and (PRECOMPILED / folder.name).exists():
        draft = shutil.copytree(PRECOMPILED / folder.name, folder.with_name(f".{uuid.uuid4().hex}"))
        with contextlib.suppress(OSError):  # another process was first
            draft.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    options: Any = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": allocates}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        before, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            compiled: Any = numba.njit(**options)(function)
        finally:
            config.CACHE_DIR = before
        # Numba's own index is tied to the path and the date of the file, which installing changes.
        compiled._cache._cache_file = IndexDataCacheFile(str(folder), function.__name__, source_stamp=0)
        compiled._cache.load_overload = functools.partial(_load, compiled._cache)
        return compiled

    return compile_lazily


def _load(cache: Any, signature: Any, context: Any) -> Any:
    """Numba's own first imports all that it would need for compiling, which takes longer than the loading."""
    from numba.core.runtime import rtsys

    rtsys.initialize(context)
    return cache._load_overload(signature, context)


@functools.cache
def _machine() -> str:
    import numba
    from llvmlite import binding

    return f"{sys.implementation.cache_tag} {numba.__version__} {binding.get_host_cpu_name()}"
