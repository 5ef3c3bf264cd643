"""Power and energy, after Hong and Kim (ISCA 2010): idle power, plus each unit's work times its energy.

Logic's energy goes with the square of the voltage, which follows the clock. Where the power would pass the board's
limit, the clock falls until it meets it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dse.arch import power
from dse.model.demand import SECTOR_BYTES, Demand
from dse.model.ops import equation, f32, maximum, minimum, sqrt, where
from dse.model.pipes import LINE_BYTES, ONE, TINY, WARP, ZERO
from dse.model.timing import Speeds, Timing, timing
from dse.model.traffic import Traffic
from dse.workload.record import Mix, Requests, Shape, Values

HALF, NO_VALUE = f32(0.5), f32(np.nan)
WORST = f32(3e38)  # of a launch that runs but has no energy


class Tariff(NamedTuple):
    sms: Values
    # The model's constants
    sm_active_pj: Values
    instruction_pj: Values
    fp32_pj: Values
    fp16_pj: Values
    fp64_pj: Values
    integer_pj: Values
    sfu_pj: Values
    tensor_pj: Values
    tensor_narrow_pj: Values
    tensor_fp64_pj: Values
    tensor_async_pj: Values
    request_pj: Values
    request_byte_pj: Values
    pass_pj: Values
    texture_pj: Values
    constant_pj: Values
    link_sector_pj: Values
    l2_slot_pj: Values
    dram_scatter_energy: Values
    computed_toggle_share: Values
    moved_toggle_share: Values


class Units(NamedTuple):
    """What one block spends in each part of the logic, in the constants' picojoules."""

    issue: Values
    fp32: Values
    fp64: Values
    integer: Values
    sfu: Values
    tensor: Values
    l1: Values
    texture: Values
    constant: Values
    l2: Values


class Charge(NamedTuple):
    """What a launch spends, in units that no clock or voltage changes."""

    logic_pj: Values
    active_pj_per_cycle: Values
    dram_bytes: Values
    dear_dram_bytes: Values  # as dear as so many in a stream


class Supply(NamedTuple):
    logic_j_per_pj: Values
    dram_j_per_byte: Values
    waking_j: Values  # for each root of bytes times seconds
    # At a share of the clock, the voltage's share is the greater of a floor and a line.
    least_voltage: Values
    stopped_voltage: Values
    voltage_slope: Values
    # These follow the size of the design, and the others only its clock and its memory.
    idle_w: Values
    clocks_w: Values
    limit_w: Values


OF_THE_SIZE = Supply._fields.index("idle_w")


class Burst(NamedTuple):
    """A launch at the full clock."""

    energy_j: Values
    logic_j: Values
    dram_j: Values


class Sustained(NamedTuple):
    """A launch that repeats."""

    power_w: Values
    energy_j: Values
    sustained_s: Values
    clock_share: Values


class Stretch(NamedTuple):
    """How a launch's time follows the clock."""

    launch_s: Values
    kernel_s: Values
    slowed_fourth: Values  # the fourth power of how many times longer the kernel takes at half the clock


def _toggled(share: Values, activity: Values) -> Values:
    """Of the energy with random data, of which this share goes to the bits that change."""
    return ONE + share * (activity - ONE)


def units(shape: Shape, mix: Mix, requests: Requests, traffic: Traffic, block: Demand, gpu: Tariff) -> Units:
    lanes = mix.thread_instructions / maximum(WARP * mix.instructions, TINY)
    real_lanes = lanes * _toggled(gpu.computed_toggle_share, shape.real_activity)
    integer_lanes = lanes * _toggled(gpu.computed_toggle_share, shape.integer_activity)
    # Shared memory and tensor cores get what was loaded, or what was computed.
    staged_activity = maximum(shape.data_activity, shape.real_activity)
    # The zeros of a sparse matrix are skipped.
    done_share = ONE - HALF * mix.sparse_macs / maximum(mix.tensor_macs, TINY)
    plain_macs = maximum(ZERO, mix.tensor_macs - mix.narrow_macs - mix.async_macs)
    macs_pj = gpu.tensor_pj * plain_macs + gpu.tensor_narrow_pj * mix.narrow_macs + gpu.tensor_async_pj * mix.async_macs
    tensor_pj = done_share * macs_pj + gpu.tensor_fp64_pj * mix.fp64_tensor_macs
    accesses = requests.global_loads + requests.global_stores + requests.local_loads + requests.local_stores
    passes = requests.l1_passes + requests.shared_passes + mix.shuffles
    passes = passes + (mix.operand_bytes + requests.bulk_bytes + requests.remote_bytes) / LINE_BYTES
    lane_bytes = requests.useful_bytes + LINE_BYTES * requests.shared_ideal_passes
    banks_pj = gpu.request_byte_pj * lane_bytes + gpu.pass_pj * passes
    link_pj = gpu.link_sector_pj * (traffic.l2_read_sectors + traffic.l2_write_sectors)
    return Units(
        issue=gpu.instruction_pj * mix.instructions,
        fp32=real_lanes * (gpu.fp32_pj * mix.fp32 + gpu.fp16_pj * mix.fp16),
        fp64=real_lanes * gpu.fp64_pj * mix.fp64,
        integer=integer_lanes * gpu.integer_pj * (mix.integer + mix.multiply),
        sfu=real_lanes * gpu.sfu_pj * (mix.sfu + mix.convert),
        tensor=_toggled(gpu.computed_toggle_share, staged_activity) * tensor_pj,
        l1=gpu.request_pj * accesses + _toggled(gpu.moved_toggle_share, staged_activity) * banks_pj,
        texture=gpu.texture_pj * (requests.texture_fetches + requests.texture_replays),
        constant=gpu.constant_pj * (requests.constant_passes + requests.constant_uniform_loads),
        l2=_toggled(gpu.moved_toggle_share, shape.data_activity) * link_pj
        + gpu.l2_slot_pj * block.l2_bytes / SECTOR_BYTES,
    )


