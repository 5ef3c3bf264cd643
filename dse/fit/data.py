"""Measured times, each beside the workloads that predict it."""

import csv
import json
import multiprocessing
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dse.arch import catalog
from dse.cache import cache_folder, code_digest, digest, write_atomically
from dse.engine.batches import shape_settings
from dse.errors import DseError
from dse.spec.load import load
from dse.spec.space import Space, spaces
from dse.trace.build import PIPELINE, build
from dse.workload.files import from_bytes, to_bytes
from dse.workload.record import Workload, concatenate, stack, take


class Table(NamedTuple):
    """A sweep file and its measured times."""

    sweep: Path
    times: Path
    group: str  # such as "corpus" or "probes"
    exercises: str


class Times(NamedTuple):
    """A measured time is the weighted sum of some steps, each a workload on a GPU."""

    points: pl.DataFrame  # group, exercises, name, problem, axes, arch and measured_s
    work: Workload
    which: np.ndarray  # for each step
    weights: np.ndarray
    point: np.ndarray

    def where(self, chosen: pl.Expr) -> "Times":
        kept = self.points.select(chosen).to_series().to_numpy()
        steps = kept[self.point]
        used, which = np.unique(self.which[steps], return_inverse=True)
        point = (np.cumsum(kept) - 1)[self.point[steps]]
        return Times(self.points.filter(chosen), take(self.work, used), which, self.weights[steps], point)


def tables(benchmarks: Path, public: Path | None = None) -> list[Table]:
    """Every sweep file that has times beside it; and those of `public/`, if given the folder with their times."""
    found = []
    for sweep in sorted(benchmarks.rglob("*.toml")):
        group = sweep.relative_to(benchmarks).parts[0]
        times = (public if group == "public" and public else sweep.parent) / f"{sweep.stem}.csv"
        found += [Table(sweep, times, group, sweep.parent.name)] * times.exists()
    polybench = benchmarks.parent / "pipelines" / "polybench"
    return [*found, Table(polybench / "polybench.toml", polybench / "polybench_c2050_k20.csv", *["polybench"] * 2)]


def gather(wanted: Sequence[Table], workers: int) -> Times:
    """Compiles and traces whatever the cache lacks."""
    if missing := [table for table in wanted if not _cached(table).exists()]:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            for done, _ in enumerate(pool.map(_trace, missing), 1):
                print(
                    f"\rTraced {done} of {len(missing)} sweep files", end="\n" * (done == len(missing)), file=sys.stderr
                )
    parts = [_read(table) for table in wanted]
    first_workloads = np.cumsum([0, *(len(part.work.shape.blocks) for part in parts)])
    first_points = np.cumsum([0, *(part.points.height for part in parts)])
    return Times(
        pl.concat(part.points for part in parts),
        concatenate([part.work for part in parts]),
        np.concatenate([part.which + first for part, first in zip(parts, first_workloads, strict=False)]),
        np.concatenate([part.weights for part in parts]),
        np.concatenate([part.point + first for part, first in zip(parts, first_points, strict=False)]),
    )


def _cached(table: Table) -> Path:
    folder = table.sweep.parent
    files = {table.sweep, table.times, *folder.glob(f"{table.sweep.stem}.*"), *folder.parent.glob("*/*.h")}
    code = code_digest(*PIPELINE, "compile/**/*.py", "fit/data.py")
    return cache_folder("fit") / f"{digest(code, *(file.read_bytes() for file in sorted(files)))}.npz"


def _read(table: Table) -> Times:
    work, others = from_bytes(_cached(table).read_bytes())
    points = pl.DataFrame(json.loads(others["points"].item()), infer_schema_length=None)
    points = points.with_columns(group=pl.lit(table.group), exercises=pl.lit(table.exercises))
    return Times(points, work, others["which"], others["weights"], others["point"])


def _measured(table: Table, kernels: dict[str, Space]) -> Iterator[tuple[dict[str, Any], list[tuple[Space, Any]]]]:
    """Each time, with the kernels and rows that make it up: one launch, or all of a program's."""
    rows = {name: [space.row(number) for number in range(space.count)] for name, space in kernels.items()}
    lines = list(csv.DictReader(table.times.read_text(encoding="utf-8").splitlines()))
    given = {name: [axis for axis in own[0] if axis in lines[0]] for name, own in rows.items()}
    by_axes = {(name, *_key(map(row.get, given[name]))): row for name, own in rows.items() for row in own}
    for line in lines:
        if "kernel" in line:
            space = kernels[line["kernel"]]
            row = by_axes[space.name, *_key(map(line.get, given[space.name]))]
            problem, axes = (
                " ".join(f"{axis}={row[axis]}" for axis in names) for names in (space.kernel.problem or (), row)
            )
            point = {"name": space.name, "problem": problem, "axes": axes, "arch": line["arch"]}
            yield point | {"measured_s": float(line["time_s"])}, [(space, row)]
        for column in (column for column in line if column.endswith("_time_s")):
            point = {"name": line["name"], "problem": "", "axes": "", "arch": column.removesuffix("_time_s")}
            parts = [(space, rows[name][0]) for name, space in kernels.items() if space.kernel.program == line["name"]]
            yield point | {"measured_s": float(line[column])}, parts


def _key(values: Iterable[Any]) -> Iterator[str]:
    """On which 8, 8.0 and "8" agree."""
    return (str(value).removesuffix(".0").lower() for value in values)


def _trace(table: Table) -> None:
    points, steps, numbers = list[dict[str, Any]](), [], dict[Any, int]()
    for point, parts in _measured(table, spaces(load(table.sweep))):
        gpu = catalog.find(point["arch"])
        for space, row in parts:
            settings = tuple(shape_settings(space, row, gpu.values).items())
            for launch, weight in space.steps(row, gpu.values):
                steps.append((numbers.setdefault((launch, gpu.cc_number, settings), len(numbers)), weight, len(points)))
        points.append(point)
    ccs, launches = sorted({cc for _, cc, _ in numbers}), list(dict.fromkeys(launch for launch, _, _ in numbers))
    built, workloads = dict(zip(launches, build(launches, ccs), strict=True)), []
    for launch, cc, settings in numbers:
        if not (work := built[launch][cc].workload):
            raise DseError(f"{table.sweep}: {launch.variant.entry} has no prediction: {built[launch][cc].reason}")
        workloads.append(work._replace(shape=work.shape._replace(**dict(settings))))
    which, weights, point_of = map(np.array, zip(*steps, strict=True))
    others = {"which": which, "weights": weights, "point": point_of, "points": np.bytes_(json.dumps(points))}
    write_atomically(_cached(table), to_bytes(stack(workloads), others))
