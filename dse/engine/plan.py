"""Sizing a sweep and cutting it into work, from its counts alone. No cut depends on who will do the work."""

import math
import shutil
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dse.arch import catalog, stored
from dse.arch.gpu import Gpu
from dse.engine.batches import MOST_SOLVES, steps_of
from dse.engine.chunks import MOST_POINTS
from dse.engine.gpus import movers
from dse.engine.models import CELL_FIELDS, EXTENDED, MODELS, Model, why_no_energy
from dse.errors import InputError
from dse.model.occupancy import Allowance, limiter_name
from dse.model.timing import BOTTLENECKS
from dse.spec.space import Space, spaces
from dse.spec.suggest import unknown
from dse.spec.sweep import Sweep
from dse.spec.table import at
from dse.store.columns import COLUMNS, ENERGY, OBJECTIVES, STATUSES
from dse.store.manifest import KernelEntry, Manifest

KEEPS = ("all", "time", "best")
POINTS_LIMIT, CHUNKS_LIMIT, TRACES_LIMIT = 10**14, 2_000_000, 10_000_000

MOST_BATCHED, FEWEST_BATCHED = 32, 4  # traces in one task
MOST_VARIANTS, MOST_TRACED = 16, 128  # the same where variants share the start of ptxas and nvdisasm
MOST_COMPARED = 1 << 26  # points behind one chunk of `--keep best`
MOST_SOLVED = 1 << 18  # traffic steps behind one chunk
MOST_WITH_ENERGY = 1 << 17  # points; a larger run that asks for no energy works it out when it is read
FEWEST_CHUNKS = 4  # so that shards can divide even a small run

# Rough costs on one core, in seconds
COMPILE_S, TARGET_S, TRACE_S, SOLVE_S, NUMPY_POINT_S, LOOP_POINT_S, BYTE_S = 0.3, 0.3, 0.03, 3e-6, 1e-7, 2e-9, 1e-9
# Rough sizes after compression
WORKLOAD_BYTES, LAUNCH_BYTES, NUMBER_BYTES = 700, 4, 3


class Plan(NamedTuple):
    sweep: Sweep
    gpus: list[Gpu]
    spaces: dict[str, Space]
    manifest: Manifest  # still without its inputs
    compilations: int
    traces: int
    build_s: float
    model_s: float
    disk_bytes: int


