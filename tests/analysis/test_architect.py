import itertools
import math

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dse
from dse.analysis import selection

GPU = ["arch", "sms", "dram_peak_gbs"]
COST = "10 * sms + gpu.dram_peak_gbs"


def designs(run):
    """(cost, weighted geometric mean of the best times, GPU) for every GPU."""
    for gpu, points in run.table().collect().group_by(GPU):
        best = dict(points.group_by("kernel").agg(pl.col("time_s").min()).rows())
        yield 10 * gpu[1] + gpu[2], (best["math"] * best["copy"] ** 2) ** (1 / 3), gpu


def test_the_front_equals_brute_force(what_if):
    every = list(designs(what_if))
    unbeaten = sorted(a for a in every if not any(b[0] <= a[0] and b[1] <= a[1] and b[:2] != a[:2] for b in every))
    front = what_if.pareto(COST)
    assert 1 < front.height < len(every)
    assert front.select(GPU).rows() == [gpu for *_, gpu in unbeaten]
    assert front["time_s"].to_list() == pytest.approx([time_s for _, time_s, _ in unbeaten])


def test_within_gives_the_cheapest_that_meets_a_time(what_if, cli):
    every = sorted(designs(what_if))
    limit = sorted(time_s for _, time_s, _ in every)[8] * 1.0001
    assert what_if.pareto(COST, within=limit).select(GPU).rows() == [next(gpu for _, s, gpu in every if s <= limit)]
    failed = cli("pareto", what_if.path, "--cost", "sms", "--within", 1e-9)
    assert failed.code == 1
    assert "the fastest takes" in failed.err


def test_a_gpu_that_runs_fewer_programs_is_out(swept, kernel, caplog):
    kernels = {
        name: kernel(params={"n": 1 << 16, "threads": threads})
        for name, threads in {"a": 64, "b": 1024, "c": 2048}.items()
    }
    assert swept(arch=["c1060", "k20"], kernels=kernels).pareto("1 if arch == 'c1060' else 9")["arch"].to_list() == [
        "k20"
    ]
    assert "problems of c that no GPU runs" in caplog.text


def test_the_front_names_the_winning_variants(programs):
    winners = programs.best(by="program").filter(variant_of="job")
    for arch, variants in programs.pareto("tdp_w").select("arch", "variants").rows():
        assert set(variants.split("/")) == set(winners.filter(arch=arch)["program"])


@pytest.mark.parametrize(
    ("cost", "message"), [("smz", "did you mean 'sms'"), ("arch", "not a number"), ("sms +", "`cost`")]
)
def test_a_bad_cost_is_refused(what_if, cost, message):
    with pytest.raises(dse.InputError, match=message):
        what_if.pareto(cost)


def test_sensitivity_equals_a_sweep_of_one_percent_more(swept, kernel):
    copy = kernel(compute=4, loads=16, params={"n": 1 << 22, "threads": 256})
    run = swept(arch=["k20"], vary={"dram_peak_gbs": [100, 101]}, kernels={"copy": copy})
    before_s, after_s = run.table().collect()["time_s"]
    rows = run.sensitivity("k20", at={"dram_peak_gbs": 100})
    saved = dict(rows.select("gpu_field", "percent_saved").rows())
    assert saved["dram_peak_gbs"] == pytest.approx(100 * (1 - after_s / before_s), abs=1e-4)
    assert 0.8 < saved["dram_peak_gbs"] < 0.99
    assert saved["lat_dram"] <= 0 == saved["fp64_per_clk"]


def test_sensitivity_to_a_count_is_scaled_to_one_percent(what_if):
    rows = what_if.sensitivity("k20", at={"sms": 8, "dram_peak_gbs": 1600})
    assert rows.filter(program="math", gpu_field="sms")["percent_saved"].item() == pytest.approx(1, abs=0.1)


def test_portable_equals_brute_force(what_if):
    points = (
        what_if.table().collect().with_columns(loss=pl.col("time_s") / pl.col("time_s").min().over("kernel", *GPU) - 1)
    )
    for row in what_if.portable().to_dicts():
        worst = (
            points.filter(kernel=row["kernel"]).group_by("threads").agg(pl.col("loss").max()).sort("loss", "threads")
        )
        assert (row["threads"], row["worst_loss"]) == pytest.approx(worst.row(0), abs=1e-6)


