"""One configuration for every GPU: that whose worst loss against each GPU's own best is least."""

from functools import partial

import numpy as np
import polars as pl

from dse.analysis import sizing, tuning
from dse.analysis.configurations import launch_columns, matched, of, timed
from dse.analysis.jobs import Job, Program, conformed, distinct, jobs
from dse.analysis.selection import Selection, select
from dse.engine import points as engine
from dse.engine.frames import gpu_columns
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import gpu_numbers
from dse.engine.outdated import has_only_winners, warn_of_gap
from dse.engine.winners import loss, ranked_by
from dse.store.folder import KernelEntry, RunFolder


def portable(run: RunFolder) -> pl.DataFrame:
    """A row for each kernel of each job and problem. A `worst_loss` of 0.1 is 10 % slower; it is empty if no
    configuration runs on every GPU that runs the problem.
    """
    selection, all_jobs, types = select(run), jobs(run), schema_of(run, [])
    axes = distinct(axis for kernel in run.kernels.values() for axis in kernel.axes)
    schema = {"program": pl.String(), "kernel": pl.String(), **{axis: types[axis] for axis in axes}}
    schema |= {"worst_loss": pl.Float64(), "worst_arch": pl.String(), **{name: types[name] for name in run.vary}}
    frames = [pl.DataFrame(schema=schema)]
    for job in all_jobs:
        known = all(tuning.can_tune(selection, job, program) for program in job.programs)
        rows = conformed(_chosen(selection, job), schema) if known else frames[0]
        if has_only_winners(run):  # only a configuration that wins everywhere has all its times
            rows = rows.filter(worst_loss=0)
        frames.append(rows)
        if has_only_winners(run) or not known:
            frames.append(conformed(_unanswered(run, job, rows), schema))
    return pl.concat(frames)


def _chosen(selection: Selection, job: Job) -> pl.DataFrame:
    tried = pl.concat((_worst_cases(selection, job, program) for program in job.programs), how="diagonal_relaxed")
    chosen = tuning.top(tried.with_columns(pl.lit(job.name).alias("#job")), ["#job", *job.problem_axes], ["#loss"], 1)
    if job.problem_axes:
        chosen = chosen.sort(job.problem_axes)
    chosen = chosen.with_row_index("#order")
    rows = [_rows(selection.run, program, chosen.filter(program=program.name)) for program in job.programs]
    return pl.concat(rows, how="diagonal_relaxed").sort("#order", maintain_order=True)


def _unanswered(run: RunFolder, job: Job, rows: pl.DataFrame) -> pl.DataFrame:
    """The job's name with each of its problems that has no row."""
    keys, label = ["program", *job.problem_axes], pl.lit(job.name).alias("program")
    launches = run.launches().filter(pl.col("kernel").is_in([kernel.name for kernel in job.kernels]))
    problems = launches.with_columns(label).select(keys).drop_nulls().unique(maintain_order=True).collect()
    left = problems.join(rows.with_columns(label), on=keys, how="anti", maintain_order="left")
    if left.height:
        warn_of_gap(run, f"what it takes to find the portable launches of {job.name}")
    return left


def _worst_cases(selection: Selection, job: Job, program: Program) -> pl.DataFrame:
    """The most promising configurations, each with its worst `#loss` and the `gpu` that has it."""
    run, launches = selection.run, launch_columns(program)
    if job.is_plain and len(program.kernels) == 1:  # the kernel's own best is the job's
        return (
            _shortlist(selection, program, 0, 1).filter(pl.col("#loss") >= 0).with_columns(program=pl.lit(program.name))
        )
    depth = sizing.affordable_depth(program)
    shortlists = (_shortlist(selection, program, place, depth) for place in range(len(program.kernels)))
    configurations = matched((shortlist.drop("#loss", "gpu") for shortlist in shortlists), "inner")
    keys = [*job.problem_axes, *launches]
    worst: list[pl.DataFrame] = []
    for region in sizing.regions(selection, [job], beside=configurations.height * program.width):
        best = tuning.winners(selection, job, region, status=False).drop_nulls("time_s")
        best = best.select("gpu", *job.problem_axes, pl.col("#outlay").alias("#least"))
        tried = matched([configurations.select(*program.problem_axes, *launches), best], "inner")
        if tried.height:
            lost = pl.when(pl.col("#missing") == 0).then(pl.col("#outlay") / pl.col("#least") - 1).otherwise(np.inf)
            losses = pl.concat([*worst, timed(run, job, program, tried).select(*keys, "gpu", lost.alias("#loss"))])
            at_worst = pl.col("gpu", "#loss").get(pl.col("#loss").arg_max())
            worst = [losses.group_by(keys, maintain_order=True).agg(at_worst)]
    if not worst:
        worst = [conformed(configurations.clear(), {**configurations.schema, "gpu": pl.Int64(), "#loss": pl.Float64()})]
    return worst[0].sort(launches).with_columns(program=pl.lit(program.name))


