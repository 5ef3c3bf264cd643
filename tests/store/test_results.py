"""Our own writing and reading of `results.zarr`, against Zarr's."""

import numpy as np
import pytest
import xarray as xr
import zarr

from dse.store.columns import COLUMNS
from dse.store.manifest import KernelEntry, Manifest
from dse.store.results import Results, create_results

SHAPE, CHUNK = (11, 2, 7, 3), (4, 1, 3, 3)
STORED = ["time_s", "status", "reason", "registers_estimated"]
MANIFEST = Manifest(**dict.fromkeys(Manifest._fields))._replace(
    model="extended",
    keep="all",
    gpus=[{"id": "k20"}, {"id": "größer"}],
    vary={"sms": [float(sms) for sms in range(1, 8)], "clock_mhz": [0.5, 700.0, 900.0]},
    kernels=[KernelEntry("k", range(11), range(1), (), (), 0)],
    stored=STORED,
    words={"status": ["none", "ok"]},
    chunk_shape=CHUNK,
)


@pytest.fixture(params=[0, np.inf], ids=["compressed", "plain"])
def columns(request, monkeypatch):
    monkeypatch.setattr("dse.store.results.COMPRESSED_FROM", request.param)
    random = np.random.default_rng(0)
    return {name: random.integers(0, 3, SHAPE).astype(COLUMNS[name].dtype) for name in STORED}


def test_xarray_reads_what_is_written_and_what_is_not(tmp_path, columns):
    create_results(tmp_path, MANIFEST)
    results, whole = Results(tmp_path), xr.open_zarr(tmp_path, chunks=None)
    assert np.isnan(whole["time_s"]).all() and not whole["registers_estimated"].any()
    for chunk in np.ndindex(MANIFEST.chunk_grid):
        box = tuple(slice(at * step, (at + 1) * step) for at, step in zip(chunk, CHUNK, strict=True))
        results.write(chunk, {name: values[box] for name, values in columns.items()})
    whole = xr.open_zarr(tmp_path, chunks=None)
    for name, values in columns.items():
        np.testing.assert_array_equal(whole[name], values, strict=True)
    assert whole["arch"].values.tolist() == ["k20", "größer"] and whole["sms"].dtype == np.int64
    assert {field: whole[field].values.tolist() for field in MANIFEST.vary} == MANIFEST.vary
    assert whole["status"].attrs["meanings"] == ["none", "ok"]


@pytest.mark.parametrize("rows", [[0], [3, 4, 5], [0, 2, 9, 10], range(11)])
def test_any_part_of_what_zarr_wrote_is_read(tmp_path, monkeypatch, columns, rows):
    monkeypatch.setattr("dse.store.results.BYTES_AT_HAND", 100 * len(rows))  # from less than a chunk to a few
    create_results(tmp_path, MANIFEST)
    results, region = Results(tmp_path), (slice(1, 2), slice(2, 7), slice(1, 3))
    points = tuple(np.random.default_rng(len(rows)).integers(0, size, 50) for size in SHAPE)
    for name, values in columns.items():
        zarr.open_array(tmp_path / name, mode="r+").with_config({"write_empty_chunks": True})[:] = values
        np.testing.assert_array_equal(results.read(name, np.array(rows), region), values[rows][:, *region], strict=True)
    for name, found in results.read_points(STORED, points).items():
        np.testing.assert_array_equal(found, columns[name][points], strict=True)
