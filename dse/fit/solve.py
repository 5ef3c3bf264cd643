"""The loss, and the search for the figures that make it least."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np
import polars as pl

from dse.fit.parameters import Parameter
from dse.fit.predictor import Predictor, Settings
from dse.model.traffic import Caches

# Each group's part of the loss. Within a group every kernel weighs the same.
GROUP_WEIGHTS = {
    "hopper": 28, "corpus": 294, "probes": 30, "generated": 50, "public": 12, "polybench": 15, "triton": 70,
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
# Of a figure's range, for derivatives. The first sees past the model's corners; float32 shows none below the second.
_STEPS = 3e-2, 2e-3
_MOST_MOVES, _LEAST_GAIN = 40, 3e-4
_DAMPINGS, _LENGTHS = 10.0 ** np.arange(-6, 1), (0.3, 1, 1.6, 2.5, 4)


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

    shares = (np.array([start[parameter] for parameter in parameters]) - low) / (high - low)
    for step in _STEPS:
        shares = _least_squares(residuals, shares.clip(0, 1), step)
    return settings(shares)


def _least_squares(residuals: Callable[[np.ndarray], np.ndarray], shares: np.ndarray, step: float) -> np.ndarray:
    """Levenberg and Marquardt's search between 0 and 1, which tries several moves for each dear set of derivatives.

    The model's corners make SciPy's shrink its trust region, and stop with 1 % of the loss still to gain.
    """

    def best_of(moves: Iterable[np.ndarray]) -> tuple[float, np.ndarray]:
        tried = ((float(np.square(residuals((shares + move).clip(0, 1))).sum()), move) for move in moves)
        return min(tried, key=lambda outcome: outcome[0])

    for _ in range(_MOST_MOVES):
        here, steps = residuals(shares), np.where(shares > 0.5, -step, step)
        slopes = np.array([(residuals(shares + move) - here) / move.sum() for move in np.diag(steps)])
        gradient = slopes @ here
        is_free = np.where(gradient > 0, shares > 0, shares < 1)
        if not gradient[is_free].any():
            break
        curvature = slopes @ slopes.T * np.outer(is_free, is_free)
        damper = np.eye(len(shares)) * curvature.diagonal().mean()
        _, move = best_of(np.linalg.solve(curvature + each * damper, -gradient * is_free) for each in _DAMPINGS)
        loss, move = best_of(length * move for length in _LENGTHS)
        gain = 1 - loss / (here @ here)
        shares = (shares + move * (gain > 0)).clip(0, 1)
        if gain < _LEAST_GAIN:
            break
    return shares
