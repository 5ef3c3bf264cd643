"""The area of each part of a die, from the areas of whole ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from dse.arch import area, catalog, vary
from dse.arch.fields import DRAM_TYPES
from dse.fit.parameters import Parameter
from dse.fit.predictor import Settings
from dse.fit.solve import solve

# Nineteen dies cannot tell parts apart that always grow together, so each figure leans to the middle of its bounds.
LEANING = 0.01


class AreaLoss:
    def __init__(self, measured: Path) -> None:
        self.dies = pl.read_csv(measured, schema_overrides={"cc": pl.String})
        wholes = []
        for die in self.dies.iter_rows(named=True):
            card = catalog.capability(die["cc"]).values
            figures = {name: die[name] for name in ("process_nm", "sms", "l2_kib")}
            figures["l2_gbs"] = card["l2_gbs"] * die["sms"] / card["sms"]
            figures["dram_type"] = DRAM_TYPES.index(die["dram_type"])
            figures["dram_peak_gbs"] = die["bus_bits"] * card[f"{die['dram_type']}_pin_gbps"] / 8
            wholes.append(vary.linked(card, figures))
        self._values = {field: np.array([whole[field] for whole in wholes]) for field in area.READ}
        self.weights = np.full(self.dies.height, 1 / self.dies.height)

    def ratios(self, settings: Settings) -> np.ndarray:
        values = self._values | {parameter.field: value for parameter, value in settings.items()}
        return area.die_mm2(values) / self.dies["area_mm2"].to_numpy()

    def residuals(self, settings: Settings, weights: np.ndarray) -> np.ndarray:
        leanings = [np.log(value / np.sqrt(np.prod(parameter.bounds))) for parameter, value in settings.items()]
        return np.append(np.sqrt(weights) * np.log(self.ratios(settings)), LEANING * np.array(leanings))


def fit(loss: AreaLoss, figures: Sequence[Parameter], counted: np.ndarray | bool = True) -> Settings:
    return solve(loss, figures, {each: float(np.sqrt(np.prod(each.bounds))) for each in figures}, counted)


def each_left_out(loss: AreaLoss, figures: Sequence[Parameter]) -> pl.DataFrame:
    dies = np.arange(loss.dies.height)
    errors = [loss.ratios(fit(loss, figures, dies != die))[die] - 1 for die in dies]
    return loss.dies.select("die", "area_mm2", error=pl.Series(errors))
