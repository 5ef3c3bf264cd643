"""format-1-runs.tar.xz holds four sweeps, their runs under each `--keep`, and the answers of the release 0.1 (cce1ec7).

format-1-best.tar.xz has three more, under `--keep best`: Hong and Kim's model with streams and [vary], a sample with
a host loop, and tied rivals beside published times.

Neither is ever made again. What a later release says of these runs must be what that release said, or empty.
"""

import json
import re
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dse

KEEPS = ("all", "time", "best")
SWEEPS = ("source", "vary", "programs", "streams")
SOME_RUNS = [("source", "time"), ("vary", "best"), ("programs", "best"), ("streams", "all")]
STORED = ["status", "time_s", "bottleneck", "transfer_s", "work_per_s"]
POINT = ["launch", "arch", "clock_mhz", "l2_kib", "ecc"]
RENAMED = {"l2_kib": "last_cache", "ecc": "parity", "schedulers": "issuers", "dram_peak_gbs": "memory_rate"}


def unpack(folder):
    for name in ("format-1-runs.tar.xz", "format-1-best.tar.xz"):
        with tarfile.open(Path(__file__).with_name(name)) as archive:
            archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def alien(tmp_path_factory):
    """The runs as a release sees them that has another workload record, and other names for a GPU's fields."""
    folder = unpack(tmp_path_factory.mktemp("alien"))
    for file in folder.glob("*/workloads/*.npz"):
        np.savez(file, other_record=np.zeros(3))
    for file in folder.glob("*/run.json"):
        file.write_text(re.sub(rf"\b({'|'.join(RENAMED)})\b", lambda name: RENAMED[name[0]], file.read_text()))
    for name, new in RENAMED.items():
        for array in folder.glob(f"*/results.zarr/{name}"):
            array.rename(array.with_name(new))
    return folder


def answer(old, sweep, name):
    return pl.read_parquet(old / f"{sweep}-answers" / f"{name}.parquet")


def assert_equal_or_empty(rows, expected, keys, filled=()):
    """Each row is one of those expected, perhaps with gaps, though not in the columns `filled`."""
    keys = [key for key in keys if key in expected]
    paired = rows.select(expected.columns).join(expected, on=keys, nulls_equal=True)
    assert paired.height == rows.height
    for name in set(expected.columns).difference(keys):
        known = paired if name in filled else paired.drop_nulls(name)
        assert known[name].to_list() == known[f"{name}_right"].to_list(), name


@pytest.mark.parametrize("keep", KEEPS)
@pytest.mark.parametrize("sweep", SWEEPS)
def test_points_are_those_that_were_stored(old, sweep, keep):
    run, expected = dse.open_run(old / f"{sweep}-{keep}"), answer(old, sweep, "table")
    rows = run.table().collect()
    assert_equal_or_empty(rows, expected, POINT, expected.columns if keep == "all" else STORED)
    assert keep == "all" or rows["registers_estimated"].count() == rows["occupancy"].count() == 0
    problems = pl.read_parquet(run.path / "launches.parquet")["problem"].n_unique()
    gpus = expected.height // expected["launch"].n_unique()
    assert rows.height == (problems * gpus if keep == "best" else expected.height)
    kernel = rows["kernel"][0]
    assert run.dataset(kernel).time_s.sum().item() == pytest.approx(rows.filter(kernel=kernel)["time_s"].sum())


