"""Energy, area and price, as a buyer and an architect ask for them."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dse
from dse.arch import catalog, power
from dse.engine import chunks, plan
from dse.errors import DseError, InputError

KERNEL = {
    "params": {"threads": [32, 128, 512], "blocks": [40, 4000], "loads": [1, 30]},
    "problem": ["loads"],
    "block": ["threads"],
    "grid": ["blocks"],
    "counts": {"compute": "2000 * 2048000 // (threads * blocks) * (2 if blocks > 40 else 1)", "coalesced": "loads"},
}
CARDS = ["k20", "rtx-4090", "h100-sxm", "l4"]
AIMS = {"time": pl.col("time_s"), "energy": pl.col("energy_j"), "edp": pl.col("energy_j") * pl.col("sustained_s")}


def swept(folder, kernels=None, arch=CARDS, vary=None, **options):
    spec = dse.Sweep(arch=arch, vary=vary or {}, kernels=kernels or {"k": KERNEL})
    return dse.sweep(spec, folder, workers=1, **options)


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("cards") / "run", {"k": KERNEL | {"params": KERNEL["params"] | {"loads": 30}}})


@pytest.fixture(scope="module")
def designs(tmp_path_factory):
    vary = {"sms": [32, 64, 128, 512], "clock_mhz": [1500, 2520, 4000]}
    return swept(tmp_path_factory.mktemp("designs") / "run", arch=["rtx-4090"], vary=vary)


def winners(points, objective):
    keys = [name for name in ("arch", "loads", "power_limit_w") if name in points]
    return points.sort(AIMS[objective], "launch").unique(keys, keep="first").sort(keys)


@pytest.mark.parametrize("objective", ["energy", "edp"])
@pytest.mark.parametrize("looped", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_best_launch_has_least_of_the_objective_however_it_is_kept(tmp_path, monkeypatch, objective, looped):
    space = {"arch": ["h100-sxm"], "vary": {"power_limit_w": list(range(100, 800, 35))}}
    whole = swept(tmp_path / "all", **space)
    expected = winners(whole.table().collect(), objective)
    assert expected["launch"].to_list() != winners(whole.table().collect(), "time")["launch"].to_list()
    if looped:
        monkeypatch.setattr(chunks, "LOOP_FROM_POINTS", 0)
        monkeypatch.setattr(chunks, "LOOP_FROM_GPUS", 1)
    kept = swept(tmp_path / "kept", keep="best", objective=objective, **space)
    other = swept(tmp_path / "other", keep="best", **space)
    for found in (whole.best(objective=objective), kept.best(), other.by(objective).best()):
        assert_frame_equal(winners(found, objective), expected)
    assert_frame_equal(winners(kept.best(objective="time"), "time"), winners(whole.table().collect(), "time"))


@pytest.mark.slow
@pytest.mark.parametrize("limits_w", [[50, 5000], [5000, 6000]], ids=["within the idle power", "never met"])
def test_the_loop_seeks_the_sustained_clock_wherever_it_matters(tmp_path, monkeypatch, limits_w):
    space = {"arch": ["h100-sxm"], "vary": {"power_limit_w": limits_w}, "objective": "energy"}
    expected = swept(tmp_path / "plain", **space)
    rows, best = expected.table().collect(), expected.best()
    monkeypatch.setattr(chunks, "LOOP_FROM_POINTS", 0)
    monkeypatch.setattr(chunks, "LOOP_FROM_GPUS", 1)
    assert_frame_equal(swept(tmp_path / "all", **space).table().collect(), rows, check_exact=True)
    assert_frame_equal(swept(tmp_path / "best", keep="best", **space).best(), best, check_exact=True)


def test_a_large_run_works_out_its_energy_when_it_is_read(tmp_path, monkeypatch):
    small = swept(tmp_path / "small").table().collect()
    monkeypatch.setattr(plan, "MOST_WITH_ENERGY", 0)
    assert_frame_equal(swept(tmp_path / "large").table().collect(), small)
    assert [(tmp_path / run / "results.zarr/energy_j").exists() for run in ("small", "large")] == [True, False]


@pytest.mark.parametrize("objective", AIMS)
def test_a_programs_energy_is_that_of_its_launches_and_of_waiting_for_its_copies(tmp_path, objective):
    one = KERNEL | {"program": "p", "params": KERNEL["params"] | {"loads": 30}}
    run = swept(tmp_path / "run", {"a": one | {"repeat": 3, "to_device": 10**7}, "b": one}, ["h100-sxm"])
    points, card = run.table().collect(), catalog.find("h100-sxm").values
    copy_s, waiting_w = points["transfer_s"][0], card["idle_w"] + power.clocks_w(card)
    pairs = (
        points.filter(kernel="a")
        .join(points.filter(kernel="b"), how="cross")
        .select(
            time_s=pl.col("time_s") + pl.col("time_s_right") + copy_s,
            energy_j=pl.col("energy_j") + pl.col("energy_j_right") + copy_s * waiting_w,
            sustained_s=pl.col("sustained_s") + pl.col("sustained_s_right") + copy_s,
        )
    )
    program = run.best(by="program", objective=objective)
    assert_frame_equal(program.select(pairs.columns), pairs.sort(AIMS[objective]).head(1))
    assert program["power_w"][0] == pytest.approx(program["energy_j"][0] / program["sustained_s"][0])


def test_streams_that_overlap_save_energy_and_stay_within_the_limit(tmp_path):
    small = {"program": "p", "block": [256], "grid": [14], "counts": {"compute": 10**5}}
    serial, parallel = (
        swept(tmp_path / name, {f"k{n}": small | {"stream": n * apart} for n in range(4)}, ["l4", "h100-sxm"]).best(
            by="program"
        )
        for name, apart in (("serial", 0), ("parallel", 1))
    )
    assert (parallel["energy_j"] < serial["energy_j"]).all() and (parallel["power_w"] > serial["power_w"]).all()
    assert parallel["power_w"][0] == pytest.approx(72) and parallel["sustained_s"][0] > parallel["time_s"][0]


def test_a_cap_saves_energy_down_to_a_point_and_one_within_the_idle_power_gives_none(tmp_path, caplog):
    hot = {"k": {"block": [256], "grid": [10**4], "counts": {"compute": 10**4}}}
    rows = swept(tmp_path / "run", hot, ["h100-sxm"], {"power_limit_w": [50, 90, 250, 700]}).table().collect()
    assert rows["time_s"].n_unique() == 1 and rows["power_w"][:3].to_list() == pytest.approx([None, 90, 250])
    assert rows["energy_j"].arg_min() == 2 and "within their idle power" in caplog.text


def test_design_power_and_area_follow_the_design(designs):
    front = designs.pareto("tdp_w")
    assert front.height > 3 and front["cost"].n_unique() == front.height
    assert designs.pareto("tdp_w", where="sms == 128 and clock_mhz == 2520")["cost"].to_list() == [450]
    assert front.row(-1, named=True)["cost"] > 2000 and front["beyond"][-1].endswith("clock")
    assert designs.pareto("sms", where="sms == 512 and clock_mhz < 2000")["beyond"].to_list() == ["reticle"]


def test_the_best_design_within_a_budget(designs, cli):
    budget = "area_mm2 <= 550 and tdp_w <= 300"
    front = json.loads(cli("pareto", designs.path, "--cost", "area_mm2", "--where", budget, "--format", "json").out)
    within = designs.best(where="gpu.area_mm2 <= 550 and gpu.tdp_w <= 300")
    fastest = within.group_by("sms", "clock_mhz").agg(pl.col("time_s").log().mean().exp()).sort("time_s").row(0)
    assert tuple(front[-1][name] for name in ("sms", "clock_mhz", "time_s")) == pytest.approx(fastest)
    assert all(row["area_mm2"] <= 550 and row["tdp_w"] <= 300 for row in front)
    with pytest.raises(DseError, match="no GPU has area_mm2 < 10"):
        designs.pareto("sms", where="area_mm2 < 10")


def test_a_cost_may_read_the_results_and_a_card_with_no_price_is_left_out(cards, caplog):
    rented = cards.pareto("price_usd_per_hour * time_s / 3600")
    assert set(rented["arch"]) <= {"rtx-4090", "h100-sxm"} and "no value on 2 of the GPUs" in caplog.text
    thrifty = cards.pareto("energy_j")
    assert thrifty["cost"][0] == pytest.approx(cards.best()["energy_j"].min())


def test_only_the_real_design_has_a_price(designs):
    assert designs.value().drop_nulls("price_usd").select("sms", "clock_mhz").rows() == [(128, 1500), (128, 2520)]


def test_value_counts_runs_for_a_dollar_and_a_kilowatt_hour(cards, cli):
    rows = {row["arch"]: row for row in cards.value(years=2, usd_per_kwh=0.5).to_dicts()}
    best = cards.best(where="arch == 'rtx-4090'").row(0, named=True)
    owned_usd = 1599 * best["sustained_s"] / (2 * 8766 * 3600) + 0.5 * best["energy_j"] / 3.6e6
    expected = 3600 / (0.74 * best["sustained_s"]), 1 / owned_usd, 3.6e6 / best["energy_j"]
    assert [rows["rtx-4090"][f"runs_per_{unit}"] for unit in ("usd", "usd_owned", "kwh")] == pytest.approx(expected)
    assert rows["k20"]["price_usd"] is rows["k20"]["runs_per_usd"] is None and rows["k20"]["runs_per_kwh"] > 0
    assert "Cheapest to rent: rtx-4090" in cli("value", cards.path).out


@pytest.mark.parametrize(
    "text",
    [
        "arch,price_usd,price_usd_per_hour\nk20,3199,\nh100-sxm,,2.5\nb200,1,1\n",
        '\ufeffPrices,,\r\nGPU,Price ($),$/hour,Notes\r\nTesla K20c,"$3,199.00",n/a,x\r\nH100 SXM,-,$2.50/hr,\r\n',
        "Card;Price USD;Rent per hour\nK20;3.199;\n\nh100-sxm;;2,50\n",
    ],
)
def test_a_users_prices_replace_the_catalogs(cards, tmp_path, caplog, text):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    prices = cards.value(tmp_path / "p.csv").select("price_usd", "price_usd_per_hour").rows()
    assert prices == [(3199, None), (None, None), (None, 2.5), (None, None)] and not caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("arch,watts\nk20,3\n", "no line is a header"),
        ("arch,price_usd\nk20,\N{EURO SIGN}3\n", "line 2: price_usd must be a number of US dollars"),
        ("arch;price_usd\nk20;3.199\n", "line 2: '3.199' could be"),
        ("arch,price_usd\nk20,3\nK20,4\n", "line 3: k20 has another price_usd"),
        ("arch,price,cost\nk20,3,4\n", "give the same price"),
        ("arch,price_usd\nb200,3\n", "prices none of the run's GPUs"),
    ],
)
def test_a_bad_table_of_prices_is_refused(cards, tmp_path, text, cause):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"p.csv: .*{cause}"):
        cards.value(tmp_path / "p.csv")


def test_explain_splits_the_energy_of_the_table(cards, cli):
    why, best = cards.by("energy").explain(arch="l4"), cards.best(where="arch == 'l4'", objective="energy")
    assert (why.energy_j, sum(why.energy_parts_j.values())) == pytest.approx([best["energy_j"][0]] * 2, rel=1e-5)
    assert "of a limit of 72 W" in cli("explain", cards.path, "--arch", "l4", "--objective", "energy").out


@pytest.mark.parametrize("objective", ["energy", "edp"])
def test_the_portable_launch_loses_least_of_the_objective(cards, objective):
    loss = (AIMS[objective] / AIMS[objective].min().over("arch") - 1).alias("loss")
    worst = cards.table().collect().with_columns(loss).group_by("threads", "blocks").agg(pl.max("loss"))
    chosen = cards.by(objective).portable().select("threads", "blocks", "worst_loss").row(0)
    assert chosen == pytest.approx(worst.sort("loss").row(0), abs=1e-5)


def test_an_axis_keeps_a_name_of_energys(tmp_path):
    kernel = {
        "params": {"energy_j": [7, 9]},
        "problem": ["energy_j"],
        "block": [64],
        "grid": [9],
        "counts": {"compute": 9},
    }
    run = swept(tmp_path / "run", {"k": kernel}, ["k20"])
    assert run.table().collect()["energy_j"].to_list() == run.best(by="program")["energy_j"].to_list() == [7, 9]
    with pytest.raises(InputError, match="an axis has taken the name energy_j"):
        run.by("edp")


def test_a_classic_model_has_no_energy(tmp_path):
    assert swept(tmp_path / "run", model="roofline").best(by="program")["energy_j"].count() == 0
    with pytest.raises(InputError, match="gives no energy"):
        swept(tmp_path / "other", model="roofline", objective="energy")
