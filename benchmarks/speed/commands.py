"""What users wait for: first runs, new variants, every command and method, and questions on large runs."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from timing import HERE, MIB, ROOT, Dse, Figure, over_the_release, quickest, release, today

from dse.spec.launch import Buffer
from dse.spec.load import load
from dse.spec.space import spaces

SMALL = HERE.parent / "corpus" / "stencils" / "gray_scott.toml"  # 96 points
MEASURED = SMALL.with_suffix(".csv")
VARIANTS = HERE / "variants.toml"
TRITON = next(HERE.parent.glob("*triton/pooling.toml"))
TRITON_SPACES = HERE / "triton.toml"
PROGRAM = ROOT / "tests" / "capture" / "programs" / "hex_macro.cu"

COMPILERS_ALONE = """import sys
from dse.arch import catalog
from dse.compile.code import CodeMaker
from dse.spec.load import load
from dse.spec.space import spaces
sweep = load(sys.argv[1])
gpus = catalog.resolve(sweep.arch)
space = spaces(sweep)[sys.argv[2]]
for row in range(space.count):
    maker = CodeMaker(space.variant(space.row(row), gpus[0].values), None)
    for gpu in gpus:
        maker.code_for(gpu.cc_number)
"""
METHODS = """import sys, time, dse
file, measured, scratch = sys.argv[1:]
def timed(name, function):
    start = time.perf_counter()
    result = function()
    print(name, time.perf_counter() - start)
    return result
run = timed("sweep", lambda: dse.sweep(file, f"{scratch}/by_python"))
timed("table", lambda: run.table().collect())
timed("gpus", lambda: dse.gpus())
timed("occupancy", lambda: dse.occupancy("h200", threads=128, registers=32))
for name, arguments in {
    "best": [], "compare": ["h100-sxm", "h200"], "diff": [run], "validate": [measured], "pareto": ["sms"], "value": [],
    "sensitivity": ["h200"], "portable": [], "explain": [], "dataset": ["gray_scott"], "charts": [],
    "report": [f"{scratch}/by_python.html"],
}.items():
    timed(name, lambda: getattr(run, name)(*arguments))
