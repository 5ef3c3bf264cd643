"""A sample of the measured kernels, to catch a change that makes predictions worse."""

from pathlib import Path

import pytest

import dse

ROOT = Path(__file__).parents[1]


# Each leans on other mechanisms. A bound is the kernel's present error with a little room.
@pytest.mark.parametrize(
    ("kernel", "bound"),
    [
        ("hopper/gather", 0.07),
        ("hopper/gram", 0.06),
        ("hopper/softmax", 0.06),
        ("hopper/stencil2d", 0.065),
        ("corpus/stencils/maxwell", 0.08),
        ("probes/early_exit", 0.045),
        ("probes/voxels", 0.045),
        pytest.param("probes/local_arrays", 0.125, marks=pytest.mark.slow),
        pytest.param("corpus/streaming/paged_decode", 0.13, marks=pytest.mark.slow),
        pytest.param("hopper/fma_chain", 0.075, marks=pytest.mark.slow),
        pytest.param("corpus/tensor-cores/gemm_mma", 0.10, marks=pytest.mark.slow),
        pytest.param("corpus/atomics/group_by", 0.15, marks=pytest.mark.slow),
    ],
)
def test_error_on_hopper(kernel, bound, tmp_path):
    file = ROOT / "benchmarks" / f"{kernel}.toml"
    run = dse.sweep(file, out=tmp_path / "run", workers=1)
    total = run.validate(file.with_suffix(".csv")).row(-1, named=True)
    assert total["missing"] == 0
    assert total["error"] <= bound


@pytest.mark.parametrize(
    ("kernel", "at", "bound"),
    [
        # Texture fetches that ptxas labels with one line, in blocks that it has joined
        ("ultrasound", {"AXIAL": 0, "FAST": 0}, 0.15),
        # Atomics in a triangular grid: a sample may be a block that leaves early, and lanes meet in only one buffer
        ("fock_matrix", {"KETS": 16, "REDUCE": 1, "pairs": 4096}, 0.45),
        ("fock_matrix", {"KETS": 1, "REDUCE": 1, "pairs": 1536}, 0.45),
        # Loads with short branches between them
        ("reinsurance", {"LANES": 32, "BY_EVENT": 1, "years": 32768, "threads": 64}, 0.25),
        # Barriers only before a long loop
        ("aes_counter", {"COPIES": 32, "BLOCKS": 1, "n": 6291456}, 0.25),
        # Warps that go their own ways through more code than the instruction caches hold
        ("long_splits", {"PARTS": 64, "WORK": 64, "percent": 50, "lanes": 32}, 0.25),
        ("long_splits", {"PARTS": 192, "WORK": 12, "percent": 50, "lanes": 32}, 0.25),
        # A few large blocks that stream more constants than their cache holds
        ("constant_streams", {"WORK": 6, "count": 2048, "threads": 512, "total": 1048576}, 0.35),
        # Calls through pointers, a different one in each lane
        ("jump_tables", {"CALLS": 1, "CASES": 16, "lanes": 1, "blocks": 2112}, 0.25),
        # Groups of lanes that vote in turns
        ("sub_warps", {"OP": "vote", "lanes": 2, "blocks": 2112, "threads": 128}, 0.15),
        # Ways out of a loop, after which lanes rejoin or stay apart
        ("rejoining", {"SHAPE": 2, "percent": 10, "threads": 256}, 0.15),
        ("drifting_lanes", {"SHAPE": 3, "percent": 50, "threads": 256}, 0.2),
        # Reads past L1 that queue at a few of L2's slices
        ("hot_reads", {"bits": 12, "run": 1, "alike": 0}, 0.3),
        # Fences for the whole system, which all warps queue for on the H100 but not on the H200
        ("orders", {"KIND": "sc_sys", "blocks": 1056, "threads": 256, "store": 0}, 0.2),
        # The block with the last ticket, which waits far more than its instructions say
        ("last_block", {"ITEMS": 16, "n": 16777216, "threads": 128}, 0.2),
        # Loads that acquire, and so empty L1
        ("orders", {"KIND": "acquire", "blocks": 132, "threads": 32, "store": 0}, 0.2),
        # The heap, and the slow path of a sine
        ("heap_calls", {"blocks": 528, "threads": 32, "size": 64, "trips": 4}, 0.3),
        ("heap_calls", {"blocks": 16, "threads": 32, "size": 1024, "trips": 1}, 0.3),
        ("heap_calls", {"blocks": 132, "threads": 1, "size": 16, "trips": 1}, 0.3),
        ("rare_maths", {"OP": "far_sine", "blocks": 2112, "threads": 128}, 0.2),
        # A loop of 64-bit logic; recursion; a test of data that is no loop's exit
        ("sponge_rounds", {"UNROLL": 1, "BLOCKS": 4, "n": 16384}, 0.2),
        ("recursive_paths", {"KEPT": 1, "n": 8192, "depth": 9, "prune": 0, "threads": 64}, 0.2),
        ("rank_by_counting", {"FORM": 2, "n": 4096, "threads": 32}, 0.15),
        # An argument that each lane indexes differently
        ("tariff_arguments", {"HELPER": 0, "BANDS": 8, "n": 8388608, "threads": 128, "mixed": 1}, 0.15),
        # Lanes that meet on a float in shared memory, and try in turns
        ("shared_swaps", {"meeting": 32, "threads": 32}, 0.15),
        # Blocks that wait for each other: in a chain, by looking back, and at a barrier
        ("handovers", {"HOW": 2, "ITEMS": 8, "threads": 128, "apart": 16, "tiles": 8192, "work": 0}, 0.15),
        ("handovers", {"HOW": 4, "ITEMS": 8, "threads": 128, "tiles": 1024, "work": 0}, 0.2),
        ("chained_scan", {"THREADS": 512, "ITEMS": 4, "n": 33554432}, 0.15),
        ("grid_barriers", {"blocks": 528, "threads": 32, "work": 0}, 0.3),
        # Reads that hit in L2, but are spread over more pages than can be translated
        ("page_walks", {"IN_TURN": 0, "lanes": 8, "pages": 1024}, 0.1),
        # Long integers, which are added in shared memory without a loop if the pointer is generic
        ("scoped_atomics", {"T": "long", "OP": "fetch_add", "SHARED": 1, "words": 32}, 0.7),
        # Updates in place of lines that other blocks have read
        ("turned_updates", {"MODE": 3, "T": "float", "rows": 5000, "bx": 32}, 0.2),
        # Products that Hopper makes from two others
        ("tensor_forms", {"KIND": "e4m3_f32", "blocks": 4224}, 0.15),
        ("tensor_forms", {"KIND": "s4_s32", "blocks": 4224}, 0.15),
        # Thin slices of a volume, where the first sample is of a thick one
        ("ghost_cells", {"INTERLEAVED": 0, "boxes": 6, "chunks": 8, "threads": 256}, 0.25),
        # Stores of all warps to one word, which merge unless waits for DRAM part them
        ("found_flag", {"HOW": 0, "percent": 60}, 0.3),
        ("found_flag", {"HOW": 1, "n": 16777216, "percent": 60, "threads": 1024}, 0.2),
        # The fields of a structure: stored in a burst that does not merge, and gathered at the cost of one miss
        ("packed_ticks", {"PACKED": 1, "COPY": 1, "n": 8388608, "threads": 256}, 0.25),
        ("state_tables", {"TOGETHER": 1, "EACH": 1, "n": 8388608, "threads": 64}, 0.2),
        # Threads that fill their own rows: dear only if these are long, and L2 lacks them
        ("filled_rows", {"WORD": 16, "GAP": 1, "mib": 256, "row": 960, "resident": 8}, 0.25),
        ("filled_rows", {"WORD": 8, "GAP": 1, "mib": 256, "row": 64, "resident": 4}, 0.15),
        ("filled_rows", {"WORD": 8, "GAP": 1, "mib": 16, "row": 256, "resident": 8}, 0.15),
        # A burst of stores to a row, amid gathers that overflow L2
        ("breeding_values", {"LANES": 1, "n": 2097152, "threads": 256}, 0.15),
    ],
)
def test_a_launch_that_leans_on_one_rule(kernel, at, bound, tmp_path):
    (file,) = (ROOT / "benchmarks").rglob(f"{kernel}.toml")
    run = dse.sweep(file, out=tmp_path / "run", workers=1, set={axis: [value] for axis, value in at.items()})
    assert run.validate(file.with_suffix(".csv"), points=True)["relative_error"].abs().max() < bound


