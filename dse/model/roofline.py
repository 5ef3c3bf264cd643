"""The roofline (Williams, Waterman and Patterson, 2009): the slower of arithmetic and compulsory traffic.

This is the baseline in its fairest form. Each pipe has its own roof, bandwidth is what a stream really reaches, data
that stays in L2 from the launch before comes at L2's rate, and the launch's own cost is added.
"""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from dse.arch.gpu import select
from dse.model.occupancy import Limits, Residency, residency
from dse.model.pipes import LEAST_FP64_PER_CLK, Pipes, fp64_instructions, tensor_cycles
from dse.model.timing import BOTTLENECKS
from dse.workload.record import LOCAL, SECTOR_BYTES, WARP_THREADS, Mix, Shape, Values, Workload


class Prediction(NamedTuple):
    residency: Residency
    time_s: Values
    cycles: Values
    bottleneck: Values
    dram_bytes: Values


def compulsory_bytes(work: Workload) -> tuple[np.ndarray, np.ndarray]:
    """What each launch of a batch reads and writes, with every sector counted once."""
    streams = work.streams
    blocks = np.maximum(1, work.shape.blocks[:, None] * streams.new_sectors[..., -1])
    bytes_per_sector = SECTOR_BYTES * blocks * (streams.route != LOCAL) * (1 - streams.l2_hits)
    read, written = (bytes_per_sector * curve[..., -1] for curve in (streams.load_sectors, streams.store_sectors))
    return read.sum(axis=-1), written.sum(axis=-1)


def predict(work: Workload, which: Values, values: Mapping[str, Values]) -> Prediction:
    """Workloads `which` of a batch on GPUs with these field values; the two broadcast together."""
    gpu = {name: np.float32(value) for name, value in values.items()}
    shape, mix = Shape(*(field[which] for field in work.shape)), Mix(*(field[which] for field in work.mix))
    read_bytes, written_bytes = (moved[which] for moved in compulsory_bytes(work))
    moved_bytes = read_bytes + written_bytes
    in_l2 = (shape.cold == 0) & (moved_bytes + shape.intervening_bytes <= gpu["l2_kib"] * 1024)
    dram_bytes = np.where(in_l2, 0, moved_bytes)
    reached_share = np.where(written_bytes > read_bytes / 2, gpu["dram_copy_share"], gpu["dram_read_share"])
    dram_gbs = gpu["dram_peak_gbs"] * reached_share * (1 - gpu["ecc"] * gpu["ecc_bandwidth_share"])

    pipes, hertz = select(Pipes, gpu), gpu["clock_mhz"] * 1e6
    block_cycle_s = shape.blocks / gpu["sms"] / hertz  # what one cycle of each block costs the launch
    lane_cycle_s = WARP_THREADS * block_cycle_s
    roofs_s = {
        "dram": dram_bytes / (dram_gbs * 1e9),
        "l2": in_l2 * moved_bytes / (gpu["l2_gbs"] * 1e9),
        "fp32": lane_cycle_s * (mix.fp32 / gpu["fp32_per_clk"] + mix.fp16 / gpu["fp16_per_clk"]),
        "fp64": lane_cycle_s * fp64_instructions(mix, pipes) / np.maximum(gpu["fp64_per_clk"], LEAST_FP64_PER_CLK),
        "integer": lane_cycle_s
        * np.maximum(mix.integer / gpu["int32_add_per_clk"], mix.multiply / gpu["int32_mul_per_clk"]),
        "sfu": lane_cycle_s * (mix.sfu / gpu["sfu_per_clk"] + mix.convert / gpu["convert_per_clk"]),
        "tensor": block_cycle_s * tensor_cycles(mix, pipes),
        "issue": block_cycle_s * mix.instructions / (gpu["issue_per_clk"] * gpu["dispatch_per_scheduler"]),
    }
    kernel_s = reduce(np.maximum, roofs_s.values())
    launch_s = np.where(shape.synchronize > 0, gpu["launch_latency_us"], gpu["launch_back_to_back_us"]) * 1e-6
    limits = {"launch": launch_s > kernel_s} | {name: roof_s == kernel_s for name, roof_s in roofs_s.items()}
    bottleneck = np.select(list(limits.values()), [BOTTLENECKS.index(name) for name in limits])
    resident = residency(shape, select(Limits, gpu))
    return Prediction(resident, kernel_s + launch_s, kernel_s * hertz, bottleneck, dram_bytes)
