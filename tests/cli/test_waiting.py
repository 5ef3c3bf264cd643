"""What small commands load, and what long ones say meanwhile."""

import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from dse.cli import frames, progress
from dse.cli.output import Format, print_rows
from dse.progress import tracked, watched
from tests.engine.sweeps import write_traced

LOADED = """import atexit, sys
atexit.register(lambda: print(*sys.modules))
from dse.cli.main import main
main()
"""


def test_small_commands_load_only_what_they_use(tmp_path, cli):
    def loaded(*arguments):
        return set(subprocess.check_output([sys.executable, "-c", LOADED, *arguments], text=True).split())

    file, run, heavy = write_traced(tmp_path), tmp_path / "run", {"numba", "zarr", "dask", "xarray", "altair"}
    heavy.add("numcodecs")
    assert cli("sweep", file, "--out", run).code == 0
    assert not loaded("sweep", file, "--out", tmp_path / "again") & heavy
    assert not loaded("explain", run) & heavy
    assert not loaded("table", run) & {*heavy, "llvmlite", "dse.spec.kernel", "dse.formats"}
    assert not loaded("pareto", run, "--cost", "sms") & {*heavy, "pydantic"}
    assert not loaded("occupancy", "--arch", "k20", "--threads", "64", "--registers", "32") & {*heavy, "llvmlite"}


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    return now


def test_each_stage_of_a_sweep_has_its_own_time_left(clock, capsys):
    with progress.progress_report() as report:
        for seconds, *state in [
            (0, "tracing", 0, 2),
            (50, "tracing", 2, 2),
            (0, "modelling", 0, 9),
            (60, "modelling", 1, 9),
        ]:
            clock[0] += seconds
            report(*state)
    assert capsys.readouterr().err.splitlines()[-1] == "modelling: 1 of 9 (11%), 60 s, about 8 min left"


@pytest.mark.parametrize(
    ("each_s", "lines"),
    [
        (0.1, []),
        (
            3,
            [
                "outer: 25%, 6 s, about 18 s left",
                "outer: 50%, 12 s, about 12 s left",
                "outer: 75%, 18 s, about 6 s left",
            ],
        ),
    ],
)
def test_loops_inside_each_other_speak_only_when_they_are_slow(clock, capsys, each_s, lines):
    with watched(progress.SlowStages()):
        for _ in tracked("outer", "ab"):
            for _ in tracked("inner", iter(range(4)), total=4):
                clock[0] += each_s
    assert capsys.readouterr().err.splitlines() == lines


def test_a_long_table_reads_as_a_short_one_would():
    random = np.random.default_rng(0)
    edges = [0.0, 1.0005, 2.0625, 0.12345, 9999.4, 9999.5, 9999.7, 12345.6, 1e12, -3.14159e-300, np.inf, np.nan, None]
    numbers = [*(10 ** random.uniform(-9, 14, 500)).tolist(), *edges]
    columns = {
        "number": numbers,
        "te\txt": [[None, "a\x1b", "é ", ""][at % 4] for at in range(len(numbers))],
        "count": [at if at % 3 else None for at in range(len(numbers))],
        "flag": [[None, True, False][at % 3] for at in range(len(numbers))],
    }
    frame, at_once, one_by_one = pl.DataFrame(columns), io.StringIO(), io.StringIO()
    frames.print_frames(frame.columns, [frame], Format.TEXT, at_once)
    print_rows(frame.columns, frame.to_dicts(), Format.TEXT, one_by_one)
    assert at_once.getvalue().splitlines() == one_by_one.getvalue().splitlines()


def test_csv_in_many_frames_is_whole_and_in_order_and_a_failed_write_is_not_lost(tmp_path):
    texts = [["a", "=1", None, "b,é", "-2", 'c"', "d\ne", None, "f"][at // 10] for at in range(90)]
    frame, expected = pl.DataFrame({"text": texts, "number": np.arange(90) / 4}), io.StringIO()
    print_rows(frame.columns, frame.to_dicts(), Format.CSV, expected)
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        frames.print_frames(frame.columns, frame.iter_slices(7), Format.CSV, file)
    assert (tmp_path / "rows.csv").read_text(encoding="utf-8") == expected.getvalue()

    class Full(io.StringIO):
        def write(self, text):
            if "22.25" in text:  # in the last frame
                raise OSError("no space left")
            return super().write(text)

    with pytest.raises(OSError, match="no space left"):
        frames.print_frames(frame.columns, frame.iter_slices(7), Format.CSV, Full())


@pytest.mark.parametrize("word", ["plain", 'quoted "or, not"'])
def test_columns_that_seldom_change_are_written_as_any_other(word):
    random, rows = np.random.default_rng(0), 12_000

    def steady(*values):
        return [values[at] for at in random.integers(len(values), size=rows // 300).repeat(300)]

    frame = pl.DataFrame(
        {
            "text": steady(word, "é", None),
            "count": steady(0, -3, 2**40),
            "each": random.random(rows),
            "number": steady(0.0, 1.0, 1e-5, 2.5e-7, 1e16, 1 / 3, np.inf, np.nan),
            "gaps": steady(None, 1.5),
            "none": pl.Series([None] * rows, dtype=pl.Float64),
            "row": np.arange(rows),
            "flag": steady(True, False),
            "last": steady(None, True),
        }
    )
    frames.print_frames(frame.columns, [frame], Format.CSV, written := io.StringIO())
    assert written.getvalue().splitlines() == frame.write_csv().splitlines()
