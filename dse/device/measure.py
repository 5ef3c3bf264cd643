"""Timing a sweep's launches on the local GPU."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from dse.arch.gpu import Gpu
from dse.compile import targets
from dse.compile.assemble import Assembly
from dse.compile.code import CodeMaker
from dse.compile.options import parse_options
from dse.compile.triton.launches import specialise
from dse.compile.variants import Compiled
from dse.device.candidates import Candidate
from dse.device.driver import Geometry, Resources
from dse.device.hopper import in_clusters
from dse.device.meter import Load
from dse.device.packing import pack
from dse.device.timer import TimingJob
from dse.device.worker import Outcome, Worker
from dse.errors import CompileError, DseError, UnsupportedError
from dse.model.energy import outlay
from dse.ptx import parse
from dse.spec.launch import Launch, Variant
from dse.spec.space import Space

RESULTS = ("status", "time_s", *Resources._fields, "reason")
OF_POWER = ("power_w", "energy_j", "sustained_s", "sm_mhz", "capped")


class Measured(NamedTuple):
    space: Space
    cells: dict[str, Any]  # its row of the table
    speed: float  # its work, or its launches if it states none, for a unit of the objective


def measure(
    worker: Worker,
    gpu: Gpu,
    candidates: Iterable[Candidate],
    nvcc: Path | None = None,
    power: bool = False,
    objective: str = "time",
) -> Iterator[Measured]:
    cc = int(worker.card.cc.replace(".", ""))
    if cc < targets.TARGETS[0]:
        raise DseError(
            f"measuring needs {targets.spelled(targets.TARGETS[0])} or later, and this GPU has {worker.card.cc}"
        )
    if gpu.cc != worker.card.cc:
        logging.getLogger("dse").warning(f"the times are those of the local {worker.card.name}, which is no {gpu.id}")
    for candidate in candidates:
        space, axes = candidate.space, candidate.space.row(candidate.row)
        outcome = _time_row(worker, space, axes, gpu, cc, nvcc, power)
        cells = {"kernel": space.name, "arch": gpu.id, **axes, "predicted_s": candidate.predicted_s}
        cells |= {"status": outcome.status, "time_s": outcome.time_s, "reason": outcome.reason or None}
        cells |= outcome.resources._asdict() if outcome.resources else {}
        spent = outcome.time_s
        if load := outcome.load:
            energy_j = float(f"{load.power_w * load.sustained_s:.5g}")
            cells = load._asdict() | {"energy_j": energy_j} | cells  # an axis keeps its name
        if objective != "time":
            spent = load and float(outlay(energy_j, load.sustained_s, objective == "edp"))
        work = space.value("work", axes, gpu.values) if space.kernel.work else 1
        yield Measured(space, cells, work / spent if spent else 0)


def winners(results: Iterable[Measured]) -> list[Measured]:
    """The best launch of each problem."""
    problems = defaultdict(list)
    for result in results:
        if result.cells["status"] == "ok":
            space = result.space
            problems[space.name, *(result.cells[axis] for axis in space.kernel.problem)].append(result)
    return [max(rivals, key=lambda result: result.speed) for rivals in problems.values()]


def job_for(
    space: Space, axes: dict[str, Any], launch: Launch, gpu: Gpu, cc: int, nvcc: Path | None = None
) -> TimingJob:
    """Raises CompileError or UnsupportedError for this launch alone, and InputError for a fault in the sweep."""
    if space.kernel.is_triton:
        launch, compiled, assembly, _ = specialise(launch, cc)
    else:
        compiled, assembly = _build(launch.variant, cc, space.value("l1_loads", axes, gpu.values), nvcc)
    module, entry = _parsed(compiled.ptx), compiled.entry
    cubin = assembly._replace(ptx=in_clusters(assembly.ptx, entry, launch.cluster)).cubin()
    carveout = space.value("carveout", axes, gpu.values)
    parameters, variables, buffers = pack(module, entry, launch)
    return TimingJob(
        cubin=cubin,
        entry=entry,
        geometry=Geometry(launch.grid, launch.block, launch.dynamic_shared, carveout and round(carveout)),
        parameters=parameters,
        variables=variables,
        buffers=buffers,
        cold=space.kernel.cache == "cold",
        synchronize=space.kernel.synchronize,
    )


def _time_row(
    worker: Worker, space: Space, axes: dict[str, Any], gpu: Gpu, cc: int, nvcc: Path | None, power: bool
) -> Outcome:
    """The time covers all of `repeat`, as a prediction does."""
    if space.kernel.source is None:
        return Outcome("unsupported", "it is given by counts, and has no source to run")
    # An eviction's energy, or that of the host's waits, cannot be told from the launch's.
    power = power and space.kernel.cache != "cold" and not space.kernel.synchronize
    total_s, loads = 0.0, []
    for launch, weight in space.steps(axes, gpu.values):
        if launch.failure:
            return Outcome(*launch.failure)
        if weight and min(*launch.grid, *launch.block) < 1:
            return Outcome("unlaunchable", "its grid or block is empty")
        try:
            job = job_for(space, axes, launch, gpu, cc, nvcc)
        except (CompileError, UnsupportedError) as error:
            return Outcome("compile_failed" if isinstance(error, CompileError) else "unsupported", str(error))
        outcome = worker.time(job._replace(power=power)) if weight else Outcome("ok", time_s=0)
        if outcome.time_s is None:
            return outcome
        total_s += weight * outcome.time_s
        loads += [outcome.load._replace(sustained_s=weight * outcome.load.sustained_s)] if outcome.load else []
    return outcome._replace(time_s=float(f"{total_s:.5g}"), load=_one_after_another(loads) if loads else None)


def _one_after_another(loads: list[Load]) -> Load:
    powers_w, times_s, clocks_mhz, capped = zip(*loads, strict=True)
    power_w, sm_mhz = fmean(powers_w, times_s), fmean(clocks_mhz, times_s)
    return Load(round(power_w, 1), float(f"{sum(times_s):.5g}"), round(sm_mhz), any(capped))


@lru_cache(maxsize=16)
def _build(variant: Variant, cc: int, l1_loads: int | None, nvcc: Path | None) -> tuple[Compiled, Assembly]:
    """By the same compilers as a prediction, since registers change with their version."""
    compiled, assembly = CodeMaker(variant, nvcc).code_for(cc, shared=False)
    through_l1 = parse_options(variant.options).l1_loads if l1_loads is None else l1_loads
    if through_l1 is not None:
        assembly = assembly._replace(flags=(*assembly.flags, "-dlcm=ca" if through_l1 else "-dlcm=cg"))
    return compiled, assembly


_parsed = lru_cache(maxsize=16)(parse)
