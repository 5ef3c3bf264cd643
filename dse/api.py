"""The Python interface: run a sweep, or open one that has run, and ask it questions."""

import copy
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from dse.analysis import compare, diff, pareto, portable, sensitivity, table, validate, value
from dse.analysis.energy import judged
from dse.analysis.selection import find_arch
from dse.errors import InputError
from dse.keywords import methods_with_keywords, with_keywords
from dse.spec.load import load
from dse.spec.suggest import unknown
from dse.spec.sweep import Sweep
from dse.store.folder import RunFolder
from dse.store.out_file import REPORT, replacing

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

    from dse.analysis.explain import Explanation

FilePath = str | PathLike[str]
Objective = Literal["time", "energy", "edp"]


@methods_with_keywords
class Run:
    """The results of a sweep. Nothing is loaded until it is asked for."""

    def __init__(self, path: FilePath) -> None:
        self._folder = RunFolder(Path(path))

    def __repr__(self) -> str:
        return f"<dse.Run {self.path}: {self._folder.points:,} points>"

    @property
    def path(self) -> Path:
        return self._folder.path

    def by(self, objective: Objective) -> "Run":
        """The same run, whose answers take the best launch to be that with the least of `objective`."""
        other = copy.copy(self)
        other._folder = judged(self._folder, objective)
        return other

    def dataset(self, kernel: str) -> "xr.Dataset":
        """A dimension for each free axis or pair, for `arch` and for each field of [vary]. Gaps are NaN."""
        from dse.analysis.dataset import dataset

        return dataset(self._folder, kernel)

    def table(self, *, where: str | None = None, by: Literal["point", "program"] = "point") -> pl.LazyFrame:
        """The rows of `dse table`. They are read a piece at a time, so filter a large run before collecting."""
        return table.table(self._folder, by, where).lazy()

    def best(
        self,
        k: int = 1,
        *,
        where: str | None = None,
        by: Literal["point", "program"] = "point",
        objective: Objective | None = None,
    ) -> pl.DataFrame:
        """The `k` best launches of each kernel for each problem and GPU, best first; or the `k` best rival programs."""
        return table.table(judged(self._folder, objective), by, where, k).collect()

    def compare(
        self,
        from_arch: str,
        to_arch: str,
        *,
        at: Mapping[str, float | str] | None = None,
        why: bool = False,
        measured: FilePath | None = None,
    ) -> pl.DataFrame:
        """The rows of `dse compare`."""
        return compare.compare(self._folder, from_arch, to_arch, at, why, _optional_path(measured)).collect()

    def diff(self, new: "Run", *, unchanged: bool = False) -> pl.DataFrame:
        """The rows of `dse diff`, with this run as the base."""
        return diff.diff(self._folder, new._folder, unchanged).collect()

    def validate(self, measured: FilePath, *, arch: str | None = None, points: bool = False) -> pl.DataFrame:
        """The figures of `dse validate`; with `points`, each measured time beside its prediction instead."""
        validation = validate.validate(self._folder, Path(measured), arch)
        return validation.points if points else validation.figures

    def pareto(
        self, cost: str, *, within: float | None = None, where: str | None = None, objective: Objective | None = None
    ) -> pl.DataFrame:
        """The GPUs that no other beats in both cost and time, or the cheapest that takes at most `within` seconds."""
        return pareto.pareto(judged(self._folder, objective), cost, within, where)

    def value(
        self,
        prices: FilePath | None = None,
        *,
        where: str | None = None,
        years: float = value.YEARS,
        usd_per_kwh: float = value.USD_PER_KWH,
        objective: Objective | None = None,
    ) -> pl.DataFrame:
        """For each GPU, its time, energy and price, and its runs for a dollar and for a kilowatt-hour."""
        return value.value(judged(self._folder, objective), _optional_path(prices), where, years, usd_per_kwh).collect()

    def sensitivity(self, arch: str, *, at: Mapping[str, float | str] | None = None) -> pl.DataFrame:
        """For each program and GPU field, the percent of time saved by one percent more."""
        return sensitivity.sensitivity(self._folder, arch, at)

    def portable(self) -> pl.DataFrame:
        """The launches whose worst loss against each GPU's own best is least."""
        return portable.portable(self._folder)

    def explain(
        self, *, kernel: str | None = None, arch: str | None = None, at: Mapping[str, Any] | None = None
    ) -> "Explanation":
        """Why one launch takes its time, and what would help. `at` gives values of axes and of [vary] fields."""
        from dse.analysis.explain import explain

        return explain(self._folder, kernel, arch, at)

    def charts(
        self, *, from_arch: str | None = None, measured: FilePath | None = None, cost: str | None = None
    ) -> dict[str, Any]:
        """The report's Altair charts, by name."""
        from dse.report.page import charts

        return charts(self._folder, from_arch, _optional_path(measured), cost)

    def report(
        self, out: FilePath, *, from_arch: str | None = None, measured: FilePath | None = None, cost: str | None = None
    ) -> Path:
        """Write the page of `dse report`."""
        from dse.report.page import page

        with replacing(Path(out), REPORT, [_optional_path(measured)]) as draft:
            draft.write_text(page(self._folder, from_arch, _optional_path(measured), cost), encoding="utf-8")
        return Path(out)

    def shortlist(
        self, k: int = 10, *, kernel: str | None = None, arch: str | None = None, where: str | None = None
    ) -> dict[str, Any]:
        """The `k` best launches of one kernel, GPU and problem, as keywords for Kernel Tuner's `tune_kernel`."""
        from dse.formats.kernel_tuner import shortlist

        run = self._folder
        if kernel is not None and kernel not in run.kernels:
            raise InputError(unknown("kernel", kernel, run.kernels))
        conditions = [f"kernel == {kernel!r}"] * (kernel is not None) + [f"({where})"] * (where is not None)
        conditions += [] if arch is None else [f"arch == {find_arch(run, arch)!r}"]
        rows = self.best(k, where=" and ".join(conditions) or None)
        if rows.is_empty():
            raise InputError("no launch that runs is left for the shortlist")
        entry = run.kernels[rows["kernel"][0]]
        for name in ("kernel", "arch", *entry.problem_axes, *run.vary):
            if rows[name].n_unique() > 1:
                raise InputError(f"a shortlist is for one kernel, GPU and problem; choose one {name}")
        return shortlist(rows.iter_rows(named=True), [axis for axis in entry.axes if axis not in entry.problem_axes])


