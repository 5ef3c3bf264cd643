"""The area of a design's die. Figures are numbers, or arrays that broadcast."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dse.arch.fields import DRAM_TYPES
from dse.arch.gpu import select

REFERENCE_NM = 5  # the process that the constants are stated for
REGISTERS_PER_KIB = 256


class Die(NamedTuple):
    process_nm: Any
    sms: Any
    clock_mhz: Any
    schedulers: Any
    fp32_per_clk: Any
    fp16_per_clk: Any
    fp64_per_clk: Any
    int32_add_per_clk: Any
    int32_mul_per_clk: Any
    sfu_per_clk: Any
    convert_per_clk: Any
    lsu_per_clk: Any
    texture_per_clk: Any
    tensor_per_clk: Any
    registers_per_sm: Any
    l1_pool_kib: Any
    l1_pool_includes_shared: Any
    shared_per_sm_kib: Any
    tex_cache_kib: Any
    const_cache_kib: Any
    l2_kib: Any
    l2_gbs: Any
    dram_peak_gbs: Any
    dram_type: Any
    # The model's constants
    process_area_exponent: Any
    scheduler_mm2: Any
    lane_mm2: Any
    fp64_lane_mm2: Any
    tensor_lane_mm2: Any
    narrow_lane_share: Any
    special_lane_share: Any
    texture_lane_share: Any
    sm_kib_mm2: Any
    l2_kib_mm2: Any
    l2_port_mm2: Any
    other_mm2: Any
    pin_mm2: Any
    hbm_pin_mm2: Any


READ = frozenset([*Die._fields, *(f"{name}_pin_gbps" for name in DRAM_TYPES)])


def of_dram_type(values: Mapping[str, Any], figure: str) -> Any:
    """The constant such as `gddr6_pin_gbps` that belongs to each GPU's memory."""
    kinds = np.asarray(values["dram_type"])
    chosen = [(at, values[f"{name}_{figure}"]) for at, name in enumerate(DRAM_TYPES) if at in kinds]
    return sum(np.where(values["dram_type"] == at, constant, 0) for at, constant in chosen)


def process_scale(values: Mapping[str, Any]) -> Any:
    return (values["process_nm"] / REFERENCE_NM) ** values["process_area_exponent"]


def die_mm2(values: Mapping[str, Any]) -> Any:
    gpu = select(Die, values)
    narrow_lanes = gpu.fp16_per_clk + gpu.int32_add_per_clk + gpu.int32_mul_per_clk
    special_lanes = gpu.sfu_per_clk + gpu.convert_per_clk + gpu.lsu_per_clk
    lanes = gpu.fp32_per_clk + gpu.narrow_lane_share * narrow_lanes + gpu.special_lane_share * special_lanes
    lanes = lanes + gpu.texture_lane_share * gpu.texture_per_clk
    pipes_mm2 = gpu.lane_mm2 * lanes + gpu.fp64_lane_mm2 * gpu.fp64_per_clk + gpu.tensor_lane_mm2 * gpu.tensor_per_clk
    caches_kib = gpu.l1_pool_kib + gpu.tex_cache_kib + gpu.const_cache_kib
    shared_kib = (1 - gpu.l1_pool_includes_shared) * gpu.shared_per_sm_kib
    storage_mm2 = gpu.sm_kib_mm2 * (gpu.registers_per_sm / REGISTERS_PER_KIB + caches_kib + shared_kib)
    sm_mm2 = gpu.scheduler_mm2 * gpu.schedulers + pipes_mm2 + storage_mm2

    l2_bytes_per_clk = 1e3 * gpu.l2_gbs / gpu.clock_mhz
    l2_mm2 = gpu.l2_kib_mm2 * gpu.l2_kib + gpu.l2_port_mm2 * l2_bytes_per_clk

    # Drivers and pads do not shrink with the process.
    pins = 8 * gpu.dram_peak_gbs / of_dram_type(values, "pin_gbps")
    interface_mm2 = pins * np.where(gpu.dram_type >= DRAM_TYPES.index("hbm2"), gpu.hbm_pin_mm2, gpu.pin_mm2)
    return process_scale(values) * (gpu.sms * sm_mm2 + l2_mm2) + (interface_mm2 + gpu.other_mm2)
