"""Two runs, point by point."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import polars as pl

from dse.analysis.causes import causes
from dse.analysis.measured import comparable
from dse.analysis.selection import variations
from dse.analysis.table import Table
from dse.engine.frames import frames as point_frames
from dse.engine.frames import points
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import gpu_labels
from dse.engine.models import MODEL_CODE
from dse.engine.outdated import has_only_winners, lost_columns
from dse.store.folder import RunFolder

CHANGES = ("broken", "slower", "faster", "mended", "changed", "added", "removed", "unknown", "same")

_COMPARED = ("status", "time_s", "registers", "occupancy", "bottleneck")
_ROUNDING = 1e-5  # times are float32
_NONE = -1


def diff(base: RunFolder, new: RunFolder, unchanged: bool = False) -> Table:
    """Points are matched by kernel, GPU and the axes that both runs have. `slowdown` is 0.1 for 10 % more time."""
    base.require_finished()
    new.require_finished()
    if base.model != new.model:
        logging.getLogger("dse").warning(f"{base.path} used the {base.model} model, and {new.path} the {new.model}")
    if base.manifest.inputs[MODEL_CODE] != new.manifest.inputs[MODEL_CODE]:
        logging.getLogger("dse").warning(f"{base.path} and {new.path} come from different versions of the model")
    comparable_columns = [name for name in _COMPARED if name not in lost_columns(base) | lost_columns(new)]
    keys = _key_types(base, new)
    results = schema_of(new, _COMPARED)
    schema = keys | {"change": pl.String(), "slowdown": pl.Float64()}
    schema |= {f"{side}_{name}": results[name] for name in _COMPARED for side in ("base", "new")} | {
        "causes": pl.String()
    }
    cause = lru_cache(maxsize=4096)(partial(causes, base, new))

    def read(_: Sequence[str]) -> Iterator[pl.DataFrame]:
        for frame, launches, gpus in _with_counterparts(new, base):
            found = (launches != _NONE) & (gpus != _NONE)
            yield _one_sided(frame.filter(~found), "new", "added")
            if not found.any():
                continue
            before = points(base, launches[found], gpus[found], _COMPARED)
            before = before.select(pl.col("launch", "gpu", *_COMPARED).name.prefix("base_"))
            rows = _classified(_one_sided(frame.filter(found), "new", None).hstack(before), comparable_columns)
            rows = rows if unchanged else rows.filter(pl.col("change") != "same")
            # The cause is worked out once for all variations of a GPU.
            pairs = rows.select("change", "base_launch", "launch", "base_gpu", "gpu", "reason").iter_rows()
            texts = [
                None
                if change in ("same", "unknown")
                else reason or cause(old, now, old_gpu // variations(base), gpu // variations(new))
                for change, old, now, old_gpu, gpu, reason in pairs
            ]
            yield rows.with_columns(causes=pl.Series(texts, dtype=pl.String))
        for frame, launches, gpus in _with_counterparts(base, new, only_if_any_lack=not has_only_winners(new)):
            found = (launches != _NONE) & (gpus != _NONE)
            yield _one_sided(frame.filter(~found), "base", "removed")
            if has_only_winners(new):
                lost = points(new, launches[found], gpus[found], ["status"])["status"].is_null()
                yield _one_sided(frame.filter(found).filter(lost), "base", "unknown")

    return Table(schema, read)


def fails(rows: pl.DataFrame, above: float) -> pl.Series:
    """Which points got slower by more than this share, or stopped being ok."""
    return (rows["change"] == "broken") | ((rows["change"] == "slower") & (rows["slowdown"] > above))


def unjudged(rows: pl.DataFrame) -> pl.Series:
    """Which points may have got slower, for all that an old run has stored."""
    return (rows["change"] == "unknown") & (rows["base_status"] == "ok").fill_null(False)


def _key_types(base: RunFolder, new: RunFolder) -> dict[str, pl.DataType]:
    both = [pl.DataFrame(schema=schema_of(run, [])).drop("launch", "problem", "gpu") for run in (new, base)]
    return dict(pl.concat(both, how="diagonal_relaxed").schema)


def _one_sided(frame: pl.DataFrame, side: str, change: str | None) -> pl.DataFrame:
    return frame.rename({name: f"{side}_{name}" for name in _COMPARED}).with_columns(change=pl.lit(change))


def _classified(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    slowdown = (pl.col("new_time_s").cast(pl.Float64) / pl.col("base_time_s") - 1).fill_nan(0)  # neither takes any time
    was_ok, is_ok = pl.col("base_status") == "ok", pl.col("new_status") == "ok"
    differs = pl.any_horizontal(
        pl.col(f"base_{name}").ne_missing(pl.col(f"new_{name}")) for name in columns if name != "time_s"
    )
    tests = {
        "unknown": pl.col("base_status").is_null(),
        "broken": was_ok & ~is_ok,
        "mended": ~was_ok & is_ok,
        "slower": slowdown > _ROUNDING,
        "faster": slowdown < -_ROUNDING,
        "changed": differs,
    }
    change = pl.coalesce(*(pl.when(test).then(pl.lit(name)) for name, test in tests.items()), pl.lit("same"))
    return rows.with_columns(slowdown=slowdown, change=change)


def _with_counterparts(
    run: RunFolder, other: RunFolder, only_if_any_lack: bool = False
) -> Iterator[tuple[pl.DataFrame, np.ndarray, np.ndarray]]:
    """Frames of the run's points, with the launch and GPU numbers of each in the other run."""
    launches = np.concatenate([_launches_in(other, run, kernel) for kernel in run.kernels])
    positions = _positions_in(other, run)
    if only_if_any_lack and all((numbers != _NONE).all() for numbers in (launches, *positions.values())):
        return
    for frame in point_frames(run, columns=[*_COMPARED, "reason"]):
        own = dict(
            zip(["arch", *run.vary], np.unravel_index(frame["gpu"].to_numpy(), run.manifest.gpu_shape), strict=True)
        )
        there = {name: positions[name][at] for name, at in own.items()}
        found = np.min(list(there.values()), axis=0) != _NONE
        gpus = np.full(frame.height, _NONE)
        if found.any():
            gpus[found] = np.ravel_multi_index(
                [there[name][found] for name in ["arch", *other.vary]], other.manifest.gpu_shape
            )
        yield frame, launches[frame["launch"].to_numpy()], gpus