def charge(spent: Units, shape: Shape, traffic: Traffic, block: Demand, gpu: Tariff) -> Charge:
    dram_bytes = traffic.dram_read_bytes + traffic.dram_write_bytes
    toggled_bytes = _toggled(gpu.moved_toggle_share, shape.data_activity) * dram_bytes
    return Charge(
        logic_pj=block.blocks * sum(spent),
        active_pj_per_cycle=gpu.sm_active_pj * minimum(block.blocks, gpu.sms),
        dram_bytes=block.blocks * dram_bytes,
        dear_dram_bytes=block.blocks * (toggled_bytes + gpu.dram_scatter_energy * traffic.dram_scattered_bytes),
    )


def supply(values: Mapping[str, Values]) -> Supply:
    voltage = power.voltage(values)
    slope = values["voltage_slope"] * values["clock_mhz"] / values["rated_clock_mhz"]
    moving_j, waking_j = power.dram_j_per_byte(values)
    gpu = Supply(
        idle_w=values["idle_w"],
        clocks_w=power.clocks_w(values),
        limit_w=values["power_limit_w"],
        logic_j_per_pj=power.logic_j_per_pj(values),
        dram_j_per_byte=moving_j,
        waking_j=waking_j * np.sqrt(1e9 * values["dram_peak_gbs"]),
        least_voltage=values["least_voltage_share"] / voltage,
        stopped_voltage=(power.unfloored_voltage(values) - slope) / voltage,
        voltage_slope=slope / voltage,
    )
    return Supply(*(np.asarray(field, np.float32) for field in gpu))


@equation
def burst(spent: Charge, time_s: Values, cycles: Values, gpu: Supply) -> Burst:
    logic_j = gpu.logic_j_per_pj * (spent.logic_pj + spent.active_pj_per_cycle * cycles)
    dram_j = gpu.dram_j_per_byte * spent.dear_dram_bytes + gpu.waking_j * sqrt(spent.dram_bytes * time_s)
    return Burst((gpu.idle_w + gpu.clocks_w) * time_s + (logic_j + dram_j), logic_j, dram_j)


@equation
def least_cycles(block: Demand, gpu: Speeds) -> Values:
    """A bound that is quick to find, with room for rounding."""
    timed = timing(block, gpu)
    return f32(0.999) * maximum(block.heaviest_cycles, maximum(timed.l2, timed.dram))


@equation
def _fourth(x: Values) -> Values:
    return (x * x) * (x * x)


@equation
def _at_half_the_clock(gpu: Speeds) -> Speeds:
    """DRAM and the timers keep their pace. All else on the chip, which comes later in the record, keeps its cycles."""
    dram_latency_cycles = maximum(gpu.l2_latency_cycles, HALF * gpu.dram_latency_cycles)
    return Speeds(
        gpu.seconds_per_cycle / HALF,
        HALF * gpu.cycles_per_ns,
        gpu.l2_cycles_per_byte,
        HALF * gpu.dram_cycles_per_byte,
        gpu.l2_latency_cycles,
        dram_latency_cycles,
        *gpu[6:],
    )


