"""Where the model cannot tell the best launch, or the best rival, from the next."""

from collections.abc import Sequence

import numpy as np

from dse.engine.chunks import launches_of
from dse.engine.gpus import gpu_figures
from dse.engine.outdated import has_bands
from dse.engine.points import pairs
from dse.engine.winners import loss
from dse.model import bands
from dse.store.folder import Leader, RunFolder

MOST_POINTS = 50_000  # that are read or computed again


def close_launches(run: RunFolder, leaders: Sequence[Leader]) -> list[int]:
    """For as many leaders as can be afforded, how many other launches are too close to each on its GPU."""
    if not _can_call(run) or all(len(kernel.launches) == len(kernel.problems) for kernel in run.kernels.values()):
        return [0] * len(leaders)
    launches, problems = np.zeros((2, 0), np.int64)
    wanted = np.array([leader.problem for leader in leaders], np.int64)
    for kernel in run.kernels.values():
        for numbers, theirs in launches_of(run, kernel, range(wanted.max(initial=-1) + 1)):
            own = np.isin(theirs, wanted, kind="table")
            launches, problems = np.append(launches, numbers[own]), np.append(problems, theirs[own])
            if len(launches) > MOST_POINTS:
                return []
    fields = [launches[problems == leader.problem] for leader in leaders]
    sizes = np.array([len(field) for field in fields], np.int64)
    sizes = sizes[sizes.cumsum() <= MOST_POINTS]
    if not len(sizes):
        return []
    leaders, owner = leaders[: len(sizes)], np.arange(len(sizes)).repeat(sizes)
    where = np.array([(leader.arch, *leader.variation) for leader in leaders]).T
    gpus = np.asarray(np.ravel_multi_index(tuple(where), run.manifest.gpu_shape))[owner]
    launches = np.concatenate(fields[: len(sizes)])
    losses = loss(
        pairs(run, launches, gpus, [name for name in ("time_s", "work_per_s") if name in run.manifest.stored])
    )
    best_losses, best_launches = np.array([(leader.loss, leader.launch) for leader in leaders])[owner].T
    with np.errstate(all="ignore"):  # a time may be 0
        close = _are_too_close(run, gpus, losses / best_losses) & (launches != best_launches)
    return np.bincount(owner[close], minlength=len(leaders)).tolist()


def close_rivals(run: RunFolder) -> dict[str, int]:
    """For each job, on how many problems and GPUs its two best rivals are too close."""
    import polars as pl  # which most sweeps do without

    from dse.analysis import sizing, tuning
    from dse.analysis.jobs import jobs
    from dse.analysis.selection import Selection

    selection, counts = Selection(run), {}
    for job in (job for job in jobs(run) if job.has_rivals and _can_call(run)):
        counts[job.name] = 0
        for region in sizing.regions(selection, [job]):
            tuned = tuning.tuned_programs(selection, job, region, status=False).drop_nulls("time_s")
            ratio = pl.col("#pace") / pl.col("#pace").min().over("gpu", *job.problem_axes)
            seconds = tuned.with_columns(ratio).filter(pl.col("#place") == 1)
            counts[job.name] += int(_are_too_close(run, seconds["gpu"].to_numpy(), seconds["#pace"].to_numpy()).sum())
    return {name: count for name, count in counts.items() if count}


def _are_too_close(run: RunFolder, gpus: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """Whether a card could well reverse the order of two ways to do one problem, whose times have this ratio."""
    log_widths = bands.of_ratio(gpu_figures(run, gpus, ["band_ratio", "band_generation_scale"]))
    return (np.exp(-log_widths) <= ratios) & (ratios <= np.exp(log_widths))


def _can_call(run: RunFolder) -> bool:
    """The errors of ratios are known only for times."""
    return has_bands(run) and run.objective == "time"
