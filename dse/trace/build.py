"""Workloads from source: compile, assemble for each GPU, trace once, and keep the results."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dse.cache import code_digest, digest
from dse.compile import targets, toolchain
from dse.compile.assemble import Assembly, Resources, capped, isolated, launch_bounds
from dse.compile.code import CodeMaker, assembled, prepare_together
from dse.compile.options import parse_options
from dse.compile.sources import is_python
from dse.compile.triton import launches as triton
from dse.compile.triton.many import build_all
from dse.compile.variants import Compiled
from dse.errors import CompileError, DseError, InternalError, UnsupportedError
from dse.spec.launch import Argument, Buffer, Launch, Struct, TensorMap, Texture, Variant
from dse.trace.machine.latencies import latencies_of
from dse.workload.files import from_lists, to_lists
from dse.workload.record import DEFAULT, TENSOR_COLUMNS, Mix, Requests, Shape, Site, Workload, empty_streams
from dse.workload.record import Path as WarpPath

if TYPE_CHECKING:
    from dse.trace.analysis import Traced

Fits = Callable[[int, Shape], bool]

PIPELINE = (
    "ptx/**/*.py",
    "compile/listing.py",
    "trace/**/*.py",
    "workload/*.py",
    "spec/fill.py",
    "spec/operations.py",
)
_LARGEST_CLUSTER = 16  # blocks; beyond 8 the host has to ask for it
_TENSOR_MEMORY = re.compile(r"tcgen05\.alloc[^;]*,\s*(\d+)\s*;")


class Built(NamedTuple):
    status: str  # "ok", "compile_failed", "unsupported", "unlaunchable" or "internal_error"
    reason: str = ""
    workload: Workload | None = None
    sites: tuple[Site, ...] = ()
    warnings: tuple[str, ...] = ()
    compiler: str = ""  # that made the PTX, with its version and its target


class _Kernel(NamedTuple):
    """A variant, built for one compute capability."""

    compiled: Compiled
    resources: Resources
    readable: Assembly  # the same code, or the nearest that can be disassembled
    bounds: dict[str, tuple[int, ...]]
    l1_loads: float
    warnings: tuple[str, ...]


def build(
    launches: Sequence[Launch], ccs: Sequence[int], *, nvcc: Path | None = None, fits: Fits | None = None
) -> list[dict[int, Built]]:
    """Each launch on each compute capability. Where `fits` says no, the workload has only its shape.

    What goes wrong with one launch becomes its status. Only bad input and a failing machine raise.
    """
    variants = dict.fromkeys(launch.variant for launch in launches if not launch.failure)
    makers = {variant: CodeMaker(variant, nvcc) for variant in variants if not is_python(variant.source)}
    prepare_together(list(makers.values()), ccs)
    kernels = {variant: _kernels(variant, maker, ccs) for variant, maker in makers.items()}
    pairs = [(launch, cc) for launch in launches if not launch.failure and launch.variant not in kernels for cc in ccs]
    in_python = build_all(pairs, _specialised, functools.partial(_build_triton, fits=fits), _load_tracer)
    results = []
    for launch in launches:
        if launch.failure:
            results.append(dict.fromkeys(ccs, Built(*launch.failure)))
        elif launch.variant in kernels:
            builder, built = _LaunchBuilder(launch, fits), kernels[launch.variant].items()
            results.append({cc: builder.build(one, cc) if isinstance(one, _Kernel) else one for cc, one in built})
        else:
            results.append({cc: in_python[launch, cc] for cc in ccs})
    return results


def _load_tracer() -> None:
    """Once, and not again in each fork."""
    from dse.trace.warm_up import warm_up

    warm_up()


def _specialised(launch: Launch, cc: int) -> triton.Specialised | Built:
    """A Triton kernel's code depends on the GPU, and on the values of its arguments."""
    try:
        return triton.specialise(launch, cc)
    except Exception as error:
        return _failure(error)


def _build_triton(specialised: triton.Specialised, cc: int, fits: Fits | None) -> Built:
    launch, compiled, own, names = specialised
    try:
        resources = own.resources(compiled.entry)
    except Exception as error:
        return _failure(error)
    readable = own if own.target in targets.TARGETS else own._replace(target=targets.TARGETS[0])
    kernel = _Kernel(compiled, resources, readable, launch_bounds(compiled.ptx, compiled.entry), DEFAULT, ())
    built = _LaunchBuilder(launch, fits).build(kernel, cc)
    # The PTX has other parameters than the function: none for an integer that is 1, and several for a descriptor.
    named = (re.sub(r"(?<=argument )\d+", lambda found: names[int(found[0]) - 1], text) for text in built.warnings)
    return built._replace(warnings=tuple(named))


