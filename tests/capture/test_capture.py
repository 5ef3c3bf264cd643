import csv
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import dse
from dse.spec.load import load
from dse.spec.space import spaces

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    """Built for a card that CUDA 13 no longer knows, and linked by gcc."""
    folder = tmp_path_factory.mktemp("scenes")
    (folder / "my é").mkdir()
    shutil.copy(PROGRAMS / "scenes.cu", folder / "my é")
    build = "nvcc -arch sm_35 -c my*/scenes.cu -o s.o && gcc s.o -L/usr/local/cuda/lib64 -lcudart -lcublas"
    dse.capture_program(f"cd {folder} && {build} && ./a.out shrinking 1", folder / "first", arch="a100-sxm-80gb")
    return folder / "a.out"


@pytest.fixture
def scene(binary, tmp_path, capfd):
    """Captures one, and gives the words that it printed."""

    def capture(*words, arch="h100-sxm", **options):
        dse.capture_program([binary, *map(str, words)], tmp_path / "c", arch=arch, **options)
        return capfd.readouterr().out.split()

    return capture


def launches(folder):
    with (folder / "c/launches.csv").open() as file:
        return list(csv.DictReader(file))


def tables(folder):
    return tomllib.loads((folder / "c/sweep.toml").read_text())


def swept(folder, **options):
    return dse.sweep(folder / "c/sweep.toml", folder / "run", workers=1, overwrite=True, **options)


def test_a_loop_that_results_steer_launches_what_a_card_would(scene, tmp_path):
    assert scene("collatz", 27) == ["111"]
    sides = {f"{what}_{axis}": "1" for what in ("grid", "block") for axis in "xyz"}
    assert launches(tmp_path) == [{"function": "_Z7collatzPi", **sides, "launches": "111"}]
    assert tables(tmp_path)["kernels"]["collatz"]["synchronize"]


