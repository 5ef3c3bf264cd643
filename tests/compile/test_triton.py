"""Triton kernels, from files as people write them to the table that they paste back."""

import ast
import importlib.util
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import polars as pl
import pytest

import dse
from dse.compile.triton.launches import specialise
from dse.spec.launch import Buffer, Launch, Scalar, Variant

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs the extra `triton`")

BENCHMARKS = Path(__file__).parents[2] / "benchmarks" / "triton"

BY_TRITON = """\
import json, runpy, sys, triton
source, entry, constants, pointers = *sys.argv[1:3], *map(json.loads, sys.argv[3:])
kernel = runpy.run_path(source)[entry]
kinds = {name: "*fp16" if at < pointers else "i32" for at, name in enumerate(kernel.arg_names)}
kinds |= dict.fromkeys(constants, "constexpr")
aligned = {(at,): [["tt.divisibility", 16]] for at in range(len(kinds) - len(constants))}
source = triton.compiler.ASTSource(kernel, kinds, constants, aligned)
target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
print(json.dumps([triton.compile(source, target, {"num_stages": stages}).asm["ptx"] for stages in (1, 2)]))
"""

WITH_LIBDEVICE = """\
import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def special(x_ptr, n, BLOCK: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, BLOCK)).to(tl.float32)
    tl.store(x_ptr + tl.arange(0, BLOCK), libdevice.pow(tl.sin(x), tl.erf(x)) + libdevice.lgamma(x.to(tl.float64)))
"""

