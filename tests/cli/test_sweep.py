import json
import shutil

import pytest

from dse.engine import plan
from tests.engine.sweeps import MIXED, TRACED


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mixed.toml").write_text(MIXED)
    return tmp_path / "mixed.toml"


def test_with_no_file_it_lists_the_pipelines(cli):
    names = {row["pipeline"] for row in json.loads(cli("sweep", "--format", "json").out)}
    assert {"polybench", "what-if"} <= names


def test_the_summary_says_what_was_best_and_what_failed(cli, file):
    code, out, err = cli("sweep", file, "--arch", "k20", "--arch", "b200", "--workers", 1)
    assert code == 0 == cli("status", "runs/mixed").code
    assert out.startswith("1,728 points under the extended model: 1,152 ok, 576 unlaunchable")
    assert "384 points unlaunchable: a block has 2048 threads, and the limit is 1024" in out
    points = json.loads(cli("table", "runs/mixed", "--format", "json", "--where", "arch == 'k20' and n == 4096").out)
    best = min((point for point in points if point["status"] == "ok"), key=lambda point: point["time_s"])
    (line,) = (line for line in out.splitlines() if "n=4096" in line and "k20" in line)
    assert f"threads={best['threads']} same=0" in line and f"{best['time_s']:.4g}" in line
    (unchecked,) = (line for line in err.splitlines() if "no measurements" in line)
    assert "b200" in unchecked and "k20" not in unchecked
    assert "modelling: 0 of " in err and "\x1b" not in err


def test_the_summary_names_the_winner_among_rivals(cli, file):
    kernel = (
        "[kernels.{0}]\nblock = [128]\ngrid = [999]\ncounts = {{ compute = {1} }}\n[programs.{0}]\nvariant_of = 'job'\n"
    )
    file.write_text('arch = ["k20"]\n' + kernel.format("lean", 100) + kernel.format("wasteful", 900))
    out = cli("sweep", file).out
    assert "lean" in out and "wasteful" not in out


def test_it_fails_when_no_point_is_ok(cli, file):
    code, out, err = cli("sweep", file, "--only", "hopeless")
    assert code == 1 and "4096 threads" in out and "8192 threads" in out and "no point is ok" in err


def test_a_dry_run_needs_no_source_and_writes_nothing(cli, file):
    file.write_text(TRACED)
    (size,) = json.loads(cli("sweep", file, "--dry-run", "--format", "json").out)
    assert (size["launches"], size["points"], size["compilations"]) == (8, 16, 2)
    assert "core-hours" in cli("sweep", file, "--dry-run").out
    missing = cli("sweep", file)
    assert missing.code == 2 and "scale.cu" in missing.err
    assert not file.with_name("runs").exists()


def test_a_run_that_cannot_fit_is_refused_before_it_starts(cli, file, monkeypatch):
    nearly_full = shutil.disk_usage(file)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    refused = cli("sweep", file)
    assert refused.code == 2 and "limit" in refused.err and "disk" in refused.err
    monkeypatch.setattr(plan, "POINTS_LIMIT", 1000)
    assert "1,728 points pass the limit of 1,000" in cli("sweep", file, "--dry-run").err
    assert not file.with_name("runs").joinpath("mixed").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--shard", "2/2"], "from 0 to N - 1"),
        (["--shard", "one"], "I/N"),
        (["--workers", 0], "at least 1"),
        (["--keep", "bset"], "'best'"),
        (["--model", "hongkim"], "'hong-kim'"),
        (["--cluster", "slrum"], "'slurm'"),
        (["--cluster", "slurm", "--scheduler", "tcp://127.0.0.1:1"], "choose one"),
        (["--nvcc", "absent"], "absent"),
        (["--out", "mixed.toml/run"], "cannot make"),
    ],
)
def test_a_bad_flag_is_named(cli, file, flags, message):
    refused = cli("sweep", file, *flags)
    assert refused.code == 2 and message in refused.err
    assert not file.with_name("runs").exists()
