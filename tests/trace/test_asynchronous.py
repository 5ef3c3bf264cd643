"""Hopper's pipelines in CUDA: counts against formulas derived by hand, and times against the card's."""

from pathlib import Path

import polars as pl
import pytest

import dse
from dse.spec.launch import Buffer
from dse.spec.load import load
from dse.spec.space import spaces
from dse.trace.build import build
from tests.trace.predicted import KERNELS, predicted

BENCHMARKS = Path(__file__).parents[2] / "benchmarks" / "asynchronous"


def built(name, cc=90, **at):
    (space,) = spaces(load(BENCHMARKS / f"{name}.toml")).values()
    ((launch, _),) = space.steps(at, {"sms": 132})
    return build([launch], [cc])[0][cc]


def test_a_product_with_a_producer_and_multicast():
    result = built("gemm_multicast", GROUPS=2, BN=128, STAGES=5, BLOCKS=2, k=4096)
    work = result.workload
    assert (result.status, result.warnings, work.shape.cluster_blocks) == ("ok", (), 2)
    assert work.mix.async_macs == work.mix.tensor_macs == pytest.approx(128 * 128 * 4096, rel=0.001)
    # Each warpgroup reads its 64 rows of A and all of B.
    assert work.mix.operand_bytes == pytest.approx(2 * (64 + 128) * 4096 * 2, rel=0.001)
    # A block fetches half of B, and gets all of it.
    assert 32 * work.streams.load_sectors[..., 0].sum() == pytest.approx((128 + 64) * 4096 * 2, rel=0.02)
    assert work.requests.copied_bytes == pytest.approx((128 + 128) * 4096 * 2, rel=0.02)
    assert work.path.copy_stages == pytest.approx(4, abs=0.1)  # the fifth is being multiplied


def test_a_box_is_read_and_written_once():
    work = built("box_blur", WIDTH=128, HEIGHT=16, n=1536, threads=128).workload
    assert work.requests.bulk_bytes == pytest.approx(4 * (136 * 18 + 128 * 16), rel=0.01)  # edges are cut off
    assert 32 * work.streams.store_sectors[..., 0].sum() == pytest.approx(4 * 128 * 16, rel=0.01)


def handed_over(folder, entry, *args):
    kernel = {"source": KERNELS / "handing_over.cu", "block": 256, "grid": 1, "dynamic_shared": 1056, "args": args}
    return dse.sweep(dse.Sweep(arch="h100-sxm", kernels={entry: kernel}), out=folder / "run", workers=1)


def test_a_producer_hands_its_consumers_their_tiles(tmp_path, caplog):
    run = handed_over(tmp_path, "schedule", "f32[128 * 200]", 200)
    assert (run.explain().counters["global_stores"], caplog.text) == (4 * 200, "")


def test_lengths_that_a_producer_copies_in_bulk(tmp_path, caplog):
    run = handed_over(tmp_path, "fill_rows", "i32[3 * 128] = 1 + i // 32", "f32[128 * 12]", 3)
    assert (run.explain().counters["global_stores"], caplog.text) == (sum(range(1, 13)), "")


def test_lengths_at_their_default_get_a_warning_through_a_bulk_copy(tmp_path, caplog):
    handed_over(tmp_path, "fill_rows", "i32[3 * 128]", "f32[128 * 12]", 3)
    assert "argument 1 is an integer buffer left at its default" in caplog.text


def test_a_multicast_from_another_block_gets_a_warning(tmp_path, caplog):
    handed_over(tmp_path, "unfilled", "f32[256]")
    assert "shared memory that its own block has not filled" in caplog.text


@pytest.mark.parametrize(
    ("arch", "grid", "cluster", "reason"),
    [
        ("h100-sxm", 8, 4, None),
        ("h100-sxm", 9, 4, "no whole number of clusters"),
        ("h100-sxm", 32, 32, "may have 1 to 16"),
        ("a100-sxm-80gb", 8, 4, "has no clusters"),
    ],
)
def test_clusters_that_cannot_launch(arch, grid, cluster, reason, tmp_path):
    kernel = {"code": "__global__ void idle() {}", "block": 32, "grid": grid, "cluster": cluster}
    row = dse.sweep(dse.Sweep(arch=arch, kernels={"idle": kernel}), out=tmp_path / "run", workers=1).table().collect()
    assert row["status"].item() == ("unlaunchable" if reason else "ok")
    assert (reason or "") in (row["reason"].item() or "")


@pytest.mark.parametrize("text", ["tensor_map(f16[8, 8])", "tensor_map(f16[8, 8], [8])", "tensor_map(3, [8])"])
def test_a_tensor_map_needs_a_box_of_its_rank(text):
    with pytest.raises(dse.InputError, match="a buffer and a box"):
        dse.Sweep(kernels={"k": {"source": "k.cu", "block": 32, "grid": 1, "args": [text]}})


@pytest.mark.slow
def test_a_deeper_ring_hides_the_copies_as_on_the_card(tmp_path):
    file, at = BENCHMARKS / "bulk_squares.toml", {"BYTES": 2048, "n": 33554432, "blocks": 128}
    run = dse.sweep(file, out=tmp_path / "run", arch="h100-sxm", set=at, workers=1)
    points = run.validate(file.with_suffix(".csv"), points=True).sort("STAGES")
    gains = points.select(pl.col("time_s", "measured_s").first() / pl.col("time_s", "measured_s").last()).row(0)
    assert gains[0] == pytest.approx(gains[1], rel=0.2)


def test_a_pipeline_that_is_written_out_keeps_its_copies_in_flight():
    floats = Buffer("f32", 2**22)
    looped, written_out = (
        predicted("written_out.cu", "ring", floats, floats, grid=132, block=128, UNROLL=steps) for steps in (1, 16)
    )
    assert written_out.built.workload.path.copy_stages == pytest.approx(3)
    assert written_out.time_s == pytest.approx(looped.time_s, rel=0.15)