def open_run(path: FilePath) -> Run:
    return Run(path)


@with_keywords
def sweep(
    spec: FilePath | Sweep,
    out: FilePath | None = None,
    *,
    arch: str | Sequence[str] = (),
    only: str | Sequence[str] = (),
    set: Mapping[str, Any] | None = None,
    sample: int | None = None,
    model: Literal["extended", "hong-kim", "roofline"] | None = None,
    keep: Literal["all", "time", "best"] = "all",
    objective: Objective = "time",
    workers: int | None = None,
    client: "Client | None" = None,
    nvcc: FilePath | None = None,
    overwrite: bool = False,
) -> Run:
    """Run a sweep file, a shipped pipeline or a `Sweep`, or resume it. The keywords are the flags of `dse sweep`."""
    from dse.engine.sweep import run_sweep

    whole = spec if isinstance(spec, Sweep) else load(spec)
    settings = (set or {}).items()
    narrowed = whole.narrowed(_listed(arch), _listed(only), settings, sample)
    folder = run_sweep(
        narrowed,
        Path("runs", whole.name) if out is None else Path(out),
        model=model or whole.model or "extended",
        keep=keep,
        objective=objective,
        workers=workers,
        client=client,
        nvcc=_optional_path(nvcc),
        overwrite=overwrite,
    )
    return Run(folder.path)


def capture_program(
    command: str | Sequence[str | FilePath],
    out: FilePath,
    *,
    arch: str | Sequence[str],
    set: Mapping[str, Any] | None = None,
    problem: str | Sequence[str] = (),
    budget: float | None = None,
    overwrite: bool = False,
) -> Path:
    """Run a command that builds and runs a CUDA program, as `dse capture` does; a string goes to the shell.

    Gives the path of the capture's sweep file.
    """
    from dse.capture.capture import capture

    words = ["sh", "-c", command] if isinstance(command, str) else list(map(str, command))
    return capture(words, Path(out), _listed(arch), list((set or {}).items()), _listed(problem), budget, overwrite).path


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | int | float) else list(values)


def _optional_path(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path)
