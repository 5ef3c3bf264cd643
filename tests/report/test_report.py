import html
import json
import math
import re

import polars as pl
import pytest

from dse.engine import outdated
from dse.report import study, words

HOSTILE = "</script><b>"


def rows_of(chart):
    """All the inline data of a chart."""
    return [row for rows in chart.to_dict(validate=False)["datasets"].values() for row in rows]


def opening(chart):
    return {parameter["name"]: parameter["value"] for parameter in chart.to_dict(validate=False)["params"]}


def findings_of(page):
    return [html.unescape(finding) for finding in re.findall("<li>(.*)</li>", page.partition("<nav")[0])]


@pytest.fixture(scope="module")
def charts(generations, measured):
    return generations.charts(measured=measured)


@pytest.fixture(scope="module")
def page(generations, measured, tmp_path_factory):
    return generations.report(tmp_path_factory.mktemp("page") / "a.html", measured=measured).read_text("utf-8")


def test_every_chart_is_valid_vega_lite_with_tooltips(charts, imagined):
    every = charts | imagined.charts()
    assert set(every) == {
        "speedups", "speedup_table", "factors", "retuning", "heat_map", "bottlenecks", "roofline", "occupancy",
        "mwp_cwp", "pareto", "measured", "trust", "times", "what_if", "what_if_map", "what_if_steps",
        "energy", "value", "pareto_area", "pareto_power",
    }  # fmt: skip
    for chart in every.values():
        assert '"tooltip"' in json.dumps(chart.to_dict(validate=True))


def test_speedups_and_their_factors_are_those_of_compare(generations, charts, page):
    speedups = generations.compare("k20", "h100-sxm")["speedup"]
    shown = {row["what"]: row["speedup"] for row in rows_of(charts["speedups"]) if row["card"] == "H100"}
    geometric = math.exp(speedups.log().mean())
    assert shown["[red]"] == pytest.approx(speedups[-1], rel=1e-4)
    assert (shown["Geometric mean"], shown["Arithmetic mean"]) == pytest.approx((geometric, speedups.mean()), rel=1e-4)
    assert rows_of(charts["factors"])[-1]["end"] == pytest.approx(geometric, rel=1e-4)
    assert f"H100 is the fastest GPU here: it runs the 3 problems {words.times(geometric)}" in findings_of(page)[0]


def test_the_cost_of_not_retuning_is_that_of_compare(generations, charts):
    rows = generations.compare("k20", "rtx-4090")
    (cell,) = (row for row in rows_of(charts["retuning"]) if (row["down"], row["across"]) == ("K20c", "RTX 4090"))
    assert cell["loss"] == pytest.approx(math.exp((rows["speedup"] / rows["speedup_untuned"]).log().mean()), rel=1e-4)


def test_a_heat_map_cell_is_the_mean_loss_over_the_problems(generations, charts):
    points = generations.table(where=f"arch == 'k20' and kernel == {HOSTILE!r}").collect()
    losses = points.with_columns(loss=pl.col("time_s") / pl.col("time_s").min().over("n")).filter(threads=64, work=1)
    cells = {(row["view"], row["card"], row["across"], row["down"]): row for row in rows_of(charts["heat_map"])}
    cell, worst = cells[0, 0, "64", "1"], losses.sort("loss").row(-1, named=True)
    assert cell["ratio"] == pytest.approx(math.sqrt(losses["loss"].product()), rel=1e-4)
    assert cell["worst"] == pytest.approx(worst["loss"], rel=1e-4)
    assert (cell["problem"], cell["note"].lower()) == (f"n={worst['n']}", worst["bottleneck"])


@pytest.fixture(scope="module")
def no_common_best(sweep):
    """The small problem wants many blocks, and the large one few."""
    kernel = {
        "params": {"n": [2**15, 2**26], "threads": [32, 128], "work": [1, 64]},
        "problem": ["n"],
        "block": ["threads"],
        "grid": ["n // (threads * work)"],
        "counts": {"compute": "100 + 20 * work", "coalesced": "work"},
    }
    return sweep(["k20", "h100-sxm"], {"k": kernel})


