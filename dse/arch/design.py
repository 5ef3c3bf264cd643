"""What a changed design costs. A real card keeps its published figures, and a variation differs by what changed."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from dse.arch import area, power
from dse.arch.fields import PRICES

Figures = Mapping[str, Any]

LEADERS = area.READ | power.READ | {"dram_gb", "leakage_share"}
FOLLOWERS = frozenset(["area_mm2", "idle_w", "tdp_w", "power_limit_w", *PRICES])
DIGITS = 3  # so that designs that cost the same are equal, whatever the rounding on the way


def followers(
    before: Figures, after: Figures, given: Collection[str], wanted: Collection[str] = FOLLOWERS
) -> dict[str, Any]:
    """`FOLLOWERS` of the design `after`, but for those that are `given`, and for prices if none is `wanted`."""
    if np.isnan(before["area_mm2"]).any():  # the first release's runs did not store what it takes
        return dict.fromkeys(FOLLOWERS.difference(given), np.float64(np.nan))
    # L2 keeps its width as the clock changes, so the area need not be worked out for each clock.
    unclocked = after if "l2_gbs" in given else {**after, **{name: before[name] for name in ("clock_mhz", "l2_gbs")}}
    die_before_mm2, die_after_mm2 = area.die_mm2(before), area.die_mm2(unclocked)
    # What the equations leave unexplained, such as SMs that are switched off, stays on the die.
    rest_mm2 = (before["area_mm2"] - die_before_mm2) * (area.process_scale(after) / area.process_scale(before))
    area_mm2 = np.round(np.maximum(die_after_mm2 + rest_mm2, _least_mm2(before, die_before_mm2, die_after_mm2)), DIGITS)

    idle_w = before["idle_w"] * (1 + after["leakage_share"] * (area_mm2 / before["area_mm2"] - 1))
    idle_w = after["idle_w"] if "idle_w" in given else idle_w
    load_w = np.maximum(0, before["tdp_w"] - before["idle_w"])
    unloaded_w = before["tdp_w"] - load_w + (idle_w - before["idle_w"])
    tdp_w = np.round(unloaded_w + load_w / power.design_load_w(before) * power.design_load_w(after), DIGITS)
    tdp_w = after["tdp_w"] if "tdp_w" in given else tdp_w
    found = {"area_mm2": area_mm2, "idle_w": idle_w, "tdp_w": tdp_w}
    found["power_limit_w"] = before["power_limit_w"] / before["tdp_w"] * tdp_w
    if any(name in wanted for name in PRICES):
        # Nobody sells another die, another memory or a higher clock at the card's price.
        is_sold = np.isclose(die_after_mm2, die_before_mm2, rtol=1e-9) & (after["clock_mhz"] <= before["clock_mhz"])
        is_sold = is_sold & (after["dram_gb"] == before["dram_gb"])
        found |= {name: np.where(is_sold, before[name], np.nan) for name in PRICES}
    return {name: np.asarray(value)[()] for name, value in found.items() if name not in given}


def _least_mm2(before: Figures, die_before_mm2: Any, die_after_mm2: Any) -> Any:
    """Where the equations overstate the real die, a far smaller design would else lose more than it has."""
    return die_after_mm2 * np.minimum(1, before["area_mm2"] / die_before_mm2) / 2
