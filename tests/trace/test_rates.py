"""Tensor cores and conversions against the peaks in NVIDIA's whitepapers and programming guide."""

import pytest

from dse.spec.launch import Buffer
from tests.trace.predicted import predicted

TRIPS, BLOCKS, WARPS = 4096, 8192, 8
WORDS = Buffer("u64", 2**23)


@pytest.mark.parametrize(
    ("file", "entry", "macs", "arch", "peak_tops"),
    [
        ("rates.cu", "half_to_float", 2048, "rtx-4090", 165.2),
        ("rates.cu", "half_to_half", 2048, "rtx-4090", 330.3),
        ("rates.cu", "int8", 4096, "rtx-4090", 660.6),
        ("rates.cu", "sparse", 4096, "rtx-4090", 330.4),
        ("rates.cu", "fp64", 256, "rtx-4090", 1.29),
        ("rates.cu", "fp64", 256, "a100-sxm-80gb", 19.5),
        ("rates.cu", "half_to_half", 2048, "a100-sxm-80gb", 312),
        ("rates.cu", "sparse", 4096, "a100-sxm-80gb", 624),
        ("rates.cu", "half_to_float", 2048, "rtx-a6000", 154.8),
        ("more_rates.cu", "tf32", 1024, "rtx-3090", 35.6),
        ("more_rates.cu", "int4s", 8192, "rtx-3090", 568),
        ("more_rates.cu", "fp8", 4096, "rtx-4090", 330.3),
        ("more_rates.cu", "fp8", 4096, "rtx-5090", 419),
        ("more_rates.cu", "fp4", 8192, "rtx-5090", 1676),
    ],
)
def test_tensor_cores_come_near_their_peak(file, entry, macs, arch, peak_tops):
    time_s = predicted(file, entry, WORDS, WORDS, TRIPS, arch=arch, grid=BLOCKS, block=32 * WARPS).time_s
    assert 0.9 < 2 * macs * 4 * TRIPS * BLOCKS * WARPS / time_s / (peak_tops * 1e12) < 1.01


@pytest.mark.parametrize("entry", ["double_float", "double_int"])
@pytest.mark.parametrize(
    ("arch", "per_clk"),
    {
        "gtx-680": 8, "k20": 32, "gtx-980": 4, "p100-pcie-16gb": 16, "gtx-1080-ti": 4, "v100-pcie": 16, "t4": 2,
        "a100-pcie-40gb": 16, "rtx-3090": 2, "rtx-4090": 2,
    }.items(),
)  # fmt: skip
def test_conversions_of_64_bits(entry, arch, per_clk):
    launch = predicted("convert.cu", entry, WORDS, TRIPS, arch=arch, grid=BLOCKS, block=256)
    sm_cycles = launch.time_s * launch.gpu["sms"] * launch.gpu["clock_mhz"] * 1e6
    assert 0.9 < 8 * TRIPS * BLOCKS * 256 / sm_cycles / per_clk < 1.01


def test_conversions_share_a_narrow_fp64_pipe_with_its_arithmetic():
    launch = predicted("more_rates.cu", "careless", WORDS, TRIPS, arch="rtx-4090", grid=BLOCKS, block=256)
    turns = 2 + launch.gpu["narrow_fp64_cost"]  # two conversions and a product
    assert launch.time_s == pytest.approx(turns * TRIPS * BLOCKS * 256 / (2 * 128 * 2.52e9), rel=0.05)


def test_a_product_with_scale_factors_runs_on_blackwell():
    assert predicted("scaled.cu", "scaled", WORDS, WORDS, arch="rtx-5090", grid=4096, block=256).time_s > 0
