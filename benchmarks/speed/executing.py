"""Measures the figures of docs/executing.md on one core, beside what the same work takes in C or NumPy.

Run it on a quiet machine. It needs gcc, as nvcc does.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from timing import Figure

from tests.capture.execute.card import Card, compiled

N = 768
LOOPS = """
void product(const float* a, const float* b, float* out, int n) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
      out[y * n + x] = sum;
    }
}
"""


def cpu_seconds(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def figures(folder):
    plain, libraries = Card(compiled("plain.cu")), Card(compiled("libraries.cu"))
    os.environ["DSE_CACHE"] = folder  # empty, so that every routine is compiled
    a, b, out = (plain.array(np.random.default_rng(0).random((N, N)), "f4") for _ in range(3))
    cold_s, _ = cpu_seconds(plain.run, "product", 1, (16, 16), a, b, out, 16)
    yield Figure("The first kernel ever: compiling, s", cold_s, "<= 1", "")
    keys = libraries.array(np.zeros(512, "f4"))
    cold_s, _ = cpu_seconds(libraries.run, "sort", 1, 128, keys)
    plain.kernel.cache_clear()
    warm_s, _ = cpu_seconds(plain.run, "product", 1, (16, 16), a, b, out, 16)
    yield Figure("  then CUB's block radix sort, s", cold_s, "<= 3", "")
    yield Figure("A kernel whose routines are compiled, s", warm_s, "<= 0.1", "")

    seconds, outcome = cpu_seconds(plain.run, "product", (N // 16, N // 16), (16, 16), a, b, out, N)
    yield Figure(
        "Tiled product: billions of thread-instructions a second", outcome.instructions / seconds / 1e9, ">= 1", ""
    )
    subprocess.run(
        ["gcc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", f"{folder}/loops.so"], input=LOOPS, text=True, check=True
    )
    pointers = (ctypes.c_void_p(each.ctypes.data) for each in (a, b, out))
    baseline_s, _ = cpu_seconds(ctypes.CDLL(f"{folder}/loops.so").product, *pointers, N)
    yield Figure(
        "  its time over that of three loops in C",
        seconds / baseline_s,
        "<= 2",
        f"{seconds:.2f} s against {baseline_s:.2f} s",
    )

    steps = plain.array(np.zeros(1 << 18, "i4"))
    plain.run("collatz", 1, 256, steps, 1)
    seconds, outcome = cpu_seconds(plain.run, "collatz", 1 << 10, 256, steps, 1 << 18)
    yield Figure("A divergent loop: billions a second", outcome.instructions / seconds / 1e9, ">= 1", "")
    seconds, _ = cpu_seconds(lambda: [plain.run("collatz", 1, 256, steps, 1) for _ in range(1000)])
    yield Figure("A launch that does nothing, us", seconds * 1e3, "<= 200", "")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        found = list(figures(scratch))
    for figure in found:
        print(
            f"{figure.name:58}{figure.value:8.3g}  {figure.target:8}{'ok' if figure.met else 'MISSED':8}{figure.basis}"
        )
    sys.exit(not all(figure.met for figure in found))
