"""Each GPU's mean time over all programs and problems. Plain jobs do without Polars, which is slow to import."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from dse.ahead import map_ahead
from dse.analysis import sizing
from dse.analysis.jobs import Job
from dse.analysis.selection import Region, Selection
from dse.engine.gpus import distinct_gpus, gpu_numbers
from dse.engine.models import Columns
from dse.engine.outdated import NotStoredError, is_outdated
from dse.engine.points import blocks
from dse.store.columns import ENERGY
from dse.store.folder import RunFolder

if TYPE_CHECKING:
    import polars as pl

Case = tuple[Any, ...]  # a job's name, then its problem
MEANS = ("time_s", *ENERGY)


def mean_times(selection: Selection, all_jobs: list[Job], region: Region, runs: dict[Case, bool]) -> "pl.DataFrame":
    return as_frame(mean_columns(selection, all_jobs, region, runs))


def as_frame(columns: Columns) -> "pl.DataFrame":
    """NaN is an empty cell, and objects are text or None."""
    import polars as pl

    texts = {name: pl.Series(own.tolist(), dtype=pl.String) for name, own in columns.items() if own.dtype == object}
    return pl.DataFrame({**columns, **texts}, nan_to_null=True)


def means_by_region(
    selection: Selection, all_jobs: list[Job], runs: dict[Case, bool]
) -> Iterator[tuple[Region, Columns]]:
    """`mean_columns` of each region in turn. Plain jobs take little memory, so two regions are read at a time."""

    def means(region: Region) -> tuple[Region, Columns, dict[Case, bool]]:
        own_runs: dict[Case, bool] = {}
        return region, mean_columns(selection, all_jobs, region, own_runs), own_runs

    regions, are_plain = sizing.regions(selection, all_jobs), all(_is_one_array(selection, job) for job in all_jobs)
    for region, columns, own_runs in map_ahead(means, regions, 2, 2) if are_plain else map(means, regions):
        runs |= {case: did or runs.get(case, False) for case, did in own_runs.items()}
        yield region, columns


def mean_columns(selection: Selection, all_jobs: list[Job], region: Region, runs: dict[Case, bool]) -> Columns:
    """For each GPU, the weighted geometric mean of the best times, and over how many `#cases`. Fills in `runs`.

    The columns of `ENERGY` are means of the same kind, and empty unless the jobs have energy.
    """
    gpus = gpu_numbers(selection.run, region).ravel()
    (cases, weights), has_energy = np.zeros((2, len(gpus))), all_jobs[0].programs[0].has_energy
    log_sums = {name: np.zeros(len(gpus)) for name in (MEANS if has_energy else ["time_s"])}
    variants = {}
    for job in all_jobs:
        if _is_one_array(selection, job):
            for times_s in _plain_times(selection.run, job, region, runs):
                busy = times_s > 0  # a case that launches nothing would make every mean zero
                all_busy = busy.all()
                cases += len(busy) if all_busy else (times_s >= 0).sum(axis=0)
                weights += job.weight * (len(busy) if all_busy else busy.sum(axis=0))
                logs = np.log(times_s if all_busy else np.where(busy, times_s, 1), dtype=float)
                # NumPy would add up a lone column in another order, and equal GPUs must get equal means.
                log_sums["time_s"] += job.weight * (logs.sum(axis=0) if len(gpus) > 1 else logs.cumsum()[-1])
            continue
        best = _winners(selection, job, region, runs)
        numbers, places = distinct_gpus(best["gpu"].to_numpy())
        at = np.searchsorted(gpus, numbers)[places]
        cases += np.bincount(at, minlength=len(gpus))
        busy = best["time_s"].to_numpy() > 0
        weights += job.weight * np.bincount(at[busy], minlength=len(gpus))
        for name, log_sum in log_sums.items():
            values = best[name if name == "time_s" else f"#{name}"].to_numpy()
            log_sum += job.weight * np.bincount(at[busy], np.log(values[busy]), len(gpus))
        if job.has_rivals:
            variants[f"#variant {job.name}"] = _variants(best, gpus)
    means = {
        name: np.exp(np.divide(log_sum, weights, out=np.where(cases > 0, -np.inf, np.inf), where=weights > 0))
        for name, log_sum in log_sums.items()
    }
    blank = dict.fromkeys(MEANS, np.broadcast_to(np.nan, len(gpus)))
    return {"gpu": gpus, **blank, **means, "#cases": cases, **variants}


def _is_one_array(selection: Selection, job: Job) -> bool:
    """Whether its best times are simply the engine's, which then need not become rows."""
    is_tuned = selection.conditions or job.programs[0].has_energy or is_outdated(selection.run)
    return job.is_plain and len(job.kernels) == 1 and not is_tuned


def _plain_times(run: RunFolder, job: Job, region: Region, runs: dict[Case, bool]) -> Iterator[np.ndarray]:
    """As [problem, GPU], with NaN where nothing runs."""
    kernels = [job.kernels[0].name]
    for block in blocks(run, best=True, numbered=False, kernels=kernels, region=region, columns=["time_s"]):
        times_s = block.columns["time_s"].reshape(len(block.rows), -1)
        for problem, did in zip(block.rows.tolist(), np.any(times_s >= 0, axis=1).ravel().tolist(), strict=True):
            runs[job.name, problem] = did or runs.get((job.name, problem), False)
        yield times_s


def _winners(selection: Selection, job: Job, region: Region, runs: dict[Case, bool]) -> "pl.DataFrame":
    """Those that run."""
    import polars as pl

    from dse.analysis import tuning

    best = tuning.winners(selection, job, region, status=False)
    if (best["#missing"].cast(pl.Int64) == tuning.UNKNOWN).any():
        raise NotStoredError(selection.run, "all the times that a GPU's mean needs")
    ran = best.group_by(job.problem_axes or pl.lit(0)).agg(pl.col("time_s").count() > 0)
    for *problem, did in ran.iter_rows():
        runs[job.name, *problem] = did or runs.get((job.name, *problem), False)
    return best.drop_nulls("time_s")


def _variants(best: "pl.DataFrame", gpus: np.ndarray) -> np.ndarray:
    """The rivals that win on each of these GPUs."""
    import polars as pl

    won = best.group_by("gpu").agg(pl.col("program").unique().sort().str.join("/"))
    names = np.full(len(gpus), None)
    names[np.searchsorted(gpus, won["gpu"].to_numpy())] = won["program"].to_numpy()
    return names
