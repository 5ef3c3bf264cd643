"""Fills the tables of model.md and energy.md that come from the code: the figures of one launch, and the constants."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from dse.arch import catalog
from dse.arch.constants import OF_ENERGY, OF_TIME, Constant
from dse.arch.gpu import select
from dse.model.extended import predict
from dse.model.timing import Rates, block_latency_cycles, speeds
from dse.spec.load import load
from dse.spec.space import spaces
from dse.trace.build import build
from dse.workload.record import stack

PAGE = Path(__file__).resolve().with_name("model.md")
SWEEP = PAGE.parents[1] / "benchmarks" / "hopper" / "stencil2d.toml"
ARCH, AT = "h100-sxm", {"R": 1, "n": 8192, "bx": 32, "by": 8}


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _figures(figures: dict[str, float]) -> list[list[str]]:
    return [list(figures), [_rounded(np.ravel(value)[0]) for value in figures.values()]]


def tables() -> dict[str, list[list[str]]]:
    gpu, (space,) = catalog.find(ARCH), spaces(load(SWEEP)).values()
    ((launch, _),) = space.steps(AT, gpu.values)
    work = build([launch], [gpu.cc_number])[0][gpu.cc_number].workload
    resident, traffic, block, timed = predict(stack([work]), np.zeros(1, int), gpu.values)
    measured_s = pl.read_csv(SWEEP.with_suffix(".csv")).filter(arch=ARCH, **AT)["time_s"].item()
    n = block.sm_blocks * block.warps
    steps = {
        "counts": {
            "Blocks": work.shape.blocks,
            "Warps in each": resident.warps,
            "A block's instructions": work.mix.instructions,
            "Its loads": work.requests.global_loads,
            "Its stores": work.requests.global_stores,
            "A warp's rounds": work.path.rounds,
        },
        "occupancy": {"k": block.sm_blocks, "N": n, "B": block.wave_blocks, "Full waves": block.full_waves},
        "traffic": {
            "Sectors that a block loads": traffic.load_sectors,
            "From L2": traffic.l2_read_sectors,
            "Bytes from DRAM": traffic.dram_read_bytes,
            "Bytes to DRAM": traffic.dram_write_bytes,
            "Rounds that leave the SM": traffic.l2_rounds,
            "That reach DRAM": traffic.dram_rounds,
        },
        "demand": {
            "Cycles of issue": block.issue_cycles,
            "Of L1": block.l1_cycles,
            "Of the port": block.port_cycles,
            "Of the chain": block.chain_cycles,
            "Latency": block_latency_cycles(block, speeds(select(Rates, gpu.values))),
        },
        "timing": {
            "MWP": timed.mwp,
            "CWP": timed.cwp,
            "N / MWP": n / timed.mwp,
            "N / CWP": n / timed.cwp,
            "Cycles": timed.cycles,
            "Time, us": timed.time_s * 1e6,
            "Measured, us": measured_s * 1e6,
        },
    }
    constants = {"constants": _constants(OF_TIME), "energy": _constants(OF_ENERGY)}
    return {name: _figures(figures) for name, figures in steps.items()} | constants


def _constants(constants: dict[str, Constant]) -> list[list[str]]:
    rows = [
        [f"`{name}`", f"{value:g} {unit}", "{:,} to {:,}".format(*bounds), origin, meaning]
        for name, (value, unit, bounds, origin, meaning) in constants.items()
    ]
    return [["Constant", "Value", "Bounds", "Origin", "Meaning"], *rows]


def filled(page: str) -> str:
    """Each table follows a comment with its name."""
    found = tables()

    def table(match: re.Match) -> str:
        head, *rows = found[match[2]]
        return match[1] + "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))

    return re.sub(r"(<!-- generated: (\w+) -->\n\n)(?:\|.*\n)*", table, page)


if __name__ == "__main__":
    for page in (PAGE, PAGE.with_name("energy.md")):
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
