"""Configurations of a program: a launch for each of its kernels, on one GPU and problem, and their total time.

A frame of them has `gpu` (its number), the problem's axes, the tied axes, and for the kernel in each place the
columns that `of` names. Working columns start with `#`, which no axis can.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from dse.analysis import energy
from dse.analysis.jobs import Job, Program, stated
from dse.analysis.overlap import overlapped_s
from dse.analysis.selection import located
from dse.engine import points as engine
from dse.engine.frames import points
from dse.engine.outdated import is_outdated
from dse.store.folder import RunFolder

_OF_A_KERNEL = ("launch", "time_s", "transfer_s", "work", "bottleneck", "energy_j", "sustained_s")
_OPTIONAL = ("transfer_s", "work_per_s", "energy_j", "sustained_s")


def of(place: int, column: str) -> str:
    return f"#{column}{place}"


def launch_columns(program: Program) -> list[str]:
    return [of(place, "launch") for place in range(len(program.kernels))]


def needed_results(program: Program) -> list[str]:
    needed = program.has_copies, program.has_work, program.has_energy, program.has_energy
    return ["time_s", "bottleneck", *compress(_OPTIONAL, needed)]


def kernel_outlay(run: RunFolder, place: int, by_work: bool) -> pl.Expr:
    """Ranks one kernel's launches, with their copies, by the run's objective."""
    time_s, energy_j, sustained_s = (pl.col(of(place, name)) for name in ("time_s", "energy_j", "sustained_s"))
    copies_s = pl.col(of(place, "transfer_s")).fill_null(0)
    if run.objective != "time":
        energy_j = energy_j + copies_s * pl.col("gpu").map_batches(partial(energy.awake_w, run), pl.Float64)
    spent = energy.outlay(run.objective, time_s + copies_s, energy_j, sustained_s + copies_s)
    return (spent / pl.col(of(place, "work")) if by_work else spent).alias("#outlay")


def in_place(frame: pl.DataFrame, place: int, keep: Sequence[str] = ()) -> pl.DataFrame:
    """Points of one kernel, under the names that they have in a configuration."""
    columns = {name: pl.col(name) for name in _OF_A_KERNEL}
    for name in ("time_s", *_OPTIONAL):  # an axis may have a name of energy's, and then it is never read
        columns[name] = (pl.col(name) if name in frame else pl.lit(None)).cast(pl.Float64, strict=False)
    columns["work"] = columns.pop("work_per_s") * columns["time_s"]
    return frame.select(*keep, *(column.alias(of(place, name)) for name, column in columns.items()))


def matched(frames: Iterable[pl.DataFrame], how: str = "full") -> pl.DataFrame:
    """Every combination of rows that agree on the columns that they share."""

    def join(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
        shared = [name for name in left.columns if name in right.columns]
        if not shared:
            return left.join(right, how="cross")
        return left.join(right, on=shared, how=how, coalesce=True, maintain_order="left_right")  # type: ignore[arg-type]

    return reduce(join, frames)


def timed(run: RunFolder, job: Job, program: Program, launches: pl.DataFrame) -> pl.DataFrame:
    """Whole configurations, with their totals, from rows that give only the GPU and each kernel's launch."""
    gpus, needed = launches["gpu"].to_numpy(), needed_results(program)
    kernels = [
        in_place(points(run, launches[column].to_numpy(), gpus, needed, labels=()), place).drop(column)
        for place, column in enumerate(launch_columns(program))
    ]
    return with_totals(run, job, program, launches.hstack([column for frame in kernels for column in frame]))


