"""What only Python can give: a kernel's code as a string, and NumPy's arrays as its buffers.

Each becomes a file in the cache, named after its contents, and so what a sweep file could have said.
"""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dse.cache import cache_folder, digest, write_atomically
from dse.errors import InputError
from dse.spec.launch import ELEMENT_BYTES
from dse.spec.table import at

_SUFFIXES = {r"^\s*@(triton\.)?jit\b": ".py", r"^\s*\.version\s+\d": ".ptx"}
_WITH_ARGUMENTS = ("args", "constants", "buffers", "launches")
_DEEPEST = 16  # lists that hold themselves are left to the sweep's own check
_COMPLEX = {8: "float2", 16: "double2"}


def as_written(name: str, kernel: Any) -> Any:
    if not isinstance(kernel, Mapping):
        return kernel
    keys = dict(kernel)
    with at(f"kernels.{name}.code"):
        if "code" in keys:
            if not isinstance(code := keys.pop("code"), str):
                raise InputError("must be a string of CUDA, PTX or Python")
            if "source" in keys or "counts" in keys:
                raise InputError("stands in place of `source` or `counts`")
            suffix = next((end for sign, end in _SUFFIXES.items() if re.search(sign, code, re.MULTILINE)), ".cu")
            keys["source"] = str(_kept(code.encode(errors="replace"), f"code{suffix}"))
    for key in keys.keys() & _WITH_ARGUMENTS:
        with at(f"kernels.{name}.{key}"):
            keys[key] = _argument(keys[key])
    return keys


def _argument(value: Any, depth: int = 0) -> Any:
    if depth < _DEEPEST and isinstance(value, Mapping):
        return {key: _argument(item, depth + 1) for key, item in value.items()}
    if depth < _DEEPEST and isinstance(value, list | tuple):
        return [_argument(item, depth + 1) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    array = np.ravel(np.asarray(value), order="K")  # as it lies in memory
    kind, size = array.dtype.kind.replace("b", "u"), array.dtype.itemsize
    element = _COMPLEX.get(size) if kind == "c" else f"{kind}{8 * size}"
    if element not in (*ELEMENT_BYTES, *_COMPLEX.values()):
        raise InputError(f"an array of {array.dtype} cannot be a buffer; view it as plain numbers")
    file = io.BytesIO()
    np.save(file, array.view(array.real.dtype))
    return f'{element}[{array.size}] = file("{_kept(file.getvalue(), "array.npy")}")'


def _kept(content: bytes, name: str) -> Path:
    path = cache_folder("given", digest(content)).absolute() / name
    write_atomically(path, content)
    return path
