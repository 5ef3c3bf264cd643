"""Micro-benchmarks of power."""

from collections.abc import Mapping

from dse.arch import power
from dse.device.bench import IN_FLIGHT, WARP, Bench

THREADS, TRIPS = 256, 2048


def figures(bench: Bench, gpu: Mapping[str, float]) -> dict[str, float]:
    """`gpu` has what else is known of the card, such as its clock."""
    device = bench.device
    awake_w = device.sustained(bench.prepare(bench.chip, "spin", 1, WARP, 1_000_000)).power_w

    # A quarter of the SMs stay under most cards' limits, and so at the full clock and voltage.
    blocks = max(1, bench.card.sms // 4)
    load = device.sustained(bench.prepare(bench.chip, "churn", blocks, THREADS, bench.data, TRIPS))
    fma_j = (load.power_w - awake_w) * load.sustained_s / (blocks * THREADS / WARP * TRIPS * 8 * IN_FLIGHT)
    voltage = power.voltage({**gpu, "clock_mhz": load.sm_mhz})
    scale = float(fma_j / (power.PJ * gpu["probe_fma_pj"] * voltage**2))
    idle_w = awake_w - float(power.clocks_w({**gpu, "logic_energy_scale": scale}))
    return {"logic_energy_scale": scale, "idle_w": idle_w}
