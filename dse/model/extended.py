"""The extended model under NumPy: occupancy, traffic and timing, with every intermediate kept."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dse.arch.gpu import select
from dse.model import energy
from dse.model.demand import Demand, demand
from dse.model.occupancy import Limits, Residency, residency
from dse.model.pipes import Pipes
from dse.model.timing import Rates, Speeds, Timing, speeds, timing
from dse.model.traffic import Caches, Traffic, traffic
from dse.workload.record import Mix, Path, Requests, Shape, Values, Workload


class Prediction(NamedTuple):
    residency: Residency
    traffic: Traffic
    demand: Demand
    timing: Timing


def demands(work: Workload, which: Values, values: Mapping[str, Values]) -> tuple[Residency, Traffic, Demand]:
    """Every step but the last. Each is computed only over the dimensions of the fields that it reads."""
    gpu = _float32(values)
    shape, mix = Shape(*(f[which] for f in work.shape)), Mix(*(f[which] for f in work.mix))
    path, requests = Path(*(f[which] for f in work.path)), Requests(*(f[which] for f in work.requests))
    resident = residency(shape, select(Limits, gpu))
    moved = traffic(work, which, resident, select(Caches, gpu))
    return resident, moved, demand(shape, mix, path, requests, resident, moved, select(Pipes, gpu))


def predict(work: Workload, which: Values, values: Mapping[str, Values]) -> Prediction:
    """Workloads `which` of a batch on GPUs with these field values; the two broadcast together."""
    resident, moved, block = demands(work, which, values)
    return Prediction(resident, moved, block, timing(block, speeds_of(values)))


def speeds_of(values: Mapping[str, Values]) -> Speeds:
    return speeds(Rates(*(np.asarray(field, np.float32) for field in select(Rates, values))))


def spending(
    work: Workload, which: Values, moved: Traffic, block: Demand, values: Mapping[str, Values]
) -> tuple[energy.Units, energy.Charge]:
    gpu = energy.Tariff(*(np.asarray(field, np.float32) for field in select(energy.Tariff, values)))
    mix, requests = Mix(*(f[which] for f in work.mix)), Requests(*(f[which] for f in work.requests))
    shape = Shape(*(f[which] for f in work.shape))
    units = energy.units(shape, mix, requests, moved, block, gpu)
    return units, energy.charge(units, shape, moved, block, gpu)


@np.errstate(all="ignore")
def repeated(work: Workload, which: Values, values: Mapping[str, Values]) -> tuple[energy.Sustained, dict[str, Values]]:
    """Each launch while it repeats, and the joules of each part of the board."""
    _, moved, block, timed = predict(work, which, values)
    units, charge = spending(work, which, moved, block, values)
    supply = energy.supply(values)
    result = energy.repeated(block, charge, timed, speeds_of(values), supply)
    return result, energy.parts_j(units, block, charge, timed, result, supply)


def _float32(values: Mapping[str, Values]) -> dict[str, np.ndarray]:
    return {name: np.asarray(value, np.float32) for name, value in values.items()}


def kernel_s(time_s: Values, cycles: Values, launches: Values, values: Mapping[str, Values]) -> Values:
    """The launches' own durations, without the gaps between them."""
    seconds_per_cycle = np.float32(1e-6) / np.asarray(values["clock_mhz"], np.float32)
    overhead_s = np.float32(1e-6) * np.asarray(values["kernel_overhead_us"], np.float32)
    return np.minimum(time_s, cycles * seconds_per_cycle + launches * overhead_s)


class Copies(NamedTuple):
    """What a kernel's launches have around them."""

    to_device: Values = 0.0  # bytes, from pinned host memory
    to_host: Values = 0.0
    on_device: Values = 0.0  # bytes that copies within the device and memsets read and write
    copies: Values = 0.0  # to and from the host; at least one for each direction that has bytes


def copy_times_s(moved: Copies, values: Mapping[str, Values]) -> tuple[Values, Values]:
    """Before the launches, and after them."""
    link_bytes_per_s = values["pcie_peak_gbs"] * values["pcie_share"] * 1e9
    latency_s = values["copy_latency_us"] * 1e-6
    copies_out = np.greater(moved.to_host, 0) * np.maximum(1, moved.copies * np.equal(moved.to_device, 0))
    copies_in = np.maximum(np.greater(moved.to_device, 0), np.subtract(moved.copies, copies_out))
    on_device_s = moved.on_device / (values["dram_peak_gbs"] * values["dram_copy_share"] * 1e9)
    before_s = copies_in * latency_s + moved.to_device / link_bytes_per_s + on_device_s
    return before_s, copies_out * latency_s + moved.to_host / link_bytes_per_s
