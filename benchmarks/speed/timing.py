"""Timing whole commands of today's dse, and of the last release with the same libraries."""

import functools
import operator
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
KEPT = ROOT / ".cache" / "bench"  # the release, and warm caches
RELEASE = "cce1ec7"
MIB = 1 << 20


class Figure(NamedTuple):
    name: str
    value: float
    target: str = ""  # such as ">= 2.5"
    basis: str = ""

    @property
    def met(self) -> bool:
        if not self.target:
            return True
        comparison, bound = self.target.split()
        return {">=": operator.ge, "<=": operator.le}[comparison](self.value, float(bound))


class Command(NamedTuple):
    seconds: float
    core_seconds: float  # with those of its children; other work on the machine changes them far less
    largest_bytes: int  # the peak resident size of its largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.core_seconds:.2f} core-s, {self.largest_bytes / MIB:.0f} MiB)"


class Dse(NamedTuple):
    tree: Path
    cache: Path

    @property
    def environment(self) -> dict[str, str]:
        """With bytecode, as an installation has."""
        own = {"PYTHONPATH": self.tree, "DSE_CACHE": self.cache, "PYTHONPYCACHEPREFIX": KEPT / "bytecode"}
        own["TRITON_CACHE_DIR"] = self.cache / "triton's own"
        return os.environ | {name: str(path) for name, path in own.items()} | {"PYTHONDONTWRITEBYTECODE": ""}

    def python(self, *arguments: object) -> Command:
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            command = [sys.executable, "-P", *map(str, arguments)]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log, env=self.environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                log.seek(0)
                sys.exit(f"{' '.join(command)}\n{log.read()}")
        return Command(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)

    def run(self, *arguments: object) -> Command:
        return self.python("-m", "dse", *arguments)

    def sweep(self, file: Path, *flags: object) -> Command:
        """Into a new folder."""
        with tempfile.TemporaryDirectory() as scratch:
            return self.run("sweep", file, "--out", Path(scratch, "run"), *flags)

    def afresh(self, folder: Path, precompiled: bool = True) -> "Dse":
        """With nothing in its caches, but what Numba has compiled."""
        cache = Path(tempfile.mkdtemp(dir=folder))
        if precompiled:
            shutil.copytree(self.cache / "numba", cache / "numba")
        return self._replace(cache=cache)


@functools.cache
def today() -> Dse:
    dse = Dse(ROOT, KEPT / "cache")
    dse.python("-m", "dse.engine.precompile")  # as installing does
    return dse


@functools.cache
def release() -> Dse:
    tree = KEPT / RELEASE
    if not tree.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "dse", "arch_catalog", "pipelines"], cwd=ROOT)
        tree.mkdir(parents=True)
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
        for data in ("arch_catalog", "pipelines"):
            (tree / data).rename(tree / "dse" / data)
    return Dse(tree, KEPT / f"{RELEASE}-cache")


def quickest(measure: Callable[[], Command], times: int = 3) -> Command:
    return min(measure() for _ in range(times))


def over_the_release(
    name: str, measure: Callable[[Dse], Command], target: str, times: int = 1
) -> tuple[Figure, Command]:
    """The two take turns, and each one's quickest counts."""
    ours, theirs = map(min, zip(*((measure(today()), measure(release())) for _ in range(times)), strict=True))
    return Figure(name, theirs.seconds / ours.seconds, target, f"{ours} against {theirs}"), ours


def baseline_points_per_s() -> float:
    return float(subprocess.check_output([sys.executable, HERE / "numpy_baseline.py"]))
