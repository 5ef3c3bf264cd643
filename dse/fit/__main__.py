"""Fits the figures that the catalog marks as fitted, and prints how well they carry over to other kernels."""

import argparse
import os
from pathlib import Path

import polars as pl

from dse.arch import catalog
from dse.arch.constants import HOME
from dse.errors import DseError
from dse.fit import assess, data, dies, parameters, power
from dse.fit.parameters import Parameter
from dse.fit.predictor import Predictor, Settings
from dse.fit.solve import GROUP_WEIGHTS, Loss, solve

FOLDS = 5
_WITH_POWER = {"hopper", "corpus", "probes", "triton", "asynchronous", "unseen", "unseen-triton"}
_KIND = pl.col("group").replace({"hopper": "written", "corpus": "written"})
_POWER_KIND = _KIND.replace({"triton": "written", "asynchronous": "written", "unseen-triton": "unseen"})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dse.fit", description=__doc__)
    parser.add_argument("benchmarks", type=Path, help="the repository's folder of that name")
    parser.add_argument("--public", type=Path, help="a folder with basics.csv and filter15.csv, other people's times")
    parser.add_argument("--write", action="store_true", help="put the figures and the error bands into the catalog")
    parser.add_argument("--points", type=Path, help="write Hopper's cross-validated times to this CSV file")
    parser.add_argument("--energy", action="store_true", help="fit only the figures of energy, power and area")
    options = parser.parse_args()
    try:
        groups = _WITH_POWER if options.energy else {*GROUP_WEIGHTS, *_WITH_POWER}
        tables = [table for table in data.tables(options.benchmarks, options.public) if table.group in groups]
        times = data.gather(tables, workers=os.cpu_count() or 1)
    except DseError as error:
        parser.exit(1, f"{error}\n")
    if not options.energy:
        _fit_times(times.where(pl.col("group").is_in(list(GROUP_WEIGHTS))), options)
    _fit_energy(times, options.benchmarks / "power", options.write)


def _fit_times(times: data.Times, options: argparse.Namespace) -> None:
    gpus = times.points["arch"].unique().to_list()
    at_home = pl.col("arch").is_in([gpu for gpu in gpus if catalog.find(gpu).generation == HOME])
    figures = parameters.fitted(gpus)
    shipped = {each: each.value for each in figures}

    print(f"# {HOME}")
    loss = Loss(Predictor(times.where(at_home)))
    own = [each for each in figures if each.source == "hopper"]
    settings = _fit(loss, own, shipped)
    unseen = assess.cross_validated(loss, own, settings, FOLDS).with_columns(kind=_KIND)
    _show(f"Cross-validated by kernel, in {FOLDS} folds", assess.scores(unseen, "kind"))
    _show("By what the kernels exercise", assess.scores(unseen, "kind", "exercises"))
    _show("By mechanism", assess.scores(unseen, "kind", "bottleneck").drop("rank", "pick", "pick5"))
    _show("The worst kernels", assess.scores(unseen.filter(kind="written"), "name").top_k(10, by="error"))
    if options.points:
        unseen.write_csv(options.points)
    bands = assess.bands(unseen.filter(kind="written"))
    _show("Error bands", pl.DataFrame({"figure": list(bands), "fitted": list(bands.values())}))

    print("# Other generations")
    loss = Loss(Predictor(times.where(~at_home)))
    # Each figure is fitted only if the times that it rests on are at hand.
    others = [each for each in figures if each.source in set(loss.predictor.times.points["group"])]
    settings = _fit(loss, others, settings)
    _show("As fitted", assess.scores(assess.predicted(loss, settings), "group", "arch"))
    unseen = assess.cross_validated(loss, others, settings, folds=None)
    _show("With each kernel or program left out", assess.scores(unseen, "group"))
    print(f"PolyBench's speedups, with each left out: {assess.speedup_error(unseen.filter(group='polybench')):.3f}")
    if options.write:
        parameters.write({each: settings[each] for each in (*own, *others)} | parameters.of_constants(bands))


def _fit_energy(times: data.Times, folder: Path, write: bool) -> None:
    print("# Power")
    loss, figures = power.PowerLoss(times, folder / "power.csv"), power.constants_from("power")
    counted = ~loss.points["group"].str.starts_with("unseen").to_numpy()
    settings = solve(loss, figures, {each: each.value for each in figures}, counted)
    held_out = power.cross_validated(loss, figures, counted, FOLDS)
    scored = pl.concat([held_out, loss.predicted(settings).filter(~counted)]).with_columns(kind=_POWER_KIND)
    _show(f"Cross-validated by kernel, in {FOLDS} folds; and on the unseen kernels", power.scores(scored, "kind"))
    _show("By card", power.scores(scored, "kind", "arch"))
    _show("The worst kernels", power.scores(scored.filter(kind="written"), "name").top_k(5, by="power"))
    settings = {**settings, **power.from_design_power({each.field: value for each, value in settings.items()})}

    print("# Area")
    areas, parts = dies.AreaLoss(folder / "dies.csv"), power.constants_from("dies")
    errors = dies.each_left_out(areas, parts)
    _show(f"With each die left out, the mean error is {abs(errors['error'].to_numpy()).mean():.3f}", errors)
    settings = {**settings, **dies.fit(areas, parts)}
    rows = [(each.label, float(each.value), f"{value:.3g}") for each, value in settings.items()]
    _show("The figures of power and area", pl.DataFrame(rows, ["figure", "shipped", "fitted"], orient="row"))
    if write:
        parameters.write(settings)


def _fit(loss: Loss, figures: list[Parameter], start: Settings) -> Settings:
    settings = solve(loss, figures, start)
    _show(
        "What each figure earns: the share by which the loss grows without it", assess.earnings(loss, figures, settings)
    )
    shipped = {each: each.value for each in start}
    change = abs(loss.predictor.time_s(settings) / loss.predictor.time_s(shipped) - 1)
    print(
        f"The fitted figures predict within {change.mean():.2%} of the shipped ones, and {change.max():.1%} at most.\n"
    )
    return settings


def _show(title: str, table: pl.DataFrame) -> None:
    layout = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True, "tbl_formatting": "MARKDOWN"}
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, fmt_str_lengths=60, float_precision=3, **layout):  # type: ignore[arg-type]
        print(f"{title}\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
