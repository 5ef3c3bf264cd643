"""Skipped loops against formulas derived by hand, and against running every iteration."""

import dataclasses

import numpy as np
import pytest

from dse.errors import UnsupportedError
from dse.ptx.codes import STORE
from dse.ptx.lowering.program import lower
from dse.spec.launch import Buffer
from dse.trace.interpreter import state
from dse.trace.runner import Runner
from tests.trace.probes import DEBUG, OPTIMISED, compiled, launch_of, stored, total, trace

OUT = Buffer("f32", 1 << 24)
STORES = "st.volatile"


@pytest.fixture(params=[OPTIMISED, DEBUG], ids=["optimised", "debug"])
def loops(request):
    return compiled("loops.cu", request.param)


def logged_stores(result):
    accesses = result.samples[0].accesses
    return accesses._make(column[accesses.kind == STORE] for column in accesses)


def offsets(accesses):
    return (accesses.addresses[:, 0] & (1 << 40) - 1) // 4


UNIFORM = {
    **dict.fromkeys(("counted", "downward", "by_pointer", "two_bounds", "asserted", "early_part", "ring"), lambda n: n),
    **dict.fromkeys(("periodic", "moving_bound"), lambda n: n),
    **dict.fromkeys(("square", "calling"), lambda n: n * n),
    "running_pointer": lambda n: n * n + 1,
    "triangle": lambda n: n * (n + 1) // 2,
    "cube": lambda n: n**3,
}


@pytest.mark.parametrize("n", [0, 1, 7, 41, 1000, 2051])
@pytest.mark.parametrize("entry", UNIFORM)
def test_uniform_loops_count_exactly(loops, entry, n):
    result = trace(loops, entry, OUT, n, block=48)
    slack = 1 if entry == "periodic" else 0  # a stretch need not be a whole number of periods
    iterations = pytest.approx(UNIFORM[entry](n), abs=slack, rel=1e-12)
    assert total(result, STORES, "path_counts") == iterations
    assert total(result, STORES) / 2 == iterations
    assert total(result, STORES, "lane_counts") / 48 == iterations
    assert logged_stores(result).weight.sum() / 2 == pytest.approx(UNIFORM[entry](n), abs=slack, rel=0.002)
    assert not result.warnings


def test_effort_does_not_grow_with_the_loop_or_the_grid():
    result = trace(compiled("loops.cu"), "counted", OUT, 10**15, grid=(2**31 - 1, 65535, 65535))
    assert total(result, STORES) == pytest.approx(1e15, rel=1e-12)
    assert len(result.samples[0].accesses.weight) < 200


def test_a_window_of_consecutive_iterations_lies_in_the_middle():
    n = 10_000
    stores = logged_stores(trace(compiled("loops.cu", DEBUG), "by_pointer", OUT, n))
    window, warm_up = offsets(stores)[stores.weight > 1], offsets(stores)[stores.weight == 0]
    assert window.tolist() == list(range(window[0], window[0] + 32))
    assert warm_up.tolist() == [window[0] - 2, window[0] - 1]
    assert abs(window.mean() - n / 2) < 2
    assert offsets(stores)[[0, -1]].tolist() == [0, n - 1]
    np.testing.assert_array_equal(stores.clock, offsets(stores))


def test_registers_are_right_after_a_skipped_loop(loops):
    assert offsets(logged_stores(trace(loops, "running_pointer", OUT, 3000)))[-1] == 3000**2
    assert offsets(logged_stores(trace(loops, "last_match", OUT, Buffer("i32", 900, "i - 200"), 900))) == [200]
    assert set(offsets(logged_stores(trace(loops, "ring", OUT, 10**7)))) == {0, 1, 2}


def skipped_and_full(module, entry, *args, **others):
    launch, program = launch_of(entry, *args, **others), lower(module, module.entries[entry])
    untracked = program.loops.copy()
    untracked["end_tracked"] = untracked["first_tracked"]
    blocks = np.array([(x, 0, 0) for x in range(launch.grid[0])])
    runs = [
        Runner(variant, launch).count(blocks) for variant in (program, dataclasses.replace(program, loops=untracked))
    ]
    assert runs[0].outcomes["effort"].sum() < runs[1].outcomes["effort"].sum()
    return [program.blocks["instructions"] @ run.totals[:, [state.WARPS, state.LANES, state.PATH]] for run in runs]