def test_each_gpu_has_a_best_cell_though_no_launch_wins_every_problem(no_common_best):
    cells = pl.DataFrame(rows_of(no_common_best.charts()["heat_map"]), infer_schema_length=None)
    for card in (0, 1):
        own = cells.filter(view=0, card=card)
        assert own.filter(best=1)["ratio"].to_list() == [own["ratio"].min()]
        assert own["ratio"].min() > 1.01
    assert set(cells.filter(view=1, best=1)["across"]) == {"K20c", "H100"}


def test_the_finding_on_configurations_is_a_cell_of_the_opening_chart(no_common_best, tmp_path):
    chart = no_common_best.charts()["heat_map"]
    menus = opening(chart)
    shown = [row for row in rows_of(chart) if (row["view"], row["card"]) == (menus["axes"], menus["card"])]
    cell = max(shown, key=lambda row: row["ratio"])
    findings = " ".join(findings_of(no_common_best.report(tmp_path / "a.html").read_text("utf-8")))
    assert f"threads={cell['across']}, work={cell['down']} takes {words.times(cell['ratio'])} as long" in findings
    assert f"{words.times(cell['worst'])} at {cell['problem']})" in findings


def test_the_roofline_opens_on_its_kernels_where_few_use_floating_point(sweep):
    copy = {"block": 256, "grid": 2**16, "counts": {"compute": 0, "coalesced": 4}}
    kernels = {"a": copy, "b": copy, "c": copy | {"counts": {"compute": 9, "coalesced": 4}}}
    chart = sweep(["k20", "t4"], kernels).charts()["roofline"]
    menus = opening(chart)
    shown = [row for row in rows_of(chart) if (row["card"], row["measure"]) == (menus["card"], menus["measure"])]
    assert {row["kernel"] for row in shown if "intensity" in row and "narrow" not in row} == set(kernels)


def test_measured_speedups_stand_beside_the_predicted_and_a_reversal_is_named(generations, tmp_path):
    points = generations.table(where="arch in ['k20', 'v100-pcie'] and threads == 256").collect()
    points = points.filter(pl.col("work").fill_null(1) == 1)
    # The V100 takes half the K20's time, but twice its time for one kernel.
    v100_s = pl.when(kernel="[red]").then(2.0).otherwise(0.5)
    times = points.select(
        "kernel", "arch", "n", "threads", "work", time_s=pl.when(arch="k20").then(1).otherwise(v100_s)
    )
    times.write_csv(file := tmp_path / "times.csv")
    rows = {row["case"]: row for row in rows_of(generations.charts(measured=file)["measured_speedups"])}
    assert {case: (row["measured"], row["reversed"]) for case, row in rows.items()} == {
        f"{HOSTILE} (n={2**22})": (2, False),
        f"{HOSTILE} (n={2**24})": (2, False),
        "[red]": (0.5, True),
    }
    k20_s, v100_s = points.filter(kernel="[red]").sort("arch")["time_s"]
    assert rows["[red]"]["predicted"] == pytest.approx(k20_s / v100_s, rel=1e-4)
    findings = " ".join(findings_of(generations.report(tmp_path / "a.html", measured=file).read_text("utf-8")))
    assert f"wrong one of the two for [red] ({words.times(k20_s / v100_s)} predicted, {words.times(0.5)} " in findings


def test_the_roofline_has_the_k20s_peak_and_the_kernels_operations(generations, charts):
    marks = [row for row in rows_of(charts["roofline"]) if (row["card"], row["measure"]) == (0, 0)]
    assert max(row["y"] for row in marks if "roof" in row) == pytest.approx(3.52e12 / 2, rel=0.01)
    time_s = generations.best(where="arch == 'k20' and kernel == '[red]'")["time_s"].item()
    dot = next(row for row in marks if row.get("kernel") == "[red]")
    assert dot["y"] == pytest.approx(5000 * 2**20 / time_s, rel=1e-3)


