"""The GPUs that no other beats in both cost and time, or whatever else the objective is."""

import logging
import re
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from dse.analysis import tuning
from dse.analysis.energy import no_energy
from dse.analysis.jobs import Job, jobs
from dse.analysis.selection import Region, Selection, checked_expression, select
from dse.arch.design import FOLLOWERS
from dse.arch.fields import COSTS
from dse.arch.vary import moved
from dse.engine import feasibility
from dse.engine.frames import gpu_columns
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import distinct_gpus, gpu_figures, gpu_numbers, positions, region_shape, values_at, vary_labels
from dse.engine.models import wants_energy
from dse.engine.outdated import NotStoredError, is_outdated
from dse.engine.points import blocks
from dse.errors import DseError, InputError
from dse.spec.expression import Expression, gpu_scope
from dse.store.columns import ENERGY
from dse.store.folder import RunFolder

Case = tuple[Any, ...]  # a job's name, then its problem
MEANS = ("time_s", *ENERGY)


def pareto(
    run: RunFolder, cost: str, within: float | None = None, where: str | None = None, aim: str | None = None
) -> pl.DataFrame:
    """Cheapest first. With `within`, only the cheapest whose time is at most that many seconds.

    `aim` is what stands against the cost, by default the objective that chose the launches.
    """
    types = {"arch": pl.String(), **dict.fromkeys([*run.gpu_fields, *MEANS], pl.Float64())}
    types |= {field: kind for field, kind in schema_of(run, []).items() if field in run.vary and kind == pl.String}
    try:
        expression = checked_expression(run, "--cost", cost, types | dict.fromkeys(run.vary, pl.Float64()))
        budget = None if where is None else checked_expression(run, "--where", where, types)
    except InputError as error:
        if lacked := sorted(set(re.findall(r"\w+", f"{cost} {where}")) & (COSTS.keys() - run.gpu_fields)):
            raise InputError(str(NotStoredError(run, lacked[0]))) from error
        raise
    try:
        return _front(run, expression, within, budget, aim or run.objective)
    except NotStoredError as gap:
        logging.getLogger("dse").warning("%s", gap)
        none = pl.DataFrame(gpu_columns(run, np.zeros(0, np.int64)))
        return none.hstack(pl.DataFrame(schema={"cost": pl.Float64, "time_s": pl.Float64}))


def _front(run: RunFolder, cost: Expression, within: float | None, budget: Expression | None, aim: str) -> pl.DataFrame:
    read = {name for each in (cost, budget) if each for name in (*each.names, *each.gpu_fields)}
    if wants_energy(read) and (cause := no_energy(run)):
        raise InputError(cause)
    if (
        "tdp_w" in read
        and "area_mm2" not in run.gpu_fields
        and any("tdp_w" in moved(axis) for axis in run.vary.keys() - {"tdp_w"})
    ):
        raise NotStoredError(run, "how tdp_w follows [vary]")
    selection, all_jobs = select(run), jobs(run, energy=wants_energy(read))
    runs: dict[Case, bool] = {}  # on any GPU
    front = pl.DataFrame(schema=dict.fromkeys(["#cases", "cost", "time_s", "#aim"], pl.Float64))
    aims = {"time": pl.col("time_s"), "energy": pl.col("energy_j"), "edp": pl.col("energy_j") * pl.col("sustained_s")}
    allowed = unknown = 0
    for region in tuning.regions(selection, all_jobs):
        gpus = mean_times(selection, all_jobs, region, runs)
        gpus = gpus.with_columns(aims[aim].fill_null(np.inf).alias("#aim"), *_figures(run, region, read))
        if budget:
            gpus = gpus.filter(np.nan_to_num(_worked_out(run, "--where", budget, gpus, as_words=True)) != 0)
        allowed += gpus.height
        gpus = gpus.with_columns(cost=costs(run, cost, gpus))
        unknown += gpus.filter(pl.col("cost").is_nan(), pl.col("#cases") > 0).height
        gpus = gpus.filter(pl.col("cost").is_not_nan())
        if within is not None and aim != "time":
            gpus = gpus.filter(pl.col("time_s") <= within)
        # Means compare only over the same programs, so a GPU that runs fewer than another is out.
        most = max([0, *front["#cases"].head(1), *gpus["#cases"].top_k(1)])
        front, gpus = (frame.filter(pl.col("#cases") == most) for frame in (front, gpus))
        front = _unbeaten(pl.concat([front, _not_behind(front, gpus)], how="diagonal_relaxed"))

    if not allowed:
        raise DseError(f"{run.path}: no GPU has {budget}")
    if unknown == allowed:
        raise DseError(f"{run.path}: `{cost}` has a value on no GPU; `dse value` shows which have prices")
    if unknown:
        logging.getLogger("dse").warning(f"`{cost}` has no value on {unknown:,} of the GPUs, which are left out")
    if front.is_empty() and within is not None and any(runs.values()):
        raise DseError(f"no GPU comes within {within:g} s")
    if not any(runs.values()) or front.is_empty() or front["#cases"][0] < sum(runs.values()):
        which = f" that has {budget}" if budget else ""
        raise DseError(f"{run.path}: no GPU{which} runs every program; `dse table --by program` says why")
    for name in dict.fromkeys(case[0] for case, ran in runs.items() if not ran):
        logging.getLogger("dse").warning(f"the mean leaves out the problems of {name} that no GPU runs")
    if within is not None:
        if not (front["time_s"] <= within).any():
            raise DseError(f"no GPU comes within {within:g} s; the fastest takes {front['time_s'][-1]:.4g} s")
        front = front.filter(pl.col("time_s") <= within).head(1)
    return _described(run, all_jobs, front, budget)


