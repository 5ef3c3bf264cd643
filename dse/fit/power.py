"""The energy of each unit from measured power, and that of each generation from its cards' design power."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import brentq

from dse.arch import catalog, power
from dse.arch.constants import HOME, OF_ENERGY
from dse.fit import parameters
from dse.fit.data import Times
from dse.fit.parameters import Parameter
from dse.fit.predictor import Settings
from dse.fit.solve import softened, solve
from dse.model import energy, extended

PROBE_WEIGHT = 0.4  # of a probe's launch, beside a whole kernel
# A launch that met the limit would have drawn some unknown power beyond it, between these shares of it.
CAPPED_SHARES = 1.08, 1.4


def constants_from(source: str) -> list[Parameter]:
    fitted = {name: constant.value for name, constant in OF_ENERGY.items() if constant.origin == f"fitted.{source}"}
    return list(parameters.of_constants(fitted))


class PowerLoss:
    """The error in the logarithm of each measured power. The times are the model's own."""

    def __init__(self, times: Times, measured: Path) -> None:
        readings = pl.read_csv(measured).rename({"kernel": "name"})
        known = times.points.with_row_index("point").join(readings, on=["name", "arch", "axes"], maintain_order="left")
        self.points = known.rename({"power_w": "measured_w", "sustained_s": "measured_sustained_s"})
        self._work, self._which = times.work, times.which[np.searchsorted(times.point, known["point"])]
        cards = [catalog.find(arch).values for arch in known["arch"]]
        self._values = {field: np.array([card[field] for card in cards]) for field in cards[0]}
        _, self._moved, self._block, self._timed = extended.predict(self._work, self._which, self._values)
        weight = (
            pl.when(group="probes")
            .then(PROBE_WEIGHT / pl.len().over("name", "axes"))
            .otherwise(1 / pl.len().over("name"))
        )
        weight = weight * ~pl.col("settles")  # these did not run on the data that was traced
        self.weights = known.select(weight / weight.sum()).to_series().to_numpy()

    def _inputs(self, settings: Settings) -> tuple[energy.Charge, energy.Supply]:
        values = self._values | {parameter.field: value for parameter, value in settings.items()}
        return extended.spending(self._work, self._which, self._moved, self._block, values)[1], energy.supply(values)

    def residuals(self, settings: Settings, weights: np.ndarray) -> np.ndarray:
        charge, supply = self._inputs(settings)
        power_w = energy.burst(charge, self._timed.time_s, self._timed.cycles, supply).energy_j / self._timed.time_s
        beyond_w = np.clip(power_w, *(share * supply.limit_w for share in CAPPED_SHARES))
        wanted_w = np.where(self.points["capped"], beyond_w, self.points["measured_w"])
        return np.sqrt(weights) * softened(np.log(power_w / wanted_w))

    def predicted(self, settings: Settings) -> pl.DataFrame:
        charge, supply = self._inputs(settings)
        steady = energy.repeated(self._block, charge, self._timed, extended.speeds_of(self._values), supply)
        return self.points.with_columns(**steady._asdict())


def cross_validated(loss: PowerLoss, figures: Sequence[Parameter], counted: np.ndarray, folds: int) -> pl.DataFrame:
    fold = np.array([zlib.crc32(name.encode()) % folds for name in loss.points["name"]])
    start = {each: sum(each.bounds) / 2 for each in figures}
    return pl.concat(
        loss.predicted(solve(loss, figures, start, counted & (fold != each))).filter(counted & (fold == each))
        for each in range(folds)
    )


def scores(points: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """In the errors, every kernel weighs the same. `median` is that of guessing the median power."""
    measured_w, is_foreseen = pl.col("measured_w"), pl.col("clock_share") < 1
    ratios = {
        "power": pl.col("power_w") / measured_w,
        "energy": pl.col("energy_j") / (measured_w * pl.col("measured_sustained_s")),
        "median": measured_w.median() / measured_w,
    }
    weight = 1 / pl.len().over(*keys, "name")
    errors = [
        ((abs(ratio - 1) * pl.col("weight")).sum() / pl.sum("weight")).alias(name) for name, ratio in ratios.items()
    ]
    counts = {"capped": pl.sum("capped"), "foreseen": is_foreseen.sum(), "both": (is_foreseen & pl.col("capped")).sum()}
    sizes = pl.n_unique("name").alias("kernels"), pl.len().alias("points")
    return points.with_columns(weight=weight).group_by(keys).agg(*sizes, *errors, **counts).sort(keys)


def from_design_power(constants: Mapping[str, float]) -> dict[Parameter, float]:
    """The load that takes Hopper's most powerful card to its `tdp_w`, and the scales at which it does so elsewhere.

    Lesser cards of a compute capability are often held well below what their chip could draw.
    """
    cards = sorted(
        catalog.resolve(catalog.ids()), key=lambda card: (card.values["tdp_w"], -card.values["dram_peak_gbs"])
    )
    flagships = {card.cc: card for card in cards}.values()

    def meeting_tdp(card: Mapping[str, float], field: str, most: float) -> float:
        return brentq(lambda x: power.design_load_w({**card, field: x}) + card["idle_w"] - card["tdp_w"], 0, most)

    home = next(card for card in flagships if card.generation == HOME)
    load = {"design_load_share": meeting_tdp({**home.values, **constants}, "design_load_share", 1)}
    found, scales = {}, []
    for card in flagships:
        (parameter,) = (each for each in parameters.fitted([card.id]) if each.field == "logic_energy_scale")
        scales.append(meeting_tdp({**card.values, **constants, **load}, parameter.field, parameter.bounds[1]))
        found[parameter] = scales[-1]
    exponent = np.polyfit(np.log([card.values["process_nm"] for card in flagships]), np.log(scales), 1)[0]
    return found | parameters.of_constants(load | {"process_energy_exponent": exponent})
