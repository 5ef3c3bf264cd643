import numpy as np
import polars as pl
import pytest
import xarray as xr
from polars.testing import assert_frame_equal

from dse.arch import catalog, vary
from dse.engine import chunks, outdated, points
from dse.engine.frames import points as frame_of_pairs
from dse.engine.gpus import gpu_values
from dse.engine.sweep import run_sweep
from dse.model import extended
from dse.spec.load import load
from dse.spec.sweep import Sweep
from tests.engine.sweeps import table
from tests.sketches import sketch

IMAGINED = {"clock_mhz": 2000, "sms": 8, "dram_peak_gbs": 300}
STORED = ["status", "time_s", "bottleneck", "transfer_s", "work_per_s"]


def time_by_hand(counts, **shape):
    values = vary.apply(catalog.find("k20").values, IMAGINED)
    return extended.predict(sketch(counts, registers=32, **shape), 0, values).timing.time_s.item()


def test_results_open_with_plain_xarray_and_hold_the_models_times(whole):
    results = xr.open_zarr(whole.results_path)
    assert results.time_s.dims == ("launch", "arch", "clock_mhz", "sms", "dram_peak_gbs")
    launch = pl.read_parquet(whole.path / "launches.parquet").filter(kernel="plain", threads=256, n=4096)["launch"][0]
    stored = results.time_s.sel(launch=launch, arch="k20", **IMAGINED).values
    assert stored == pytest.approx(time_by_hand({"compute": 40, "coalesced": 3}, blocks=16, threads=256), rel=1e-6)


def test_a_host_loop_adds_up_launches_that_read_the_imagined_gpu(whole):
    point = table(whole).filter(kernel="looped", arch="k20", threads=128, each=4, **IMAGINED).row(0, named=True)
    steps = [time_by_hand({"compute": 100 * (k + 1), "uncoalesced": 2}, blocks=4 * 8) for k in range(5)]
    assert point["time_s"] == pytest.approx(sum(steps), rel=1e-6)
    assert point["work_per_s"] == pytest.approx(512 / sum(steps), rel=1e-6)


def test_a_point_that_cannot_launch_has_a_reason_and_no_time(whole):
    failed = table(whole).filter(kernel="plain", threads=2048)
    assert failed.select("status", "reason", "time_s", "bottleneck", "active_blocks").unique().rows() == [
        ("unlaunchable", "a block has 2048 threads, and the limit is 1024", None, None, 0)
    ]
    assert whole.receipt.tally[2, failed["reason"][0]] == len(failed) == 4 * 96


@pytest.mark.parametrize("looped", [False, True], ids=["numpy", "loop"])
@pytest.mark.parametrize("keep", ["all", "time", "best"])
def test_neither_what_is_kept_nor_the_vector_loop_changes_a_point(mixed, whole, tmp_path, monkeypatch, keep, looped):
    everything = table(whole)
    if looped:
        monkeypatch.setattr(chunks, "LOOP_FROM_POINTS", 0)
        monkeypatch.setattr(chunks, "LOOP_FROM_GPUS", 0)
    run = run_sweep(load(mixed), tmp_path / "run", keep=keep, workers=1)
    assert_frame_equal(table(run), everything, check_exact=True)
    assert run.receipt == whole.receipt

    loss = pl.coalesce(-pl.col("work_per_s"), "time_s", np.inf)
    best = everything.sort(loss, "launch").unique(["problem", "gpu"], keep="first").sort("problem", "gpu")
    assert_frame_equal(table(run, best=True), best, check_exact=True)
    stored = table(run, best=True, columns=STORED)
    assert_frame_equal(stored, best.select(stored.columns), check_exact=True)

    some = everything.sample(40, seed=1, with_replacement=True)
    assert_frame_equal(frame_of_pairs(run, some["launch"], some["gpu"]), some, check_exact=True)
    many = everything.filter(pl.col("gpu") > 50).sample(points.FEW_PAIRS + 1, seed=1, with_replacement=True)
    monkeypatch.setattr(points, "MOST_POINTS", 200)
    assert_frame_equal(frame_of_pairs(run, many["launch"], many["gpu"]), many, check_exact=True)


def test_gpus_that_are_too_many_for_one_traffic_step_are_taken_in_parts(mixed, whole, tmp_path, monkeypatch):
    run = run_sweep(load(mixed), tmp_path / "run", keep="time", workers=1)
    monkeypatch.setattr(points, "MOST_SOLVES", 2)
    assert_frame_equal(table(run, kernels=["plain"]), table(whole, kernels=["plain"]), check_exact=True)


def test_a_choice_of_gpus_reads_only_those(whole):
    chosen = table(whole, kernels=["looped"], arch=["h100-sxm"], at={"sms": 1})
    assert_frame_equal(chosen, table(whole).filter(kernel="looped", arch="h100-sxm", sms=132))


def test_terms_and_other_gpu_values_give_back_the_stored_times(whole):
    launch, at = whole.kernels["looped"].launches[1], {"clock_mhz": 5, "sms": 0, "dram_peak_gbs": 1}
    stored = table(whole, launches=[launch], arch=["k20"], at={"clock_mhz": 5, "sms": 0})["time_s"]
    terms = points.terms(whole, launch, "k20", at)
    times = extended.predict(terms.work, np.arange(5), terms.values).timing.time_s
    assert terms.weights @ times == pytest.approx(stored[1], rel=1e-6)
    assert times.argmax() == 0
    changed = vary.apply(gpu_values(whole, "k20", at), {"dram_peak_gbs": whole.vary["dram_peak_gbs"]})
    assert points.evaluate(whole, [launch], "k20", changed, at)["time_s"].tolist() == [stored.to_list()]


def test_after_the_model_changes_only_what_was_stored_opens(mixed, tmp_path, monkeypatch):
    run = run_sweep(load(mixed), tmp_path / "run", keep="time", workers=1)
    before = table(run, columns=STORED)
    monkeypatch.setattr(outdated, "model_digest", lambda: "another")
    assert_frame_equal(table(run, columns=STORED), before)
    assert table(run, columns=["mwp"])["mwp"].count() == 0


@pytest.mark.parametrize("model", ["extended", "hong-kim", "roofline"])
def test_a_profiled_kernel_gives_back_its_time_on_its_own_card(tmp_path, model):
    counts = {"compute": 10, "coalesced": 4, "measured": {"arch": "Tesla K20", "time_s": 2e-3}}
    kernel = {"block": [256], "grid": [10000], "counts": counts, "repeat": 3}
    run = run_sweep(Sweep(arch=["k20", "h200"], kernels={"k": kernel}), tmp_path / "run", model=model)
    on_k20, on_h200 = table(run)["time_s"]
    assert on_k20 == pytest.approx(6e-3, rel=1e-6)
    assert on_h200 < on_k20 / 4


def test_what_a_gpu_lacks_is_unsupported_there(tmp_path):
    kernel = {"block": [64], "grid": [100], "registers": 8, "counts": {"compute": 10, "fp64": 5}}
    sweep = Sweep(arch=[catalog.ids()[0], "k20"], kernels={"k": kernel})
    assert table(run_sweep(sweep, tmp_path / "run")).select("status", "reason").rows() == [
        ("unsupported", "the kernel uses double precision, and this GPU has none"),
        ("ok", None),
    ]