def _failure(error: Exception) -> Built:
    if isinstance(error, CompileError):
        return Built("compile_failed", str(error))
    if isinstance(error, UnsupportedError):
        return Built("unsupported", str(error))
    if isinstance(error, InternalError):
        return Built("internal_error", f"a fault in dse stopped its analysis: {error}")
    if isinstance(error, DseError | OSError | MemoryError | SystemError):  # the last is an interrupt inside Numba
        raise error
    return Built("internal_error", f"a fault in dse stopped its analysis: {type(error).__name__}: {error}")


def _kernels(variant: Variant, maker: CodeMaker, ccs: Sequence[int]) -> dict[int, _Kernel | Built]:
    kernels: dict[int, _Kernel | Built] = {}
    for cc in ccs:
        try:
            kernels[cc] = _kernel(variant, *maker.code_for(cc), cc)
        except Exception as error:
            kernels[cc] = _failure(error)
    return kernels


def _kernel(variant: Variant, compiled: Compiled, own: Assembly, cc: int) -> _Kernel:
    resources = own.resources(compiled.entry)
    try:
        readable = assembled(variant, compiled, targets.at_or_below(cc, targets.FAMILIES))
    except (CompileError, UnsupportedError):
        if own.target not in targets.TARGETS:
            raise
        readable = own  # it uses what the first of its family lacks, as fp8 on Ada does
    if readable.resources(compiled.entry).spill_load_bytes != resources.spill_load_bytes:
        readable = own if own.target in targets.TARGETS else _with_spills_like(readable, compiled.entry, resources)
    l1_loads = parse_options(variant.options).l1_loads
    return _Kernel(
        compiled,
        resources,
        readable,
        launch_bounds(compiled.ptx, compiled.entry),
        DEFAULT if l1_loads is None else float(l1_loads),
        compiled.warnings + tuple(f"ptxas: {warning}" for warning in resources.warnings),
    )


def _with_spills_like(readable: Assembly, entry: str, resources: Resources) -> Assembly:
    return capped(readable, entry, resources.registers if resources.spill_load_bytes else targets.MOST_REGISTERS)


