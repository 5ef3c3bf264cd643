"""The GPUs that no other beats in both cost and time, or whatever else the objective is."""

import logging
import re
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from dse.analysis.energy import no_energy
from dse.analysis.jobs import Job, jobs
from dse.analysis.means import MEANS, Case, as_frame, means_by_region
from dse.analysis.selection import Region, checked_expression, select
from dse.arch.fields import COSTS
from dse.arch.vary import moved
from dse.engine import feasibility
from dse.engine.gpus import gpu_figures, labels_of, movers, positions, region_shape, values_at, vary_labels
from dse.engine.models import Columns, wants_energy
from dse.engine.outdated import NotStoredError
from dse.errors import DseError, InputError
from dse.spec.expression import Expression, gpu_scope
from dse.store.columns import ENERGY
from dse.store.folder import RunFolder

if TYPE_CHECKING:
    import polars as pl

_QUICKLY_SORTED = 2048  # GPUs
_SAMPLE_STEP = 7


def pareto(
    run: RunFolder, cost: str, within: float | None = None, where: str | None = None, aim: str | None = None
) -> "pl.DataFrame":
    return as_frame(front_columns(run, cost, within, where, aim))


def front_columns(
    run: RunFolder, cost: str, within: float | None = None, where: str | None = None, aim: str | None = None
) -> Columns:
    """Cheapest first. With `within`, only the cheapest whose time is at most that many seconds.

    `aim` is what stands against the cost, by default the objective that chose the launches.
    """
    names = list(dict.fromkeys(["arch", *run.gpu_fields, *MEANS, *run.vary]))
    try:
        expression = checked_expression(run, "--cost", cost, names, ["arch"])
        budget = None if where is None else checked_expression(run, "--where", where, names, _in_words(run))
    except InputError as error:
        if lacked := sorted(set(re.findall(r"\w+", f"{cost} {where}")) & (COSTS.keys() - run.gpu_fields)):
            raise InputError(str(NotStoredError(run, lacked[0]))) from error
        raise
    try:
        return _front(run, expression, within, budget, aim or run.objective)
    except NotStoredError as gap:
        logging.getLogger("dse").warning("%s", gap)
        return labels_of(run, np.zeros(0, np.int64)) | dict.fromkeys(["cost", "time_s"], np.zeros(0))


def _in_words(run: RunFolder) -> list[str]:
    return ["arch", *(name for name, labels in vary_labels(run).items() if labels.dtype.kind == "U")]


def _front(run: RunFolder, cost: Expression, within: float | None, budget: Expression | None, aim: str) -> Columns:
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
    front: Columns = {}
    allowed = unknown = 0
    for region, gpus in means_by_region(selection, all_jobs, runs):
        gpus |= {"#aim": _aims(gpus, aim), **_figures(run, region, read)}
        if budget:
            gpus = _rows(gpus, np.nan_to_num(_worked_out(run, "--where", budget, gpus, as_words=True)) != 0)
        gpus["cost"] = costs(run, cost, gpus)
        entered = ~np.isnan(gpus["cost"])
        allowed += len(entered)
        unknown += int(np.count_nonzero(gpus["#cases"][~entered]))
        if within is not None and aim != "time":
            entered &= gpus["time_s"] <= within
        # Means compare only over the same programs, so a GPU that runs fewer than another is out.
        front = front or _rows(gpus, slice(0))
        most = max([*front["#cases"][:1], gpus["#cases"].max(initial=0, where=entered)])
        front = _rows(front, front["#cases"] == most)
        gpus = _rows(gpus, entered & (gpus["#cases"] == most) & _are_not_behind(front, gpus))
        front = _unbeaten({name: np.concatenate([front[name], gpus[name]]) for name in front})

    if not allowed:
        raise DseError(f"{run.path}: no GPU has {budget}")
    if unknown == allowed:
        raise DseError(f"{run.path}: `{cost}` has a value on no GPU; `dse value` shows which have prices")
    if unknown:
        logging.getLogger("dse").warning(f"`{cost}` has no value on {unknown:,} of the GPUs, which are left out")
    if not len(front["gpu"]) and within is not None and any(runs.values()):
        raise DseError(f"no GPU comes within {within:g} s")
    if not any(runs.values()) or not len(front["gpu"]) or front["#cases"][0] < sum(runs.values()):
        which = f" that has {budget}" if budget else ""
        raise DseError(f"{run.path}: no GPU{which} runs every program; `dse table --by program` says why")
    for name in dict.fromkeys(case[0] for case, ran in runs.items() if not ran):
        logging.getLogger("dse").warning(f"the mean leaves out the problems of {name} that no GPU runs")
    if within is not None:
        if not (front["time_s"] <= within).any():
            raise DseError(f"no GPU comes within {within:g} s; the fastest takes {front['time_s'][-1]:.4g} s")
        front = _rows(front, np.flatnonzero(front["time_s"] <= within)[:1])
    return _described(run, all_jobs, front, budget)


