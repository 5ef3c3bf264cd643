"""The energy of a program's configurations, and what each has of the run's objective."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dse.arch import power
from dse.engine.gpus import gpu_figures
from dse.engine.models import why_no_energy
from dse.engine.outdated import NotStoredError, has_only_winners, is_outdated, lost_columns
from dse.errors import InputError
from dse.spec.suggest import unknown
from dse.store.columns import ENERGY, OBJECTIVES
from dse.store.folder import RunFolder

if TYPE_CHECKING:  # `dse pareto` mostly does without it
    import polars as pl

_AWAKE = ("idle_w", "power_limit_w", *power.Board._fields)


def no_energy(run: RunFolder) -> str | None:
    """Why the run has no energy, if it has none."""
    if is_outdated(run) and ("energy_j" in lost_columns(run) or "idle_w" not in run.gpu_fields):
        return str(NotStoredError(run, "energy"))
    return why_no_energy(run.model, run.columns)


def judged(run: RunFolder, objective: str | None) -> RunFolder:
    """The run, with this as the meaning of best. With none, it keeps that of its sweep."""
    if objective is None or objective == run.objective:
        return run
    if objective not in OBJECTIVES:
        raise InputError(unknown("--objective", objective, OBJECTIVES))
    if objective != "time" and (cause := no_energy(run)):
        raise InputError(f"--objective {objective}: {cause}")
    if has_only_winners(run):
        raise InputError(f"--objective {objective}: {NotStoredError(run, 'the launches that are best by it')}")
    other = copy.copy(run)
    other.objective = objective
    return other


def outlay(objective: str, time_s: pl.Expr, energy_j: pl.Expr, sustained_s: pl.Expr) -> pl.Expr:
    """Energy times time comes as its root, which grows with the work as the other two do."""
    return {"time": time_s, "energy": energy_j, "edp": (energy_j * sustained_s).sqrt()}[objective]


def awake_w(run: RunFolder, gpus: pl.Series) -> pl.Series:
    """The power of a board that waits for work."""
    import polars as pl

    figures = gpu_figures(run, gpus.to_numpy(), _AWAKE)
    return pl.Series(np.minimum(figures["idle_w"] + power.clocks_w(figures), figures["power_limit_w"]))


def with_energy(
    run: RunFolder,
    frame: pl.DataFrame,
    times: Sequence[pl.Expr],
    energies: Sequence[pl.Expr],
    sustained: Sequence[pl.Expr],
) -> pl.DataFrame:
    """Adds the columns of `ENERGY`, each with a `#` before it, from those of the kernels.

    The board only waits during a copy. What streams overlap saves that much waiting, as far as the limit allows.
    """
    import polars as pl

    burst_s, kernels_j, kernels_s = (
        pl.sum_horizontal(each, ignore_nulls=False) for each in (times, energies, sustained)
    )
    limit_w = pl.lit(pl.Series(gpu_figures(run, frame["gpu"].to_numpy(), ["power_limit_w"])["power_limit_w"]))
    left_share = (pl.col("time_s") / (burst_s + pl.col("transfer_s"))).fill_nan(1)
    overlapped_s = left_share * (kernels_s + pl.col("transfer_s"))
    energy_j = kernels_j + (overlapped_s - kernels_s) * awake_w(run, frame["gpu"])
    sustained_s = (
        pl.when(energy_j > limit_w * overlapped_s * (1 + 1e-6)).then(energy_j / limit_w).otherwise(overlapped_s)
    )
    power_w = (energy_j / sustained_s).fill_nan(None).clip(upper_bound=limit_w)
    results = power_w, energy_j, sustained_s
    return frame.with_columns(column.alias(f"#{name}") for name, column in zip(ENERGY, results, strict=True))
