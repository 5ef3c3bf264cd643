"""cuBLAS, cuFFT and cuRAND's host functions. Their kernels are closed, so their calls are only counted."""

import re
from collections.abc import Callable
from typing import Any

from dse.capture.interface import Prototype
from dse.capture.runtime.copies import copy_2d
from dse.capture.runtime.process import Process, answers

_PREPARES = re.compile(r"[a-z]+(Create|Destroy|Set|Get|Plan|Logger)")


@answers("cublas cufft curand")
def stand_in(function: Prototype) -> Callable[..., None]:
    name = function.name.removesuffix("_64").removesuffix("_v2")

    def call(process: Process, *arguments: Any) -> None:
        if _PREPARES.match(name):
            return
        card = process.card
        card.library_calls[name] += 1
        for output in filter(None, (card.memory.owner(arguments[at]) for at in function.outputs)):
            card.lose(output, f"it comes from {name}")
        if any(arguments[at] and not card.memory.owner(arguments[at]) for at in function.outputs):
            card.note_lost(f"it comes from {name}")

    return call


@answers("cublasSetMatrix cublasGetMatrix cublasSetMatrixAsync cublasGetMatrixAsync")
def copy_matrix(
    process: Process, rows: int, columns: int, size: int, source: int, source_rows: int, to: int, to_rows: int,
    stream: int | None = None,
) -> None:  # fmt: skip
    copy_2d(process, to, to_rows * size, source, source_rows * size, rows * size, columns, 0, stream)


@answers("cublasSetVector cublasGetVector cublasSetVectorAsync cublasGetVectorAsync")
def copy_vector(
    process: Process,
    count: int,
    size: int,
    source: int,
    source_step: int,
    to: int,
    to_step: int,
    stream: int | None = None,
) -> None:
    copy_matrix(process, 1, count, size, source, source_step, to, to_step, stream)
