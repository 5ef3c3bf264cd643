"""Which of a GPU's figures each program's time depends on."""

import logging
import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from dse.analysis import tuning
from dse.analysis.configurations import imagined_s
from dse.analysis.jobs import conformed, jobs, problem_axes
from dse.analysis.selection import one_gpu
from dse.arch import vary
from dse.arch.constants import CONSTANTS
from dse.arch.fields import COSTS, FIELDS
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import gpu_values
from dse.engine.outdated import is_outdated, warn_of_gap
from dse.store.folder import RunFolder

ONE_PERCENT_MORE = 1.01

# Of the figures that are counts, these are amounts that a design could have more of. The others are rules.
_AMOUNTS = ("sms", "schedulers", "max_warps_per_sm", "max_blocks_per_sm", "registers_per_sm")
_NOT_OF_THE_DESIGN = ("lat_dram_clock_mhz", *COSTS, *CONSTANTS)


def sensitivity(run: RunFolder, arch: str, at: Mapping[str, float | str] | None = None) -> pl.DataFrame:
    """For each job, problem and field, the percent of time saved by one percent more, keeping the best launches."""
    selection, all_jobs = one_gpu(run, arch, at), jobs(run)
    assert selection.arch is not None
    values = gpu_values(run, selection.arch[0], selection.at)
    raised = _raised(values)
    imagined = [values, *(vary.linked(values, {name: value}) for name, value in raised.items())]
    percents = np.array([math.log(value / values[name], ONE_PERCENT_MORE) for name, value in raised.items()])

    types = schema_of(run, [])
    schema = {"program": pl.String(), **{axis: types[axis] for axis in problem_axes(all_jobs)}}
    schema |= dict.fromkeys(["variants"] * any(job.has_rivals for job in all_jobs), pl.String())
    schema |= {"gpu_field": pl.String(), "gpu_value": pl.Float64(), "percent_saved": pl.Float64()}
    frames = [pl.DataFrame(schema=schema)]
    for job in all_jobs:
        winners = tuning.winners(selection, job, next(selection.regions(1)))
        for reason in winners["reason"].drop_nulls().unique(maintain_order=True):
            logging.getLogger("dse").warning(f"{job.name} has a problem with no time: {reason}")
        for row in winners.drop_nulls("time_s").sort("gpu", *job.problem_axes).iter_rows(named=True):
            saved = None
            if is_outdated(run):
                warn_of_gap(run, "how much each field matters")
            else:
                before_s, *after_s = imagined_s(run, job, row, imagined)
                saved = 100 * (1 - (np.array(after_s) / before_s) ** (1 / percents)) if before_s else 0 * percents
            fields = pl.DataFrame({"gpu_field": list(raised), "gpu_value": [float(values[name]) for name in raised]})
            labels = {"program": job.name, "variants": row["program"] if job.has_rivals else None}
            labels |= {axis: row[axis] for axis in job.problem_axes}
            frame = fields.with_columns(
                *(pl.lit(label).alias(name) for name, label in labels.items()), percent_saved=saved
            )
            frames.append(conformed(frame.sort("percent_saved", descending=True, maintain_order=True), schema))
    return pl.concat(frames)


def _raised(values: Mapping[str, float]) -> dict[str, float]:
    """Each field one percent higher. A count rises by at least one, and what that saves is scaled down."""
    return {
        name: max(values[name] + 1, round(values[name] * ONE_PERCENT_MORE))
        if field.whole
        else values[name] * ONE_PERCENT_MORE
        for name, field in FIELDS.items()
        if values[name] > 0 and (name in _AMOUNTS or not field.whole) and name not in _NOT_OF_THE_DESIGN
    }
