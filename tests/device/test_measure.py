import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dse.device import measure
from dse.device.candidates import local_gpu
from tests.device import fake

SCALE = """
format = 1
arch = ["k20", "h100-sxm"]

[kernels.scale]
source = "kernels.cu"
params = {{ n = {n}, threads = {threads} }}
problem = ["n"]
block = ["threads"]
grid = ["ceil_div(n, max(threads, 1))"]
args = ["f32[n]", "n"]
{more}
"""


@pytest.fixture
def sweep_file(tmp_path):
    shutil.copy(Path(__file__).with_name("kernels.cu"), tmp_path)

    def write(n=4096, threads=(64, 128, 512), more=""):
        file = tmp_path / "scale.toml"
        file.write_text(SCALE.format(n=n, threads=list(threads), more=more))
        return file

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "times.csv"


def read(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_every_launch_gets_a_row_and_each_problem_a_winner(cli, fake_gpu, sweep_file, out):
    outcome = cli("measure", sweep_file(n=[1024, 4096]), "--out", out, "--format", "json")
    assert out.read_text().splitlines()[:2] == [
        "kernel,arch,n,threads,status,time_s,registers,static_shared,local_bytes,active_blocks,reason",
        "scale,h100-sxm,1024,64,ok,2.048e-06,16,0,0,32,",
    ]
    assert len(read(out)) == 6
    assert [(row["n"], row["threads"]) for row in json.loads(outcome.out)] == [(1024, 128), (4096, 128)]


def test_a_launch_that_fails_is_a_row_and_the_rest_go_on(cli, fake_gpu, sweep_file, out):
    threads = [fake.REFUSED, 0, fake.FAULTS, 64, fake.HANGS, fake.DIES, 128]
    outcome = cli("measure", sweep_file(threads=threads), "--out", out, "--timeout", 1)
    rows = read(out)
    statuses = ["unlaunchable", "unlaunchable", "faulted", "ok", "timed_out", "faulted", "ok"]
    assert (outcome.code, [row["status"] for row in rows]) == (0, statuses)
    assert all(bool(row["time_s"]) != bool(row["reason"]) for row in rows)
    assert "illegal memory access" in outcome.err


def test_it_fails_if_nothing_can_be_timed(cli, fake_gpu, sweep_file, out):
    counts = "[kernels.sketch]\nblock = [128]\ngrid = [8]\nregisters = 8\ncounts = { compute = 1 }"
    file = sweep_file(threads=[128], more=counts)
    file.with_name("kernels.cu").write_text("__global__ void scale(float* x, int n) { oops; }")
    outcome = cli("measure", file, "--out", out)
    assert (outcome.code, [row["status"] for row in read(out)]) == (1, ["compile_failed", "unsupported"])
    assert "oops" in outcome.err


def test_the_time_covers_what_a_prediction_covers(cli, fake_gpu, sweep_file, out):
    def kernel(name, keys, grid='"4 * gpu.sms"'):
        head = f'[kernels.{name}]\nsource = "kernels.cu"\nentry = "scale"\nargs = ["f32[1]", 1]\n'
        return f"{head}block = [128]\ngrid = [{grid}]\n{keys}\n"

    more = (
        kernel("repeated", "repeat = 7")
        + kernel("awaited", "synchronize = true")
        + kernel("cold", 'cache = "cold"')
        + kernel("loop", "repeat = { k = 5 }", grid='"k"')
    )
    cli("measure", sweep_file(threads=[128], more=more), "--out", out)
    once_s = fake.launch_s(4 * 132, 128)
    times_s = [float(row["time_s"]) for row in read(out)[1:]]
    assert times_s == pytest.approx([7 * once_s, once_s + fake.WAIT_S, once_s, fake.launch_s(1 + 2 + 3 + 4, 128)], 1e-4)


def test_work_decides_the_winner(cli, fake_gpu, sweep_file, out):
    outcome = cli("measure", sweep_file(more='work = "threads"'), "--out", out, "--format", "json")
    assert [row["threads"] for row in json.loads(outcome.out)] == [512]


def test_an_interruption_keeps_the_rows_so_far(cli, fake_gpu, sweep_file, out, monkeypatch):
    def interrupted(*arguments, whole=measure.measure):
        yield next(whole(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(measure, "measure", interrupted)
    assert cli("measure", sweep_file(), "--out", out).code != 0
    assert [row["threads"] for row in read(out)] == ["64"]


def test_a_mistake_in_the_sweep_leaves_the_old_table(cli, fake_gpu, sweep_file, out):
    file = sweep_file()
    assert cli("measure", file, "--out", out).code == 0
    old = out.read_text()
    file.write_text(file.read_text().replace(', "n"]', "]"))
    outcome = cli("measure", file, "--out", out)
    assert (outcome.code, out.read_text()) == (2, old)
    assert "takes 2 arguments" in outcome.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--out", "t.csv", "--best", 3], "dse sweep"),
        (["--out", "t.csv", "--only", "scael"], "scale"),
        (["--out", "t.csv", "--arch", "h1000"], "h100"),
        (["--out", "nowhere/t.csv"], "no folder"),
        (["--out", "scale.toml"], "input"),
    ],
)
def test_bad_options_are_refused_before_the_gpu_is_opened(cli, sweep_file, tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    outcome = cli("measure", sweep_file(), *options)
    assert outcome.code == 2
    assert words in outcome.err


def test_best_times_only_the_shortlist(cli, fake_gpu, sweep_file, out, tmp_path):
    # A first kernel, so that the second's launches are not numbered from 0.
    file, run = sweep_file(n=[2**16, 2**18], threads=[32, 64, 128, 256, 512]), tmp_path / "run"
    text = file.read_text()
    file.write_text(
        text + text[text.index("[kernels") :].replace("[kernels.scale]", '[kernels.again]\nentry = "scale"')
    )
    assert cli("sweep", file, "--out", run, "--arch", "h100-sxm").code == 0
    predicted = json.loads(cli("table", run, "--best", 2, "--format", "json").out)

    assert cli("measure", run, "--best", 2, "--out", out).code == 0
    rows = read(out)
    assert len(rows) == 8
    assert [(row["kernel"], int(row["n"]), int(row["threads"])) for row in rows] == [
        (row["kernel"], row["n"], row["threads"]) for row in predicted
    ]
    assert [float(row["predicted_s"]) for row in rows] == pytest.approx([row["time_s"] for row in predicted])
    assert cli("validate", run, out).code == 0


def test_a_card_outside_the_catalog_keeps_its_name_and_size():
    gpu = local_gpu(fake.H100._replace(name="NVIDIA H20", sms=78))
    assert (gpu.id, gpu.cc, gpu.values["sms"]) == ("NVIDIA H20", "9.0", 78)


NO_GPU = """
class cuda:
    def Stream(**_):
        raise RuntimeError("cudaErrorNoDevice")
"""


@pytest.mark.parametrize(("cupy", "words"), [("raise ImportError", "gpu-dse[gpu]"), (NO_GPU, "finds none")])
@pytest.mark.parametrize("command", [["measure", "scale.toml", "--out", "t.csv"], ["calibrate", "--out", "g.toml"]])
def test_with_no_gpu_it_says_so_and_loads_nothing_heavy(sweep_file, tmp_path, cupy, words, command):
    sweep_file()
    (tmp_path / "cupy.py").write_text(cupy)
    for heavy in ("dask", "zarr", "polars", "xarray", "numba"):
        (tmp_path / f"{heavy}.py").write_text("raise SystemExit('too heavy')")
    result = subprocess.run([sys.executable, "-m", "dse", *command], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "needs a GPU" in result.stderr
    assert words in result.stderr
    assert not (tmp_path / command[-1]).exists()


def test_energy_is_measured_over_all_repeats_and_picks_the_winner(cli, fake_gpu, sweep_file, out, tmp_path):
    file = sweep_file(threads=(32, 128), more="repeat = 10")
    outcome = cli("measure", file, "--out", out, "--objective", "energy", "--format", "json")
    assert [(row["power_w"], float(row["energy_j"])) for row in read(out)] == [
        ("128.0", pytest.approx(10 * 128 * fake.launch_s(128, 32), rel=1e-4)),
        ("512.0", pytest.approx(10 * 512 * fake.launch_s(32, 128), rel=1e-4)),
    ]
    assert [row["threads"] for row in json.loads(outcome.out)] == [32]
    assert cli("measure", file, "--out", out, "--power").code == 0  # it knows the table as its own
    assert cli("sweep", file, "--out", tmp_path / "run", "--arch", "h100-sxm").code == 0
    assert len(json.loads(cli("validate", tmp_path / "run", out, "--points", "--format", "json").out)) == 2
