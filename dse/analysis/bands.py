"""Error bands of a run's times. They follow from `time_s` and `bottleneck` as rows are read, and are never stored."""

from collections.abc import Collection, Iterable
from itertools import count, takewhile

import numpy as np
import polars as pl

from dse.analysis.configurations import of
from dse.engine.frames import changes_in
from dse.engine.gpus import distinct_gpus, gpu_figures
from dse.engine.outdated import has_bands
from dse.model import bands
from dse.store.columns import SPEEDUP_BAND, TIME_BAND
from dse.store.folder import RunFolder


def types_with_band(run: RunFolder, types: dict[str, pl.DataType], value: str = "time_s") -> dict[str, pl.DataType]:
    """The band's ends go after their value."""
    names = list(types)
    at = names.index(value) + 1
    ends = run.unclaimed(TIME_BAND if value == "time_s" else SPEEDUP_BAND)
    return {name: types.get(name, pl.Float64()) for name in (*names[:at], *ends, *names[at:])}


def results_behind(run: RunFolder, wanted: Collection[str]) -> list[str]:
    """The run's columns that it takes to give these."""
    behind = ("time_s", "bottleneck") if _is_wanted(run, wanted) else ()
    return [name for name in run.columns if name in wanted or name in behind]


def with_point_bands(run: RunFolder, points: pl.DataFrame, wanted: Collection[str]) -> pl.DataFrame:
    if not _is_wanted(run, wanted):
        return points
    return with_ends(run, points, "time_s", TIME_BAND, _log_widths(run, points, ["bottleneck"])[0])


def program_log_widths(run: RunFolder, configurations: pl.DataFrame) -> np.ndarray:
    """Rivals may stand in one frame, and differ in their number of kernels."""
    places = list(takewhile(lambda place: of(place, "time_s") in configurations, count()))
    times_s = [configurations[of(place, "time_s")].fill_null(0).to_numpy() for place in places]
    return bands.of_program(times_s, _log_widths(run, configurations, [of(place, "bottleneck") for place in places]))


def with_ends(
    run: RunFolder, frame: pl.DataFrame, value: str, ends: Collection[str], log_widths: np.ndarray
) -> pl.DataFrame:
    width = pl.Series(np.exp(log_widths), dtype=pl.Float64, nan_to_null=True)
    low_and_high = dict(zip(ends, (frame[value] / width, frame[value] * width), strict=True))
    own = [low_and_high[name].alias(name) for name in run.unclaimed(ends)]
    return pl.DataFrame([*frame.get_columns(), *own])


def _is_wanted(run: RunFolder, wanted: Collection[str]) -> bool:
    return any(name in wanted for name in run.unclaimed(TIME_BAND))


def _log_widths(run: RunFolder, frame: pl.DataFrame, bottlenecks: Iterable[str]) -> list[np.ndarray]:
    """For each of these columns. They are NaN where the run has no bands, and 0 where there is no time."""
    if not has_bands(run):
        return [np.full(frame.height, np.nan) for _ in bottlenecks]
    gpus, places = distinct_gpus(frame["gpu"].to_numpy())
    places, found = np.arange(len(gpus))[places], []
    for column in map(frame.get_column, bottlenecks):
        starts = np.flatnonzero(changes_in(column))  # neighbours mostly have the same
        names = column[starts].to_list()
        present = list(set(names) - {None})
        figures = gpu_figures(run, gpus, {"band_generation_scale", *(bands.BAND_OF[name] for name in present)})
        table = np.array([np.zeros(len(gpus)), *(bands.of_launch(name, figures) for name in present)])
        row_of = {name: number * len(gpus) for number, name in enumerate([None, *present])}
        rows = np.fromiter(map(row_of.get, names), np.int64)
        found.append(table.take(rows.repeat(np.diff(starts, append=len(column))) + places))
    return found