def test_a_long_loop_folds_into_a_rule(scene, tmp_path):
    scene("shrinking", 1000)
    space = spaces(load(tmp_path / "c/sweep.toml"))["add"]
    assert space.kernel.repeat.written == {"k": "1000"}
    assert space.geometry({"k": np.arange(1000)})[0][0].tolist() == [(k + 31) // 32 for k in range(1000, 0, -1)]
    assert not (tmp_path / "c/data").exists()


@pytest.mark.parametrize(("name", "printed"), [("unread", "3"), ("unchanged", "6")])
def test_work_that_nothing_reads_and_repeats_on_the_same_input_cost_no_budget(scene, tmp_path, name, printed):
    assert scene(name, budget=1e6) == [printed]
    assert "programs" not in tables(tmp_path)


def test_work_that_is_put_off_sees_memory_as_it_was(scene):
    assert scene("overwritten") == ["10", "1", "2"]
    assert scene("negative") == ["-2"]


def test_a_flag_past_the_budget_fails_and_names_the_launches_that_rest_on_it(scene, tmp_path):
    with pytest.raises(dse.DseError, match=r"1 later launches rest on it \(add x 1\) \(--budget"):
        scene("heavy", budget=1e9)
    assert "was not computed" in tables(tmp_path)["programs"]["c"]["caveats"][0]


def test_a_moved_capture_holds_pointers_and_only_the_data_that_steers(scene, tmp_path, caplog):
    assert scene("pointers") == ["0", "7"]
    saved = sorted((np.load(file) for file in (tmp_path / "c/data").iterdir()), key=len)
    assert [len(saved[0]), saved[1].tolist()] == [3, [i * i % 3 for i in range(32)]]
    assert str(tmp_path.parent) not in "".join(file.read_text() for file in (tmp_path / "c").glob("**/*.ptx"))
    shutil.move(tmp_path / "c", tmp_path / "moved/c")
    why = swept(tmp_path / "moved", arch=["k20", "h100-sxm"]).explain(kernel="gather", arch="h100-sxm")
    # The 3 pointers, the 32 indices, and one sector of each of the two rows that are picked
    assert why.counters["load_sectors_32b"] == 1 + 4 + 2
    assert "rows[which" in why.sites[0].text
    assert [span.kernel for span in why.program.timeline if span.part == "launches"] == ["add", "number", "gather"]
    assert why.program.timeline[-1].end_s == pytest.approx(why.program.time_s)
    assert not caplog.text


def test_managed_memory_and_printf(scene):
    assert scene("managed") == ["say", "0", "32", "say", "0", "96"]


def test_the_programs_timer_prints_the_prediction(scene, tmp_path):
    (printed_ms,) = scene("timer")
    row = swept(tmp_path).best().row(0, named=True)
    assert float(printed_ms) == pytest.approx(1e3 * row["time_s"], rel=1e-4)
    assert row["time_s"] > 10 * 2 * 4 * 2**26 / 3.352e12  # what DRAM's peak allows
    assert 0.99 * row["time_s"] < row["kernel_s"] < row["time_s"]


def test_streams_overlap_unless_the_host_waits(scene, tmp_path):
    times_s = []
    for waits in (0, 1):
        scene("streams", waits)
        times_s.append(swept(tmp_path).best(by="program")["time_s"].item())
    assert times_s[1] / times_s[0] == pytest.approx(2, rel=0.05)


def test_a_graph_runs_in_the_order_of_its_edges(scene):
    assert scene("nodes") == ["24"]


def test_each_card_gets_the_launch_that_follows_from_its_answers(scene, tmp_path):
    assert scene("device", arch=["h100-sxm", "rtx-3090"]) == ["9.0", "1", "8", "8.6", "1", "6"]
    assert {row["arch"]: int(row["grid_x"]) for row in launches(tmp_path)} == {"h100-sxm": 132 * 8, "rtx-3090": 82 * 6}
    space = spaces(load(tmp_path / "c/sweep.toml"))["add"]
    assert [space.steps({}, {"sms": sms})[0].launch.grid[0] for sms in (132, 82)] == [132 * 8, 82 * 6]
    assert "may launch otherwise on t4" in swept(tmp_path, arch="t4").explain().program.caveats[0]


def test_a_value_that_fails_is_a_row_with_a_status(binary, tmp_path, capfd):
    command = f"test {{THREADS}} != 3 || {{ echo 'error: odd' >&2; exit 2; }}; {binary} block {{THREADS}}"
    dse.capture_program(command, tmp_path / "c", arch="h100-sxm", set={"THREADS": [3, 1, 256, 2048]})
    assert capfd.readouterr().out.splitlines() == ["no error", "no error", "invalid value"]
    run = swept(tmp_path)
    rows = run.table().collect()
    assert rows["status"].to_list() == ["compile_failed", "ok", "ok", "unlaunchable"]
    assert "error: odd" in rows["reason"][0]
    assert run.best(by="program")["THREADS"].item() == 256
    assert "was not captured" in swept(tmp_path, set={"THREADS": [64]}).table().collect()["reason"].item()


def test_the_total_says_that_it_lacks_a_library(scene, tmp_path):
    scene("library")
    assert "not modelled: cublasSaxpy x 1" in swept(tmp_path).best(by="program")["reason"].item()


def test_a_stray_store_is_reported_with_its_line(scene, caplog):
    scene("stray")
    lines = (PROGRAMS / "scenes.cu").read_text().splitlines()
    assert f"scenes.cu:{next(at for at, line in enumerate(lines, 1) if 'looks for' in line)}" in caplog.text


@pytest.mark.parametrize(
    ("name", "words"),
    [("missing", "calls cudaIpcGetMemHandle"), ("failing", "status 3"), ("nothing", "launched no kernel")],
)
def test_a_program_that_cannot_be_followed_fails(scene, name, words):
    with pytest.raises(dse.DseError, match=words):
        scene(name)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("-- true", 1, "never reached the stand-in"),
        ("-- nvcc --version", 1, "did not run one"),
        ("-- no-such-program", 2, "no-such-program: No such file"),
        ("--set n=1,2 -- true", 2, "has no {n}"),
        ("--set n=1,2 --problem m -- echo {n}", 2, "--problem"),
        ("--set time_s=1 -- echo {time_s}", 2, "result column"),
        ("--budget -1 -- true", 2, "--budget"),
    ],
)
def test_there_is_never_an_empty_capture(cli, tmp_path, arguments, code, words):
    outcome = cli("capture", "--arch", "t4", "--out", tmp_path / "c", *arguments.split())
    assert (outcome.code, words in outcome.err, (tmp_path / "c").exists()) == (code, True, False)


def test_only_an_unedited_capture_is_replaced(scene, tmp_path):
    scene("shrinking", 1)
    scene("shrinking", 2)
    file = tmp_path / "c/sweep.toml"
    file.write_text(edited := file.read_text().replace("h100-sxm", "t4"))
    with pytest.raises(dse.InputError, match="has been edited"):
        scene("shrinking", 3)
    assert file.read_text() == edited
    (tmp_path / "c/launches.csv").unlink()
    with pytest.raises(dse.InputError, match="is not a capture"):
        scene("shrinking", 3, overwrite=True)
