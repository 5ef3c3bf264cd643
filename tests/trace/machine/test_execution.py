"""Machine code as executed, against Nsight Compute's counters on an H100 and against counts derived by hand."""

import csv
import math
from pathlib import Path

import pytest

from dse.compile.assemble import assembly_for
from dse.compile.listing import disassemble
from dse.compile.variants import compile_variant
from dse.ptx import parse
from dse.spec.launch import Buffer, Launch, Scalar, Texture, Variant
from dse.spec.load import load
from dse.spec.space import spaces
from dse.trace.launches import trace_launch
from dse.trace.machine.execution import Machine, Reading

HOPPER = Path(__file__).parents[3] / "benchmarks" / "hopper"

SOURCE = """
#define KERNEL(name) extern "C" __global__ void name(float* a, int n)
#define ROLLED _Pragma("unroll 1")
KERNEL(sum) { float s = 0; for (int j = 0; j < n; j++) s += a[j * n + (int)threadIdx.x]; a[threadIdx.x] = s; }
KERNEL(chase) { int at = threadIdx.x; ROLLED for (int j = 0; j < n; j++) at = a[at]; a[0] = at; }
KERNEL(parting) {
    float v = a[threadIdx.x];
    ROLLED for (int j = 0; j <= (n ? threadIdx.x : 31); j++) v = v * v + 1;
    a[threadIdx.x] = __shfl_xor_sync(~0u, v, 1);
}
KERNEL(quotient) { float v = a[threadIdx.x]; ROLLED for (int j = 0; j < n; j++) v = 3 / v; a[threadIdx.x] = v; }
KERNEL(rare) { float s = 0; ROLLED for (int j = 0; j < n; j++) if (j % 8 == 0) s += a[j + threadIdx.x]; a[0] = s; }
extern "C" __global__ void fetch(float* a, cudaTextureObject_t t) {
    float x = a[threadIdx.x];
    a[threadIdx.x] = tex2D<float>(t, x, 0) * x + tex2D<float>(t, x + 1, 0) * tex2D<float>(t, x, x + 1);
}
KERNEL(staged) {
    __shared__ __align__(16) float s[3 * 128];
    unsigned to = __cvta_generic_to_shared(s + 4 * threadIdx.x), r[4], sum = 0;
    ROLLED for (int j = 0; j < n; j++) {
        ROLLED for (int e = 0; e < 3; e++)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + 512 * e), "l"(a + 4 * threadIdx.x));
        asm volatile("cp.async.commit_group;");
        asm volatile("cp.async.wait_group 0;");
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(to));
        sum += r[0] + r[1] + r[2] + r[3];
    }
    a[threadIdx.x] = sum;
}
KERNEL(fenced) {
    ROLLED for (int j = 0; j < n; j++) { a[j] = 1; __threadfence(); a[j + n] = 2; __threadfence_block(); }
}
KERNEL(tally) {
    __shared__ int s[33 * 32];
    int* keys = s + 33 * threadIdx.x;
    for (int j = threadIdx.x % 2; j < n; j += 2) keys[j] = a[j];
    __syncthreads();
    int count = 0, mine = keys[0];
    for (int j = 0; j < n; j++) count += keys[j] == mine;
    a[threadIdx.x] = count;
}
KERNEL(merged) {
    __shared__ __align__(16) float s[128];
    s[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    a[threadIdx.x] = s[0] + s[1] + s[2] + s[3];
}
extern "C" __global__ void __launch_bounds__(1024, 2) spilling(float* a, int n) {
    float v[40];
    _Pragma("unroll") for (int j = 0; j < 40; j++) v[j] = a[j * 32 + threadIdx.x];
    ROLLED for (int r = 0; r < n; r++) _Pragma("unroll") for (int j = 0; j < 40; j++) v[j] += v[(j + 7) % 40];
    _Pragma("unroll") for (int j = 0; j < 40; j++) a[j * 32 + threadIdx.x] = v[j];
}
"""


def execute(launch):
    ptx, entry, *_ = compile_variant(launch.variant)
    module, assembly = parse(ptx), assembly_for(ptx, entry, 90)
    machine = Machine(Reading(disassemble(assembly, entry), module, entry), 90)
    return machine.execute(trace_launch(module, entry, launch), 0), assembly.resources(entry)


@pytest.fixture(scope="module")
def one_warp(tmp_path_factory):
    source = tmp_path_factory.mktemp("machine") / "k.cu"
    source.write_text(SOURCE)
    return lambda entry, n=0: execute(
        Launch(Variant(source, entry), (1, 1, 1), (32, 1, 1), (Buffer("f32", 9999), Scalar(n)))
    )


