"""The best configurations of a job on each GPU of a region."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from dse.analysis.bands import results_behind, with_point_bands
from dse.analysis.configurations import (
    in_place,
    kernel_outlay,
    launch_columns,
    matched,
    needed_results,
    of,
    with_status,
    with_totals,
)
from dse.analysis.jobs import Job, Program, distinct, stated
from dse.analysis.selection import ROWS, Region, Selection, filtered
from dse.analysis.sizing import tried_depth
from dse.engine.frames import frames as point_frames
from dse.engine.outdated import has_only_winners, is_outdated, warn_of_gap
from dse.model.extended import Copies
from dse.spec.expression import Expression
from dse.store.folder import KernelEntry

_RANKING = ["#missing", "#outlay"]
# As `#missing`, it marks a program that an old run cannot tune. It ranks first, so that no rival seems to have won.
UNKNOWN = -1


def tuned_programs(selection: Selection, job: Job, region: Region, status: bool = True) -> pl.DataFrame:
    """For each program, problem and GPU, its best configuration; `#place` is 0 for the winner among rivals."""
    frames = []
    for program in job.programs:
        known = can_tune(selection, job, program)
        among = selection if known else replace(selection, conditions=_between_problems(selection, job))
        tried = _combined(among, job, program, _shortlists(among, job, program, region, tried_depth(program)))
        if program.tied or not program.is_separable:
            tried = top(tried, ["gpu", *program.problem_axes], [*_RANKING, *launch_columns(program)], 1)
        tried = with_status(selection.run, program, tried) if status else tried
        if not known:
            tried = _emptied(selection, program, tried, pl.lit(True))
        elif program.tied and has_only_winners(selection.run):  # kernels whose winners differ in a tied axis
            tried = _emptied(selection, program, tried, pl.any_horizontal(pl.col(launch_columns(program)).is_null()))
        frames.append(tried)
    tuned = _side_by_side(job, frames)
    if not job.has_rivals:
        return tuned.with_columns(pl.lit(0).alias("#place"))
    return top(tuned, ["gpu", *job.problem_axes], _RANKING, len(job.programs))


def can_tune(selection: Selection, job: Job, program: Program) -> bool:
    """Whether the run can still rank the program's configurations. Tied axes may yet stand in the way."""
    run = selection.run
    if program.has_streams and is_outdated(run):  # it takes the model to overlap them
        return False
    if not has_only_winners(run):
        return True
    if len(_between_problems(selection, job)) < len(selection.conditions):
        return False

    def wins_for_the_program(kernel: KernelEntry) -> bool:
        spec = run.sweep.kernels[kernel.name]
        ranked_alike = len(program.kernels) == 1 and job.has_work and not program.has_copies
        amounts = [*(getattr(spec, key) for key in Copies._fields), None if ranked_alike else spec.work]
        derived = spec.derived()
        read = {name for amount in amounts if amount for name in amount.names}.difference(kernel.problem_axes)
        free = {axis for name in read for axis in (derived[name].names if name in derived else [name])}
        return free.issubset(kernel.problem_axes) or len(kernel.launches) == len(kernel.problems)

    return all(map(wins_for_the_program, program.kernels))


def _between_problems(selection: Selection, job: Job) -> list[Expression]:
    """The conditions that keep or drop all launches of a problem on a GPU together."""
    names = {"kernel", "program", "arch", *selection.run.vary, *job.problem_axes}
    return [condition for condition in selection.conditions if condition.names <= names]


def _emptied(selection: Selection, program: Program, tuned: pl.DataFrame, unknown: pl.Expr) -> pl.DataFrame:
    if tuned.filter(unknown).height:
        warn_of_gap(selection.run, f"what it takes to tune and time the program {program.name}")
    results = pl.exclude("gpu", "program", "#missing", *program.problem_axes)
    return tuned.with_columns(
        pl.when(~unknown).then(results).name.keep(),
        pl.when(unknown).then(UNKNOWN).otherwise(pl.col("#missing").cast(pl.Int64)).alias("#missing"),
    )


def winners(selection: Selection, job: Job, region: Region, status: bool = True) -> pl.DataFrame:
    tuned = tuned_programs(selection, job, region, status)
    return tuned.filter(pl.col("#place") == 0) if job.has_rivals else tuned