def make_plan(sweep: Sweep, model: str | None, keep: str, objective: str = "time") -> Plan:
    model = model or sweep.model or "extended"
    for what, choice, choices in (
        ("model", model, MODELS),
        ("--keep", keep, KEEPS),
        ("--objective", objective, OBJECTIVES),
    ):
        if choice not in choices:
            raise InputError(unknown(what, choice, choices))
    if not sweep.arch:
        raise InputError(f"{sweep.label}: no GPU is named; give `arch` in the file, or --arch")
    with at(f"{sweep.label}: arch"):
        gpus = catalog.resolve(sweep.arch, sweep.folder)
    launches = spaces(sweep)
    vary = {field: np.asarray(values, float).tolist() for field, values in sweep.variations().items()}
    sizes = (len(gpus), *map(len, vary.values()))
    points = sum(space.count for space in launches.values()) * math.prod(sizes)
    _check_limit(sweep, points, POINTS_LIMIT, "points")

    def told_apart(fields: frozenset[str]) -> int:
        return math.prod(compress(sizes, movers(vary, fields)))

    traced = {name: space for name, space in launches.items() if space.kernel.source}
    variants = {name: space.groups(space.variant_axes).count for name, space in traced.items()}
    views = {name: told_apart(space.kernel.gpu_fields) // len(gpus) for name, space in traced.items()}
    traces_each = {name: steps_of(space.kernel) * views[name] for name, space in traced.items()}
    traces = sum(space.count * traces_each[name] for name, space in traced.items())
    _check_limit(sweep, traces, TRACES_LIMIT, "launches to trace")
    batches = {name: _batch(space, variants[name], traces_each[name]) for name, space in traced.items()}

    columns, blank, kept = _columns(sweep, MODELS[model], keep, launches, points <= MOST_WITH_ENERGY, objective)
    if objective != "time" and (cause := why_no_energy(model, columns)):
        raise InputError(f"--objective {objective}: {cause}")
    manifest = Manifest(
        model=model,
        keep=keep,
        inputs={},
        sweep={},
        label=sweep.label,
        gpus=list(map(stored.to_data, gpus)),
        profiled_gpus=_profiled_gpus(sweep),
        vary=vary,
        kernels=_entries(launches, batches),
        columns=columns,
        blank=blank,
        stored=kept,
        words={
            "status": list(STATUSES),
            "bottleneck": ["", *BOTTLENECKS],
            "limiter": list(map(limiter_name, range(1 << len(Allowance._fields)))),
        },
        chunk_shape=(),
        objective=objective,
    )
    read = CELL_FIELDS.union(*(kernel.gpu_fields for kernel in sweep.kernels.values()))
    manifest = manifest._replace(chunk_shape=_chunk_shape(manifest, movers(vary, read)))
    _check_limit(sweep, math.prod(manifest.chunk_grid), CHUNKS_LIMIT, f"chunks under --keep {keep}")

    targets = len({gpu.cc for gpu in gpus})
    steps = sum(space.count * steps_of(space.kernel) for space in launches.values())
    # Columns that no clock or bandwidth moves repeat themselves, and compress to almost nothing.
    changing = {"time_s", "kernel_s", "cycles", "mwp", "cwp", "cpi", "work_per_s", *ENERGY}.intersection(kept)
    kept_points = math.prod(manifest.shape)
    numbers = kept_points * len(changing) + manifest.shape[0] * told_apart(read) * (len(kept) - len(changing)) // 4
    point_s = NUMPY_POINT_S if MODELS[model].classic else LOOP_POINT_S
    return Plan(
        sweep=sweep,
        gpus=gpus,
        spaces=launches,
        manifest=manifest,
        compilations=sum(variants.values()),
        traces=traces,
        build_s=sum(variants.values()) * (COMPILE_S + targets * TARGET_S) + traces * TRACE_S,
        model_s=steps * (told_apart(read) * SOLVE_S + math.prod(sizes) * point_s)
        + kept_points * sum(np.dtype(COLUMNS[name].dtype).itemsize for name in kept) * BYTE_S,
        disk_bytes=NUMBER_BYTES * numbers
        + traces * targets * WORKLOAD_BYTES
        + manifest.kernels[-1].launches.stop * LAUNCH_BYTES,
    )


def check_room(plan: Plan, out: Path) -> None:
    folder = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if plan.disk_bytes > (free := shutil.disk_usage(folder).free):
        smaller = "fewer points" if plan.manifest.keep == "best" else "--keep time, --keep best or fewer points"
        raise InputError(
            f"the run needs about {in_bytes(plan.disk_bytes)} of disk, which passes the limit of the "
            f"{in_bytes(free)} that are free in {folder}; try {smaller}"
        )


def in_bytes(size: float) -> str:
    units = ("B", "kB", "MB", "GB", "TB", "PB")
    power = min(int(math.log10(max(size, 1) * 1.001)) // 3, len(units) - 1)
    return f"{size / 1000**power:.3g} {units[power]}"


def _check_limit(sweep: Sweep, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{sweep.label}: {count:,} {what} pass the limit of {limit:,}")


def _batch(space: Space, variants: int, traces_of_a_launch: int) -> int:
    """Whole variants where they are small, so that two tasks seldom compile the same one."""
    each = space.count // variants
    if variants > 1:
        together = math.ceil(variants / math.ceil(variants / MOST_VARIANTS))
        if together := min(together, MOST_TRACED // (each * traces_of_a_launch)):
            return together * each
    return max(1, min(each * -(-FEWEST_BATCHED // each), MOST_BATCHED // traces_of_a_launch))


def _entries(launches: Mapping[str, Space], batches: Mapping[str, int]) -> list[KernelEntry]:
    entries, rows, problems = [], range(0), range(0)
    for name, space in launches.items():
        rows = range(rows.stop, rows.stop + space.count)
        problems = range(problems.stop, problems.stop + space.problems.count)
        axes = tuple(space.axes), tuple(space.kernel.problem)
        entries.append(KernelEntry(name, rows, problems, *axes, batch=batches.get(name, 0)))
    return entries


def _profiled_gpus(sweep: Sweep) -> dict[str, dict]:
    cards = {}
    for name, kernel in sweep.kernels.items():
        if measured := kernel.counts and kernel.counts.measured:
            with at(f"{sweep.label}: kernels.{name}.counts.measured.arch"):
                cards[measured.arch] = stored.to_data(catalog.find(measured.arch, sweep.folder))
    return cards


def _columns(
    sweep: Sweep, model: Model, keep: str, launches: Mapping[str, Space], is_small: bool, objective: str
) -> tuple[list[str], list[str], list[str]]:
    """The points' columns, those of them that stay empty, and those that are stored."""
    absent = {"best_launch", "hong_kim_case", "cpi"}.difference(model.columns)
    absent |= {axis for space in launches.values() for axis in space.axes if axis in ENERGY}
    columns = [name for name in COLUMNS if name not in absent]
    blank = [name for name in EXTENDED.columns if name in columns and name not in model.columns]
    if not any(kernel.has_copies for kernel in sweep.kernels.values()):
        blank.append("transfer_s")
    if all(kernel.work is None for kernel in sweep.kernels.values()):
        blank.append("work_per_s")
    wanted = columns if keep == "all" else ["status", "time_s", "bottleneck", "transfer_s", "work_per_s"]
    wanted = [name for name in wanted if is_small or name not in ENERGY]
    if objective != "time":
        wanted += [name for name in ENERGY if name in columns and name not in wanted]
    return columns, blank, [name for name in wanted if name not in blank] + ["best_launch"] * (keep == "best")


def _chunk_shape(manifest: Manifest, moves_cell: Sequence[bool]) -> tuple[int, ...]:
    """Grows a chunk along the dimensions that cost least, so that each traffic step serves many points."""
    sizes, by_cell = manifest.shape, [True, *moves_cell]
    behind_row = -(-manifest.kernels[-1].launches.stop // sizes[0])  # launches
    most_kept = min(MOST_POINTS, max(1, math.prod(sizes) // FEWEST_CHUNKS))
    most_kept = min(most_kept, MOST_COMPARED // min(behind_row, 1024))
    most_cells = max(1, MOST_SOLVED // behind_row)
    gpu_dimensions = sorted(range(1, len(sizes)), key=lambda axis: (by_cell[axis], -axis))
    few_rows = min(MOST_BATCHED // behind_row, sizes[0] // FEWEST_CHUNKS)
    shape = [1] * len(sizes)
    for dimension, cap in [(0, few_rows), *((axis, sizes[axis]) for axis in gpu_dimensions), (0, sizes[0])]:
        shape[dimension] = 1
        room = min(cap, most_kept // math.prod(shape))
        if by_cell[dimension]:
            room = min(room, most_cells // math.prod(compress(shape, by_cell)))
        if by_cell[dimension] and dimension:  # one launch is evaluated on all of a chunk's cells at once
            room = min(room, MOST_SOLVES // math.prod(compress(shape[1:], moves_cell)))
        parts = -(-sizes[dimension] // max(room, 1))
        shape[dimension] = -(-sizes[dimension] // parts)
    return tuple(shape)