@pytest.mark.parametrize(
    ("entry", "n", "tolerance"),
    [("grid_stride", 777_777, 1e-12), ("own_triangle", 600, 0.01), ("pairs", 400, 0.01), ("before_me", 3000, 0.01)],
)
def test_lanes_with_their_own_trip_counts(loops, entry, n, tolerance):
    skipped, full = skipped_and_full(loops, entry, OUT, n, grid=2, block=256)
    np.testing.assert_allclose(skipped, full, rtol=tolerance)


@pytest.mark.parametrize("lengths", ["uniform", "heavy-tailed"])
def test_rows_of_random_length(loops, tmp_path, lengths):
    random = np.random.default_rng(1)
    sizes = random.integers(0, 3000, 512) if lengths == "uniform" else (30 * random.pareto(1.1, 512)).astype(int)
    start = stored(tmp_path, np.cumsum([0, *sizes]), "i32")
    skipped, full = skipped_and_full(loops, "rows", OUT, start, grid=2, block=256)
    np.testing.assert_allclose(skipped, full, rtol=0.01)
    result = trace(loops, "rows", OUT, start, grid=2, block=256)
    assert 2 * total(result, STORES, "lane_counts") == pytest.approx(sizes.sum(), rel=0.01)


def collatz_steps(value):
    return 0 if value == 1 else 1 + collatz_steps(3 * value + 1 if value % 2 else value // 2)


def test_exits_that_depend_on_data(loops):
    searched = trace(loops, "search", OUT, Buffer("i32", 5000, "i // 50"), 1200, block=32)
    assert total(searched, STORES, "lane_counts") == sum(min(50 * lane, 1200) for lane in range(32))
    steps = np.array([collatz_steps(value + 1) for value in range(64)])
    result = trace(loops, "collatz", OUT, block=64)
    assert total(result, STORES, "lane_counts") == steps.sum()
    assert total(result, STORES) == steps[:32].max() + steps[32:].max()
    assert total(result, STORES, "path_counts") == steps.max()


def test_long_loops_that_depend_on_data_are_still_bounded(loops):
    n = 1 << 24
    assert total(trace(loops, "search", OUT, Buffer("i32", n, "-1"), n), STORES) == pytest.approx(n)
    chased = trace(loops, "chase", OUT, Buffer("i32", n, f"randint(0, {n})"), n)
    assert logged_stores(chased).weight.sum() == pytest.approx(n)


def test_a_loop_with_two_ways_in(loops):
    assert total(trace(loops, "tangled", OUT, 500), STORES, "lane_counts") == 16 * 1000 + 16 * 999


def test_a_wait_for_the_clock_ends(loops):
    assert total(trace(loops, "timed", OUT, 10_000), STORES) == 1


@pytest.mark.parametrize("entry", ["endless", "overshoots", "unanswered"])
def test_a_loop_that_never_ends_is_unsupported(entry):
    with pytest.raises(UnsupportedError, match=r"loop.*loops\.cu:\d+"):
        trace(compiled("loops.cu"), entry, Buffer("i32", 2), grid=10, block=64)


def test_line_information_changes_no_count():
    marked, plain = (trace(compiled("loops.cu", options), "pairs", OUT, 300, block=64) for options in (OPTIMISED, ()))
    assert marked.opcodes == plain.opcodes
    np.testing.assert_array_equal(marked.warp_counts, plain.warp_counts)
    assert {file.rpartition("/")[2] for file, line in marked.source_lines if line} == {"loops.cu"}


@pytest.mark.parametrize("n", [300, 2000])
@pytest.mark.parametrize(
    ("entry", "stores"),
    [("antidiagonals", lambda n: n * n), ("shrinking_squares", lambda n: n * (n + 1) * (2 * n + 1) / 6)],
)
def test_the_middle_does_not_stand_for_a_loop_whose_work_bends(entry, stores, n):
    result = trace(compiled("loops.cu", OPTIMISED), entry, OUT, n)
    assert total(result, STORES, "path_counts") == pytest.approx(stores(n), rel=0.03)


def test_a_count_that_ends_a_loop_only_together_with_data_is_no_way_out(tmp_path):
    values = np.arange(100_000, dtype=np.int32)  # no twins, so every lane goes to the end
    result = trace(compiled("loops.cu", OPTIMISED), "twins", OUT, stored(tmp_path, values, "i32"), 100_000, block=1024)
    assert total(result, STORES) == pytest.approx(32 * 100_000, rel=0.01)