def _shortlist(selection: Selection, program: Program, place: int, depth: int) -> pl.DataFrame:
    """A kernel's launches that lose least against its own best, for each problem and value of the tied axes."""
    kernel = program.kernels[place]
    keys = program.keys(kernel)
    launches = selection.run.launches().filter(kernel=kernel.name).select("launch", "problem", *keys).collect()
    ratios, gpus = _worst_ratios(selection, kernel, launches["problem"].to_numpy())
    launches = launches.with_columns(pl.Series("#loss", ratios - 1), gpu=gpus)
    shortlist = tuning.top(launches, ["problem", *keys], ["#loss"], depth)
    return shortlist.select(*keys, "#loss", "gpu", pl.col("launch").alias(of(place, "launch")))


def _worst_ratios(selection: Selection, kernel: KernelEntry, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each launch, its greatest ratio to the kernel's best, or 0 if that runs nowhere; and on which GPU.

    This visits every point, so it works on arrays.
    """
    run = selection.run
    columns = [name for name in ranked_by(run.objective) if name not in run.manifest.blank]
    worst, worst_gpus = np.zeros(len(kernel.launches)), np.zeros(len(kernel.launches), np.int64)
    for region in selection.regions(len(kernel.problems)):
        gpus = gpu_numbers(run, region).ravel()
        read = partial(engine.blocks, run, kernels=[kernel.name], region=region, columns=columns)
        best = np.concatenate([loss(block.columns, run.objective).reshape(-1, len(gpus)) for block in read(best=True)])
        for block in read():
            rows = block.rows - kernel.launches.start
            own = loss(block.columns, run.objective).reshape(-1, len(gpus))
            least = best[problems[rows] - kernel.problems.start]
            # With a kernel's work, a loss is the negative of a speed.
            slower, faster = (own, least) if run.sweep.kernels[kernel.name].work is None else (least, own)
            with np.errstate(divide="ignore", invalid="ignore"):  # a launch may be repeated no times
                ratios = np.where(own == least, 1, slower / faster)
            ratios[np.isinf(own)] = np.inf
            ratios[np.isinf(least)] = 0
            greatest = ratios.max(axis=1)
            worse = greatest > worst[rows]
            worst[rows[worse]], worst_gpus[rows[worse]] = greatest[worse], gpus[ratios[worse].argmax(axis=1)]
    return worst, worst_gpus


def _rows(run: RunFolder, program: Program, chosen: pl.DataFrame) -> pl.DataFrame:
    arch, *variation = gpu_columns(run, chosen["gpu"].to_numpy())
    worst_loss = (pl.col("#loss") + 1) ** 2 - 1 if program.by_product else pl.col("#loss")  # which was of the root
    chosen = chosen.with_columns(*variation, worst_arch=arch, worst_loss=worst_loss.replace(np.inf, None))
    rows = []
    for column, kernel in zip(launch_columns(program), program.kernels, strict=True):
        own = [axis for axis in kernel.axes if axis not in chosen or axis not in program.keys(kernel)]
        launches = (
            run.launches().filter(pl.col("launch").is_in(chosen[column].to_list())).select("launch", "kernel", *own)
        )
        rows.append(chosen.drop(own, strict=False).join(launches.collect(), left_on=column, right_on="launch"))
    return pl.concat(rows, how="diagonal_relaxed")
