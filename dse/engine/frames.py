"""Reading a run's points as tables, with words for codes and with each point's kernel, GPU and axes."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from dse.engine.gpus import gpu_numbers, vary_labels
from dse.engine.models import Columns
from dse.engine.outdated import has_only_winners, lost_columns, warn_of_gap
from dse.engine.points import blocks, pairs
from dse.store.columns import COLUMNS, WHOLE
from dse.store.folder import RunFolder

Labels = Collection[str] | None  # which of the columns that name a point are wanted; by default all


def frames(run: RunFolder, labels: Labels = None, **choices: Any) -> Iterator[pl.DataFrame]:
    """The `blocks` of the same choices, with a row for each point that the run can still give."""
    if has_only_winners(run) and not choices.get("best"):
        warn_of_gap(run, "the launches that are not the best")
        choices["best"] = True
    for block in blocks(run, **choices):
        gpus = gpu_numbers(run, block.region).ravel()
        columns = {name: values.ravel() for name, values in block.columns.items()}
        launch = columns.pop("best_launch") if choices.get("best") else block.rows.repeat(len(gpus))
        yield _frame(run, launch, np.tile(gpus, len(block.rows)), columns, labels)


def points(
    run: RunFolder, launch: Any, gpu: Any, columns: Sequence[str] | None = None, labels: Labels = None
) -> pl.DataFrame:
    """A row for each pair of a launch's number and a GPU's, in their order."""
    launch, gpu = np.asarray(launch, np.int64), np.asarray(gpu, np.int64)
    return _frame(run, launch, gpu, pairs(run, launch, gpu, columns), labels)


def schema(run: RunFolder, columns: Sequence[str] | None = None) -> dict[str, pl.DataType]:
    return dict(points(run, [], [], columns).schema)


def _frame(run: RunFolder, launch: np.ndarray, gpu: np.ndarray, columns: Columns, labels: Labels) -> pl.DataFrame:
    def wanted(names: Collection[str]) -> list[str]:
        return [name for name in names if labels is None or name in labels]

    if len(launch) and lost_columns(run).intersection(columns) - {"reason"}:
        warn_of_gap(run, "the columns that are left empty")
    axes = [name for name in run.launches().collect_schema() if name not in ("launch", "kernel", "problem")]
    found = _launches(run, launch, wanted(["kernel", *axes, "problem"]))
    of_gpus: dict[str, Any] = {"arch": [one.id for one in run.gpus], **vary_labels(run)}
    if wanted(of_gpus):
        where = dict(zip(of_gpus, np.unravel_index(gpu, run.manifest.gpu_shape), strict=True))
        found |= {name: pl.Series(name, of_gpus[name]).gather(where[name]) for name in wanted(of_gpus)}
    found |= {"launch": pl.Series("launch", launch).cast(pl.Int64), "gpu": pl.Series("gpu", gpu, pl.Int64)}
    return pl.DataFrame(
        [
            *map(found.get, wanted(["kernel", "arch", *axes, *run.vary])),
            *(_column(run, name, values) for name, values in columns.items()),
            *map(found.get, ["launch", *wanted(["problem"]), "gpu"]),
        ]
    )


def _launches(run: RunFolder, launch: np.ndarray, names: list[str]) -> dict[str, pl.Series]:
    if not names:
        return {}
    first, count = (int(launch.min()), int(np.ptp(launch)) + 1) if len(launch) else (0, 0)
    span = run.launches().slice(first, count)
    if count <= len(launch):
        return span.select(names).collect()[launch - first].to_dict()
    distinct, rows = np.unique(launch, return_inverse=True)
    span = span.filter(pl.col("launch").is_in(distinct.tolist()))
    return span.select(names).collect(engine="streaming")[rows].to_dict()


def _column(run: RunFolder, name: str, values: np.ndarray) -> pl.Series:
    if name in run.manifest.words:  # code 0 stands for no value
        return pl.Series(name, [None, *run.manifest.words[name][1:]], pl.String).gather(values.astype(np.uint32))
    series = pl.Series(name, values, nan_to_null=COLUMNS[name].dtype == "float32" and bool(np.isnan(values).any()))
    if name == "reason":
        words = run.reasons()
        known = pl.Series(list(words), dtype=pl.UInt32), pl.Series(list(words.values()), dtype=pl.String)
        return series.replace_strict(*known, default=None, return_dtype=pl.String)
    if series.dtype == pl.Boolean and name in lost_columns(run):
        return series.clear(len(series))
    if name == "hong_kim_case":
        return series.cast(pl.Int64).replace(0, None)
    if name in WHOLE:
        return series.cast(pl.Int64)
    return series.cast(pl.Float64) if series.dtype.is_float() else series