@pytest.mark.parametrize(("n", "rounds"), [(0, 0), (3, 3), (16, 1), (64, 4), (16 + 8 + 4 + 2, 1 + 1 + 1 + 2)])
def test_an_unrolled_loop_shares_out_its_trips(one_warp, n, rounds):
    """The machine code has bodies of 16, 8, 4 and 1 loads, and waits once in each."""
    execution, _ = one_warp("sum", n)
    assert execution.path.rounds == pytest.approx(rounds)
    assert sum(times * len(lines) for times, lines in execution.rounds) == pytest.approx(n)


@pytest.mark.parametrize("n", [8, 24, 31])
def test_an_unrolled_loop_of_integer_work_makes_each_shared_load_once(one_warp, n):
    assert sum(each.requests for each in one_warp("tally", n)[0].shared if not each.store) == pytest.approx(n + 1)


def test_only_a_fence_for_the_whole_gpu_leaves_the_sm(one_warp):
    assert one_warp("fenced", 10)[0].path.fences == pytest.approx(10)


def test_each_part_of_a_split_warp_runs_the_join(one_warp):
    """Either way the warp goes round 32 times, but with `n` a lane leaves each time."""
    together, apart = (one_warp("parting", n)[0].mix for n in (0, 1))
    assert apart.instructions - together.instructions == pytest.approx(31)


def test_dependent_loads_are_a_round_each(one_warp):
    path = one_warp("chase", 100)[0].path
    assert (path.rounds, path.taken_branches) == pytest.approx((100, 99))


def test_divisions_slow_path_does_not_run(one_warp):
    """Its fast path is a reciprocal, a check of the range on the same pipe, and five multiply-adds."""
    short, long = (one_warp("quotient", n)[0].mix for n in (10, 110))
    assert long.sfu - short.sfu == pytest.approx(200)
    assert 500 <= long.fp32 - short.fp32 <= 700


def test_a_load_that_is_skipped_is_not_waited_for(one_warp):
    assert one_warp("rare", 80)[0].path.rounds == pytest.approx(10, rel=0.1)


def test_predicated_accesses_reach_memory_only_when_a_lane_wants_them(one_warp):
    execution, _ = one_warp("rare", 80)
    assert execution.global_loads + execution.idle_requests == pytest.approx(80)
    assert execution.global_loads == pytest.approx(execution.path.rounds)


def test_texture_fetches_bear_their_own_lines(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    variant, buffer = Variant(tmp_path / "k.cu", "fetch"), Buffer("f32", 64)
    execution, _ = execute(Launch(variant, (1, 1, 1), (32, 1, 1), (buffer, Texture(buffer, (8, 8)))))
    fetches = [at for at, text in enumerate(compile_variant(variant).ptx.split("\n"), 1) if "tex.2d" in text]
    assert sorted(line for _, lines in execution.rounds[1:] for line in lines) == fetches


def test_a_group_of_asynchronous_copies_is_one_round_and_fills_shared_memory(one_warp):
    execution, _ = one_warp("staged", 5)
    assert [(times, len(lines)) for times, lines in execution.rounds] == [(5, 3)]
    assert sum(access.requests for access in execution.shared if access.store) == 15
    assert sum(access.requests for access in execution.shared if not access.store) >= 5


def test_neighbouring_shared_loads_merge(one_warp):
    execution, _ = one_warp("merged")
    assert sorted(access[1:] for access in execution.shared) == [(4, 1, True), (16, 1, False)]
    assert execution.path.barriers == 1


def test_spills_run_as_often_as_their_blocks(one_warp):
    (once, resources), (often, _) = one_warp("spilling", 1), one_warp("spilling", 101)
    assert 4 * once.spill_loads == pytest.approx(resources.spill_load_bytes, rel=0.1)
    assert 4 * (40 - 32) < often.hot_spill_bytes <= resources.stack_bytes
    assert 100 * (40 - 32) < often.spill_loads - once.spill_loads < 100 * once.spill_loads


def counted(kernels):
    rows = list(csv.DictReader((HOPPER / "counters-h100-sxm.csv").read_text().splitlines()))
    return [next(row for row in rows if row["kernel"] == kernel) for kernel in kernels]


@pytest.mark.parametrize(
    "counters", counted(["matvec", "divergence", "register_cap", "conv2d"]), ids=lambda row: row["kernel"]
)
def test_instructions_and_registers_are_the_h100s(counters):
    name = counters["kernel"]
    point = {axis: int(value) for axis, value in (pair.split("=") for pair in counters["point"].split())}
    space = spaces(load(HOPPER / f"{name}.toml"))[name]
    (step,) = space.steps(next(row for row in map(space.row, range(space.count)) if point.items() <= row.items()))
    execution, resources = execute(step.launch)
    instructions = execution.mix.instructions * math.prod(step.launch.grid)
    assert instructions == pytest.approx(float(counters["smsp__inst_executed.sum"]), rel=0.02)
    measured = csv.DictReader((HOPPER / f"{name}.csv").read_text().splitlines())
    driver = next(row for row in measured if all(int(row[axis]) == value for axis, value in point.items()))
    assert resources[:2] == (int(driver["registers"]), int(driver["static_shared"]))
