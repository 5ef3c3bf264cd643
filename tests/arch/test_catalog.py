import json
import math

import numpy as np
import pytest

from dse.arch import catalog, stored, vary
from dse.arch.fields import FIELDS, PRICES
from dse.arch.figures import checked
from dse.errors import InputError

GPUS = [*catalog.resolve(catalog.ids()), *map(catalog.capability, catalog.capabilities())]


@pytest.mark.parametrize("gpu", GPUS, ids=lambda gpu: gpu.id)
def test_every_gpu_is_complete_and_plausible(gpu):
    values = gpu.values
    assert values.keys() == gpu.origins.keys() == FIELDS.keys()
    assert all(checked(name, value) == value for name, value in values.items() if name not in PRICES or value > 0)
    assert values["lat_l1"] <= values["lat_l2"] <= values["lat_dram"]
    assert values["l2_gbs"] > values["dram_peak_gbs"]
    if values["l1_pool_includes_shared"]:
        assert values["l1_pool_kib"] > values["shared_per_sm_kib"]
    assert stored.from_data(json.loads(json.dumps(stored.to_data(gpu)))) == gpu


def test_every_figure_cites_a_source():
    cited = {origin.source for id in catalog.ids() for origin in catalog.find(id).origins.values()}
    assert cited <= catalog.sources().keys()


@pytest.mark.parametrize(
    ("name", "fp32_gflops", "fp64_gflops"),
    [
        ("c1060", 622, 78),
        ("c2050", 1030, 515),
        ("k20", 3524, 1175),
        ("rtx-4090", 82580, 1290),
        ("h100-sxm", 66900, 33450),
        ("k80", 4113, 1371),
        ("v100-sxm2", 15670, 7834),
        ("a30", 10320, 5161),
        ("a40", 37420, 585),
        ("l4", 30290, 473),
        ("h100-pcie", 51220, 25610),
        ("h100-nvl", 60320, 30160),
        ("b300", 76990, 1203),
        ("gb10", 29710, 464),
        ("rtx-2070", 7465, 233),
        ("rtx-4060", 15110, 236),
        ("rtx-pro-6000", 126000, 1968),
    ],
)
def test_peak_arithmetic_is_the_data_sheets(name, fp32_gflops, fp64_gflops):
    values = catalog.find(name).values
    peaks = [2 * values[pipe] * values["sms"] * values["clock_mhz"] / 1e3 for pipe in ("fp32_per_clk", "fp64_per_clk")]
    assert peaks == pytest.approx([fp32_gflops, fp64_gflops], rel=0.005)


@pytest.mark.parametrize(
    ("name", "fp32_sums_tflops", "fp16_sums_tflops"),
    [
        ("v100-sxm2", 125, 125),
        ("a100-sxm-40gb", 312, 312),
        ("a40", 149.7, 149.7),
        ("rtx-3090", 71.2, 142.3),
        ("l40s", 366.4, 366.4),
        ("rtx-4090", 165.2, 330.3),
        ("rtx-5090", 209.5, 419),
        ("rtx-pro-6000", 503.8, 503.8),
    ],
)
def test_peak_tensor_rates_are_the_whitepapers(name, fp32_sums_tflops, fp16_sums_tflops):
    values = catalog.find(name).values
    tflops = 2 * values["tensor_per_clk"] * values["sms"] * values["clock_mhz"] / 1e6
    assert [tflops, tflops * values["tensor_narrow_gain"]] == pytest.approx([fp32_sums_tflops, fp16_sums_tflops], 0.005)


def test_every_geforce_sums_in_fp32_at_half_rate():
    cards = [gpu.values for gpu in GPUS if gpu.name.startswith("GeForce RTX")]
    assert {(values["tensor_per_clk"], values["tensor_narrow_gain"]) for values in cards} == {(256, 2)}