@pytest.mark.parametrize("keep", KEEPS)
@pytest.mark.parametrize("sweep", SWEEPS)
def test_answers_are_the_releases_or_empty(old, sweep, keep):
    run = dse.open_run(old / f"{sweep}-{keep}")
    # Streams overlap by the model. Winners that differ in a tied axis, or in what they copy, settle nothing.
    lost = {"streams": ["both"], "programs": ["tied", "padded"] * (keep == "best")}.get(sweep, [])
    known = ~pl.col("program").is_in(lost)
    cases = ["program", "arch", "n", *POINT]

    programs, expected = run.table(by="program").collect(), answer(old, sweep, "programs")
    assert programs.height == expected.height
    assert_equal_or_empty(programs, expected, dict.fromkeys(cases))
    assert_equal_or_empty(programs.filter(known), expected, dict.fromkeys(cases), STORED)
    assert programs["time_low_s"].count() == programs["time_high_s"].count() == 0
    best = run.best(by="program").drop("time_low_s", "time_high_s")
    assert_frame_equal(best.filter(known), answer(old, sweep, "best-programs").filter(known))

    compared = run.compare("k20", expected["arch"].unique().sort().to_list()[0], why=True)
    assert_equal_or_empty(compared, answer(old, sweep, "compare"), ["program", "n", *POINT])
    assert_equal_or_empty(compared.filter(known), answer(old, sweep, "compare"), ["program", "n", *POINT], ["speedup"])

    front = run.pareto("sms + l2_gbs / 100")
    assert front.is_empty() if lost else front.equals(answer(old, sweep, "pareto"))
    portable = run.portable().drop_nulls("kernel")
    assert_equal_or_empty(portable, answer(old, sweep, "portable"), ["kernel", "n"], ["threads", "worst_loss"])
    assert keep == "best" or portable.height == answer(old, sweep, "portable").filter(known).height

    best, expected = run.best(), answer(old, sweep, "best")
    settled = ~pl.col("kernel").is_in(["one", "two", "left", "right", "padded"] if lost else [])
    assert best.height == expected.height and best.filter(settled).height == expected.filter(settled).height
    assert_equal_or_empty(best.filter(settled), expected, POINT, STORED)


@pytest.mark.parametrize("keep", KEEPS)
def test_a_launch_is_explained_and_scored_as_far_as_it_was_stored(old, keep):
    run = dse.open_run(old / f"source-{keep}")
    best = answer(old, "source", "best").row(0, named=True)
    why = run.explain(arch=best["arch"], at={"n": best["n"]})
    assert (why.time_s, why.bottleneck, why.at["threads"]) == (best["time_s"], best["bottleneck"], best["threads"])
    assert why.registers == (best["registers"] if keep == "all" else None) and why.advice == []
    assert (run.explain(at={"threads": 32}).time_s is None) == (keep == "best")
    assert run.shortlist(1, arch="k20", where="n == 65536")

    total = run.validate(old / "source.csv").row(-1, named=True)  # each time is 1.25 times the prediction
    assert (total["points"], total["missing"]) == (4 if keep == "best" else 16, 0)
    assert total["error"] == pytest.approx(0.2)


@pytest.mark.parametrize(("sweep", "keep"), SOME_RUNS)
def test_every_command_answers_when_the_record_and_the_fields_have_changed(old, alien, cli, tmp_path, sweep, keep):
    run, other = alien / f"{sweep}-{keep}", "a100-pcie-40gb" if sweep == "vary" else "h100-sxm"
    at = ["--at", "parity=off", "--at", "last_cache=1280"] * (sweep == "vary")
    for command, *options in (
        ["status"],
        ["table", "--format", "t4"],
        ["table", "--best", 3, "--where", "gpu.memory_rate > 500"],
        ["table", "--by", "program", "--where", "threads < 1024"],
        ["compare", "--from", "k20", "--to", other, "--why", "--measured", old / f"{sweep}.csv", *at],
        ["validate", old / f"{sweep}.csv"],
        ["diff", old / f"{sweep}-all"],
        ["explain", *at],
        ["pareto", "--cost", "memory_rate * last_cache"],
        ["sensitivity", "--arch", "k20", *at],
        ["portable"],
        ["value"],
    ):
        outcome = cli(command, run, *options)
        assert outcome.code == 0 and outcome.out.strip(), (command, outcome)
    rows = dse.open_run(run).table().collect().rename({new: name for name, new in RENAMED.items()}, strict=False)
    assert_equal_or_empty(rows, answer(old, sweep, "table"), POINT, STORED)


@pytest.mark.parametrize(("sweep", "keep"), SOME_RUNS)
def test_the_report_shows_what_was_stored(old, alien, cli, tmp_path, sweep, keep):
    outcome = cli("report", alien / f"{sweep}-{keep}", "--out", tmp_path / "r.html", "--measured", old / f"{sweep}.csv")
    assert outcome.code == 0, outcome
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert 'id="bottlenecks"' in page and 'id="roofline"' not in page and "The model has changed" in page