@equation
def stretch(block: Demand, timed: Timing, gpu: Speeds) -> Stretch:
    slowed = timing(block, _at_half_the_clock(gpu)).cycles / (HALF * timed.cycles)
    return Stretch(timed.launch * gpu.seconds_per_cycle, timed.cycles * gpu.seconds_per_cycle, _fourth(slowed))


@equation
def stretched_s(launch: Stretch, clock_share: Values) -> Values:
    """Between the full clock and half of it, by the timing step's own norm. Below that, all slows with the clock."""
    period = ONE / clock_share
    way = minimum(ONE, (_fourth(period) - ONE) * f32(1 / 15))
    slowing = sqrt(sqrt(ONE + way * (launch.slowed_fourth - ONE))) * maximum(ONE, HALF * period)
    return launch.launch_s + launch.kernel_s * slowing


@equation
def energy_share(clock_share: Values, gpu: Supply) -> Values:
    """Of logic's energy at the full clock."""
    voltage = maximum(gpu.least_voltage, gpu.stopped_voltage + gpu.voltage_slope * clock_share)
    return voltage * voltage


Bracket = tuple[Values, Values, Values]  # a share of the clock, its power, and that at the bracket's upper end


@equation
def _halved(bracket: Bracket, half: Values, full: Burst, launch: Stretch, gpu: Supply) -> Bracket:
    low, low_w, high_w = bracket
    middle = low + half
    share = energy_share(middle, gpu)
    work_w = (share * full.logic_j + full.dram_j) / stretched_s(launch, middle)
    middle_w = gpu.idle_w + share * middle * gpu.clocks_w + work_w
    fits = middle_w <= gpu.limit_w
    return where(fits, middle, low), where(fits, middle_w, low_w), where(fits, high_w, middle_w)


@equation
def sustained(full: Burst, time_s: Values, launch: Stretch, gpu: Supply) -> Sustained:
    full_w = full.energy_j / time_s
    # Bisection, written out so that the vector loop has no branch, and then a straight line.
    bracket = _halved((ZERO, gpu.idle_w, full_w), f32(1 / 2), full, launch, gpu)
    bracket = _halved(_halved(bracket, f32(1 / 4), full, launch, gpu), f32(1 / 8), full, launch, gpu)
    low, low_w, high_w = _halved(bracket, f32(1 / 16), full, launch, gpu)
    is_capped = full.energy_j > gpu.limit_w * time_s
    clock_share = where(is_capped, low + f32(1 / 16) * (gpu.limit_w - low_w) / (high_w - low_w), ONE)
    sustained_s = where(is_capped, maximum(time_s, stretched_s(launch, clock_share)), time_s)
    sustained_s = where(gpu.limit_w > gpu.idle_w, sustained_s, NO_VALUE)
    energy_j = where(is_capped, gpu.limit_w * sustained_s, full.energy_j)
    return Sustained(minimum(full_w, gpu.limit_w), energy_j, sustained_s, clock_share)


@equation
def repeated(block: Demand, spent: Charge, timed: Timing, speeds: Speeds, gpu: Supply) -> Sustained:
    return sustained(burst(spent, timed.time_s, timed.cycles, gpu), timed.time_s, stretch(block, timed, speeds), gpu)


@equation
def outlay(energy_j: Values, sustained_s: Values, with_delay: bool) -> Values:
    """What an objective makes least. Energy times time comes as its root, which grows with the work as energy does."""
    return sqrt(energy_j) * sqrt(sustained_s) if with_delay else energy_j


@equation
def loss(energy_j: Values, sustained_s: Values, work: Values, with_delay: bool) -> Values:
    """Lower is better. `work` is NaN where a kernel does not state it."""
    spent = outlay(energy_j, sustained_s, with_delay)
    return where(spent >= ZERO, where(work >= ZERO, -work / maximum(TINY * TINY, spent), spent), WORST)


def parts_j(
    spent: Units, block: Demand, charged: Charge, timed: Timing, result: Sustained, gpu: Supply
) -> dict[str, Values]:
    """Where the energy goes."""
    full = burst(charged, timed.time_s, timed.cycles, gpu)
    share = energy_share(result.clock_share, gpu)
    j_per_pj = share * gpu.logic_j_per_pj
    clocks_j = share * result.clock_share * gpu.clocks_w * result.sustained_s
    parts = {name: j_per_pj * block.blocks * pj for name, pj in spent._asdict().items()}
    parts |= {"dram": full.dram_j, "clocks": clocks_j + j_per_pj * charged.active_pj_per_cycle * timed.cycles}
    parts["idle"] = gpu.idle_w * result.sustained_s
    # The clock was found to about a thousandth.
    return {name: part * (result.energy_j / sum(parts.values())) for name, part in parts.items()}
