"""Where a program's time goes: by kernel, and along a timeline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dse.analysis import tuning
from dse.analysis.configurations import launch_columns, of
from dse.analysis.jobs import Program, jobs
from dse.analysis.overlap import issued
from dse.analysis.selection import Selection, located
from dse.engine.points import terms
from dse.model.streams import turns
from dse.spec.expression import Expression
from dse.store.folder import RunFolder


class Share(NamedTuple):
    kernel: str
    launches: float
    time_s: float
    transfer_s: float
    bottleneck: str | None


class Span(NamedTuple):
    """All the launches of a kernel stand together, as do its copies, though a loop takes them in turns."""

    kernel: str
    part: str  # "copies in", "launches" or "copies out"
    stream: int
    start_s: float
    end_s: float


class Breakdown(NamedTuple):
    name: str
    time_s: float
    kernels: list[Share]  # the longest first
    timeline: list[Span]
    caveats: list[str]


def has_parts(program: Program) -> bool:
    return len(program.kernels) > 1 or program.has_copies


def breakdown_at(gpu: Selection, kernel: str, point: Mapping[str, Any]) -> Breakdown | None:
    """Of this kernel's program, at its best for the problem and the tied axes of this point."""
    run = gpu.run
    name = run.sweep.program_of(kernel)
    job, program = next((job, one) for job in jobs(run) for one in job.programs if one.name == name)
    if not (has_parts(program) or run.sweep.caveats(name, gpu.arch or ())):
        return None
    axes = program.keys(run.kernels[kernel])
    fixed = replace(gpu, conditions=[Expression(f"{axis} == {point[axis]!r}") for axis in axes])
    rows = tuning.winners(fixed, replace(job, programs=(program,)), next(gpu.regions(1))).drop_nulls("time_s")
    return breakdown(run, program, rows.row(0, named=True)) if rows.height else None


def breakdown(run: RunFolder, program: Program, row: Mapping[str, Any]) -> Breakdown:
    """`row` is one configuration that runs."""
    launches = [row[column] for column in launch_columns(program)]
    shares = [
        Share(
            kernel.name,
            float(terms(run, launch, *located(run, row["gpu"])).weights.sum()),
            row[of(place, "time_s")],
            row[of(place, "transfer_s")] or 0.0,
            row[of(place, "bottleneck")],
        )
        for place, (kernel, launch) in enumerate(zip(program.kernels, launches, strict=True))
    ]
    times_s = [np.array([share.time_s]) for share in shares]
    tasks, _ = issued(run, program, [np.array([launch]) for launch in launches], times_s, np.array([row["gpu"]]))
    clock_s, spans = 0.0, dict[tuple[str, str], Span]()
    for step_s, speeds in turns(list(tasks.values())):
        start_s, clock_s = clock_s, clock_s + float(np.max(step_s))
        for (key, task), speed in zip(tasks.items(), speeds, strict=True):
            if np.max(speed) > 0:
                spans[key] = spans.get(key, Span(*key, task.stream, start_s, start_s))._replace(end_s=clock_s)
    # The model never gives streams more than one stream's time, and the timeline ends with that.
    scale = row["time_s"] / clock_s if clock_s else 0
    timeline = [span._replace(start_s=scale * span.start_s, end_s=scale * span.end_s) for span in spans.values()]
    caveats = run.sweep.caveats(program.name, [located(run, row["gpu"])[0]])
    return Breakdown(program.name, row["time_s"], sorted(shares, key=lambda share: -share.time_s), timeline, caveats)