REAL_FILE = """\
import pathlib
import torch
import triton
import triton.language as tl
from not_installed import plotting
from helpers import doubled

pathlib.Path(__file__).with_name("ran").touch()
SIZES = [256, 1024]


@triton.autotune(configs=[triton.Config({"BLOCK": b}, num_warps=w) for b in SIZES for w in (2, 4)], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def double(x_ptr, y_ptr, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = None if EVEN else at < n
    tl.store(y_ptr + at, doubled(tl.load(x_ptr + at, mask=mask)), mask=mask)


def launch(x):
    n = x.numel()
    double[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, torch.empty_like(x), n)


plotting.show(launch(torch.rand(4096, device="cuda")))
"""
HELPERS = "import triton\n\n\n@triton.jit\ndef doubled(x):\n    return x + x\n"
STRIDED = """\
import triton
import triton.language as tl

@triton.jit
def pick(x, y, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at * stride)
    tl.store(y + at, values)
"""
BY_DESCRIPTOR = """\
import triton
import triton.language as tl

@triton.jit
def repeat(lengths, out, first, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows, columns = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    for at in range(tl.sum(lengths.load([first, 4]) * ((rows + columns) % 3))):
        tl.store(out + at, 1.0)
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "kernel.py").write_bytes(b"\xef\xbb\xbf" + REAL_FILE.replace("\n", "\r\n").encode())
    return tmp_path / "kernel.py"


def swept(folder, arch="h100-sxm", **kernel):
    name = kernel.pop("entry")
    return dse.sweep(dse.Sweep(arch=arch, kernels={name: kernel}), out=folder / "run", workers=1, overwrite=True)


def doubling(source, **keys):
    usual = {"defines": {"BLOCK": 1024}, "params": {"n": 4096}, "grid": 4, "args": ["f32[n]", "f32[n]", "n"]}
    return swept(source.parent, **{"entry": "double", "source": source} | usual | keys)


def test_from_a_real_file_to_configurations_to_paste(cli, source, tmp_path):
    assert cli("init", source, "--out", tmp_path / "sweep.toml").code == 0
    kernel = tomllib.loads((tmp_path / "sweep.toml").read_text())["kernels"]["double"]
    assert (kernel["defines"]["BLOCK"], kernel["defines"]["num_warps"]) == ([256, 1024], [2, 4])
    assert (kernel["problem"], kernel["grid"]) == (["n"], ["ceil_div(n, BLOCK)"])

    assert cli("sweep", tmp_path / "sweep.toml", "--arch", "h100-sxm", "--out", tmp_path / "run").code == 0
    assert not (tmp_path / "ran").exists()
    best = dse.open_run(tmp_path / "run").best(2)
    (listed,) = ast.parse(cli("table", tmp_path / "run", "--best", 2, "--format", "triton").out).body
    assert list(map(ast.unparse, listed.value.elts)) == [
        f"triton.Config({{'BLOCK': {block}}}, num_warps={warps}, num_stages=3)"
        for block, warps in best.select("BLOCK", "num_warps").rows()
    ]


def test_sizes_specialise_the_code_as_in_triton(source):
    run = doubling(source, params={"n": [4096, 4095]}, problem="n")
    # 128 threads take 1,024 floats: four at a time, unless the end may fall among them.
    assert [run.explain(at={"n": n}).counters["global_loads"] for n in (4096, 4095)] == [4 * 4 * 2, 4 * 4 * 8]


@pytest.mark.slow
def test_the_code_is_that_of_triton_s_own_compiler(tmp_path):
    """Stages change the product's code and not the other's, which is then made only once."""
    (special := tmp_path / "special.py").write_text(WITH_LIBDEVICE)
    for entry, defines, args in (
        ("special", {"BLOCK": 128}, [Buffer("f16", 4096), Scalar(64)]),
        ("matmul", {"BM": 64, "BN": 64, "BK": 32, "GROUP": 8}, [Buffer("f16", 4096)] * 3 + [Scalar(64)] * 3),
        ("layer_norm", {"BLOCK": 256}, [Buffer("f16", 4096)] * 4 + [Scalar(64)]),
    ):
        source = special if entry == "special" else BENCHMARKS / f"{entry}.py"
        script = [
            sys.executable,
            "-c",
            BY_TRITON,
            source,
            entry,
            json.dumps(defines),
            str(len(args) - args.count(Scalar(64))),
        ]
        theirs = json.loads(subprocess.check_output(script, env=os.environ | {"TRITON_CACHE_DIR": str(tmp_path)}))
        for stages, ptx in enumerate(theirs, 1):
            variant = Variant(source, entry, tuple((k, str(v)) for k, v in (defines | {"num_stages": stages}).items()))
            ours = specialise(Launch(variant, (1, 1, 1), (1, 1, 1), tuple(args)), 90).compiled.ptx
            assert instructions(ours) == instructions(ptx) != []


def instructions(ptx):
    return [line for line in ptx.splitlines() if ";" in line]


def test_a_view_that_starts_off_16_bytes_is_loaded_by_the_word(source):
    run = doubling(source, buffers={"x": "f32[n + 1]"}, args=["&x + 4", "f32[n]", "n"])
    assert run.explain().counters["global_loads"] == 4 * 4 * 8


def test_warnings_name_the_function_s_arguments(source, caplog):
    doubling(source, args=["f32[n]", "f32[n // 2]", "n"])
    assert "reaches outside argument y_ptr," in caplog.text


@pytest.mark.parametrize("columns", [4, 8, 16, 64])  # each has another swizzle
def test_lengths_that_come_by_a_descriptor(columns, tmp_path, caplog):
    (tmp_path / "kernel.py").write_text(BY_DESCRIPTOR)
    args = [f"tensor_map(i32[10, 36] = i * i % 7, [8, {columns}])", "f32[4096]", 3]
    defines = {"ROWS": 8, "COLUMNS": columns, "num_warps": 1}
    run = swept(tmp_path, entry="repeat", source=tmp_path / "kernel.py", defines=defines, grid=1, args=args)
    inside = [(row, column) for row in range(10 - 3) for column in range(min(columns, 36 - 4))]
    total = sum((36 * (3 + row) + 4 + column) ** 2 % 7 * ((row + column) % 3) for row, column in inside)
    assert (run.explain().counters["global_stores"], caplog.text) == (total, "")


def test_what_only_shares_memory_with_addresses_does_not_steer(tmp_path, caplog):
    at = {"BN": 128, "num_stages": 3, "k": 512}
    dse.sweep(BENCHMARKS / "matmul_roles.toml", out=tmp_path / "run", arch="h100-sxm", set=at, workers=1)
    assert caplog.text == ""


def test_a_changed_helper_is_compiled_again(source):
    before = doubling(source).explain().counters["instructions"]
    source.with_name("helpers.py").write_text(HELPERS.replace("x + x", "1 / (1 + x * x) / x"))
    assert doubling(source).explain().counters["instructions"] > before


def test_what_does_not_compile_is_a_row_with_its_reason(source):
    rows = doubling(source, arch=["k20", "h100-sxm"], defines={"BLOCK": 1000}).table().collect()
    assert rows["status"].to_list() == ["unsupported", "compile_failed"]
    assert "power of 2" in rows["reason"][1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"entry": "duble"}, "double"),
        ({"args": ["f32[n]"]}, "takes 3 arguments"),
        ({"defines": {}}, "needs BLOCK"),
        ({"defines": {"BLOCK": 64, "num_warp": 4}}, "num_warps"),
        ({"block": 128}, "a Triton kernel takes none"),
    ],
)
def test_faults_in_the_sweep_are_named(source, keys, message):
    with pytest.raises(dse.InputError, match=message):
        doubling(source, **keys)


def test_explain_names_the_line_of_python(tmp_path):
    launch = {"defines": {"BLOCK": 1024}, "grid": 4096, "args": ["f32[2**25]", "f32[2**22]", 8]}
    explanation = swept(tmp_path, entry="pick", code=STRIDED, **launch).explain()
    worst = explanation.sites[0]
    assert (worst.line, worst.text, worst.cause) == (7, "values = tl.load(x + at * stride)", "stride")
    assert "code.py:7" in explanation.advice[0].text
    assert "tile" in explanation.advice[0].text


@pytest.mark.slow
def test_a_product_is_counted_exactly_on_each_generation(tmp_path):
    at = {"BM": 128, "BN": 128, "BK": 64, "num_warps": 4, "num_stages": 4, "n": 4096}
    cards = ["a100-sxm-80gb", "h100-sxm", "b200"]
    run = dse.sweep(BENCHMARKS / "matmul.toml", out=tmp_path / "run", arch=cards, set=at, workers=1)
    # Multiply-adds of an SM in a cycle, by NVIDIA's peak rates
    for card, macs_per_clk in zip(cards, (1024, 2048, 4096), strict=True):
        explanation, gpu = run.explain(arch=card), dse.gpus().filter(id=card).row(0, named=True)
        tiles = -(-1024 // gpu["sms"])
        least_s = tiles * 128 * 128 * 4096 / macs_per_clk / (gpu["clock_mhz"] * 1e6 * gpu["tensor_clock_share"])
        assert explanation.busy["tensor"] * explanation.time_s == pytest.approx(least_s, rel=0.06)


@pytest.mark.slow
def test_advice_asks_for_the_stages_that_the_card_wants(tmp_path):
    at = {"BM": 64, "BN": 64, "BK": 32, "num_warps": 4, "num_stages": 2, "n": 1024}
    run = dse.sweep(BENCHMARKS / "matmul.toml", out=tmp_path / "run", arch="h100-sxm", set=at, workers=1)
    times = pl.read_csv(BENCHMARKS / "matmul.csv").filter(arch="h100-sxm", **{**at, "num_stages": pl.col("num_stages")})
    advice = next(one for one in run.explain().advice if one.kind == "stages")
    assert advice.text.startswith("Raise num_stages")
    assert advice.speedup == pytest.approx(times["time_s"][0] / times["time_s"][1], rel=0.25)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "at"), [("row_softmax", {}), ("matmul_descriptors", {"n": 4096})])
def test_registers_and_times_are_the_card_s(name, at, tmp_path):
    file = BENCHMARKS / f"{name}.toml"
    run = dse.sweep(file, out=tmp_path / "run", arch="h100-sxm", set=at, sample=4, workers=1)
    rows = run.table().collect()
    axes = rows.columns[: rows.columns.index("status")]
    measured = pl.read_csv(file.with_suffix(".csv"))
    rows = rows.cast({name: measured.schema[name] for name in axes if name in measured.schema})
    rows = rows.join(measured, on=[name for name in axes if name in measured.schema], suffix="_card")
    assert rows["registers"].to_list() == rows["registers_card"].to_list() != []
    assert (rows["time_s"] / rows["time_s_card"] - 1).abs().mean() < 0.12
