"""What each GPU gives for its money and its energy."""

import copy
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from dse.analysis import sizing
from dse.analysis.energy import no_energy
from dse.analysis.jobs import jobs
from dse.analysis.means import Case, mean_times
from dse.analysis.selection import Region, find_arch, select
from dse.analysis.table import Table
from dse.arch import catalog
from dse.arch.fields import PRICES
from dse.engine.frames import gpu_columns
from dse.engine.frames import schema as schema_of
from dse.engine.gpus import gpu_figures
from dse.engine.outdated import NotStoredError
from dse.errors import DseError, InputError
from dse.formats.prices import read_prices
from dse.store.folder import RunFolder

YEARS, USD_PER_KWH = 3.0, 0.15  # for which a card that is bought stays busy, and what its energy costs
HOUR_S, YEAR_S, KWH_J = 3600, 365.25 * 24 * 3600, 3.6e6
FIGURES = ("tdp_w", "area_mm2", *PRICES)
RESULTS = (
    "time_s", "sustained_s", "energy_j", "power_w", *FIGURES, "runs_per_usd", "runs_per_usd_owned", "runs_per_kwh",
)  # fmt: skip

_log = logging.getLogger("dse")


def value(
    run: RunFolder,
    prices: Path | None = None,
    where: str | None = None,
    years: float = YEARS,
    usd_per_kwh: float = USD_PER_KWH,
) -> Table:
    """A row for each GPU. Its time and energy are the means that `dse pareto` takes."""
    if not (0 < years < math.inf and 0 <= usd_per_kwh < math.inf):
        raise InputError("--years must be above 0, and --usd-per-kwh 0 or more")
    priced = run if prices is None else _with_prices(run, prices)
    selection, all_jobs = select(run, where), jobs(run, energy=True)
    if cause := no_energy(run):
        _log.warning("%s", cause)
    types = schema_of(run, [])
    schema = {name: types[name] for name in ("arch", *run.vary)}
    schema |= {name: pl.Float64() for name in RESULTS if name not in schema} | {"reason": pl.String()}

    def means(region: Region, runs: dict[Case, bool]) -> pl.DataFrame:
        return mean_times(selection, all_jobs, region, runs)

    def read(_: Sequence[str]) -> Iterator[pl.DataFrame]:
        # Means compare only over the same programs, so all GPUs are seen before any is told to run them all.
        runs: dict[Case, bool] = {}
        regions = list(sizing.regions(selection, all_jobs))
        try:
            held = [means(region, runs) for region in regions[:1]]
            for region in regions[1:]:
                means(region, runs)
        except NotStoredError as gap:
            _log.warning("%s", gap)
            return
        if not any(runs.values()):
            raise DseError(f"{run.path}: no program has a time" + f" where {where}" * bool(where))
        for at, region in enumerate(regions):
            gpus = means(region, runs) if at else held[0]
            gpus = gpus.filter(pl.col("#cases") > 0) if selection.conditions else gpus
            yield valued(priced, gpus, sum(runs.values()), years, usd_per_kwh)

    return Table(schema, read)


def valued(
    run: RunFolder, gpus: pl.DataFrame, cases: Any, years: float = YEARS, usd_per_kwh: float = USD_PER_KWH
) -> pl.DataFrame:
    """`RESULTS`, from the means of some GPUs. They count only where a GPU runs all of so many cases."""
    numbers, runs_all = gpus["gpu"].to_numpy(), pl.col("#cases") == cases
    figures = (pl.Series(name, column, nan_to_null=True) for name, column in gpu_figures(run, numbers, FIGURES).items())
    lacking = pl.format(f"it runs {{}} of the {cases} programs and problems", pl.col("#cases").cast(pl.Int64))
    gpus = gpus.with_columns(
        *figures,
        pl.when(runs_all).then(pl.col("time_s", "sustained_s", "energy_j", "power_w")).name.keep(),
        reason=pl.when(~runs_all).then(lacking if cases > 1 else pl.lit("it cannot run the program")),
    )
    run_s, run_kwh = pl.coalesce("sustained_s", "time_s"), pl.col("energy_j") / KWH_J
    owned_usd = pl.col("price_usd") * run_s / (years * YEAR_S) + (usd_per_kwh * run_kwh if usd_per_kwh else 0)
    costs = {"usd": pl.col("price_usd_per_hour") * run_s / HOUR_S, "usd_owned": owned_usd, "kwh": run_kwh}
    runs = (pl.when(cost > 0).then(1 / cost).alias(f"runs_per_{unit}") for unit, cost in costs.items())
    return gpus.with_columns(*runs).with_columns(gpu_columns(run, numbers))


def _with_prices(run: RunFolder, file: Path) -> RunFolder:
    """The file's prices replace all of the catalog's, so that like is compared with like."""
    prices: dict[str, dict[str, float]] = {gpu.id: {} for gpu in run.gpus}
    for line, name, offered in read_prices(file):
        try:
            id = find_arch(run, name)
        except InputError as error:
            if len(meant := catalog.named(name)) != 1 or meant[0].id in prices:  # else a card that was not swept
                _log.warning("%s", f"{file}: line {line} is left out: {error}")
            continue
        for field, price in offered.items():
            if prices[id].setdefault(field, price) != price:
                raise InputError(f"{file}: line {line}: {id} has another {field} already")
    if not any(prices.values()):
        raise InputError(f"{file}: it prices none of the run's GPUs, which are {', '.join(prices)}")
    priced, none = copy.copy(run), dict.fromkeys(PRICES, math.nan)
    priced.gpus = tuple(replace(gpu, values={**gpu.values, **none, **prices[gpu.id]}) for gpu in run.gpus)
    return priced
