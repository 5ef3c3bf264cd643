"""From the local GPU to a GPU file."""

import logging
from collections.abc import Mapping

from dse.arch import catalog
from dse.arch.files import PCIE_PEAK_GBS, gpu_file_text
from dse.arch.gpu import Origin
from dse.device import power
from dse.device.bench import Bench
from dse.device.driver import Card, Device
from dse.device.mechanisms import MECHANISMS
from dse.errors import DseError

HEADING = "Written by `dse calibrate`. What is not listed comes from the catalog."
REPORTED = Origin("published", "driver")
MEASURED = Origin("measured", "calibrate")
INFERRED = Origin("estimated", "calibrate")


def calibrate(device: Device) -> str:
    """Run every micro-benchmark, and give the text of a GPU file."""
    catalog.known_capability(device.card.cc)
    bench = Bench(device)
    measured = {name: value for mechanism in MECHANISMS for name, value in mechanism(bench)}
    base = catalog.find(known) if (known := catalog_id(device.card)) else catalog.capability(device.card.cc)
    try:
        limits = {"tdp_w": device.meter.default_limit_w, "power_limit_w": device.meter.limit_w}
        measured |= power.figures(bench, {**base.values, "sms": device.card.sms, "clock_mhz": measured["clock_mhz"]})
    except DseError as error:
        logging.getLogger("dse").warning(f"power comes from the catalog: {error}")
        limits = {}
    return gpu_file(device.card, measured, limits)


def catalog_id(card: Card) -> str | None:
    """The catalog's entry for this very card, if it has one."""
    same = [gpu.id for gpu in catalog.named(card.name) if gpu.cc == card.cc and gpu.values["sms"] == card.sms]
    return same[0] if len(same) == 1 else None


def gpu_file(card: Card, measured: Mapping[str, float], limits: Mapping[str, float] | None = None) -> str:
    reported: dict[str, float | str] = {
        "sms": card.sms,
        "dram_gb": round(card.memory_bytes / 2**30, 1),
        "dram_peak_gbs": round(card.dram_peak_gbs, 1),
        "ecc": "on" if card.ecc else "off",
        "l2_kib": card.l2_bytes // 1024,
        "copy_engines": min(card.copy_engines, 2),  # the host link has only two directions
        **(limits or {}),
    }
    figures = {name: (value, REPORTED) for name, value in reported.items()}
    for name, value in measured.items():
        if value > 0:
            figures[name] = (_rounded(value), MEASURED)
        else:
            logging.getLogger("dse").warning(f"{name} was lost in the noise and is left out; is the GPU busy?")

    # The driver does not name the link, so take the slowest that can carry what was measured.
    link_gbs = _rounded(measured["pcie_measured_gbs"])
    peak_gbs = min((peak for peak in PCIE_PEAK_GBS.values() if peak >= link_gbs), default=link_gbs)
    figures["pcie_peak_gbs"] = (peak_gbs, INFERRED)

    base = catalog_id(card)
    return gpu_file_text(HEADING, {"name": card.name, **({"base": base} if base else {"cc": card.cc})}, figures)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
