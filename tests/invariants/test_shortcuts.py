"""What is skipped or shared for the sake of speed changes no result."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dse
from dse.engine import loop, workers
from dse.engine.tiles import TILE
from dse.model import extended
from dse.model.timing import Speeds, timing
from dse.model.traffic import Caches
from dse.store.folder import RunFolder
from tests.engine.sweeps import contents
from tests.invariants import strategies as draw


@given(draw.workloads, draw.gpus())
def test_cycles_never_fall_as_a_speed_field_rises(work, gpu):
    """Every bound under `--keep best` rests on this."""
    demand, speeds = extended.predict(work, 0, gpu).demand, extended.speeds_of(gpu)
    factors = np.geomspace(0.05, 20, 40, dtype=np.float32)
    one_at_a_time = np.where(np.eye(len(speeds), dtype=bool)[..., None], factors, np.float32(1))
    cycles = timing(demand, Speeds(*(field * own for field, own in zip(speeds, one_at_a_time, strict=True)))).cycles
    assert not (np.maximum.accumulate(cycles, axis=1) > cycles * (1 + (loop.ROUNDING - 1) / 10)).any()


@settings(max_examples=10)
@given(draw.workloads, draw.gpus(), st.permutations(Caches._fields))
def test_the_traffic_step_is_the_same_along_axes_as_point_by_point(work, gpu, fields):
    for three in zip(fields[0::3], fields[1::3], fields[2::3], strict=False):
        axes = np.ix_(*([gpu[name], gpu[name] * 2 if gpu[name] else 1] for name in three))
        flat = (axis.ravel() for axis in np.broadcast_arrays(*axes))
        with np.errstate(all="ignore"):
            along, each = (extended.demands(work, 0, gpu | dict(zip(three, v, strict=True)))[1] for v in (axes, flat))
        for name, shared, own in zip(along._fields, along, each, strict=True):
            expected = np.broadcast_to(own, 8).reshape(2, 2, 2)
            np.testing.assert_array_equal(np.broadcast_to(shared, (2, 2, 2)), expected, f"{name} along {three}")


def rivals(vary, **more):
    """Launches that tie, that nearly tie and that cannot run, and whose order changes with the GPU."""
    kernel = {
        "params": {"threads": [128, 160, 256, 2048], "stored": [0, 1, 2, 3], "same": [0, 1], "n": [1 << 23, 1 << 24]},
        "problem": ["n"],
        "block": ["threads"],
        "grid": ["ceil_div(n, threads)"],
        "counts": {"compute": "400 - 90 * stored + k", "coalesced": "1 + 2 * stored"},
        "repeat": {"k": 2},
    }
    return dse.Sweep(arch=["h100-sxm"], vary=vary, kernels={"k": kernel | more})


CLOCKS, BANDWIDTHS = list(range(600, 2600, 10)), np.geomspace(100, 9000, 401).tolist()


@pytest.mark.parametrize(
    ("vary", "more"),
    [
        ({"clock_mhz": CLOCKS, "dram_peak_gbs": BANDWIDTHS}, {}),
        ({"dram_peak_gbs": BANDWIDTHS, "clock_mhz": CLOCKS}, {"work": "100 + stored", "synchronize": True}),
    ],
)
def test_skipping_launches_gives_the_winners_of_all_of_them(tmp_path, monkeypatch, vary, more):
    monkeypatch.setattr("dse.engine.chunks.LOOP_FROM_POINTS", 0)
    every, best = (
        RunFolder(dse.sweep(rivals(vary, **more), tmp_path / keep, keep=keep, workers=1).path)
        for keep in ("time", "best")
    )
    assert np.prod(best.manifest.chunk_shape[1:]) > TILE * loop.GROUP  # more than one tile of corners
    region, launches = tuple(slice(0, size) for size in best.manifest.gpu_shape), np.arange(64)
    time_s = every.results.read("time_s", launches, region)
    losses = -every.results.read("work_per_s", launches, region) if more else time_s
    for problem in (0, 1):
        own = launches[problem::2]
        winners = own[np.nanargmin(losses[own], axis=0)][None]
        assert len(np.unique(winners)) > 1
        np.testing.assert_array_equal(best.results.read("best_launch", np.array([problem]), region), winners)
        expected_s = np.take_along_axis(time_s, winners, axis=0)
        np.testing.assert_array_equal(best.results.read("time_s", np.array([problem]), region), expected_s)


def test_threads_write_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr("dse.engine.plan.MOST_POINTS", 64)
    spec = rivals({"sms": [4, 40, 132], "l2_kib": [512, 51200]})
    alone = dse.sweep(spec, tmp_path / "alone", workers=1)
    on_threads, used = workers.Workers._on_threads, []
    monkeypatch.setattr(workers, "WORTH_THREADS_S", -np.inf)
    monkeypatch.setattr(workers.Workers, "_on_threads", lambda *a: used.append(len(a[1])) or on_threads(*a))
    assert contents(dse.sweep(spec, tmp_path / "threads", workers=3).path) == contents(alone.path)
    assert used[0] > 3