def test_mwp_and_cwp_never_pass_the_warps(charts):
    for curve in rows_of(charts["mwp_cwp"]):
        assert all(
            1 <= value <= warps
            for name in ("MWP", "CWP")
            for value, warps in zip(curve[name], curve["warps"], strict=True)
        )
        assert 1 <= curve["resident"] <= 64


def test_findings_give_the_error_and_name_unchecked_gpus(page):
    findings = " ".join(findings_of(page))
    assert "15 measured times on the K20c, the predictions are off by 20% on average" in findings
    assert "Treat the RTX 4090 with caution" in findings


def test_users_text_stays_text_and_nothing_is_fetched(page):
    assert HOSTILE not in page
    assert html.escape(HOSTILE) in page
    assert not re.search(r'(src|href)="(?!data:|#)', re.sub("(?s)<script>.*?</script>", "", page))


def test_what_if_curves_and_front_are_those_of_the_run(imagined):
    charts = imagined.charts(cost="sms + dram_peak_gbs / 20")
    times_s = imagined.best(where="sms == 66 and dram_peak_gbs == 3352")["time_s"]
    curve = {row["x"]: row["time_s"] for row in rows_of(charts["what_if"])}
    assert curve[66] == pytest.approx(math.exp(times_s.log().mean()), rel=1e-4)
    front = imagined.pareto("sms + dram_peak_gbs / 20")["cost"].to_list()
    rows = rows_of(charts["pareto"])
    assert [row["cost"] for row in rows if "kind" not in row] == pytest.approx(front, rel=1e-4)
    marked = {row["label"]: (row["cost"], row["time_s"]) for row in rows if "kind" in row and "narrow" not in row}
    real_s = mean_s(imagined, "sms == 132 and dram_peak_gbs == 3352")
    fastest_s = imagined.pareto("sms")["time_s"].min()
    good = imagined.pareto("sms + dram_peak_gbs / 20", within=1.1 * fastest_s)["cost", "time_s"].row(0)
    assert marked == {
        "Real H100": pytest.approx((132 + 3352 / 20, real_s), rel=1e-4),
        "Recommended": pytest.approx(good, rel=1e-4),
    }


def mean_s(run, where):
    return math.exp(run.best(where=where)["time_s"].log().mean())


def test_figures_are_compared_by_equal_steps_however_far_each_is_varied(sweep):
    run = sweep(["h100-sxm"], vary={"sms": [120, 132], "clock_mhz": [1980, 2178], "dram_peak_gbs": [3352, 9000]})
    steps = {row["change"]: row for row in rows_of(run.charts()["what_if_steps"])}
    assert set(steps) == {"Clock +10%", "Memory bandwidth +10%"}  # the run has no more SMs than the card
    own = "sms == 132 and dram_peak_gbs == 3352 and clock_mhz =="
    saved = 1 - mean_s(run, f"{own} 2178") / mean_s(run, f"{own} 1980")
    assert steps["Clock +10%"]["saved"] == pytest.approx(saved, rel=1e-3)
    assert ["about" in steps[change]["text"] for change in sorted(steps)] == [False, True]


def test_a_card_that_the_run_lacks_is_not_called_real(sweep):
    rows = rows_of(sweep(["h100-sxm"], vary={"sms": [60, 130, 200]}).charts()["pareto"])
    assert {row["label"] for row in rows if row.get("kind") == "Real card"} == {"Nearest to the real H100"}


def test_it_shows_only_what_the_run_has(sweep):
    run = sweep(
        ["k20"], {"one": {"block": 128, "grid": 999, "counts": {"compute": 9, "coalesced": 1}}}, model="roofline"
    )
    assert set(run.charts()) == {"bottlenecks", "roofline", "occupancy", "trust"}