def with_totals(run: RunFolder, job: Job, program: Program, frame: pl.DataFrame) -> pl.DataFrame:
    """Adds the program's own columns, and two that rank it: `#missing` kernels first, then `#outlay`, which is what it
    has of the objective. `#pace` is that for time.
    """

    def each(column: str) -> list[pl.Expr]:
        return [pl.col(of(place, column)) for place in range(len(program.kernels))]

    longest_s = pl.max_horizontal(each("time_s"))
    pairs = zip(each("time_s"), each("bottleneck"), strict=True)
    of_longest = pl.coalesce(pl.when(time_s == longest_s).then(bottleneck) for time_s, bottleneck in pairs)
    frame = frame.with_columns(
        pl.sum_horizontal(time_s.is_null() for time_s in each("time_s")).alias("#missing"),
        pl.sum_horizontal(each("time_s")).alias("#launches_s"),
        program=pl.lit(program.name),
        transfer_s=pl.sum_horizontal(each("transfer_s")),
        bottleneck=of_longest if len(program.kernels) > 1 else each("bottleneck")[0],
    )
    time_s = frame["#launches_s"] + frame["transfer_s"]
    complete = (frame["#missing"] == 0).arg_true()
    if program.has_streams and is_outdated(run):
        time_s = time_s.clear(frame.height)
    elif program.has_streams and len(complete):
        launches = [frame[column].gather(complete).to_numpy() for column in launch_columns(program)]
        serial_s = [frame[of(place, "time_s")].gather(complete).to_numpy() for place in range(len(launches))]
        gpus = frame["gpu"].gather(complete).to_numpy()
        time_s = time_s.scatter(complete, overlapped_s(run, program, launches, serial_s, gpus))

    work = pl.sum_horizontal(each("work")) if program.has_work else pl.lit(None, pl.Float64)
    pace = pl.col("time_s") / work if job.has_work else pl.col("time_s")
    frame = frame.with_columns(time_s=time_s).with_columns(pace.alias("#pace"), work_per_s=work / pl.col("time_s"))
    if program.has_energy:
        frame = energy.with_energy(run, frame, each("time_s"), each("energy_j"), each("sustained_s"))
    spent = energy.outlay(run.objective, pl.col("time_s"), pl.col("#energy_j"), pl.col("#sustained_s"))
    frame = frame.with_columns((spent / work if job.has_work else spent).alias("#outlay"))
    results = pl.col("time_s", "transfer_s", "work_per_s", "bottleneck")
    if len(complete) == frame.height:
        return frame
    return frame.with_columns(pl.when(pl.col("#missing") == 0).then(results).name.keep())


def kernel_s(run: RunFolder, job: Job, tuned: pl.DataFrame) -> pl.Series:
    """The sum of the kernels' own durations. Once the model has changed, it is that of their times."""
    totals = tuned.select(pl.when(pl.col("time_s").is_not_null()).then("#launches_s").alias("kernel_s")).to_series()
    for program in job.programs if not is_outdated(run) else ():
        rows = (totals.is_not_null() & (tuned["program"] == program.name)).arg_true()
        gpus, launches = tuned["gpu"].gather(rows), (tuned[name].gather(rows) for name in launch_columns(program))
        totals = totals.scatter(rows, sum(points(run, own, gpus, ["kernel_s"], ())["kernel_s"] for own in launches))
    return totals


def with_status(run: RunFolder, program: Program, frame: pl.DataFrame) -> pl.DataFrame:
    """Adds `status` and `reason`, which are those of the first kernel that cannot run."""
    status = pl.repeat("ok", frame.height, dtype=pl.String, eager=True)
    reason = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    for place, kernel in reversed(list(enumerate(program.kernels))):
        launch = frame[of(place, "launch")]
        if len(absent := launch.is_null().arg_true()):
            status = status.scatter(absent, "unlaunchable")
            reason = reason.scatter(absent, f"kernel {kernel.name}: it has no launch for this problem")
        failed = (launch.is_not_null() & frame[of(place, "time_s")].is_null()).arg_true()
        if len(failed):
            gpus = frame["gpu"].gather(failed).to_numpy()
            why = points(run, launch.gather(failed).to_numpy(), gpus, ["status", "reason"], labels=())
            status = status.scatter(failed, why["status"])
            reason = reason.scatter(failed, f"kernel {kernel.name}: " + why["reason"])
    if caveats := stated(run, "programs", program.name).get("caveats"):
        reason = reason.fill_null("; ".join(caveats))
    return frame.with_columns(status=status, reason=reason)


def imagined_s(run: RunFolder, job: Job, row: Mapping[str, Any], gpus: Sequence[Mapping[str, float]]) -> np.ndarray:
    """The time of one configuration, were its GPU to have each of these sets of figures."""
    program = next(program for program in job.programs if program.name == row["program"])
    launches = [row[column] for column in launch_columns(program)]
    values = {name: np.array([gpu[name] for gpu in gpus]) for name in gpus[0]}
    arch, at = located(run, row["gpu"])
    kernels = engine.evaluate(run, launches, arch, values, at, ["time_s", "transfer_s"])
    if not program.has_streams:
        return kernels["time_s"].sum(axis=0, dtype=np.float64) + np.nansum(kernels["transfer_s"], axis=0)
    repeated = [np.full(len(gpus), launch) for launch in launches]
    return overlapped_s(run, program, repeated, list(kernels["time_s"]), np.full(len(gpus), row["gpu"]), values)
