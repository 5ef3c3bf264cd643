"""The loss, and the search for the figures that make it least."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import polars as pl
from scipy.optimize import least_squares

from dse.fit.parameters import Parameter
from dse.fit.predictor import Predictor, Settings
from dse.model.traffic import Caches

# Each group's part of the loss. Within a group every kernel weighs the same.
GROUP_WEIGHTS = {
    "hopper": 28, "corpus": 291, "probes": 30, "generated": 50, "public": 12, "polybench": 15, "triton": 70,
    "asynchronous": 4,
}  # fmt: skip
WEIGHT = (
    pl.col("group").replace_strict(GROUP_WEIGHTS)
    / pl.col("name").n_unique().over("group")
    / pl.len().over("group", "name")
)
# Among the configurations of a real kernel's problem, users choose between the fast ones.
_SPEED = pl.min("measured_s").over("group", "name", "problem", "arch") / pl.col("measured_s")
_CHOICE = pl.when(pl.col("group").is_in(["hopper", "corpus", "triton", "asynchronous"])).then(_SPEED**2).otherwise(1)
RATIO_WEIGHT = 1.0  # of the ratios between one problem's configurations, beside the times themselves
NOISE = 0.02  # errors below this count as their square,
OUTLYING = 0.3  # and above this as their logarithm: they come from what the model lacks, which no constant mends
_STEP = 2e-3  # of a figure's range; float32 times show no smaller one
_MOST_STEPS = 40


class Residuals(Protocol):
    weights: np.ndarray

    def residuals(self, settings: Settings, weights: np.ndarray) -> np.ndarray: ...


class Loss:
    """The error in the logarithm of each time, and of its ratio to the others of its problem."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, points = predictor, predictor.times.points
        weight = WEIGHT * pl.col("choice") / pl.mean("choice").over("group", "name")
        self.weights = points.with_columns(choice=_CHOICE).select(weight / weight.sum()).to_series().to_numpy()
        # A program's two times are a problem too, so that its speedup is fitted.
        arch = pl.when(pl.col("group") != "polybench").then("arch")
        self._problem = (
            points.select(pl.struct("group", "name", "problem", arch).rank("dense") - 1).to_series().to_numpy()
        )
        self._measured = np.log(points["measured_s"].to_numpy())

    def residuals(self, settings: Settings, weights: np.ndarray) -> np.ndarray:
        """Their squares add up to the loss."""
        errors = np.log(self.predictor.time_s(settings)) - self._measured
        ratios = errors - (np.bincount(self._problem, errors) / np.bincount(self._problem))[self._problem]
        return np.concatenate([np.sqrt(weights) * softened(errors), np.sqrt(RATIO_WEIGHT * weights) * softened(ratios)])

    def __call__(self, settings: Settings) -> float:
        return float(np.square(self.residuals(settings, self.weights)).sum())


def softened(errors: np.ndarray) -> np.ndarray:
    size = np.hypot(errors, NOISE) - NOISE
    return np.sign(errors) * np.sqrt(OUTLYING * np.log1p(size / OUTLYING))


def solve(
    loss: Residuals, parameters: Sequence[Parameter], start: Settings, counted: np.ndarray | bool = True
) -> Settings:
    """`start` with new values for these parameters. Only the points that are `counted` enter the loss."""
    # Those of the caches come last, so that the others' derivatives share one traffic step.
    parameters = sorted(parameters, key=lambda parameter: parameter.field in Caches._fields)
    low, high = np.array([parameter.bounds for parameter in parameters], float).T

    def settings(shares: np.ndarray) -> Settings:
        return {**start, **dict(zip(parameters, (low + shares * (high - low)).tolist(), strict=True))}

    def residuals(shares: np.ndarray) -> np.ndarray:
        return loss.residuals(settings(shares), loss.weights * counted)

    def derivatives(shares: np.ndarray) -> np.ndarray:
        here, steps = residuals(shares), np.where(shares > 0.5, -_STEP, _STEP)
        return np.array([(residuals(shares + move) - here) / move.sum() for move in np.diag(steps)]).T

    first = (np.array([start[parameter] for parameter in parameters]) - low) / (high - low)
    first = first.clip(1e-3, 1 - 1e-3)
    # The figures differ a thousandfold in what they earn, and unscaled the search stalls on those that earn most.
    found = least_squares(residuals, first, derivatives, (0, 1), ftol=2e-4, x_scale="jac", max_nfev=_MOST_STEPS)
    return settings(found.x)
