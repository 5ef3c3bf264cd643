"""Each job on two GPUs, tuned for each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path

import polars as pl

from dse.analysis import sizing, tuning
from dse.analysis.bands import program_log_widths, types_with_band, with_ends
from dse.analysis.configurations import launch_columns, timed
from dse.analysis.factors import FACTORS, with_factors
from dse.analysis.jobs import Job, conformed, jobs, problem_axes
from dse.analysis.selection import Region, Selection, arch_number, find_arch, find_variation, variations
from dse.analysis.table import Table
from dse.engine.frames import gpu_columns
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import READING
from dse.errors import InputError
from dse.model.bands import of_speedup
from dse.progress import tracked
from dse.store.columns import SPEEDUP_BAND
from dse.store.folder import RunFolder

_MEASURED = ("from_measured_s", "to_measured_s", "speedup_measured", "to_scaled_s")
_ENERGIES = ("from_energy_j", "to_energy_j")


def compare(
    run: RunFolder,
    from_arch: str,
    to_arch: str,
    at: Mapping[str, float | str] | None = None,
    why: bool = False,
    measured: Path | None = None,
) -> Table:
    """A row for each job and problem, and for each variation that `at` leaves open."""
    run.require_finished()
    ends = find_arch(run, from_arch), find_arch(run, to_arch)
    selection = Selection(run, ends[:1], find_variation(run, at))
    all_jobs = jobs(run)
    times = None
    if measured is not None:
        from dse.analysis.measured import measured_jobs  # loads every reader of files

        times = measured_jobs(run, measured, ends[0], at)
        if not times["arch"].is_in(ends).any():
            raise InputError(f"{measured}: no time is of {ends[0]} or {ends[1]}")

    types = schema_of(run, [])
    schema = {"program": pl.String()} | {name: types[name] for name in [*problem_axes(all_jobs), *run.vary]}
    schema |= dict.fromkeys(["from_time_s", "to_time_s", "speedup"], pl.Float64())
    schema |= {"from_bottleneck": pl.String(), "to_bottleneck": pl.String(), "speedup_untuned": pl.Float64()}
    schema |= dict.fromkeys([*FACTORS * why, *_MEASURED * (times is not None)], pl.Float64())
    schema |= dict.fromkeys(run.unclaimed(_ENERGIES) * (run.objective != "time"), pl.Float64())
    schema |= dict.fromkeys(["from_variant", "to_variant"] * any(job.has_rivals for job in all_jobs), pl.String())
    schema |= {"reason": pl.String()}
    schema = types_with_band(run, schema, "speedup")

    def compared(job: Job, region: Region) -> pl.DataFrame:
        """Without the working columns, which would else stay in memory while the next region's are made."""
        to_number = arch_number(run, ends[1])
        first = tuning.winners(selection, job, region)
        second = tuning.winners(selection, job, (slice(to_number, to_number + 1), *region[1:]))
        rows = _paired(run, job, first, second, ends)
        if why:
            rows = with_factors(run, job, rows)
        return conformed(rows if times is None else _with_measured(job, rows, times, ends), schema)

    def read(_: Sequence[str]) -> Iterator[pl.DataFrame]:
        for job in tracked(READING, all_jobs):
            winners = sum(len(kernel.problems) for kernel in job.kernels)  # of the other GPU
            yield from (compared(job, region) for region in sizing.regions(selection, [job], beside=winners))

    return Table(schema, read)