def best_launches(selection: Selection, job: Job, region: Region, best: int) -> pl.DataFrame:
    """`launch` and `gpu` of each kernel's `best` launches that run, in each problem and best first.

    A launch ranks as the best configuration that uses it does. Rivals compete for the places.
    """
    frames = []
    for program in job.programs:
        depth, keys = tried_depth(program), ["gpu", *program.problem_axes]
        shortlists = _shortlists(selection, job, program, region, max(depth, best))
        ranked = []
        for place in range(len(program.kernels)):
            launch = of(place, "launch")
            others_at_best = [
                shortlist if other == place else shortlist.filter(pl.col("#place") < depth)
                for other, shortlist in enumerate(shortlists)
            ]
            tried = _combined(selection, job, program, others_at_best).drop_nulls(of(place, "time_s"))
            order = [*_RANKING, *launch_columns(program)]
            tried = top(top(tried, [*keys, launch], order, 1), keys, order, best)
            ranked.append(
                tried.select(*keys, "program", *_RANKING, "#place", pl.lit(place).alias("#kernel"), launch=launch)
            )
        frames.append(pl.concat(ranked))
    chosen, keys = _side_by_side(job, frames), ["gpu", *job.problem_axes]
    if job.has_rivals:
        entry = [*keys, "program", "#place"]
        entries = top(chosen, entry, _RANKING, 1, place="#first")
        entries = top(entries, keys, _RANKING, best, place="#overall").select(*entry, "#overall")
        chosen = chosen.join(entries, on=entry, nulls_equal=True).with_columns(pl.col("#overall").alias("#place"))
    return chosen.sort(*keys, "#place", "#kernel").select("launch", "gpu").unique(maintain_order=True)


def _combined(selection: Selection, job: Job, program: Program, shortlists: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return with_totals(selection.run, job, program, matched(frame.drop("#place") for frame in shortlists))


def _side_by_side(job: Job, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """All rivals in one frame. One that lacks a problem axis of the others meets them at each of its values."""
    if not job.has_rivals:
        return frames[0]
    problems = matched(
        frame.select("gpu", *program.problem_axes).unique(maintain_order=True)
        for program, frame in zip(job.programs, frames, strict=True)
    )
    spread = []
    for program, frame in zip(job.programs, frames, strict=True):
        lacking = [axis for axis in job.problem_axes if axis not in program.problem_axes]
        spread.append(matched([frame.drop(lacking, strict=False), problems], "left") if lacking else frame)
    return pl.concat(spread, how="diagonal_relaxed")


def top(
    frame: pl.DataFrame, keys: Sequence[str], order: Sequence[str], count: int, place: str = "#place"
) -> pl.DataFrame:
    """The first rows of each group in this order, with their place in it. Ties keep the order that they had."""
    ordered = frame.sort(order, nulls_last=True, maintain_order=True)
    return ordered.with_columns(pl.int_range(pl.len()).over(keys).alias(place)).filter(pl.col(place) < count)


def _shortlists(selection: Selection, job: Job, program: Program, region: Region, depth: int) -> list[pl.DataFrame]:
    """Each kernel's `depth` best launches for each GPU, problem and value of the tied axes."""
    run, shortlists = selection.run, []
    for place, kernel in enumerate(program.kernels):
        conditions = _conditions_on(selection, program, kernel)
        read = {name for condition in conditions for name in condition.names}
        columns = distinct([*needed_results(program), *results_behind(run, read)])
        keys = ["gpu", *program.keys(kernel)]
        has_work = "work" in stated(run, "kernels", kernel.name)
        by_work = job.has_work and has_work
        engine_knows = not (conditions or program.tied or program.has_copies) and by_work == has_work
        if depth == 1 and engine_knows:
            frames = point_frames(run, keys, best=True, kernels=[kernel.name], region=region, columns=columns)
            shortlists.append(in_place(pl.concat(frames), place, keys).with_columns(pl.lit(0).alias("#place")))
            continue
        kept: list[pl.DataFrame] = []
        labels = {*keys, *read, *["kernel"] * ("program" in read)}
        frames = point_frames(run, labels, kernels=[kernel.name], region=region, columns=columns)
        for frame in (part for whole in frames for part in whole.iter_slices(ROWS)):
            allowed = filtered(run, with_point_bands(run, frame, read), conditions)
            entrants = in_place(allowed, place, keys).with_columns(kernel_outlay(run, place, by_work))
            kept = [top(pl.concat([*kept, entrants], how="diagonal"), keys, ["#outlay", of(place, "launch")], depth)]
        shortlists.append(kept[0].drop("#outlay"))
    return shortlists


def _conditions_on(selection: Selection, program: Program, kernel: KernelEntry) -> list[Expression]:
    """A condition on another kernel's axis leaves this one free."""
    foreign = {axis for other in program.kernels for axis in other.axes}.difference(kernel.axes)
    return [condition for condition in selection.conditions if not condition.names & foreign]