def test_a_question_about_what_was_not_stored_is_refused(alien, cli):
    refused = cli("table", alien / "source-time", "--where", "not occupancy > 0.5")
    assert refused.code == 2 and "did not store occupancy" in refused.err
    refused = cli("pareto", alien / "source-all", "--cost", "dram_peak_gbs")
    assert refused.code == 2 and "dram_peak_gbs" in refused.err


def test_a_diff_never_takes_a_gap_for_a_change_or_for_none(old, cli):
    assert cli("diff", old / "source-time", old / "source-all").out == "Points: 24 unchanged.\n"
    assert cli("diff", old / "source-best", old / "source-best", "--fail-above", 0).code == 0
    rows = json.loads(cli("diff", old / "source-best", old / "source-all", "--unchanged", "--format", "json").out)
    assert sorted(row["change"] for row in rows) == ["same"] * 4 + ["unknown"] * 20
    gate = cli("diff", old / "source-all", old / "source-best", "--fail-above", 0.1)
    assert gate.code == 1 and "12 of the points cannot be judged" in gate.err
    assert gate.out.startswith("Points: 20 unknown, 4 unchanged.")


@pytest.mark.parametrize("sweep", SWEEPS)
def test_the_sweep_files_still_run_and_replace_their_runs(cli, tmp_path, sweep):
    folder = unpack(tmp_path)
    run = folder / f"{sweep}-best"
    assert cli("sweep", folder / f"{sweep}.toml", "--out", run, "--overwrite").code == 0
    assert dse.open_run(run).table().collect()["status"].equals(answer(folder, sweep, "table")["status"])
    assert cli("diff", folder / f"{sweep}-time", run).code == 0


@pytest.mark.parametrize("sweep", ["classic", "sampled", "rivals"])
def test_runs_of_other_kinds_answer(old, sweep):
    run = dse.open_run(old / f"{sweep}-best")
    cases = ["program", "arch", "m", "n", "sms", "ecc"]
    rows, programs, compared = run.table().collect(), run.table(by="program").collect(), run.compare("k20", "h100-sxm")
    assert_equal_or_empty(rows, answer(old, sweep, "table"), ["launch", *cases], STORED)
    assert_equal_or_empty(programs, answer(old, sweep, "programs"), cases)
    assert_equal_or_empty(compared, answer(old, sweep, "compare"), cases)
    assert programs.height == answer(old, sweep, "programs").height and compared["speedup"].count()

    kernel = rows["kernel"][-1]
    assert run.dataset(kernel).time_s.sum().item() == pytest.approx(rows.filter(kernel=kernel)["time_s"].sum())
    assert run.explain(kernel=kernel, arch="k20").time_s in rows["time_s"]
    assert run.diff(run).is_empty() and run.portable().height and run.sensitivity("k20")["percent_saved"].count() == 0
    assert "bottlenecks" in run.charts() and not any("map" in name for name in run.charts())


@pytest.mark.parametrize(
    "question",
    [
        ["table", "--best", 1, "--objective", "energy"],
        ["pareto", "--cost", "energy_j"],
        ["pareto", "--cost", "sms", "--where", "area_mm2 < 400"],
        ["pareto", "--cost", "tdp_w"],
        ["value"],
    ],
)
def test_a_question_of_energy_or_area_says_to_sweep_again(old, cli, question):
    command, *options = question
    assert "sweep again" in cli(command, old / "vary-all", *options).err


def test_an_old_run_has_a_value_at_the_users_prices(old, tmp_path):
    (tmp_path / "prices.csv").write_text("arch,price_usd_per_hour\nh100-sxm,3.6\n")
    row = dse.open_run(old / "source-time").value(tmp_path / "prices.csv").filter(arch="h100-sxm").row(0, named=True)
    assert row["runs_per_usd"] == pytest.approx(1000 / row["time_s"]) and row["energy_j"] is None
