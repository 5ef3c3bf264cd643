"""`triton.compile` on each configuration of one kernel of triton.toml, in two processes, as an autotuner would.

It reads the configurations from a file of JSON. Pointers and integers are divisible by 16, as those of the sweep are.
"""

import functools
import json
import multiprocessing
import runpy
import sys
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TASK = json.loads(Path(sys.argv[1]).read_text())


@functools.cache
def kernel() -> triton.JITFunction:
    return runpy.run_path(TASK["source"])[TASK["entry"]]


def compiled(defines: dict[str, int]) -> None:
    names = kernel().arg_names
    constants = {name: value for name, value in defines.items() if name in names}
    types = iter(TASK["types"])
    signature = {name: "constexpr" if name in constants else next(types) for name in names}
    aligned = {(at,): [["tt.divisibility", 16]] for at, kind in enumerate(signature.values()) if kind[0] in "*i"}
    options = {name: value for name, value in defines.items() if name not in names}
    triton.compile(ASTSource(kernel(), signature, constants, aligned), GPUTarget("cuda", 90, 32), options)


if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(compiled, TASK["configurations"], chunksize=1)