def test_what_an_old_run_did_not_store_is_not_taken_to_fail(sweep, tmp_path, monkeypatch):
    run = sweep(["k20", "rtx-4090"], keep="best")
    assert {"retuning", "heat_map"} <= set(run.charts())
    monkeypatch.setattr(outdated, "model_digest", lambda: "another")
    assert set(run.charts()) == {"speedups", "speedup_table", "bottlenecks", "trust"}
    assert "cannot run" not in " ".join(findings_of(run.report(tmp_path / "a.html").read_text("utf-8")))


def test_a_gpu_that_cannot_run_a_program_is_named(sweep, tmp_path):
    kernels = {
        name: {"block": threads, "grid": 99, "counts": {"compute": 9}}
        for name, threads in (("small", 64), ("wide", 1024))
    }
    page = sweep(["c1060", "k20", "t4"], kernels, model="hong-kim").report(tmp_path / "a.html").read_text("utf-8")
    assert any(finding.startswith("wide cannot run on the C1060") for finding in findings_of(page))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_program_that_is_never_launched_is_in_no_ratio(sweep):
    kernel = {"block": 64, "grid": 99, "counts": {"compute": 9}}
    run = sweep(["k20", "t4", "b200"], {"busy": kernel, "idle": {**kernel, "repeat": 0}})
    assert {row["what"] for row in rows_of(run.charts()["speedups"])} == {"busy", "Geometric mean", "Arithmetic mean"}


def test_a_large_run_is_sampled_and_says_so(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "MOST_CASES", 50)
    params = {"n": range(1, 201), "threads": range(32, 1025, 32)}
    kernel = {"params": params, "problem": "n", "block": "threads", "grid": "n", "counts": {"compute": 99}}
    page = sweep(["k20", "t4"], {"k": kernel}).report(tmp_path / "a.html").read_text("utf-8")
    assert "the 50 problems of k" in page
    assert "These are 40 of the 50 problems" in page


def test_the_command_writes_the_page_or_says_why_not(cli, generations, tmp_path):
    out = tmp_path / "report.html"
    assert cli("report", generations.path, "--out", out, "--from", "V100 PCIe").code == 0
    assert "as fast as the V100" in (written := out.read_text("utf-8"))
    for options, message in [(["--cost", "watts"], "unknown name 'watts'"), (["--from", "t4"], "t4")]:
        outcome = cli("report", generations.path, "--out", out, *options)
        assert (outcome.code, message in outcome.err, out.read_text("utf-8")) == (2, True, written)


@pytest.mark.parametrize(
    ("time_s", "text"), [(1234.5, "1,234 s"), (0.9999, "1 s"), (0.01234, "12.3 ms"), (5e-6, "5 µs"), (1e-10, "0.1 ns")]
)
def test_times_have_units(time_s, text):
    assert words.seconds(time_s) == text


def test_energy_and_value_are_those_of_the_command(generations, charts):
    rows = generations.value().drop_nulls("time_s")
    drawn = {row["card"]: row["energy_j"] for row in rows_of(charts["energy"]) if "narrow" not in row}
    assert sorted(drawn.values()) == pytest.approx(sorted(rows["energy_j"]), rel=1e-4)
    rented = [row["runs"] for row in rows_of(charts["value"]) if row["way"] == "Rented"]
    assert rented == pytest.approx(rows["runs_per_usd"].drop_nulls().to_list(), rel=1e-4)


def test_a_design_past_the_reticle_is_not_recommended(imagined):
    marked = {row["label"]: row["cost"] for row in rows_of(imagined.charts()["pareto"]) if "kind" in row}
    assert marked["Real H100"] == 814 and marked["Recommended"] <= 858 < imagined.pareto("area_mm2")["cost"].max()