def _launches_in(other: RunFolder, run: RunFolder, kernel: str) -> np.ndarray:
    if kernel not in other.kernels:
        return np.full(len(run.kernels[kernel].launches), _NONE)
    shared = [axis for axis in run.kernels[kernel].axes if axis in other.kernels[kernel].axes]
    own, others = (each.launches().filter(kernel=kernel) for each in (run, other))
    keys = [comparable(axis, own.collect_schema()[axis], others.collect_schema()[axis]) for axis in shared]
    names = ["kernel", *(key.meta.output_name() for key in keys)]
    firsts = others.group_by("kernel", *keys).agg(pl.col("launch").min().cast(pl.Int64))
    joined = own.select("kernel", *keys).join(firsts, on=names, how="left", maintain_order="left")
    return joined.select(pl.col("launch").fill_null(_NONE)).collect().to_series().to_numpy()


def _positions_in(other: RunFolder, run: RunFolder) -> dict[str, np.ndarray]:
    """For `arch` and each field of [vary], where each of its values stands in the other run."""
    own, others = gpu_labels(run), gpu_labels(other)
    positions = {}
    for name in own:
        places = {value: at for at, value in enumerate(others[name])} if own.keys() == others.keys() else {}
        positions[name] = np.array([places.get(value, _NONE) for value in own[name]])
    return positions
