"""Streams and the other shipped studies of whole programs, through real sweeps."""

import itertools
from pathlib import Path

import pytest

import dse


def times(run):
    return {(name, arch): time_s for name, arch, time_s in run.best(by="program")["program", "arch", "time_s"].rows()}


def test_the_lesson_on_streams(tmp_path):
    run = dse.sweep("streams", tmp_path / "run", workers=1)
    time_s = times(run)

    def gain(program, arch):
        return time_s[f"{program}_serial", arch] / time_s[f"{program}_streams", arch]

    assert [gain("small", "c1060"), gain("small", "c2050")] == pytest.approx([1, 3])
    assert [gain("full", "c1060"), gain("full", "c2050")] == pytest.approx([1, 1])
    # Four parts go through three stages, paced by the slowest. One engine must also make every copy in turn.
    for row in run.table(by="program", where="program == 'copies_serial'").collect().to_dicts():
        stages_s = [row["transfer_s"] / 8, (row["time_s"] - row["transfer_s"]) / 4, row["transfer_s"] / 8]
        expected_s = max(sum(stages_s) + 3 * max(stages_s), row["transfer_s"] * (row["arch"] == "c1060"))
        assert time_s["copies_streams", row["arch"]] == pytest.approx(expected_s)


def test_kernels_on_streams_are_tuned_together(swept, kernel):
    """Alone, each is best with 13 blocks of 1,024 threads and half the work; two of those cannot share an SM."""
    choices = [[1024, 13, 1000], [512, 13, 2100], [256, 7, 9000]]

    def part(stream, program, shapes):
        params = {"threads, blocks, steps": shapes}
        return kernel("blocks", "steps", 20, params=params, registers=60, stream=stream, program=program)

    kernels = {"a": part(0, "tuned", choices), "b": part(1, "tuned", choices)}
    for (i, first), (j, second) in itertools.product(enumerate(choices), repeat=2):
        kernels |= {f"a{i}{j}": part(0, f"fixed{i}{j}", [first]), f"b{i}{j}": part(1, f"fixed{i}{j}", [second])}
    run = swept(arch=["k20"], kernels=kernels)
    time_s = times(run)
    tuned_s = time_s.pop(("tuned", "k20"))
    assert tuned_s == pytest.approx(min(time_s.values()))
    assert tuned_s < time_s["fixed00", "k20"]


def test_a_host_that_waits_gains_nothing_and_copies_count(swept, kernel):
    small = {"params": {"n": 128, "threads": 128}, "program": "p", "synchronize": True}
    kernels = {
        "a": kernel(stream=1, **small),
        "b": kernel(stream=2, **small),
        "c": kernel(params=small["params"], to_host=1e6),
    }
    run = swept(arch=["k20"], kernels=kernels)
    (waiting, copying), (a_s, b_s, c_s) = run.best(by="program").to_dicts(), run.best()["time_s"]
    assert waiting["time_s"] == pytest.approx(a_s + b_s)
    assert copying["time_s"] == pytest.approx(c_s + copying["transfer_s"])
    assert copying["transfer_s"] > 1e6 / 16e9


def test_kernels_side_by_side_share_l2(swept, kernel):
    """Each goes round 24 MiB, which fits in an H100's L2 unless the other is there too."""
    counts = {"compute": 100, "accesses": [{"count": 3000, "working_set": 24 << 20}]}
    part = kernel(params={"n": 8192, "threads": 256}, counts=counts, program="p")
    run = swept(arch=["h100-sxm"], vary={"l2_kib": [51200, 512000]}, kernels={"a": part, "b": {**part, "stream": 1}})
    small, large = run.best(by="program").to_dicts()
    small_s, large_s = (run.best(where=f"l2_kib == {kib}")["time_s"].sum() for kib in (51200, 512000))
    assert large["time_s"] == pytest.approx(large_s / 2)
    assert 0.6 * small_s < small["time_s"] <= small_s


def test_a_kernel_waits_for_those_that_it_comes_after(swept, kernel):
    part = kernel(params={"n": 128, "threads": 128}, repeat=100)
    kernels = {
        "a": part | {"program": "p", "to_device": 1e8},
        "b": part | {"program": "p", "stream": 1, "after": ["a"]},
        "c": part | {"program": "q", "to_device": 1e8},
        "d": part | {"program": "q", "stream": 1, "after": ["c.copies"], "repeat": 200},
    }
    run = swept(arch=["h100-sxm"], kernels=kernels)
    (after_kernel, after_copy), once_s = run.best(by="program").to_dicts(), run.best()["time_s"][0]
    assert after_kernel["time_s"] == pytest.approx(after_kernel["transfer_s"] + 2 * once_s)
    assert after_copy["time_s"] > after_copy["transfer_s"] + 1.99 * once_s


def test_other_data_in_between_pushes_a_launchs_own_out_of_l2(swept, kernel):
    counts = {"compute": 1, "accesses": [{"count": 4}]}
    params = {"n": 1 << 19, "threads": 256, "mib": [0, 8, 1000]}
    kernels = {"a": kernel(params=params, counts=counts, intervening_bytes="mib << 20")}
    read_bytes = swept(arch=["h100-sxm"], kernels=kernels).table().collect()["dram_bytes"].to_list()
    assert read_bytes == pytest.approx([0, 0, 16 << 19], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["small_kernels", "copies"])
def test_programs_timed_on_an_h100(tmp_path, name):
    file = Path(__file__).parents[2] / "benchmarks" / "streams" / name
    figures = dse.sweep(file.with_suffix(".toml"), tmp_path / "run", workers=1).validate(file.with_suffix(".csv"))
    assert figures["missing"][-1] == 0
    assert figures["error"][-1] < 0.2


@pytest.mark.slow
def test_the_rivals_winner_changes_with_the_size_and_the_gpu(tmp_path):
    winners = dse.sweep("rivals", tmp_path / "run", workers=1).best(by="program")
    assert winners.filter(arch="h100-sxm")["program"].to_list()[::2] == ["one_pass", "two_passes"]
    assert winners.filter(R=2)["program"].n_unique() == 2


@pytest.mark.slow
def test_the_tied_layout_follows_the_kernel_that_matters_more(tmp_path):
    run = dse.sweep("tied-layout", tmp_path / "run", arch="k20", workers=1)
    assert run.best(by="program").select("probes", "AOS").rows() == [(65536, 0), (4194304, 1)]
    alone = run.table().collect().sort("time_s").unique(["kernel", "probes"], keep="first")
    assert set(alone.select("kernel", "AOS").rows()) == {("advance", 0), ("probe", 1)}
