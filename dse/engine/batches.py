"""The workloads of some launches on some GPUs: read from the run if they were traced, or made now from counts."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dse.arch import stored
from dse.engine.gpus import GpuValues, Positions
from dse.engine.models import Model, ModelJob, evaluate, model_of
from dse.errors import InputError
from dse.model.extended import Copies
from dse.spec.loop import sample_indices
from dse.store.columns import OK
from dse.store.folder import RunFolder
from dse.store.manifest import KernelEntry
from dse.store.workloads import Batch, read_batch
from dse.workload.record import Shape

if TYPE_CHECKING:  # a table of stored points needs no sweep, whose classes are slow to make
    from dse.spec.kernel import Kernel
    from dse.spec.space import Space

LOOP_STEPS = 16  # the most at which a host loop is sampled
OLDEST_COMPILED_CC = 35
# Bounds on what is in memory at once
MOST_COUNTED = 1 << 14  # workloads made from counts
MOST_SOLVES = 1 << 16  # traffic steps
WINDOW = 1 << 16  # rows of axes

Columns = Mapping[str, Any]


class Piece(NamedTuple):
    """Launches of one kernel that are evaluated together."""

    kernel: KernelEntry
    launches: np.ndarray
    at: slice  # where they are among those that were asked for


@lru_cache(maxsize=4)
def _spaces(run: RunFolder) -> dict[str, "Space"]:
    from dse.spec.space import spaces

    return spaces(run.sweep)


def space_of(run: RunFolder, kernel: str) -> "Space":
    return _spaces(run)[kernel]


@lru_cache(maxsize=4)
def fields_read(run: RunFolder) -> dict[str, frozenset[str]]:
    """The GPU's fields that each kernel's expressions read."""
    return {name: kernel.gpu_fields for name, kernel in run.sweep.kernels.items()}


@lru_cache(maxsize=16)
def _stored_batch(run: RunFolder, launches: range) -> Batch:
    return read_batch(run.batch_path(launches))


def steps_of(kernel: "Kernel") -> int:
    if not kernel.launches:
        return LOOP_STEPS if kernel.loop_index else 1
    under: Counter[str] = Counter()
    for listing, own in kernel.listed:
        under[listing.when.text if listing.when else ""] += steps_of(own)
    return under.pop("", 0) + max(under.values(), default=0)  # conditions are taken to exclude each other


def shape_settings(space: "Space", columns: Columns, gpu: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `Shape` that the sweep file sets."""
    kernel = space.kernel
    keys = ("registers", "static_shared", "carveout", "l1_loads", "intervening_bytes")
    settings = {key: space.value(key, columns, gpu) for key in keys}
    settings |= {"cold": kernel.cache == "cold", "synchronize": kernel.synchronize}
    return {name: value for name, value in settings.items() if value is not None}


