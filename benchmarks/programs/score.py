"""Captures each program of this folder, and compares that with what an H100 launched, printed and took.

`h100-sxm.txt` is a program's output there. `h100-sxm.csv` has the median of three runs under record.cpp.
"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import dse

HERE = Path(__file__).resolve().parent
ARCH = "h100-sxm"
PROGRAMS = sorted(folder.name for folder in HERE.iterdir() if (folder / f"{ARCH}.csv").exists())


class Score(NamedTuple):
    same_launches: bool
    same_output: bool
    predicted_s: float
    measured_s: float
    capture_s: float  # with the build


def rows(file: Path) -> list[list[str]]:
    return sorted(list(csv.reader(file.read_text().splitlines()))[1:])


def score(name: str, scratch: Path) -> Score:
    folder = HERE / name
    with_cmake = 'cmake -S "$0" -B . >&2 && cmake --build . >&2 && ./"$1"'
    script = with_cmake if (folder / "CMakeLists.txt").exists() else 'nvcc -O3 -arch=sm_90 "$0/main.cu" && ./a.out'
    command = [sys.executable, "-m", "dse", "capture", "--arch", ARCH, "--out", "capture", "--", "sh", "-c", script]
    start = time.perf_counter()
    printed = subprocess.run(
        [*command, folder, name], cwd=scratch, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    capture_s = time.perf_counter() - start
    measured = rows(folder / f"{ARCH}.csv")
    run = dse.sweep(scratch / "capture/sweep.toml", scratch / "run", workers=1)
    return Score(
        same_launches=rows(scratch / "capture/launches.csv") == [row[:-1] for row in measured],
        same_output=printed == (folder / f"{ARCH}.txt").read_text(),
        predicted_s=run.best(by="program")["kernel_s"].sum(),
        measured_s=sum(float(row[-1]) for row in measured),
        capture_s=capture_s,
    )


if __name__ == "__main__":
    errors = []
    for program in sys.argv[1:] or PROGRAMS:
        with tempfile.TemporaryDirectory() as place:
            result = score(program, Path(place))
        errors.append(abs(result.predicted_s / result.measured_s - 1))
        print(f"{program:10}", *(f"{name}={value:.4g}" for name, value in result._asdict().items()), flush=True)
    print(f"mean error of kernel_s: {sum(errors) / len(errors):.3f}")