class _LaunchBuilder:
    """One launch, which is traced at most once for each PTX."""

    def __init__(self, launch: Launch, fits: Fits | None) -> None:
        self._launch, self._fits = launch, fits
        self._buffers = list(_buffers([*launch.args, *(value for _, value in (*launch.constants, *launch.buffers))]))
        self._traces: dict[tuple[str, str], Traced | Built] = {}

    @functools.cached_property
    def _key(self) -> str:
        """Whatever decides the trace, other than the PTX."""
        arguments = repr(replace(self._launch, variant=Variant(Path(), "")))
        for file in (buffer.file for buffer in self._buffers if buffer.file):
            arguments = arguments.replace(repr(file), toolchain.file_digest(file))
        return digest(code_digest(*PIPELINE), arguments)

    def build(self, kernel: _Kernel, cc: int) -> Built:
        return self._build(kernel, cc)._replace(compiler=kernel.compiled.compiler)

    def _build(self, kernel: _Kernel, cc: int) -> Built:
        launch, resources = self._launch, kernel.resources
        cluster = (*kernel.bounds.get("reqnctapercluster", launch.cluster), 1, 1)[:3]
        if refusal := _refusal(launch, kernel.bounds) or _cluster_refusal(launch, cluster, cc):
            return Built("unlaunchable", refusal, warnings=kernel.warnings)
        shape = Shape(
            blocks=math.prod(launch.grid),
            threads=math.prod(launch.block),
            registers=resources.registers,
            static_shared=resources.static_shared,
            dynamic_shared=launch.dynamic_shared,
            named_barriers=max(1, resources.barriers),
            cluster_blocks=math.prod(cluster),
            tensor_columns=max(map(int, _TENSOR_MEMORY.findall(_own_ptx(kernel.compiled))), default=0),
            l1_loads=kernel.l1_loads,
            buffer_bytes=sum(buffer.bytes for buffer in self._buffers),
        )
        if shape.tensor_columns > TENSOR_COLUMNS:
            limit = f"a block needs {shape.tensor_columns} columns of tensor memory, and the limit is {TENSOR_COLUMNS}"
            return Built("unlaunchable", limit, warnings=kernel.warnings)
        if self._fits and not self._fits(cc, shape):
            bare = Workload(shape, Mix(), WarpPath(), Requests(), empty_streams(0))
            return Built("ok", workload=bare, warnings=kernel.warnings)

        key = digest(
            self._key, kernel.readable.key, kernel.compiled.entry, repr((cc, shape, resources, latencies_of(cc)))
        )
        try:
            stored = toolchain.remembered("workloads", key, lambda: _encoded(self._analyse(kernel, cc, shape)))
        except Exception as error:  # not remembered, since it may not happen again
            return _failure(error)
        built = _decoded(stored)
        return built._replace(warnings=kernel.warnings + built.warnings)

    def _analyse(self, kernel: _Kernel, cc: int, shape: Shape) -> Built:
        from dse.trace import analysis  # which loads Numba; a sweep with warm caches does without

        ptx, entry = kernel.compiled.ptx, kernel.compiled.entry
        if (ptx, entry) not in self._traces:
            try:
                self._traces[ptx, entry] = analysis.traced(ptx, entry, self._launch)
            except UnsupportedError as error:
                self._traces[ptx, entry] = _failure(error)
        traced = self._traces[ptx, entry]
        if isinstance(traced, Built):
            return traced
        machine = analysis.machine_of(kernel.readable, ptx, entry, cc)
        work, sites = analysis.workload_on(machine, traced, shape, kernel.resources.stack_bytes)
        return Built("ok", "", work, sites, traced.trace.warnings)


def _refusal(launch: Launch, bounds: dict[str, tuple[int, ...]]) -> str | None:
    if min(*launch.grid, *launch.block) < 1:
        return "the grid or the block is empty"
    if "maxntid" in bounds and math.prod(launch.block) > math.prod(bounds["maxntid"]):
        return f"the kernel's __launch_bounds__ allow at most {math.prod(bounds['maxntid'])} threads in a block"
    if "reqntid" in bounds and launch.block != (*bounds["reqntid"], 1, 1)[:3]:
        return f"the kernel requires blocks of {' x '.join(map(str, bounds['reqntid']))} threads"
    return None


def _cluster_refusal(launch: Launch, cluster: tuple[int, ...], cc: int) -> str | None:
    spelled = " x ".join(map(str, cluster))
    if launch.cluster not in (cluster, (1, 1, 1)):
        return f"the kernel requires clusters of {spelled} blocks"
    if math.prod(cluster) > 1 and cc < targets.FIRST_SPECIFIC:
        return f"{targets.spelled(cc)} has no clusters, which came with {targets.spelled(targets.FIRST_SPECIFIC)}"
    if min(cluster) < 1 or math.prod(cluster) > _LARGEST_CLUSTER:
        return f"a cluster has {spelled} blocks, and may have 1 to {_LARGEST_CLUSTER}"
    if any(blocks % extent for blocks, extent in zip(launch.grid, cluster, strict=True)):
        return f"the grid is no whole number of clusters of {spelled} blocks"
    return None


def _own_ptx(compiled: Compiled) -> str:
    """If it takes tensor memory."""
    return isolated(compiled.ptx, compiled.entry) if "tcgen05.alloc" in compiled.ptx else ""


def _buffers(arguments: Sequence[Argument]) -> Iterator[Buffer]:
    for argument in arguments:
        if isinstance(argument, Struct):
            yield from _buffers(argument.fields)
        elif isinstance(argument, Texture | TensorMap):
            yield argument.buffer
        elif isinstance(argument, Buffer):
            yield argument


def _encoded(built: Built) -> list[Any]:
    sites = [[np.asarray(value).tolist() for value in site] for site in built.sites]
    return [built.status, built.reason, built.workload and to_lists(built.workload), sites, built.warnings]


def _decoded(stored: list[Any]) -> Built:
    status, reason, work, sites, warnings = stored
    return Built(status, reason, work and from_lists(work), tuple(Site(*site) for site in sites), tuple(warnings))