def _paired(run: RunFolder, job: Job, first: pl.DataFrame, second: pl.DataFrame, ends: tuple[str, str]) -> pl.DataFrame:
    """The two GPUs' winners side by side; `#from` and `#to` hold the whole of each configuration."""
    keys = [*job.problem_axes, "#variation"]

    def side(frame: pl.DataFrame, end: str, arch: str) -> pl.DataFrame:
        runs, reason = pl.col("time_s").is_not_null(), pl.col("reason")
        return frame.select(
            *job.problem_axes,
            (pl.col("gpu") - arch_number(run, arch) * variations(run)).alias("#variation"),
            pl.col("time_s", "bottleneck").name.prefix(f"{end}_"),
            *(pl.col("#energy_j").alias(name) for name in run.unclaimed([f"{end}_energy_j"]) if "#energy_j" in frame),
            *[pl.when(runs).then("program").alias(f"{end}_variant")] * job.has_rivals,
            pl.when(runs).then("#pace").alias(f"#{end}_pace"),
            (f"on {arch}, " + reason if frame["reason"].count() else reason).alias(f"#{end}_reason"),
            pl.Series(f"#{end}_log_width", program_log_widths(run, frame)),
            pl.struct("gpu", "program", pl.selectors.starts_with("#launch")).alias(f"#{end}"),
        )

    rows = _sorted(_joined(side(first, "from", ends[0]), side(second, "to", ends[1]), keys), keys)
    rows = rows.with_columns(
        *gpu_columns(run, rows["#variation"].to_numpy(), run.vary),
        program=pl.lit(job.name),
        speedup=pl.col("#from_pace") / pl.col("#to_pace"),
        speedup_untuned=pl.col("#from_pace") / _kept_pace(run, job, rows),
        reason=pl.coalesce("#from_reason", "#to_reason"),
    )
    log_widths = of_speedup(rows["#from_log_width"].to_numpy(), rows["#to_log_width"].to_numpy())
    return with_ends(run, rows, "speedup", SPEEDUP_BAND, log_widths * (ends[0] != ends[1]))


def _kept_pace(run: RunFolder, job: Job, rows: pl.DataFrame) -> pl.Series:
    """Of the first GPU's winner on the second. Often that wins there too, and has been timed.

    Launches are numbered over all kernels, so rivals never have the same.
    """
    first, second, pace = rows["#from"].struct.unnest(), rows["#to"].struct.unnest(), rows["#to_pace"].clone()
    for program in job.programs:
        launches = launch_columns(program)
        differs = reduce(or_, (first[name].ne_missing(second[name]) for name in launches))
        at = (differs & (first["program"] == program.name) & rows["#from_pace"].is_not_null()).arg_true()
        if len(at):
            kept = timed(run, job, program, first[launches].with_columns(second["gpu"])[at])
            pace = pace.scatter(at, kept.select(pl.when(pl.col("time_s").is_not_null()).then("#pace")).to_series())
    return pace


def _joined(left: pl.DataFrame, right: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """No key comes twice. Nearly always both have the same keys in the same order."""
    if left.select(keys).equals(right.select(keys)):
        return left.hstack(right.drop(keys))
    return left.join(right, on=keys, nulls_equal=True)


def _sorted(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    in_order = pl.lit(True)
    for key in map(pl.col, reversed(keys)):
        in_order = (key > key.shift()) | (key.eq_missing(key.shift()) & in_order)
    return rows if rows.select(in_order.fill_null(False).slice(1).all()).item() else rows.sort(keys)


def _with_measured(job: Job, rows: pl.DataFrame, times: pl.DataFrame, ends: tuple[str, str]) -> pl.DataFrame:
    keys = ["program", *job.problem_axes]
    for end, arch in zip(("from", "to"), ends, strict=True):
        own = times.filter(program=job.name, arch=arch).select(
            *keys, pl.col("measured_s").alias(f"{end}_measured_s"), pl.col("time_s").alias(f"#{end}_predicted_s")
        )
        rows = rows.join(own, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return rows.with_columns(
        speedup_measured=pl.col("from_measured_s") / pl.col("to_measured_s"),
        # The model's error on the launches that were timed, carried over to the second GPU
        to_scaled_s=pl.col("to_time_s") * pl.col("from_measured_s") / pl.col("#from_predicted_s"),
    )


@dataclass
class Means:
    """Weighted means of a column of ratios, gathered a frame at a time."""

    weights: Mapping[str, float]  # by job
    column: str = "speedup"
    rows: int = 0
    _weight: float = 0.0
    _sum: float = 0.0
    _log_sum: float = 0.0

    @classmethod
    def of(cls, run: RunFolder, column: str = "speedup") -> "Means":
        return cls({job.name: job.weight for job in jobs(run)}, column)

    def add(self, frame: pl.DataFrame) -> "Means":
        known = frame.filter(pl.col(self.column).log().is_finite())  # what launches nothing has no speedup
        weights = known["program"].replace_strict(self.weights, return_dtype=pl.Float64).to_numpy()
        ratios = known[self.column]
        self.rows += known.height
        self._weight += weights.sum()
        self._sum += weights @ ratios.to_numpy()
        self._log_sum += weights @ ratios.log().to_numpy()
        return self

    @property
    def arithmetic(self) -> float:
        return self._sum / self._weight if self._weight else math.nan

    @property
    def geometric(self) -> float:
        return math.exp(self._log_sum / self._weight) if self._weight else math.nan
