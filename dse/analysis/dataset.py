"""One kernel's results as an xarray Dataset. Nothing is read or computed until values are asked for."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from dse.analysis.bands import results_behind, with_point_bands
from dse.analysis.selection import ROWS
from dse.engine.batches import space_of
from dse.engine.frames import points
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import gpu_labels
from dse.errors import InputError
from dse.spec.suggest import unknown
from dse.store.columns import COLUMNS, TIME_BAND
from dse.store.folder import RunFolder


def dataset(run: RunFolder, kernel: str) -> xr.Dataset:
    run.require_finished()
    if kernel not in run.kernels:
        raise InputError(unknown("kernel", kernel, run.kernels))
    space = space_of(run, kernel)
    coords = xr.Coordinates()
    for dimension in space.dimensions:
        if len(dimension.names) == 1:
            coords = coords.assign({dimension.names[0]: dimension.values[0]})
        else:
            index = pd.MultiIndex.from_arrays(dimension.values, names=dimension.names)
            coords = coords.assign(xr.Coordinates.from_pandas_multiindex(index, ", ".join(dimension.names)))
    coords = coords.assign(gpu_labels(run))

    dimensions = [*(", ".join(dimension.names) for dimension in space.dimensions), "arch", *run.vary]
    sizes = tuple(dimension.size for dimension in space.dimensions)
    cells = np.ravel_multi_index(space.positions(0, space.count), sizes) if sizes else np.zeros(1, int)
    variables = {}
    for name in (*run.columns, *run.unclaimed(TIME_BAND)):
        column = (COLUMNS | TIME_BAND)[name]
        array: Any = indexing.LazilyIndexedArray(_Column(run, name, run.kernels[kernel].launches, sizes, cells))
        attributes = {"units": column.unit, "long_name": column.meaning}
        variables[name] = xr.Variable(dimensions, indexing.CopyOnWriteArray(array), attributes)
    return xr.Dataset(variables, coords)


class _Column(BackendArray):
    """A result over the kernel's dimensions, then the GPUs'. `cells` are the launches' flat places, in rising order."""

    def __init__(self, run: RunFolder, name: str, launches: range, sizes: tuple[int, ...], cells: np.ndarray) -> None:
        self.run, self.name, self.launches, self.cells = run, name, launches, cells
        self.shape = (*sizes, *run.manifest.gpu_shape)
        self.dtype = np.dtype(np.float64 if name in TIME_BAND or schema_of(run)[name].is_numeric() else object)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        picked = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        mesh = np.ix_(*map(np.atleast_1d, picked))
        shape = np.broadcast_shapes(*(axis.shape for axis in mesh))
        values = np.full(int(np.prod(shape)), np.nan, self.dtype)
        for start in range(0, len(values), ROWS):
            rows = np.arange(start, min(start + ROWS, len(values)))
            places = [axis.ravel()[at] for axis, at in zip(mesh, np.unravel_index(rows, shape), strict=True)]
            cell, gpu = np.divmod(np.ravel_multi_index(places, self.shape), np.prod(self.run.manifest.gpu_shape))
            launch = np.searchsorted(self.cells, cell).clip(max=len(self.cells) - 1)
            swept = self.cells[launch] == cell
            if swept.any():
                results = results_behind(self.run, [self.name])
                frame = points(self.run, self.launches.start + launch[swept], gpu[swept], results)
                values[rows[swept]] = with_point_bands(self.run, frame, [self.name])[self.name].to_numpy()
        return values.reshape([len(axis) for axis in picked if np.ndim(axis)])