def _figures(run: RunFolder, region: Region, read: set[str]) -> list[pl.Series]:
    """What follows a design is worked out far sooner along the axes of a region than for each of its GPUs."""
    if not (names := read & FOLLOWERS):
        return []
    values, shape = values_at(run.gpus, run.vary, positions(region), names), region_shape(region)
    return [pl.Series(f"gpu.{name}", np.broadcast_to(values[name], (1, *shape)).ravel()) for name in names]


def _described(run: RunFolder, all_jobs: list[Job], front: pl.DataFrame, budget: Expression | None) -> pl.DataFrame:
    gpus = front["gpu"].to_numpy()
    variants = [f"#variant {job.name}" for job in all_jobs if job.has_rivals]
    named = [pl.concat_str(variants, separator=", ").alias("variants")] if variants else []
    energies = ENERGY * all_jobs[0].programs[0].has_energy
    budgeted = sorted((budget.names | budget.gpu_fields).difference(["arch", *MEANS, *run.vary])) if budget else []
    figures = (pl.Series(*figure, nan_to_null=True) for figure in gpu_figures(run, gpus, budgeted).items())
    past = feasibility.excesses(gpu_figures(run, gpus, feasibility.READ))
    beyond = pl.Series(
        "beyond", ["+".join(compress(past, row)) or None for row in zip(*past.values(), strict=True)], pl.String
    )
    columns: list[Any] = [*gpu_columns(run, gpus), "cost", "time_s", *energies, *figures, *named]
    return front.select(*columns, *[beyond] * (beyond.count() > 0))


def mean_times(selection: Selection, all_jobs: list[Job], region: Region, runs: dict[Case, bool]) -> pl.DataFrame:
    """For each GPU, the weighted geometric mean of the best times, and over how many `#cases`. Fills in `runs`.

    The columns of `ENERGY` are means of the same kind, and empty unless the jobs have energy.
    """
    gpus = gpu_numbers(selection.run, region).ravel()
    (cases, weights), has_energy = np.zeros((2, len(gpus))), all_jobs[0].programs[0].has_energy
    log_sums = {name: np.zeros(len(gpus)) for name in (MEANS if has_energy else ["time_s"])}
    variants = []
    for job in all_jobs:
        if _is_one_array(selection, job):
            for times_s in _plain_times(selection.run, job, region, runs):
                busy = times_s > 0  # a case that launches nothing would make every mean zero
                cases += (times_s >= 0).sum(axis=0)
                weights += job.weight * busy.sum(axis=0)
                logs = np.log(times_s if busy.all() else np.where(busy, times_s, 1), dtype=float)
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
            names = pl.col("program").unique().sort().str.join("/").alias(f"#variant {job.name}")
            variants.append(best.group_by("gpu").agg(names))
    means = {
        name: np.exp(np.divide(log_sum, weights, out=np.where(cases > 0, -np.inf, np.inf), where=weights > 0))
        for name, log_sum in log_sums.items()
    }
    frame = pl.DataFrame({"gpu": gpus, **means, "#cases": cases}, nan_to_null=True)
    frame = frame.with_columns(pl.lit(None, pl.Float64).alias(name) for name in ENERGY if name not in means)
    for names_of_one in variants:
        frame = frame.join(names_of_one, on="gpu", how="left", maintain_order="left")
    return frame


