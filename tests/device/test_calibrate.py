"""Calibration must give back the figures that an imagined GPU was built from."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dse.arch import catalog
from dse.compile.kernels import entry_names
from dse.compile.targets import Target
from dse.compile.variants import compile_variant
from dse.device import calibrate, driver
from dse.device.driver import Card
from dse.device.meter import Load
from dse.spec.launch import Variant
from tests.device.fake import H100

CLOCK_HZ, LAUNCH_S, SMS = 1.5e9, 2e-6, 40
CARD = Card("Imagined 3000", "8.6", SMS, 1 << 20, 64 << 20, 500.0, False, 1, 99 << 10)
TRUTH = {
    "clock_mhz": 1500, "sms": SMS, "l2_kib": 1024, "copy_engines": 1,
    "lat_alu": 4, "lat_fp64": 40, "lat_sfu": 18, "lat_branch": 9, "lat_barrier": 25, "lat_shared": 22,
    "lat_texture": 90, "lat_const": 80, "const_cache_kib": 4, "lat_l1": 30, "lat_l2": 200, "lat_dram": 500,
    "fp32_per_clk": 128, "fp64_per_clk": 2, "fp16_per_clk": 64, "int32_add_per_clk": 64, "int32_mul_per_clk": 32,
    "sfu_per_clk": 16, "convert_per_clk": 8, "tensor_per_clk": 400, "lsu_per_clk": 16, "texture_per_clk": 4,
    "shared_bytes_per_clk": 128, "l1_bytes_per_clk": 64, "shared_atomic_cycles": 2,
    "l2_gbs": 1200, "l2_write_share": 0.5, "port_bytes_per_clk": 32,
    "departure_coalesced": 4, "departure_uncoalesced": 1,
    "dram_read_share": 0.9, "dram_copy_share": 0.8, "dram_scatter_cost": 2, "dram_access_bytes": 32,
    "atomic_same_address_ns": 3, "atomic_sectors_per_ns": 20,
    "block_dispatch_ns": 1.5, "block_turnaround_ns": 300, "warp_start_ns": 4,
    "launch_back_to_back_us": 2, "launch_latency_us": 9,
    "copy_latency_us": 7, "pcie_peak_gbs": 31.5, "pcie_share": 0.8,
    "tdp_w": 200, "power_limit_w": 150, "idle_w": 30, "logic_energy_scale": 2,
}  # fmt: skip


class ImaginedDevice:
    """Answers each micro-benchmark as hardware with the figures of TRUTH would."""

    card, meter = CARD, SimpleNamespace(default_limit_w=200, limit_w=150)

    def __init__(self):
        self.fmas = 0
        self.names, self.seconds, self.ring_bytes, self.ring_is_cached = set(), 0.0, 0, False

    def compile(self, source):
        return source

    def upload(self, contents):
        return contents

    download = upload

    def texture(self, contents, shape):
        return None

    def set_variable(self, module, name, contents):
        self.constant_bytes = contents.nbytes

    def prepare(self, module, name, geometry, args):
        self.names.add(name)
        (blocks,), (threads,) = geometry.grid, geometry.block

        def enqueue():
            if name == "link":
                self.ring_bytes, self.ring_is_cached = 128 * args[1], True
            elif name == "churn":
                self.fmas = blocks * threads / 32 * args[1] * 64
            elif "clock_steps" in module:
                args[0][0] = self.step_cycles(name, threads)
            else:
                numbers = [int(arg) for arg in args if isinstance(arg, np.integer)]
                self.seconds = LAUNCH_S + self.kernel_s(name, blocks, threads, geometry.dynamic_shared, *numbers)

        return enqueue

    def step_cycles(self, name, threads):
        in_cache = TRUTH["lat_l1"] if self.ring_bytes < 64 << 10 else TRUTH["lat_l2"]
        unit, _, kind = name.rpartition("_")
        if name == "global_latency":
            return in_cache if self.ring_is_cached else TRUTH["lat_dram"]
        if name == "constant_latency":
            return TRUTH["lat_const"] if self.constant_bytes > 1024 * TRUTH["const_cache_kib"] else 25
        if kind == "latency":
            return TRUTH[f"lat_{unit}".replace("fp32", "alu")]
        if unit == "loop_of":
            return TRUTH["lat_branch"] + int(kind) * TRUTH["lat_alu"]
        if unit == "shared_atomic":
            return threads * TRUTH["shared_atomic_cycles"]
        if unit in ("shared", "l1"):
            return 16 * threads / TRUTH[f"{unit}_bytes_per_clk"]
        if unit == "tensor":
            return threads / 32 * 2048 / TRUTH["tensor_per_clk"]
        return 1.02 * threads / TRUTH[f"{unit}_per_clk"]  # the loop takes a few slots

    def kernel_s(self, name, blocks, threads, shared, *numbers):
        if name == "spin":
            return numbers[0] / CLOCK_HZ
        if name == "nothing":
            turnaround_ns = TRUTH["block_turnaround_ns"] + threads / 32 * TRUTH["warp_start_ns"]
            return 1e-9 * (blocks - 1) * (turnaround_ns / SMS if shared else TRUTH["block_dispatch_ns"])
        if name == "copy":
            self.ring_is_cached = False
            return 32 * numbers[0] / (500e9 * TRUTH["dram_copy_share"])
        trips, mask, stride = numbers
        accesses, word_bytes = 8 * trips * blocks * threads, 4 if name == "read_4" else 16
        if name == "add_anywhere":
            return 1e-9 * accesses * (1 / TRUTH["atomic_sectors_per_ns"] if mask else TRUTH["atomic_same_address_ns"])
        moved = accesses * (word_bytes if stride == 1 else 32)
        if blocks == 1:
            return moved / TRUTH["port_bytes_per_clk"] / CLOCK_HZ
        if word_bytes * mask < CARD.l2_bytes:
            return moved / (1e9 * TRUTH["l2_gbs"] * (TRUTH["l2_write_share"] if name == "write_16" else 1))
        return moved * (TRUTH["dram_scatter_cost"] if name == "read_pieces" else 1) / (500e9 * TRUTH["dram_read_share"])

    def prepare_copy(self, size, to_device):
        return lambda: setattr(self, "seconds", size / (31.5e9 * TRUTH["pcie_share"]))

    def queued_s(self, enqueue):
        enqueue()
        return self.seconds

    def sustained(self, enqueue):
        enqueue()
        known = catalog.capability(CARD.cc).values
        joules = 1e-12 * TRUTH["logic_energy_scale"] * (1 - 0.8 * (1 - 1500 / known["rated_clock_mhz"])) ** 2
        awake_w = TRUTH["idle_w"] + joules * known["sm_clock_pj"] * SMS * CLOCK_HZ
        return Load(awake_w + joules * known["probe_fma_pj"] * self.fmas / 1e-3, 1e-3, 1500, False)

    def awaited_s(self, enqueue, repeats):
        return self.queued_s(enqueue) + 7e-6


def test_the_file_holds_the_figures_that_the_gpu_was_built_from(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(driver, "Device", ImaginedDevice)
    assert cli("calibrate", "--out", tmp_path / "mine.toml").code == 0
    gpu = catalog.find("mine.toml", tmp_path)
    assert (gpu.name, gpu.cc) == (CARD.name, CARD.cc)
    assert {name: gpu.values[name] for name in TRUTH} == pytest.approx(TRUTH, rel=1e-3)
    assert {gpu.origins[name].source for name in TRUTH} == {"calibrate", "driver"}


@pytest.mark.parametrize("cc", [pytest.param(75, marks=pytest.mark.slow), 90])
def test_every_kernel_that_it_asks_for_compiles(cc):
    device = ImaginedDevice()
    calibrate.calibrate(device)
    folder = Path(driver.__file__).with_name("kernels")
    variants = Variant(folder / "core.cu", "link"), Variant(folder / "chip.cu", "nothing")
    assert device.names <= {
        name for variant in variants for name in entry_names(compile_variant(variant, Target(cc)).ptx)
    }


def test_a_catalog_card_is_the_base_of_its_own_file(tmp_path):
    (tmp_path / "mine.toml").write_text(calibrate.gpu_file(H100, {"lat_l2": 300, "pcie_measured_gbs": 200}))
    mine, known = catalog.find("mine.toml", tmp_path), catalog.find("h100-sxm")
    assert (mine.values["lat_l2"], mine.values["tdp_w"]) == (300, known.values["tdp_w"])
    assert math.isclose(mine.values["pcie_peak_gbs"] * mine.values["pcie_share"], 200)
    assert calibrate.catalog_id(H100._replace(sms=60)) is None


def test_a_figure_lost_in_noise_is_left_out_with_a_warning(caplog):
    assert "warp_start_ns" not in calibrate.gpu_file(H100, {"warp_start_ns": -0.2, "pcie_measured_gbs": 50})
    assert "warp_start_ns" in caplog.text
