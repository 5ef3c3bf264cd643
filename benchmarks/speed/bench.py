"""Measures each speed figure of docs/speed.md, and prints it beside its baseline and its target.

Run it on a quiet machine. With names, such as `bench.py what_if tracing`, it takes only those groups.
`ten_million` (all of many_launches.toml) and `ten_times_the_questions` take minutes, and run only when named.
"""

import itertools
import re
import statistics
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomlkit
from commands import first_runs, questions, small_commands, ten_times_the_questions, triton_sweeps
from timing import HERE, MIB, Command, Figure, baseline_points_per_s, quickest, today

from dse.spec.load import load
from dse.spec.space import spaces

HOPPER = HERE.parent / "hopper"


def what_if_with(workers: int, *flags: object, **counts: int) -> Command:
    """what_if.toml under `--keep best`, with other numbers of values on its axes; 0 takes an axis out."""
    data = tomllib.loads((HERE / "what_if.toml").read_text())
    data["kernels"]["gemm_naive"]["source"] = str(HOPPER / "gemm_naive.cu")
    axes = {field: axis | {"count": counts.get(field, axis["count"])} for field, axis in data["vary"].items()}
    data["vary"] = {field: axis for field, axis in axes.items() if axis["count"]}
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "what_if.toml")
        file.write_text(tomlkit.dumps(data))
        return today().sweep(file, "--keep", "best", "--workers", workers, *flags)


def what_if() -> Iterator[Figure]:
    what_if_with(1, sms=2)  # warms the caches
    what_if_with(1, "--objective", "energy", sms=2)
    baseline = baseline_points_per_s()
    whole, tenth = quickest(lambda: what_if_with(2)), quickest(lambda: what_if_with(2, sms=10))
    rate = 2e9 / whole.seconds
    basis = f"{rate / 1e6:.0f} M points/s in {whole}; baseline {baseline / 1e6:.0f} M"
    yield Figure("What-if: points a second over the baseline's", rate / baseline, ">= 8", basis)
    basis = f"{whole.seconds:.1f} s against {tenth.seconds:.1f} s"
    yield Figure("  time of the whole over a tenth's", whole.seconds / tenth.seconds, "<= 11", basis)
    basis = f"{whole.largest_bytes / MIB:.0f} MiB against {tenth.largest_bytes / MIB:.0f} MiB"
    yield Figure("  largest process over a tenth's", whole.largest_bytes / tenth.largest_bytes, "<= 1.5", basis)
    yield Figure("  largest process, MiB", whole.largest_bytes / MIB, "<= 1024", "")

    thrifty = quickest(lambda: what_if_with(2, "--objective", "energy"))
    basis = f"{thrifty.seconds:.1f} s against {whole.seconds:.1f} s"
    yield Figure("  time for the least energy over the least time", thrifty.seconds / whole.seconds, "<= 2", basis)

    # A tenth has the same start-up as a larger sweep, so the difference of their times has none.
    one = what_if_with(1, clock_mhz=300).seconds - what_if_with(1, sms=10).seconds
    two = what_if_with(2, clock_mhz=300).seconds - tenth.seconds
    basis = f"{two:.1f} s against {one:.1f} s for 5.8 billion more points"
    yield Figure("  two workers over one, start-up aside", one / two, ">= 1.7", basis)


def traffic() -> Iterator[Figure]:
    what_if_with(1, sms=2, clock_mhz=0, dram_peak_gbs=0)  # warms the caches
    baseline = baseline_points_per_s()
    command = quickest(lambda: what_if_with(2, l2_kib=2401, clock_mhz=0, dram_peak_gbs=0), times=2)
    seconds = command.seconds / (32 * 100 * 2401)
    basis = f"{seconds * 1e9:.0f} ns against {1e9 / baseline:.1f} ns; in all {command}"
    yield Figure("A point with its own traffic step, in the baseline's", seconds * baseline, "<= 60", basis)