def pieces(run: RunFolder, launches: np.ndarray, cells: int, most: int) -> Iterator[Piece]:
    """Sorted launches, at most `most` at a time, each of which takes a traffic step on `cells` GPUs."""
    start = 0
    while start < len(launches):
        kernel = run.kernel_of(launches[start])
        steps = steps_of(run.sweep.kernels[kernel.name])
        window = kernel.batch or WINDOW
        end = min(launches[start] + window - (launches[start] - kernel.launches.start) % window, kernel.launches.stop)
        views = cells if fields_read(run)[kernel.name] and not kernel.batch else 1
        room = max(1, min(most, MOST_SOLVES // (cells * steps), MOST_COUNTED // (views * steps)))
        stop = min(int(np.searchsorted(launches, end)), start + room)
        yield Piece(kernel, launches[start:stop], slice(start, stop))
        start = stop


def job_of(run: RunFolder, piece: Piece, where: Positions, values: GpuValues, model: Model | None = None) -> ModelJob:
    """`values` are those of the GPUs at `where`. `model` is the one that will time the job, by default the run's."""
    rows = piece.launches - piece.kernel.launches.start
    kernel = run.sweep.kernels[piece.kernel.name]
    extras = dict.fromkeys(("work", *Copies._fields))
    scale: Any = np.float32(1)
    if kernel.counts or any(getattr(kernel, key) is not None for key in extras):
        space = space_of(run, piece.kernel.name)
        axes = {name: axis[rows - rows[0]] for name, axis in space.columns(rows[0], rows[-1] + 1).items()}
        table = _Table(axes, len(rows), where[0].ndim, values, fields_read(run)[space.name])
        extras = {key: table.shaped(space.value(key, table.columns, table.gpu)) for key in extras}
    if kernel.counts:
        batch = _counted(run, space, table)
        if kernel.counts.measured:
            scale = _measured_scale(run, model or model_of(run), space, axes, len(rows))
            scale = scale.reshape(-1, *[1] * (where[0].ndim - 1))
    else:
        batch = _traced(run, piece, where)
    old = np.array([gpu.cc_number < OLDEST_COMPILED_CC for gpu in run.gpus])[where[0]]
    copies = (
        Copies(**{key: extras[key] for key in Copies._fields if extras[key] is not None}) if kernel.has_copies else None
    )
    return ModelJob(batch, scale, extras["work"], copies, old & (not kernel.counts and kernel.registers is None))


def _traced(run: RunFolder, piece: Piece, where: Positions) -> Batch:
    first = (piece.launches[0] - piece.kernel.launches.start) // piece.kernel.batch * piece.kernel.batch
    launches = piece.kernel.launches[first : first + piece.kernel.batch]
    batch = _stored_batch(run, launches)
    rows = (piece.launches - launches.start).reshape(-1, *[1] * (where[0].ndim - 1))
    gpus = (at if size > 1 else 0 for at, size in zip(where, batch.which.shape[2:], strict=True))
    index = (slice(None), rows, *gpus)
    return batch._replace(which=batch.which[index], weights=batch.weights[index])


class _Table:
    """Launches crossed with the GPUs that their expressions can tell apart, as the flat columns that those take."""

    def __init__(self, axes: Columns, launches: int, dimensions: int, values: Columns, fields: Iterable[str]) -> None:
        down = (launches, *[1] * (dimensions - 1))
        self.shape = np.broadcast_shapes(down, *(np.shape(values[field]) for field in fields))
        self.rows = math.prod(self.shape)
        self.columns = {name: np.broadcast_to(axis.reshape(down), self.shape).ravel() for name, axis in axes.items()}
        self.gpu = {field: np.broadcast_to(values[field], self.shape).ravel() for field in fields}

    def shaped(self, column: Any) -> Any:
        return column if column is None else np.broadcast_to(column, self.rows).astype(np.float32).reshape(self.shape)


def _counted(run: RunFolder, space: "Space", table: _Table) -> Batch:
    from dse.workload.from_counts import workloads

    kernel, columns, gpu = space.kernel, table.columns, table.gpu
    assert kernel.counts
    trips = np.broadcast_to(space.value("trips", columns, gpu), table.rows)
    weights: np.ndarray = trips[None].astype(np.float32)
    if kernel.loop_index:
        indices, weights = (array.T for array in sample_indices(trips))
        columns, gpu = ({name: np.tile(v, len(weights)) for name, v in part.items()} for part in (columns, gpu))
        columns[kernel.loop_index] = indices.ravel()
    grid, block = (
        np.broadcast_to(s.reshape(3, -1), (3, weights.size)).astype(float) for s in space.geometry(columns, gpu)
    )
    if kernel.loop_index:  # a host loop passes over an empty grid
        empty = (grid <= 0).any(axis=0)
        weights, grid = np.where(empty.reshape(weights.shape), 0, weights), np.where(empty, 1, grid)
    settings = shape_settings(space, columns, gpu)
    if kernel.dynamic_shared is not None:
        settings["dynamic_shared"] = space.value("dynamic_shared", columns, gpu)
    shape = Shape(blocks=np.maximum(grid.prod(axis=0), 1), threads=block.prod(axis=0), **settings)
    try:
        work = workloads(kernel.counts, shape, lambda expression, key: space.evaluate(expression, key, columns, gpu))
    except InputError as error:
        place = f"{run.manifest.label}: kernels.{space.name}."
        raise InputError(place + str(error).removeprefix(place)) from error

    which: np.ndarray = np.arange(weights.size).reshape(weights.shape)
    order = np.argsort(-weights * (work.shape.blocks * work.mix.instructions)[which], axis=0, kind="stable")
    which, weights = (np.take_along_axis(a, order, axis=0).reshape(-1, *table.shape) for a in (which, weights))
    status, reason = np.full(weights.size, OK, np.uint8), np.zeros(weights.size, np.int32)
    return Batch(work, grid, block, status, reason, ("",), which, weights.astype(np.float32))


def _measured_scale(run: RunFolder, model: Model, space: "Space", axes: Columns, launches: int) -> np.ndarray:
    """A profiled kernel's measured time over the model's, on the card that was profiled."""
    measured = space.kernel.counts and space.kernel.counts.measured
    assert measured
    card = stored.from_data(run.manifest.profiled_gpus[measured.arch]).values
    table = _Table(axes, launches, 1, card, fields_read(run)[space.name])
    batch = _counted(run, space, table)
    once = batch._replace(which=batch.which[:1], weights=np.ones_like(batch.weights[:1]))
    predicted_s = evaluate(model, ModelJob(once), {name: np.array(v) for name, v in card.items()}).columns["time_s"]
    measured_s = space.evaluate(measured.time_s, "counts.measured.time_s", table.columns, table.gpu)
    return (table.shaped(measured_s) / predicted_s).astype(np.float32)