def _is_one_array(selection: Selection, job: Job) -> bool:
    """Whether its best times are simply the engine's, which then need not become rows."""
    is_tuned = selection.conditions or job.programs[0].has_energy or is_outdated(selection.run)
    return job.is_plain and len(job.kernels) == 1 and not is_tuned


def _plain_times(run: RunFolder, job: Job, region: Region, runs: dict[Case, bool]) -> Iterator[np.ndarray]:
    """As [problem, GPU], with NaN where nothing runs."""
    for block in blocks(run, best=True, kernels=[job.kernels[0].name], region=region, columns=["time_s"]):
        times_s = block.columns["time_s"].reshape(len(block.rows), -1)
        for problem, did in zip(block.rows.tolist(), np.any(times_s >= 0, axis=1).ravel().tolist(), strict=True):
            runs[job.name, problem] = did or runs.get((job.name, problem), False)
        yield times_s


def _winners(selection: Selection, job: Job, region: Region, runs: dict[Case, bool]) -> pl.DataFrame:
    """Those that run."""
    best = tuning.winners(selection, job, region, status=False)
    if (best["#missing"].cast(pl.Int64) == tuning.UNKNOWN).any():
        raise NotStoredError(selection.run, "all the times that a GPU's mean needs")
    ran = best.group_by(job.problem_axes or pl.lit(0)).agg(pl.col("time_s").count() > 0)
    for *problem, did in ran.iter_rows():
        runs[job.name, *problem] = did or runs.get((job.name, *problem), False)
    return best.drop_nulls("time_s")


def costs(run: RunFolder, cost: Expression, gpus: pl.DataFrame) -> np.ndarray:
    """Of rows that have `gpu`, and the `MEANS` that the cost reads."""
    return _worked_out(run, "--cost", cost, gpus)


def _worked_out(
    run: RunFolder, option: str, expression: Expression, gpus: pl.DataFrame, as_words: bool = False
) -> np.ndarray:
    """A field may be written `sms` or `gpu.sms`. Where one that it reads is unknown, so is the result."""
    numbers = gpus["gpu"].to_numpy()
    fields = (expression.names | expression.gpu_fields) - {"arch", *MEANS}
    at_hand = {field: gpus[f"gpu.{field}"].to_numpy() for field in fields if f"gpu.{field}" in gpus}
    scope = gpu_scope(gpu_figures(run, numbers, fields - at_hand.keys()) | at_hand)
    scope |= {name.removeprefix("gpu."): values for name, values in scope.items()}
    scope |= {name: gpus[name].to_numpy() for name in expression.names.intersection(MEANS)}
    known = np.all([np.ones(len(numbers), bool), *map(np.isfinite, scope.values())], axis=0)
    in_words = [name for name, labels in vary_labels(run).items() if as_words and labels.dtype.kind == "U"]
    if named := expression.names.intersection(["arch", *in_words]):
        scope |= {column.name: column.to_numpy() for column in gpu_columns(run, numbers, named)}
    found = np.full(len(numbers), np.nan)
    try:
        if known.any():
            found[known] = expression.column({name: values[known] for name, values in scope.items()}, known.sum())
    except ValueError as error:
        cause = error if isinstance(error, InputError) else f"`{expression}` gives text, not a number"
        raise InputError(f"{option}: {cause}") from None
    return found


def _not_behind(front: pl.DataFrame, gpus: pl.DataFrame) -> pl.DataFrame:
    """Drops the GPUs that the front so far beats, which is far quicker than sorting them."""
    to_beat = np.append(np.inf, front["#aim"])[np.searchsorted(front["cost"], gpus["cost"], side="right")]
    return gpus.filter(gpus["#aim"].to_numpy() <= to_beat)


def _unbeaten(gpus: pl.DataFrame) -> pl.DataFrame:
    """GPUs that are equal in both cost and the objective stand or fall together."""
    best = gpus.filter(pl.col("#aim") == pl.col("#aim").min().over("cost"))
    steps = best.select("cost", "#aim").unique().sort("cost")
    steps = steps.filter(pl.col("#aim") < pl.col("#aim").cum_min().shift(fill_value=np.inf))
    return best.join(steps, on="cost", how="semi").sort("cost", "gpu")