def _rows(gpus: Columns, chosen: Any) -> Columns:
    at = np.flatnonzero(chosen) if np.asarray(chosen).dtype == bool else chosen
    return {name: values[at] for name, values in gpus.items()}


def _aims(gpus: Columns, aim: str) -> np.ndarray:
    """No value is the worst."""
    spent = gpus["time_s" if aim == "time" else "energy_j"]
    return np.fmin(spent * gpus["sustained_s"] if aim == "edp" else spent, np.inf)


def _figures(run: RunFolder, region: Region, read: set[str]) -> Columns:
    """What [vary] moves is worked out far sooner along the axes of a region than for each of its GPUs."""
    if not (names := [name for name in read & run.gpu_fields if any(movers(run.vary, [name])[1:])]):
        return {}
    values, shape = values_at(run.gpus, run.vary, positions(region), names), region_shape(region)
    return {f"gpu.{name}": np.broadcast_to(values[name], (1, *shape)).astype(float).ravel() for name in names}


def _described(run: RunFolder, all_jobs: list[Job], front: Columns, budget: Expression | None) -> Columns:
    gpus, energies = front["gpu"], ENERGY * all_jobs[0].programs[0].has_energy
    budgeted = sorted((budget.names | budget.gpu_fields).difference(["arch", *MEANS, *run.vary])) if budget else []
    columns = labels_of(run, gpus) | {name: front[name] for name in ("cost", "time_s", *energies)}
    columns |= gpu_figures(run, gpus, budgeted)
    if variants := [front[f"#variant {job.name}"] for job in all_jobs if job.has_rivals]:
        rows = zip(*variants, strict=True)
        columns["variants"] = np.array([None if None in names else ", ".join(names) for names in rows], object)
    past = feasibility.excesses(gpu_figures(run, gpus, feasibility.READ))
    beyond = ["+".join(compress(past, row)) or None for row in zip(*past.values(), strict=True)]
    return columns | {"beyond": np.array(beyond, object)} if any(beyond) else columns


def costs(run: RunFolder, cost: Expression, gpus: Columns) -> np.ndarray:
    """Of rows that have `gpu`, and the `MEANS` that the cost reads."""
    return _worked_out(run, "--cost", cost, gpus)


def _worked_out(
    run: RunFolder, option: str, expression: Expression, gpus: Columns, as_words: bool = False
) -> np.ndarray:
    """A field may be written `sms` or `gpu.sms`. Where one that it reads is unknown, so is the result."""
    numbers = gpus["gpu"]
    fields = (expression.names | expression.gpu_fields) - {"arch", *MEANS}
    at_hand = {field: gpus[f"gpu.{field}"] for field in fields if f"gpu.{field}" in gpus}
    others = fields - at_hand.keys()
    scope = gpu_scope((gpu_figures(run, numbers, others) if others else {}) | at_hand)
    scope |= {name.removeprefix("gpu."): values for name, values in scope.items()}
    scope |= {name: gpus[name] for name in expression.names.intersection(MEANS)}
    known = np.all([np.ones(len(numbers), bool), *map(np.isfinite, scope.values())], axis=0)
    if named := expression.names.intersection(_in_words(run) if as_words else ["arch"]):
        scope |= {name: labels.astype(object) for name, labels in labels_of(run, numbers).items() if name in named}
    rows = slice(None) if known.all() else known
    found = np.full(len(numbers), np.nan)
    try:
        if known.any():
            found[rows] = expression.column({name: values[rows] for name, values in scope.items()}, known.sum())
    except ValueError as error:
        cause = error if isinstance(error, InputError) else f"`{expression}` gives text, not a number"
        raise InputError(f"{option}: {cause}") from None
    return found


def _are_not_behind(front: Columns, gpus: Columns) -> np.ndarray:
    """Dropping the GPUs that a front beats is far quicker than sorting them."""
    return gpus["#aim"] <= np.append(np.inf, front["#aim"])[np.searchsorted(front["cost"], gpus["cost"], side="right")]


def _unbeaten(gpus: Columns) -> Columns:
    """GPUs that are equal in both cost and the objective stand or fall together."""
    if len(gpus["gpu"]) > _QUICKLY_SORTED:
        gpus = _rows(gpus, _are_not_behind(_unbeaten(_rows(gpus, slice(None, None, _SAMPLE_STEP))), gpus))
    order = np.lexsort((gpus["gpu"], gpus["#aim"], gpus["cost"]))
    cost, aim = gpus["cost"][order], gpus["#aim"][order]
    first = np.searchsorted(cost, cost)  # of those that cost as much
    cheaper = np.minimum.accumulate(np.append(np.inf, aim))[first]
    return _rows(gpus, order[(aim == aim[first]) & (aim < cheaper)])
