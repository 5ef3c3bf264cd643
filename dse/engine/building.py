"""Workloads from source: one task compiles and traces a batch of launches for all of a run's GPUs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dse.arch.gpu import select
from dse.engine.batches import shape_settings, space_of
from dse.engine.gpus import movers, positions, values_at
from dse.errors import InputError
from dse.model.occupancy import Limits, residency
from dse.spec.launch import Launch
from dse.spec.space import Space
from dse.store.columns import STATUSES
from dse.store.folder import RunFolder
from dse.store.workloads import BLANK, Batch, write_batch
from dse.workload.record import Shape, stack

if TYPE_CHECKING:
    from dse.trace.build import Built

# What makes one workload: a launch, a compute capability, and the sweep's settings of its shape
Key = tuple[Launch, int, tuple[tuple[str, float], ...]]


def build_batches(run: RunFolder, batches: Sequence[range], nvcc: Path | None) -> None:
    """Of one kernel. Together they share the start of each tool."""
    kernel = run.kernel_of(batches[0].start)
    space = space_of(run, kernel.name)
    gpu_shape, views = _views(run, space)
    rows = ([space.row(launch - kernel.launches.start) for launch in launches] for launches in batches)
    steps = [[points for row in own for points in _steps_on_each(space, row, views)] for own in rows]
    keys = list(dict.fromkeys(key for own in steps for point in own for key, _ in point))
    built = dict(zip(keys, _build(run, space, keys, nvcc), strict=True))
    for launches, own in zip(batches, steps, strict=True):
        _write(run, launches, gpu_shape, own, built)


def _write(
    run: RunFolder,
    launches: range,
    gpu_shape: tuple[int, ...],
    steps: list[list[tuple[Key, float]]],
    by_key: Mapping[Key, "Built"],
) -> None:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(key for point in steps for key, _ in point))}
    built = [by_key[key] for key in numbers]
    workloads = [one.workload or BLANK for one in built]
    work = stack(
        [w._replace(shape=w.shape._replace(**dict(key[2]))) for w, key in zip(workloads, numbers, strict=True)]
    )

    effort = work.shape.blocks * work.mix.instructions
    which = np.zeros((max(map(len, steps)), len(steps)), np.int32)
    weights = np.zeros(which.shape, np.float32)
    for at, point in enumerate(steps):
        ranked = sorted(((numbers[key], weight) for key, weight in point), key=lambda step: -step[1] * effort[step[0]])
        which[:, at] = ranked[0][0]
        which[: len(ranked), at], weights[: len(ranked), at] = zip(*ranked, strict=True)

    reasons = tuple(dict.fromkeys(["", *(one.reason for one in built)]))
    batch = Batch(
        work=work,
        grid=np.array([launch.grid for launch, *_ in numbers], float).T,
        block=np.array([launch.block for launch, *_ in numbers], float).T,
        status=np.array([STATUSES.index(one.status) for one in built], np.uint8),
        reason=np.array([reasons.index(one.reason) for one in built], np.int32),
        reasons=reasons,
        which=which.reshape(-1, len(launches), *gpu_shape),
        weights=weights.reshape(-1, len(launches), *gpu_shape),
        sites=tuple(one.sites for one in built),
    )
    prefix = f"{run.kernel_of(launches.start).name}: "  # the tracer's warnings begin with the entry's, often the same
    warnings = dict.fromkeys(prefix + warning.removeprefix(prefix) for one in built for warning in one.warnings)
    run.require_unchanged()
    write_batch(run.batch_path(launches), batch, list(warnings), [one.compiler for one in built])


def _views(run: RunFolder, space: Space) -> tuple[tuple[int, ...], list[tuple[int, dict[str, float]]]]:
    """The GPUs that the kernel's expressions can tell apart: each one's compute capability, and what they read."""
    fields = space.kernel.gpu_fields
    sizes = zip(run.manifest.gpu_shape, movers(run.vary, fields), strict=True)
    shape = tuple(size if moves else 1 for size, moves in sizes)
    values = values_at(run.gpus, run.vary, positions(tuple(slice(0, size) for size in shape)))
    read = {field: np.broadcast_to(values[field][0], shape) for field in fields}
    return shape, [(run.gpus[at[0]].cc_number, {f: read[f][at].item() for f in fields}) for at in np.ndindex(shape)]


def _steps_on_each(
    space: Space, row: Mapping[str, Any], views: list[tuple[int, dict[str, float]]]
) -> list[list[tuple[Key, float]]]:
    known = {}
    for _, read in views:
        if (seen := tuple(read.values())) not in known:
            settings = tuple((name, float(value)) for name, value in shape_settings(space, row, read).items())
            known[seen] = [(launch, settings, weight) for launch, weight in space.steps(row, read)]
    return [
        [((launch, cc, settings), weight) for launch, settings, weight in known[tuple(read.values())]]
        for cc, read in views
    ]


def _build(run: RunFolder, space: Space, keys: list[Key], nvcc: Path | None) -> list["Built"]:
    from dse.trace.build import build

    wanted: dict[Launch, list[int]] = {}
    for launch, cc, _ in keys:
        if cc not in wanted.setdefault(launch, []):
            wanted[launch].append(cc)
    by_targets: dict[tuple[int, ...], list[Launch]] = {}
    for launch, ccs in wanted.items():
        by_targets.setdefault(tuple(ccs), []).append(launch)

    kernel = space.kernel
    # Tracing is wasted on what no GPU can launch, unless the sweep replaces the figures that rule it out.
    replaced = kernel.registers is not None or kernel.static_shared is not None
    limits = None if replaced or any(movers(run.vary, set(Limits._fields) - {"sms"})[1:]) else run.gpus

    def fits(cc: int, shape: Shape) -> bool:
        candidates = (select(Limits, gpu.values) for gpu in limits or () if gpu.cc_number == cc)
        return limits is None or any(residency(shape, gpu).active_blocks > 0 for gpu in candidates)

    made: dict[tuple[Launch, int], Built] = {}
    for targets, launches in by_targets.items():
        try:
            results = build(launches, targets, nvcc=nvcc, fits=fits)
        except InputError as error:
            raise InputError(f"{run.manifest.label}: kernels.{space.name}: {error}") from error
        made |= {(launch, cc): by_cc[cc] for launch, by_cc in zip(launches, results, strict=True) for cc in targets}
    return [made[launch, cc] for launch, cc, _ in keys]
