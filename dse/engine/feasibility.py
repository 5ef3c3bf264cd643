"""Where a run's designs go beyond what has been built."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dse.arch import catalog, design, vary
from dse.cache import code_digest, digest, kept_as_json
from dse.store.folder import RunFolder

READ = ("area_mm2", "reticle_mm2", "clock_mhz", "process_nm", "power_limit_w", "idle_w")
_MARGIN = 1.02  # a measured clock may lie just above its data sheet's
_MOST_ENDS = 12  # axes whose ends are all tried together


@cache
def _top_clocks_mhz() -> dict[float, float]:
    """By process. What a coarser one has reached, a finer one can."""

    def found() -> list[tuple[float, float]]:
        cards = [gpu.values for gpu in catalog.resolve(catalog.ids())]
        nodes = sorted({card["process_nm"] for card in cards})
        return [(nm, max(card["clock_mhz"] for card in cards if card["process_nm"] >= nm)) for nm in nodes]

    figures = map(Path.read_bytes, sorted(catalog.FOLDER.rglob("*.toml")))  # building every card takes far longer
    return dict(kept_as_json("clocks", digest(code_digest("arch/*.py", "engine/feasibility.py"), *figures), found))


def top_clock_mhz(process_nm: Any) -> np.ndarray:
    tops = _top_clocks_mhz()
    return np.interp(process_nm, list(tops), list(tops.values()))


def excesses(gpus: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Whether each of these GPUs is past the reticle, and past its process's clocks."""
    return {
        "reticle": gpus["area_mm2"] > gpus["reticle_mm2"],
        "clock": gpus["clock_mhz"] > _MARGIN * top_clock_mhz(gpus["process_nm"]),
    }


def design_warnings(run: RunFolder) -> Iterator[str]:
    """Costs rise or fall steadily along each axis, so its two ends tell."""
    costly = [field for field in run.vary if vary.moved(field) & {*design.LEADERS, *READ}][:_MOST_ENDS]
    ends = ([run.vary[field].min(), run.vary[field].max()] for field in costly)
    changes = dict(zip(costly, np.meshgrid(*ends, sparse=True), strict=True))
    found: dict[str, list[str]] = {}
    for gpu in run.gpus:
        if not changes and gpu.origins["clock_mhz"].kind != "user" and gpu.origins["area_mm2"].kind == "published":
            continue
        values = vary.apply(gpu.values, changes)
        past, area_mm2, top_mhz = excesses(values), np.max(values["area_mm2"]), top_clock_mhz(values["process_nm"])
        is_starved = values["power_limit_w"] <= values["idle_w"]
        checks = {
            "pass the largest die that can be made": (
                past["reticle"],
                f"{area_mm2:,.0f} of {np.min(values['reticle_mm2']):,.0f} mm2",
            ),
            "pass the highest clock that their process has reached": (past["clock"], f"{np.min(top_mhz):,.0f} MHz"),
            "have a power limit within their idle power, and so no energy": (
                is_starved,
                f"{np.max(values['idle_w']):.0f} W",
            ),
        }
        for words, (is_so, figure) in checks.items():
            if np.any(is_so):
                found.setdefault(words, []).append(f"{gpu.id} ({figure})")
    for words, gpus in found.items():
        yield f"some designs {words}: {', '.join(gpus)}"