def many_launches(millions: int = 1) -> Iterator[Figure]:
    """A tenth by default, for the sake of time. Start-up weighs more in it than in the whole."""
    baseline_s = millions * 1e7 / baseline_points_per_s()
    loads = ",".join(str(count + 1) for count in range(2 * millions))
    command = today().sweep(HERE / "many_launches.toml", "--workers", 2, "--set", f"loads={loads}")
    name = f"{millions} M launches on 10 GPUs, over the baseline's time"
    yield Figure(name, command.seconds / baseline_s, "<= 300", f"{command} against {baseline_s:.2f} s")
    yield Figure("  largest process, MiB", command.largest_bytes / MIB, "<= 1024", "")


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def enumeration() -> Iterator[Figure]:
    from kernel_tuner.searchspace import Searchspace

    file = HERE / "gemm_space.toml"
    kernel = tomllib.loads(file.read_text())["kernels"]["gemm"]
    ours_s, chunks = timed(lambda: list(spaces(load(file))["gemm"].chunks()))
    theirs_s, theirs = timed(Searchspace, kernel["params"], kernel["where"], 1024)
    assert sum(len(columns["MWG"]) for _, columns in chunks) == theirs.size == 116_928
    basis = f"{ours_s * 1e3:.0f} ms against {theirs_s * 1e3:.0f} ms"
    yield Figure("Listing 116,928 launches, over Kernel Tuner's time", ours_s / theirs_s, "<= 1", basis)


def tracing() -> Iterator[Figure]:
    from dse.arch import catalog
    from dse.compile.variants import compile_variant
    from dse.ptx import parse
    from dse.trace.launches import trace_launch
    from dse.trace.summary import summarise

    gpu = catalog.find("h100-sxm").values
    every = (space for file in sorted(HOPPER.glob("*.toml")) for space in spaces(load(file)).values())
    launches = [step.launch for one in every for row in range(one.count) for step in one.steps(one.row(row), gpu)]
    variants = list(dict.fromkeys(launch.variant for launch in launches))
    with ThreadPoolExecutor(2) as pool:
        compiled = dict(zip(variants, pool.map(compile_variant, variants), strict=True))
    times, summaries = [], []
    for variant, same in itertools.groupby([launches[0], *launches], lambda launch: launch.variant):
        module = parse(compiled[variant].ptx)
        for launch in same:
            seconds, trace = timed(trace_launch, module, compiled[variant].entry, launch)
            times.append(seconds)
            summaries.append(seconds + timed(summarise, trace)[0])
    del times[0], summaries[0]  # that one loaded Numba's code
    basis = f"{len(times)} launches; {statistics.median(summaries) * 1e3:.1f} ms with its summary"
    yield Figure("Tracing a launch: median, ms", statistics.median(times) * 1e3, "<= 20", basis)
    yield Figure("  slowest, s", max(times), "<= 3", f"{max(summaries):.2f} s with its summary")


def assembly() -> Iterator[Figure]:
    """Only the model takes square roots, so packed ones show that its loop is vectorised."""
    import numpy as np

    from dse.engine import loop, tiles
    from dse.standalone import target_machine

    numbers = np.zeros(0, np.float32)
    module = tiles.unit.module(loop.add_times, numbers.reshape(0, 1), numbers, numbers, 0, numbers)
    text = target_machine().emit_assembly(module)
    packed, doubles = re.findall(r"sqrtps.*|fsqrt\s+v.*", text), re.findall(r"sqrt[sp]d|cvt[sp]s2[sp]d", text)
    example = " ".join(packed[0].split()) if packed else ""
    yield Figure("Packed square roots in the loop's assembly", len(packed), ">= 1", example)
    yield Figure("  double-precision ones and conversions", len(doubles), "<= 0", "")


_COMMANDS = first_runs, triton_sweeps, small_commands, questions
_GROUPS = *_COMMANDS, what_if, traffic, many_launches, enumeration, tracing, assembly
GROUPS = {group.__name__: group for group in _GROUPS}
ON_REQUEST = {"ten_million": lambda: many_launches(10), "ten_times_the_questions": ten_times_the_questions}

if __name__ == "__main__":
    all_met = True
    for name in sys.argv[1:] or GROUPS:
        for figure in (GROUPS | ON_REQUEST)[name]():
            verdict = ("ok" if figure.met else "MISSED") * bool(figure.target)
            print(f"{figure.name:58}{figure.value:8.3g}  {figure.target:8}{verdict:8}{figure.basis}", flush=True)
            all_met &= figure.met
    sys.exit(0 if all_met else 1)