def test_a_clusters_barrier_is_mostly_its_fence_on_an_h100(tmp_path):
    file = ROOT / "benchmarks" / "probes" / "cluster_costs.toml"
    run = dse.sweep(file, out=tmp_path / "run", workers=1, set={"WHAT": [0], "blocks": [2], "count": [96]})
    points = run.validate(file.with_suffix(".csv"), points=True).filter(arch="h100-sxm")
    assert points["relative_error"].to_list() == pytest.approx([0, 0], abs=0.3)


@pytest.mark.parametrize("words", [64, 256])
def test_small_blocks_that_walk_through_many_constants_lose_them(words, tmp_path):
    file = ROOT / "benchmarks" / "probes" / "constant_walks.toml"
    at = {"WORK": [1, 4], "words": [words]}
    points = dse.sweep(file, out=tmp_path / "run", workers=1, set=at).validate(file.with_suffix(".csv"), points=True)
    assert points.filter(threads=128, resident=16)["relative_error"].to_list() == pytest.approx([0] * 4, abs=0.15)


@pytest.mark.slow
def test_polybench_speedups_from_the_c2050_to_the_k20(cli, tmp_path):
    assert cli("sweep", "polybench", "--arch", "c2050", "--arch", "k20", "--out", tmp_path / "run").code == 0
    measured = ROOT / "pipelines" / "polybench" / "polybench_c2050_k20.csv"
    rows = dse.open_run(tmp_path / "run").compare("c2050", "k20", measured=measured)
    assert len(rows) == 15
    assert (rows["speedup"] / rows["speedup_measured"] - 1).abs().mean() <= 0.09
