import datetime
import tomllib

import pytest

from dse.arch import catalog
from dse.arch.files import gpu_file_text
from dse.arch.gpu import Origin
from dse.cache import parsed_toml
from dse.errors import InputError


@pytest.fixture
def load(tmp_path):
    def read(text, name="mine.toml"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return catalog.find(name, tmp_path)

    return read


def test_a_base_gives_all_that_is_not_listed(load):
    gpu, k20 = load('\ufeffbase = "Tesla K20"\r\nsms = 20\r\n'), catalog.find("k20")
    costs = {name: gpu.values[name] for name in ("area_mm2", "idle_w", "tdp_w", "power_limit_w")}
    assert (gpu.id, gpu.cc, gpu.values) == ("mine", "3.5", {**k20.values, "sms": 20, **costs})
    assert all(cost > k20.values[name] for name, cost in costs.items())
    assert gpu.origins["sms"] == ("user", "mine.toml")
    assert gpu.origins["dram_peak_gbs"] == ("borrowed", "k20")


def test_a_base_may_be_a_file(load):
    load('base = "k20"\nsms = 20', "first.toml")
    assert load('base = "first.toml"\nl2_kib = 24').values["sms"] == 20


def test_a_capability_and_headline_figures_are_enough(load):
    gpu = load("cc = 8.6\nsms = 24\nbase_clock_mhz = 1300\nboost_clock_mhz = 1777\ndram_peak_gbs = 360\npcie_gen = 3")
    assert (gpu.values["clock_mhz"], gpu.values["pcie_peak_gbs"], gpu.values["max_warps_per_sm"]) == (1777, 15.75, 48)
    assert gpu.values["l2_gbs"] == catalog.find("rtx-3060").values["l2_gbs"] * 24 / 28
    assert gpu.origins["max_warps_per_sm"] == ("borrowed", "cc 8.6")


def test_another_capability_over_a_base_brings_its_limits(load):
    gpu = load('base = "k20"\ncc = "5.2"')
    assert (gpu.generation, gpu.values["sms"], gpu.values["max_blocks_per_sm"]) == ("Maxwell", 13, 32)


def test_a_measured_rate_is_not_charged_for_ecc_twice(load):
    values = load('base = "c2050"\ndram_copy_gbs = 100').values
    assert 144 * values["dram_copy_share"] * (1 - values["ecc_bandwidth_share"]) == pytest.approx(100)


def test_what_is_written_is_read_back(load):
    figures = {"sms": (7.0, Origin("measured", 'a "test"')), "ecc": (0.0, Origin("published", "sheet"))}
    gpu = load(gpu_file_text("Two\nlines", {"name": 'My "GPU"', "base": "k20"}, figures))
    assert gpu.name == 'My "GPU"'
    assert {name: (gpu.values[name], gpu.origins[name]) for name in figures} == figures


def test_two_gpus_cannot_share_an_id(load, tmp_path):
    load('base = "k20"\nsms = 20', "k20.toml")
    with pytest.raises(InputError, match="two different GPUs"):
        catalog.resolve(["k20", "k20.toml"], tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('base = "k20"\nsmz = 20', "did you mean sms"),
        ('bsae = "k20"', "did you mean base"),
        ('base = "k21"', "k20"),
        ('base = "k20"\nsms = -1', "sms must be positive"),
        ('base = "k20"\nsms = "20"', "sms must be a number"),
        ('base = "k20"\nsms = ', "at end of document"),
        ('base = "k20"\ndram_copy_gbs = 999', "more than dram_peak_gbs"),
        ('base = "k20"\nsms = 1\n[measured.me]\nsms = 2', "twice"),
        ('base = "k20"\n[measured]\nsms = 2', "needs a source"),
        ('base = "mine.toml"', "circle"),
        ('base = "gone.toml"', "gone.toml: there is no such"),
        ('format = 2\nbase = "k20"', "format 2"),
        ('cc = "8.6"\nsms = 4', "needs clock_mhz and dram_peak_gbs"),
        ('cc = "4.0"', "unknown compute capability"),
        ("sms = 4", "needs a base"),
        ("a = " + "[" * 5000, "recursion"),
        ("#" * 2**21, "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_name_the_file_and_the_cause(load, text, words):
    with pytest.raises(InputError, match=rf"mine\.toml: .*{words}"):
        load(text)


def test_toml_reads_the_same_from_the_cache_from_a_damaged_one_and_with_none(tmp_path, monkeypatch):
    text = 'a = [1, 1.0, -inf, true]\n[z]\n"größe" = 0.1\n[b]\nc = "1"'
    monkeypatch.setenv("DSE_CACHE", str(tmp_path))
    readings = [parsed_toml(text), parsed_toml(text)]
    (kept,) = tmp_path.rglob("*.json")
    kept.write_text(kept.read_text()[:9])
    readings.append(parsed_toml(text))
    assert parsed_toml("day = 2024-02-29") == {"day": datetime.date(2024, 2, 29)}
    monkeypatch.setenv("DSE_CACHE", str(kept))  # no folder can be made there
    assert {repr(reading) for reading in (*readings, parsed_toml(text))} == {repr(tomllib.loads(text))}
