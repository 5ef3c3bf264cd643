import json
import tomllib
from pathlib import Path

import pytest

from dse.compile.variants import compile_variant
from dse.formats.draft import bare, sweep_text
from dse.formats.source_draft import source_drafts
from dse.spec.launch import Variant
from dse.spec.space import spaces
from dse.spec.sweep import Sweep

SPECIMENS = Path(__file__).parent / "specimens"
ADD = """__global__ void add(const float* a, double* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) b[i] = a[i];
}"""


def launches(source):
    """Every launch of each kernel, without compiling."""
    text = sweep_text([source], ["k20"], source_drafts(source, source.parent))
    found = spaces(Sweep.from_data(tomllib.loads(text), source.parent))
    return {name: [space.steps(space.row(n))[0].launch for n in range(space.count)] for name, space in found.items()}


@pytest.fixture(scope="module")
def program():
    return launches(SPECIMENS / "program.cu")


def test_a_kernel_that_reads_its_block_size_has_it_swept_and_the_grid_follows(program):
    assert [launch.block[0] for launch in program["saxpy"]] == [64, 128, 256, 512, 1024]
    for launch in program["saxpy"]:
        n, _, x, y = launch.args
        assert (x.type, x.count, y.count, launch.grid[0] * launch.block[0]) == ("f32", *[n.value] * 3)


def test_a_block_that_the_source_fixes_stays_and_an_overridable_macro_is_swept(program):
    assert [launch.block for launch in program["flip"]] == [(16, 16, 1)]
    assert len(program["reverse"]) == 5
    assert all(launch.variant.defines == (("CHUNK", str(launch.block[0])),) for launch in program["reverse"])


def test_launch_bounds_namespaces_and_structs(program):
    assert max(launch.block[0] * launch.block[1] for launch in program["brighten"]) == 256
    launch = program["brighten"][0]
    assert launch.variant.entry == "image::brighten"
    assert [field.type for field in launch.args[3].fields] == ["f32", "i32"]


def test_every_guess_is_marked():
    text = sweep_text([], ["k20"], source_drafts(SPECIMENS / "program.cu", SPECIMENS))
    guesses = [line for line in text.splitlines() if line.startswith(("grid", "dynamic_shared")) or '["f32' in line]
    assert len(guesses) >= 7
    assert all("CHECK" in line for line in guesses)


def test_a_size_in_hexadecimal_keeps_its_last_digits(tmp_path):
    kernel = "__global__ void k(float* x) { __shared__ float s[SIDE]; x[threadIdx.x] = s[threadIdx.x]; }"
    (tmp_path / "k.cu").write_text(f"#define SIDE 0x3F\n{kernel}")
    assert launches(tmp_path / "k.cu")["k"][0].block == (63, 1, 1)


def test_a_kernel_that_is_never_launched_gets_a_matrix_where_it_indexes_one(program):
    launch = program["matvec"][0]
    assert launch.args[0].count == launch.args[3].value ** 2 == (launch.grid[0] * launch.block[0]) ** 2


def test_tuner_macros_become_defines():
    (draft,) = source_drafts(SPECIMENS / "tuned.cu", SPECIMENS)
    assert bare(draft.keys["defines"]).keys() >= {"block_size_x", "tile_size_x", "loop_unroll_factor_k"}
    assert bare(draft.keys["block"]) == ["block_size_x"]


def test_a_macro_that_bounds_an_unrolled_loop_is_guessed_small(tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void k(float* x) {\n#pragma unroll\nfor (int r = 0; r < ROWS; r++) x[r]++; }"
    )
    (draft,) = source_drafts(tmp_path / "k.cu", tmp_path, undefined=["ROWS"])
    assert bare(draft.keys["defines"])["ROWS"] <= 8


def test_ptx(tmp_path):
    (tmp_path / "add.cu").write_text(ADD)
    (tmp_path / "add.ptx").write_text(compile_variant(Variant(tmp_path / "add.cu", "add")).ptx)
    launch = launches(tmp_path / "add.ptx")["add"][0]
    a, b, n = launch.args
    assert a.count == b.count == n.value == launch.grid[0] * launch.block[0]
    assert b.bytes == 8 * n.value


def test_macros_from_a_makefile_become_defines(cli, tmp_path):
    (tmp_path / "scale.cu").write_text(
        """__device__ int row() { return blockIdx.y * BY + threadIdx.y; }
        __global__ void scale(REAL* a) { a[row() * WIDTH + blockIdx.x * BX + threadIdx.x] *= 2; }"""
    )
    code, out, err = cli("init", tmp_path / "scale.cu")
    assert (code, err) == (0, "")
    kernel = tomllib.loads(out)["kernels"]["scale"]
    assert kernel["defines"] == {"REAL": "float", "BX": [16, 32, 64], "BY": [2, 4, 8, 16], "WIDTH": 2048}
    assert (kernel["block"], kernel["args"]) == (["BX", "BY"], ["{REAL}[2048 * 2048]"])


def test_a_missing_header_gets_the_way_out(cli, tmp_path):
    (tmp_path / "inc é").mkdir()
    (tmp_path / "inc é" / "sizes.h").write_text("#define N 8\n")
    (tmp_path / "add.cu").write_text('#include "sizes.h"\n' + ADD)
    assert '"-I"' in cli("init", tmp_path / "add.cu").err
    code, out, err = cli("init", tmp_path / "add.cu", "-I", tmp_path / "inc é")
    assert (code, err) == (0, "")
    assert tomllib.loads(out)["kernels"]["add"]["options"][0].endswith("inc é")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.cu", "int helper() { return 0; }", "no kernel"),
        ("a.txt", "hello", "not CUDA source"),
        ("a.json", '{"ConfigurationSpace": {}}', "is missing"),
    ],
)
def test_other_files_are_refused(cli, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    code, _, err = cli("init", tmp_path / name, "--out", tmp_path / "s.toml")
    assert code == 2
    assert f"{name}: " in err
    assert words in err


@pytest.mark.slow
def test_three_commands_take_a_program_to_a_report(cli, tmp_path):
    assert "warning" not in cli("init", SPECIMENS / "program.cu", "--out", tmp_path / "s.toml").err
    code, _, err = cli("sweep", tmp_path / "s.toml", "--out", tmp_path / "run", "--arch", "k40", "--arch", "h200")
    assert code == 0
    assert "outside" not in err
    assert {row["status"] for row in json.loads(cli("table", tmp_path / "run", "--format", "json").out)} == {"ok"}
    assert cli("report", tmp_path / "run", "--out", tmp_path / "report.html").code == 0
    assert "brighten" in (tmp_path / "report.html").read_text(encoding="utf-8")
