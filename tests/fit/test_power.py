"""The fits of power and area."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from dse.arch import catalog
from dse.fit import data, dies, power
from dse.fit.solve import solve
from dse.model import extended
from dse.workload.record import concatenate
from tests.sketches import sketch

FOLDER = Path(__file__).parents[2] / "benchmarks" / "power"


def test_the_fit_finds_energies_that_were_planted_and_passes_over_data_that_settles(tmp_path):
    counts = [{"compute": 300, "sfu": 40 * n, "fp64": 50 * (6 - n)} for n in range(7)]
    work, each = concatenate([sketch(one, blocks=400, threads=256) for one in counts]), np.arange(7)
    planted = {"sfu_pj": 700, "fp64_pj": 300}
    steady, _ = extended.repeated(work, each, {**catalog.find("h100-sxm").values, **planted})
    points = pl.DataFrame({"name": list("abcdefg"), "arch": "h100-sxm", "axes": "n=1", "group": "corpus"})
    readings = points.select("arch", "axes", kernel="name", capped=False, settles=pl.col("name") == "a")
    readings.with_columns(power_w=steady.power_w / (1 + (each == 0)), sustained_s=1.0).write_csv(tmp_path / "p.csv")
    loss = power.PowerLoss(data.Times(points, work, each, np.ones(7), each), tmp_path / "p.csv")
    figures = [figure for figure in power.constants_from("power") if figure.field in planted]
    found = solve(loss, figures, {figure: figure.value for figure in figures})
    assert {figure.field: value for figure, value in found.items()} == pytest.approx(planted, rel=0.02)


def test_the_catalogs_scales_are_those_of_its_cards_design_power():
    found = power.from_design_power({})
    assert {each.label: each.value for each in found} == pytest.approx(
        {each.label: found[each] for each in found}, rel=0.02
    )


def test_a_die_that_is_left_out_is_predicted_within_an_eighth():
    errors = dies.each_left_out(dies.AreaLoss(FOLDER / "dies.csv"), power.constants_from("dies"))["error"]
    assert len(errors) == 19 and errors.abs().mean() < 0.12