def test_a_launch_that_some_gpu_cannot_run_is_not_portable(swept, kernel):
    sizes = {"some": [1024, 32], "none": [2048]}
    kernels = {name: kernel(params={"n": 1 << 20, "threads": threads}) for name, threads in sizes.items()}
    rows = swept(arch=["c1060", "k20"], kernels=kernels).portable()
    assert rows.select("kernel", "threads", "worst_arch").rows() == [("some", 32, "k20")]


def test_portable_respects_ties_and_rivals(programs):
    points, rows = programs.table().collect(), programs.portable()
    for n in (1 << 12, 1 << 20):
        launches = (
            points.filter(n=n).group_by("kernel", "launch", "layout", maintain_order=True).agg("time_s").to_dicts()
        )
        ways = [[launch] for launch in launches if launch["kernel"] in ("fused", "wide")]
        ways += [
            [a, b]
            for a, b in itertools.product(launches, repeat=2)
            if (a["kernel"], b["kernel"]) == ("first", "second") and a["layout"] == b["layout"]
        ]
        times = [[sum(launch["time_s"][gpu] or math.inf for launch in way) for gpu in range(3)] for way in ways]
        best = [min(column) for column in zip(*times, strict=True)]
        losses = [max(time_s / least - 1 for time_s, least in zip(way, best, strict=True)) for way in times]
        chosen = rows.filter(pl.col("program").is_in(["fused", "split", "wide"]), n=n)
        assert chosen["worst_loss"][0] == pytest.approx(min(losses))
        assert chosen["kernel"].to_list() == [launch["kernel"] for launch in ways[losses.index(min(losses))]]


@pytest.mark.slow
def test_small_pieces_change_no_answer(what_if, monkeypatch):
    def answers():
        return [
            what_if.pareto(COST),
            what_if.portable(),
            what_if.compare("k20", "h100-sxm").sort("program", *GPU[1:]),
            what_if.best(2).sort("launch", *GPU),
        ]

    whole = answers()
    monkeypatch.setattr(selection, "ROWS", 7)
    for pieces, expected in zip(answers(), whole, strict=True):
        assert_frame_equal(pieces, expected)


def test_a_varied_choice_keeps_its_words(swept, kernel, cli, tmp_path):
    copy = kernel(params={"n": 1 << 22, "threads": [128, 256]}, compute=2, loads=8)
    run = swept(arch=["c2050", "k20"], vary={"ecc": ["on", "off"], "sms": [8, 16]}, kernels={"copy": copy})
    on, off = (run.best(1, where=f"arch == 'k20' and sms == 16 and ecc == '{word}'") for word in ("on", "off"))
    assert (on["ecc"].item(), off["ecc"].item()) == ("on", "off")
    assert on["time_s"].item() > 1.05 * off["time_s"].item()
    assert run.dataset("copy")["time_s"].sel(arch="k20", sms=16, ecc="off").min() == pytest.approx(off["time_s"].item())
    assert run.compare("c2050", "k20", at={"ecc": "off"})["ecc"].to_list() == ["off", "off"]
    assert set(run.pareto("sms")["ecc"]) == {"off"}
    assert set(run.portable()["ecc"]) <= {"on", "off"}
    assert "ecc=off" in cli("explain", run.path, "--at", "ecc=off").out
    assert "from on to off" in run.report(tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_problem_that_launches_nothing_changes_no_answer(swept, kernel, cli):
    def run(times):
        params = {"n": 1 << 20, "threads": [64, 256], "times": times}
        kernels = {"k": kernel(params=params, problem=["times"], repeat="times")}
        return swept(arch=["c2050", "k20"], vary={"sms": [8, 16]}, kernels=kernels)

    both, busy = run([0, 1]), run([1])
    assert both.pareto("sms").equals(busy.pareto("sms"))
    assert "nan" not in cli("compare", both.path, "--from", "c2050", "--to", "k20").out
    assert both.diff(both).is_empty()
    assert both.portable().filter(times=0)["worst_loss"].max() == 0
    assert set(both.sensitivity("k20", at={"sms": 8}).filter(times=0)["percent_saved"]) == {0}
    assert both.compare("c2050", "k20", why=True).filter(times=1).equals(busy.compare("c2050", "k20", why=True))
