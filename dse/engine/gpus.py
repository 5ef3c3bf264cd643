"""Picking GPUs out of a run's space, which is never built whole.

Points are arrays of [launch, ...], and GPUs are picked by arrays of positions that broadcast against them: one
for `arch` and one for each `vary` field. So a value is only as broad as the axes that it depends on.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from dse.arch import vary
from dse.arch.fields import FIELDS
from dse.arch.gpu import Gpu
from dse.errors import InputError
from dse.progress import tracked
from dse.spec.suggest import unknown
from dse.store.folder import RunFolder

READING = "going through the points"  # the stage of every question

Region = tuple[slice, ...]  # a box of GPUs
Positions = tuple[np.ndarray, ...]
GpuValues = Mapping[str, np.ndarray]


def region_shape(region: Region) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in region)


def positions(region: Region) -> Positions:
    return np.ix_(np.arange(1), *(np.arange(part.start, part.stop) for part in region))[1:]


def values_at(
    gpus: Sequence[Gpu], axes: Mapping[str, np.ndarray], where: Positions, wanted: Collection[str] = FIELDS
) -> dict[str, np.ndarray]:
    names = list(gpus[0].values)
    table = np.array([[gpu.values[name] for gpu in gpus] for name in names], float)
    changes = {field: axis[at] for (field, axis), at in zip(axes.items(), where[1:], strict=True)}
    return vary.apply(dict(zip(names, table[:, where[0]], strict=True)), changes, wanted)


def movers(axes: Iterable[str], fields: Iterable[str]) -> list[bool]:
    """For `arch` and each of these `vary` axes, whether it changes any of `fields`."""
    return [True, *(not vary.moved(axis).isdisjoint(fields) for axis in axes)]


def vary_labels(run: RunFolder) -> dict[str, np.ndarray]:
    """The values of [vary] as tables show them: words for choices, and whole numbers where they all are."""

    def labels(field: str, axis: np.ndarray) -> np.ndarray:
        written = np.atleast_1d(run.manifest.sweep["vary"][field])
        if written.dtype.kind == "U":  # an old run's field, or its choices, may have changed since
            return np.array(list(dict.fromkeys(written)))
        if field in FIELDS and (choices := FIELDS[field].choices):
            return np.array(choices)[axis.astype(np.int64)]
        return axis if (axis % 1).any() else axis.astype(np.int64)

    return {field: labels(field, axis) for field, axis in run.vary.items()}


def gpu_labels(run: RunFolder) -> dict[str, np.ndarray]:
    """The values along `arch` and each field of [vary]. A GPU's number counts through them in C order."""
    return {"arch": np.array([gpu.id for gpu in run.gpus]), **vary_labels(run)}


def labels_of(run: RunFolder, gpus: np.ndarray) -> dict[str, np.ndarray]:
    where = np.unravel_index(gpus, run.manifest.gpu_shape)
    return {name: labels[at] for (name, labels), at in zip(gpu_labels(run).items(), where, strict=True)}


def gpu_numbers(run: RunFolder, region: Region) -> np.ndarray:
    """Each GPU's position in the flattened space, in the region's shape."""
    return np.asarray(np.ravel_multi_index(positions(region), run.manifest.gpu_shape))[0]


def distinct_gpus(gpus: np.ndarray) -> tuple[np.ndarray, np.ndarray | slice]:
    """Fewer numbers, and where each of these is among them. A frame has each of a few neighbours many times."""
    first, last = (int(gpus.min()), int(gpus.max())) if len(gpus) else (0, 0)
    return (np.arange(first, last + 1), gpus - first) if 2 * (last - first) < len(gpus) else (gpus, slice(None))


def gpu_figures(run: RunFolder, gpus: np.ndarray, names: Iterable[str]) -> dict[str, np.ndarray]:
    """These fields of these GPUs, with their variations applied."""
    gpus, places = distinct_gpus(gpus)
    figures = {name: np.empty(len(gpus)) for name in names}
    if not any(movers(run.vary, figures)[1:]):
        arch = gpus // math.prod(run.manifest.gpu_shape[1:])
        return {name: np.array([gpu.values[name] for gpu in run.gpus], float)[arch][places] for name in figures}
    arch, *positions = np.unravel_index(gpus, run.manifest.gpu_shape)
    for number in np.flatnonzero(np.bincount(arch)):
        rows = arch == number
        changes = {name: axis[at[rows]] for (name, axis), at in zip(run.vary.items(), positions, strict=True)}
        values = vary.apply(run.gpus[number].values, changes, figures)
        for name, column in figures.items():
            column[rows] = values[name]
    return {name: column[places] for name, column in figures.items()}


def one_gpu(run: RunFolder, arch: str, at: Mapping[str, int] | None = None) -> Region:
    """An axis that `at` leaves open takes its first value."""
    (region,) = regions(run, 1, [arch], dict.fromkeys(run.vary, 0) | dict(at or {}))
    return region


def gpu_values(run: RunFolder, arch: str, at: Mapping[str, int] | None = None) -> dict[str, float]:
    values = values_at(run.gpus, run.vary, positions(one_gpu(run, arch, at)))
    return {name: value.item() for name, value in values.items()}


def regions(
    run: RunFolder, most: int, arch: Sequence[str] | None = None, at: Mapping[str, int] | None = None
) -> Iterator[Region]:
    """The chosen GPUs in boxes of at most `most`, which follow the stored chunks as far as they can."""
    ids = [gpu.id for gpu in run.gpus]
    for name in arch or ():
        if name not in ids:
            raise InputError(unknown("GPU", name, ids))
    sizes = run.manifest.gpu_shape
    fixed = [None if arch is None else [ids.index(name) for name in arch]]
    fixed += [[at[field]] if at and field in at else None for field in run.vary]
    steps = [1] * len(sizes)
    for caps in (run.manifest.chunk_shape[1:], sizes):
        for dimension in reversed(range(len(sizes))):
            if fixed[dimension] is None:
                step = steps[dimension]
                steps[dimension] = min(caps[dimension], step * max(1, most // math.prod(steps)))
    cuts = [
        [slice(start, min(start + step, size)) for start in (range(0, size, step) if starts is None else starts)]
        for starts, step, size in zip(fixed, steps, sizes, strict=True)
    ]
    return tracked(READING, itertools.product(*cuts), math.prod(map(len, cuts)))