def test_blackwells_memory_is_as_reported_and_measured():
    b200, rtx_5090 = catalog.find("b200").values, catalog.find("rtx-5090").values
    assert b200["dram_peak_gbs"] == round(7680 / 8 * 2 * 3.996)
    assert (b200["lat_dram"], rtx_5090["lat_dram"]) == (860, 936)


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("Tesla K20", "k20"),
        ("K20c", "k20"),
        ("RTX 4090", "rtx-4090"),
        ("nvidia geforce rtx4090", "rtx-4090"),
        ("4090", "rtx-4090"),
        ("H100", "h100-sxm"),
        ("NVIDIA H100 80GB HBM3", "h100-sxm"),
        ("NVIDIA A100-SXM4-80GB", "a100-sxm-80gb"),
        ("a100 40 GB", "a100-pcie-40gb"),
        ("TeslaV100", "v100-pcie"),
        # As format 1's first release answered, before these cards had other forms.
        ("v100 16gb", "v100-pcie"),
        ("h100 80gb", "h100-sxm"),
        ("a100-pcie", "a100-pcie-40gb"),
        ("a100-sxm", "a100-sxm-80gb"),
        ("A100 80GB", "a100-sxm-80gb"),
        # As the driver names them.
        ("Tesla K80", "k80"),
        ("Tesla V100-SXM2-16GB", "v100-sxm2"),
        ("NVIDIA A100-SXM4-40GB", "a100-sxm-40gb"),
        ("NVIDIA A100 80GB PCIe", "a100-pcie-80gb"),
        ("NVIDIA A10", "a10"),
        ("NVIDIA L40", "l40"),
        ("NVIDIA H100 PCIe", "h100-pcie"),
        ("NVIDIA H100 NVL", "h100-nvl"),
        ("NVIDIA GH200 480GB", "gh200"),
        ("NVIDIA B300 SXM6 AC", "b300"),
        ("NVIDIA GeForce RTX 3060", "rtx-3060"),
        ("NVIDIA RTX 6000 Ada Generation", "rtx-6000-ada"),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "rtx-pro-6000"),
    ],
)
def test_loose_names(name, id):
    assert catalog.find(name).id == id


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a100", "a100-pcie-40gb or a100-sxm-40gb or a100-pcie-80gb or a100-sxm-80gb"),
        ("c2500", "c2050"),
        ("GTX 1080", "nearest are gtx-1080-ti"),
        ("Quadro RTX 6000", "unknown GPU"),
        ("RTX 3080 12GB", "nearest are rtx-3080"),
        ("", "unknown GPU"),
        ("z*", "matches no GPU"),
    ],
)
def test_other_names_get_the_nearest(name, words):
    with pytest.raises(InputError, match=words):
        catalog.resolve([name])


def test_patterns_keep_the_order_and_drop_repeats():
    assert [gpu.id for gpu in catalog.resolve(["k40", "A100-*", "k?0"])] == [
        "k40",
        "a100-pcie-40gb",
        "a100-sxm-40gb",
        "a100-pcie-80gb",
        "a100-sxm-80gb",
        "k20",
        "k80",
    ]


def test_names_are_matched_within_a_run():
    assert catalog.match_id("A100", ["a100-sxm-80gb", "mine"]) == "a100-sxm-80gb"
    assert catalog.match_id("gpus/Mine.toml", ["k20", "mine"]) == "mine"
    assert catalog.match_id("H100", ["h100-pcie", "h100-sxm"]) == "h100-sxm"
    assert catalog.match_id("H100", ["h100-pcie", "k20"]) == "h100-pcie"
    with pytest.raises(InputError, match="ambiguous"):
        catalog.match_id("A100", ["a100-pcie-40gb", "a100-sxm-40gb"])


def test_a_stored_gpu_lacks_fields_that_came_later():
    data = stored.to_data(catalog.find("k20"))
    del data["values"]["lat_alu"], data["origins"]["lat_alu"]
    values = dict(stored.from_data(data).values)
    assert np.isnan(values.pop("lat_alu"))
    assert {name: None if math.isnan(value) else value for name, value in values.items()} == data["values"]


def test_what_follows_a_field_moves_with_it():
    h100 = catalog.find("h100-sxm").values
    faster = vary.apply(h100, {"clock_mhz": h100["clock_mhz"] * np.array([1, 2])})
    assert {name for name in FIELDS if np.ndim(faster[name])} == vary.moved("clock_mhz") - {"area_mm2", "idle_w"}
    assert faster["l2_gbs"] / h100["l2_gbs"] == pytest.approx([1, 2])
    assert faster["block_dispatch_ns"] / h100["block_dispatch_ns"] == pytest.approx([1, 0.5])
    assert vary.apply(h100, {"clock_mhz": 1000, "l2_gbs": 7})["l2_gbs"] == 7
    roomy = vary.apply(h100, {"shared_per_sm_kib": 260})
    assert (roomy["shared_per_block_kib"], roomy["l1_pool_kib"]) == (259, 288)


def test_axes_are_checked():
    assert vary.check("ecc", ["off", "ON", False, 1]) == [0, 1, 0, 1]
    assert vary.check("sms", np.array([2, 24])) == [2, 24]
    for field, value, words in [
        ("smz", 1, "did you mean sms"),
        ("sms", 0, "positive"),
        ("sms", 2.5, "whole"),
        ("clock_mhz", float("inf"), "limit"),
        ("clock_mhz", float("nan"), "number"),
        ("ecc", "maybe", "off, on"),
        ("shared_banks", 64, "16 or 32"),
    ]:
        with pytest.raises(InputError, match=words):
            vary.check(field, [value])