timed("shortlist", lambda: run.shortlist(arch="h200", where="n == 1536"))
"""


def first_runs() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for dse in (today(), release()):
            dse.sweep(SMALL)  # for bytecode, and for the release's Numba

        def first(dse: Dse):
            return dse.afresh(scratch, precompiled=dse == today()).sweep(SMALL)

        yield over_the_release("A first small sweep: times as fast as the release", first, ">= 3")[0]

        for kernel in ("gray_scott", "low_rank"):
            yield from _new_variants(kernel, scratch)

        fresh = today().afresh(scratch)
        build = ["sh", "-c", f'nvcc "$0" -o {scratch}/program && {scratch}/program', PROGRAM]
        for caches in ("empty", "warm"):
            captured = fresh.run("capture", "--arch", "h200", "--out", scratch / caches, "--", *build)
            yield Figure(f"capture of a small program, {caches} caches, s", captured.seconds, basis=str(captured))
            if find_spec("triton"):
                swept = fresh.sweep(TRITON, "--sample", 8)
                yield Figure(f"sweep of 8 Triton launches, {caches} caches, s", swept.seconds, basis=str(swept))


def _new_variants(kernel: str, scratch: Path) -> Iterator[Figure]:
    def swept(dse: Dse, flags: tuple = ("--workers", 1)):
        return dse.afresh(scratch).sweep(VARIANTS, "--only", kernel, *flags)

    figure, ours = over_the_release(f"16 new variants of {kernel}: times as fast as the release", swept, ">= 3")
    yield figure
    alone = today().afresh(scratch).python("-c", COMPILERS_ALONE, VARIANTS, kernel)
    yield Figure("  time over that of NVRTC and ptxas alone", ours.seconds / alone.seconds, "<= 2", f"against {alone}")
    yield over_the_release("  with both free to use every core", partial(swept, flags=()), ">= 3")[0]


def triton_sweeps() -> Iterator[Figure]:
    for name, space in spaces(load(TRITON_SPACES)).items() if find_spec("triton") else ():
        launches = [space.steps(space.row(row), {})[0].launch for row in range(space.count)]
        task = {
            "source": str(launches[0].variant.source),
            "entry": name,
            "types": ["*fp16" if isinstance(argument, Buffer) else "i32" for argument in launches[0].args],
            "configurations": [{key: int(value) for key, value in one.variant.defines} for one in launches],
        }
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "task.json")).write_text(json.dumps(task))
            today().sweep(TRITON_SPACES, "--only", name, "--sample", 1)  # for bytecode
            turns = [
                (
                    today().afresh(Path(folder)).sweep(TRITON_SPACES, "--only", name),
                    today().afresh(Path(folder)).python(HERE / "triton_baseline.py", file),
                )
                for _ in range(3)
            ]
        ours, theirs = map(min, zip(*turns, strict=True))
        title = f"{space.count} configurations of {name}, over Triton's time"
        yield Figure(title, ours.seconds / theirs.seconds, "<= 1.3", f"{ours} against {theirs}")


def small_commands() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        runs = {dse: scratch / dse.cache.name for dse in (today(), release())}
        for dse, run in runs.items():
            dse.run("sweep", SMALL, "--out", run)
        for name, measure, target in (
            ("A repeated small sweep", lambda dse: dse.sweep(SMALL), ">= 2.5"),
            ("table", lambda dse: dse.run("table", runs[dse]), ">= 2"),
            ("explain", lambda dse: dse.run("explain", runs[dse]), ">= 2"),
        ):
            yield over_the_release(f"{name}: times as fast as the release", measure, target, times=5)[0]

        run = runs[today()]
        for arguments in (
            ["occupancy", "--arch", "h200", "--threads", 128, "--registers", 32],
            ["arch", "list"],
            ["init", HERE.parent / "hopper" / "gemm_naive.cu"],
            ["status", run],
            ["compare", run, "--from", "h100-sxm", "--to", "h200"],
            ["diff", run, run],
            ["validate", run, MEASURED],
            ["pareto", run, "--cost", "sms"],
            ["value", run],
            ["sensitivity", run, "--arch", "h200"],
            ["portable", run],
            ["report", run, "--out", scratch / "report.html"],
        ):
            command = quickest(partial(today().run, *arguments), times=2)
            yield Figure(f"{arguments[0]}, s", command.seconds, basis=str(command))
        today().python("-c", METHODS, SMALL, MEASURED, tempfile.mkdtemp(dir=scratch))  # for bytecode
        script = [sys.executable, "-c", METHODS, SMALL, MEASURED, scratch]
        for line in subprocess.check_output(script, env=today().environment, text=True).splitlines():
            yield Figure(f"In Python, one after another: {line.split()[0]}, s", float(line.split()[1]))


QUESTIONS = {
    "compare": ["compare", "--from", "a100-sxm-80gb", "--to", "h100-sxm"],
    "pareto": ["pareto", "--cost", "sms * clock_mhz + 30 * dram_peak_gbs"],
    "table --best": ["table", "--best", 1],
}


def questions() -> Iterator[Figure]:
    """As text where the answers have some hundred thousand rows, and as CSV where they have millions."""
    for name, form in (("one_problem", "text"), ("many_problems", "csv")):
        with tempfile.TemporaryDirectory() as scratch:
            yield from _questions_on(HERE / f"{name}.toml", form, Path(scratch))


def _questions_on(file: Path, form: str, scratch: Path) -> Iterator[Figure]:
    def swept(dse: Dse):
        return dse.run("sweep", file, "--out", scratch / dse.cache.name, "--overwrite")

    def ask(question: list, dse: Dse):
        return dse.run(*question, "--format", form, scratch / dse.cache.name)

    yield over_the_release(f"{file.stem}: sweep, times as fast as the release", swept, ">= 1", times=2)[0]
    for name, question in QUESTIONS.items():
        figure, ours = over_the_release(f"  {name}", partial(ask, question), ">= 4", times=3)
        yield figure
        yield Figure("    MB", ours.largest_bytes / 1e6, "<= 500")


def ten_times_the_questions() -> Iterator[Figure]:
    peaks = []
    for clocks in (50, 500):
        with tempfile.TemporaryDirectory() as scratch:
            run, values = Path(scratch, "run"), ",".join(map(str, range(1000, 1000 + clocks)))
            today().run("sweep", HERE / "many_problems.toml", "--out", run, "--set", f"clock_mhz={values}")
            peaks.append([today().run(*one, "--format", "csv", run).largest_bytes for one in QUESTIONS.values()])
    for name, small, large in zip(QUESTIONS, *peaks, strict=True):
        basis = f"{large / MIB:.0f} MiB against {small / MIB:.0f} MiB"
        yield Figure(f"{name}: memory at 100 million points over 10", large / small, "<= 1.1", basis)
