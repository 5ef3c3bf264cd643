"""A design's voltage, and the power that it is built for. Figures are numbers, or arrays that broadcast."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dse.arch.area import of_dram_type
from dse.arch.fields import DRAM_TYPES
from dse.arch.gpu import select

PJ = 1e-12
WARP, SECTOR_BYTES, LINE_BYTES = 32, 32, 128


class Board(NamedTuple):
    sms: Any
    clock_mhz: Any
    rated_clock_mhz: Any
    logic_energy_scale: Any
    dram_peak_gbs: Any
    dram_type: Any
    issue_per_clk: Any
    fp32_per_clk: Any
    fp64_per_clk: Any
    int32_add_per_clk: Any
    sfu_per_clk: Any
    tensor_per_clk: Any
    texture_per_clk: Any
    shared_bytes_per_clk: Any
    l2_gbs: Any
    # The model's constants
    voltage_slope: Any
    least_voltage_share: Any
    design_load_share: Any
    dram_wake_pj_per_bit: Any
    sm_clock_pj: Any
    sm_active_pj: Any
    instruction_pj: Any
    fp32_pj: Any
    fp64_pj: Any
    integer_pj: Any
    sfu_pj: Any
    tensor_pj: Any
    texture_pj: Any
    request_pj: Any
    request_byte_pj: Any
    pass_pj: Any
    link_sector_pj: Any
    l2_slot_pj: Any


READ = frozenset([*Board._fields, *(f"{name}_pj_per_bit" for name in DRAM_TYPES)])


def unfloored_voltage(values: Mapping[str, Any]) -> Any:
    return 1 + values["voltage_slope"] * (values["clock_mhz"] / values["rated_clock_mhz"] - 1)


def voltage(values: Mapping[str, Any]) -> Any:
    """As a share of that at the rated clock."""
    return np.maximum(values["least_voltage_share"], unfloored_voltage(values))


def logic_j_per_pj(values: Mapping[str, Any]) -> Any:
    """What this GPU spends, at its own clock, on what the constants price at one picojoule."""
    return PJ * values["logic_energy_scale"] * voltage(values) ** 2


def clocks_w(values: Mapping[str, Any]) -> Any:
    """What it takes, beyond `idle_w`, to keep the SMs' clock running with no work."""
    return logic_j_per_pj(values) * (1e6 * values["clock_mhz"]) * values["sm_clock_pj"] * values["sms"]


def dram_j_per_byte(values: Mapping[str, Any]) -> tuple[Any, Any]:
    """Of the bits themselves, and of being awake at the peak rate."""
    return 8 * PJ * of_dram_type(values, "pj_per_bit"), 8 * PJ * values["dram_wake_pj_per_bit"]


def design_load_w(values: Mapping[str, Any]) -> Any:
    """The power, beyond `idle_w`, of a load that keeps every unit equally busy."""
    gpu = select(Board, values)
    lanes_pj = gpu.fp32_per_clk * gpu.fp32_pj + gpu.fp64_per_clk * gpu.fp64_pj + gpu.int32_add_per_clk * gpu.integer_pj
    lanes_pj = lanes_pj + gpu.sfu_per_clk * gpu.sfu_pj + gpu.texture_per_clk * gpu.texture_pj
    l1_pj = gpu.shared_bytes_per_clk * ((gpu.request_pj + gpu.pass_pj) / LINE_BYTES + gpu.request_byte_pj)
    cycle_pj = gpu.issue_per_clk * gpu.instruction_pj + lanes_pj / WARP + gpu.tensor_per_clk * gpu.tensor_pj + l1_pj
    sms_pj_per_s = (gpu.sm_active_pj + gpu.design_load_share * cycle_pj) * gpu.sms * (1e6 * gpu.clock_mhz)
    l2_pj_per_s = gpu.design_load_share * 1e9 * gpu.l2_gbs / SECTOR_BYTES * (gpu.link_sector_pj + gpu.l2_slot_pj)

    moving_j, waking_j = dram_j_per_byte(values)
    dram_w = 1e9 * gpu.dram_peak_gbs * (gpu.design_load_share * moving_j + np.sqrt(gpu.design_load_share) * waking_j)
    return clocks_w(values) + logic_j_per_pj(values) * (sms_pj_per_s + l2_pj_per_s) + dram_w
