"""Traced workloads against counts derived by hand."""

import math
from pathlib import Path

import pytest

from dse.arch import catalog
from dse.model.extended import predict
from dse.spec.launch import Buffer, Launch, Scalar, Variant
from dse.trace.build import build
from dse.workload.record import stack

SOURCE = Path(__file__).with_name("patterns.cu")
FLOATS = Buffer("f32", 2**24)


def traced(entry, *args, grid=(1024, 1, 1), block=(32, 1, 1)):
    args = tuple(arg if isinstance(arg, Buffer) else Scalar(arg) for arg in args)
    built = build([Launch(Variant(SOURCE, entry), grid, block, args)], [90])[0][90]
    assert built.status == "ok", built.reason
    return built


def traffic(built, **changes):
    cold = built.workload._replace(shape=built.workload.shape._replace(cold=1))
    return predict(stack([cold]), 0, {**catalog.find("h100-sxm").values, **changes}).traffic


@pytest.mark.parametrize(
    ("stride", "offset", "sectors", "lines", "strict", "segments", "cause"),
    [
        (1, 0, 4, 1, 2, 2, ""),
        (1, 1, 5, 2, 32, 3, "misalignment"),
        (2, 0, 8, 2, 32, 2, "stride"),
        (8, 0, 32, 8, 32, 8, "stride"),
        (32, 0, 32, 32, 32, 32, "stride"),
        (0, 0, 1, 1, 32, 2, ""),
    ],
)
def test_one_warps_load_under_each_rule(stride, offset, sectors, lines, strict, segments, cause):
    built = traced("strided", FLOATS, FLOATS, stride, offset)
    requests, streams = built.workload.requests, built.workload.streams
    assert (requests.global_loads, requests.global_stores) == (1, 1)
    assert streams.load_sectors[:, 0].sum() == sectors
    assert streams.store_sectors[:, 0].sum() == 4
    # The store is coalesced: one line, or a transaction for each half-warp.
    assert requests.line_transactions == lines + 1
    assert (requests.strict_transactions, requests.segment_transactions) == (strict + 2, segments + 2)
    assert [site.cause for site in built.sites if site.kind == "global load"] == [cause]


def test_on_cc_1_0_a_strided_load_wastes_only_bytes_that_are_read():
    """Each of its 32 lanes moves a sector; the store is coalesced."""
    moved = traffic(traced("strided", FLOATS, FLOATS, 2, 0), **catalog.find("fx-5600").values)
    assert (moved.dram_read_bytes, moved.dram_write_bytes) == pytest.approx((32 * 32, 128))


@pytest.mark.parametrize("stride", [1, 2, 3, 8, 32, 33])
def test_a_stride_takes_its_common_divisor_with_the_banks(stride):
    requests = traced("banks", FLOATS, stride).workload.requests
    assert (requests.shared_loads, requests.shared_stores) == (1, 1)
    assert requests.shared_passes == 1 + math.gcd(stride, 32)
    assert requests.shared_passes_narrow == 2 * (1 + math.gcd(stride, 16))


def test_a_long_loops_instructions_and_sectors():
    n, warps = 2048, 8
    built = traced("product", *[Buffer("f32", n * n)] * 3, n, grid=(n // 32, n // warps, 1), block=(32, warps, 1))
    work = built.workload
    assert work.requests.global_loads == pytest.approx(2 * n * warps)
    # One sector of `a` and four of `b` for each step of each warp
    assert work.streams.load_sectors[:, 0].sum() == pytest.approx(5 * n * warps)
    # Eight rows of `a`, and 32 columns of `b`
    assert work.streams.load_sectors[:, -1].sum() == pytest.approx((warps + 32) * n / 8, rel=0.02)
    # Each step has a multiply-add, and no warp does more than another.
    assert work.mix.fp32 >= n * warps
    assert work.mix.instructions == pytest.approx(warps * work.path.issues)
    # With room for everything, each matrix comes from DRAM once.
    read_bytes = traffic(built, l2_kib=2**20).dram_read_bytes * work.shape.blocks
    assert read_bytes == pytest.approx(2 * 4 * n * n, rel=0.03)


@pytest.mark.parametrize(("l2_kib", "rows_read"), [(51200, 4), (64, 6)])
def test_a_halo_comes_from_l2_if_a_row_of_blocks_fits(l2_kib, rows_read):
    n = 16384
    built = traced("rows", *[Buffer("f32", n * 1026)] * 2, n, grid=(n // 32, 256, 1), block=(32, 4, 1))
    moved = traffic(built, l2_kib=l2_kib, sms=1)
    assert moved.l2_read_sectors == pytest.approx(6 * 4, rel=0.1)
    assert moved.dram_read_bytes == pytest.approx(rows_read * 128, rel=0.03)


@pytest.mark.parametrize(("entries", "table_misses"), [(1024, 0), (2**26, 32)])
def test_random_reads_miss_only_if_the_table_is_too_large(entries, table_misses):
    index = Buffer("i32", 2**24, f"randint(0, {entries})")
    built = traced("lookup", Buffer("f32", entries), index, FLOATS, grid=(2**19, 1, 1))
    assert traffic(built).l2_read_sectors == pytest.approx(4 + table_misses, abs=0.5)


@pytest.mark.parametrize(("keys", "operations", "hottest"), [("0", 32, 32), ("i % 8", 4, 4), ("i", 4, 0)])
def test_atomics_queue_on_one_word_but_not_on_one_sector(keys, operations, hottest):
    requests = traced("count", Buffer("i32", 2**15, keys), Buffer("i32", 2**15)).workload.requests
    assert (requests.atomic_sectors, requests.hottest_atomics) == (operations, hottest)


# A packet takes one lane from each word of a line, and needs a header if that makes two or more.
@pytest.mark.parametrize(
    ("keys", "headers"),
    [("0", 0), ("i % 32 * 32", 0), ("i", 1), ("i % 32 * 8", 8), ("i % 8", 4), ("i % 32 // 29", 3), ("i % 2 * 32", 0)],
)
def test_atomics_go_to_l2_in_packets(keys, headers):
    requests = traced("count", Buffer("i32", 2**15, keys), Buffer("i32", 2**15)).workload.requests
    assert requests.atomic_headers == headers


def test_an_asynchronous_copy_is_a_whole_load_and_a_whole_store():
    work = traced("copy_async", FLOATS, FLOATS, 0, 0).workload
    assert work.streams.load_sectors[:, 0].sum() == 16
    assert work.requests.shared_passes == 4 + 1


@pytest.mark.parametrize(("pad", "swap", "sectors"), [(0, 0, 16), (0, 1, 16), (1, 0, 24), (2, 0, 16)])
def test_a_copy_fetches_a_sector_twice_if_padding_parts_its_halves(pad, swap, sectors):
    assert traffic(traced("copy_async", FLOATS, FLOATS, pad, swap)).l2_read_sectors == pytest.approx(sectors)


@pytest.mark.parametrize(("way", "sectors"), [(0, 4), (1, 32), (2, 32)], ids=["plain", "cg", "volatile"])
def test_some_loads_go_past_l1(way, sectors):
    assert traffic(traced("again", FLOATS, FLOATS, way)).l2_read_sectors == pytest.approx(sectors, abs=0.1)


def test_atomics_that_go_round_a_buffer_crowd_no_more_in_a_longer_grid():
    counts = Buffer("i32", 1024)
    short, long = (traffic(traced("round_robin", counts, 1024, grid=(n, 1, 1))).crowded_share for n in (2**13, 2**19))
    assert long == pytest.approx(short, rel=0.05)
    assert long < 0.5


def test_an_atomic_fetches_only_if_its_result_is_used():
    keys, counts = Buffer("i32", 2**15, fill="i"), Buffer("i32", 2**15)
    assert traced("count", keys, counts).workload.requests.fetching_atomics == 0
    assert traced("tickets", keys, counts, counts).workload.requests.fetching_atomics == 1


def test_the_second_field_of_a_pair_joins_the_sectors_of_the_first():
    streams = traced("fields", FLOATS).workload.streams
    assert (streams.partial.sum(), streams.adjoining.sum()) == (16, 8)


@pytest.mark.parametrize(("way", "interrupted"), [(0, 0), (1, 1), (2, 1)], ids=["arithmetic", "load", "loop"])
def test_fields_reach_l2_apart_if_a_load_or_a_loop_lies_between(way, interrupted):
    built = traced("spaced_fields", FLOATS, FLOATS, way, 2)
    assert built.workload.streams.interrupted.max() == interrupted
    # Each of two stores fills half of every sector of two lines.
    assert (traffic(built).l2_write_headers == pytest.approx(4)) == interrupted


def test_each_missing_sector_of_a_resident_line_is_a_request():
    moved = traffic(traced("columns", FLOATS, FLOATS))
    assert (moved.l2_read_sectors, moved.l2_read_lines) == pytest.approx((4 * 32, 4 * 32), abs=0.1)


@pytest.mark.parametrize(("wait", "exited_share"), [(0, 3 / 4), (1, 0)])
def test_idle_warps_leave_unless_a_barrier_holds_them(wait, exited_share):
    counts = Buffer("i32", 4096, fill="1000 * (i % 4 == 0)")
    shape = traced("trips", counts, FLOATS, wait, block=(128, 1, 1)).workload.shape
    assert shape.exited_share == pytest.approx(exited_share, abs=0.02)
    assert shape.block_spread == pytest.approx(0, abs=1e-6)


def test_blocks_of_two_lengths():
    counts = Buffer("i32", 1024, fill="1000 + 2000 * (i >= 512)")
    shape = traced("trips", counts, FLOATS, 0).workload.shape
    assert (shape.longest_block, shape.block_spread) == pytest.approx((3 / 2, 1 / 2), abs=0.03)


def test_a_stream_counts_its_own_stores():
    assert traced("fields", FLOATS).workload.streams.store_requests.sum() == 2


def test_places_that_are_looked_up_in_one_buffer_are_one_stream():
    places = Buffer("i32", 2**15, fill="randint(0, 4096)")
    built = traced("corners", Buffer("f32", 4096 * 32), places, FLOATS, grid=(2**15, 1, 1))
    assert (built.workload.streams.load_sectors[:, 0] > 0).sum() == 2
    # The map once, and a sector of places for eight blocks
    assert traffic(built).dram_read_bytes * 2**15 == pytest.approx(4096 * 128 + 4 * 2**15, rel=0.25)


def test_two_streams_fetch_no_more_than_their_buffer_holds():
    built = traced("both_ways", Buffer("f32", 2**15), FLOATS)
    assert traffic(built).dram_read_bytes == pytest.approx(128, rel=0.1)


def test_a_window_of_a_long_loop_does_not_make_warps_and_blocks_uneven():
    tosses = 4096  # whose heads vary by 1 / 64, and by 1 / 6 in a window of 32
    coins = Buffer("i32", 2**13 * tosses, fill="randint(0, 2)")
    work = traced("coin_tosses", coins, FLOATS, tosses, block=(256, 1, 1)).workload
    assert work.path.issues == pytest.approx(work.mix.instructions / 8, rel=0.1)
    assert work.shape.block_spread < 0.03


def test_a_generic_load_counts_in_the_space_that_it_reaches():
    in_global, in_shared = (traced("either_space", FLOATS, FLOATS, staged, 8).workload for staged in (0, 1))
    assert (in_global.requests.global_loads, in_global.requests.shared_loads) == (2, 0)
    assert (in_shared.requests.global_loads, in_shared.requests.shared_loads) == (1, 1)
    assert in_shared.requests.shared_passes == 1 + 8
    assert in_shared.streams.waits[:, 0].sum() == 1


@pytest.mark.parametrize(("step", "sectors"), [(0, 2 * 4), (1, 2 * 32)])
def test_local_memory_parts_a_wide_value_into_its_words(step, sectors):
    streams = traced("own_pairs", FLOATS, step).workload.streams
    assert streams.load_sectors[:, 0].sum() == sectors


def test_near_neighbours_in_planes_far_apart_are_read_from_dram_once():
    blocks, plane = 2**16, 2**24
    places = Buffer("i32", 256 * blocks, "max(0, i - randint(0, 8192))")
    built = traced("planes", Buffer("f32", 4 * plane), places, FLOATS, plane, grid=(blocks, 1, 1), block=(256, 1, 1))
    assert traffic(built).dram_read_bytes == pytest.approx(256 * 4 * (4 + 1), rel=0.25)


def test_a_gather_from_a_few_places_in_a_large_buffer_has_a_small_footprint():
    """16,384 lines, 16 lines apart."""
    blocks, places = 2**14, Buffer("i32", 2**22, "512 * randint(0, 16384)")
    built = traced("planes", FLOATS, places, FLOATS, 0, grid=(blocks, 1, 1), block=(256, 1, 1))
    streams = built.workload.streams
    lines = (streams.draws_from > 0) * streams.load_lines[:, -1] * streams.new_lines[:, -1] * blocks
    assert 16384 <= lines.sum() < 2 * 16384


@pytest.mark.parametrize(("kinds", "products"), [(1, 20), (2, 20 + 50)])
def test_the_code_behind_a_virtual_call_counts(kinds, products):
    mix = traced("virtual_calls", FLOATS, kinds).workload.mix
    assert products <= mix.fp32 < products + 10  # moves take that pipe too
    assert mix.indirect_jumps == kinds


def test_a_grid_that_goes_round_a_buffer_larger_than_l2_reads_it_from_dram_each_time():
    count, laps, blocks = 2**26, 4, 1056
    built = traced("laps", Buffer("f32", count), FLOATS, count, laps, grid=(blocks, 1, 1), block=(256, 1, 1))
    assert traffic(built).dram_read_bytes * blocks == pytest.approx(4 * count * laps, rel=0.1)


@pytest.mark.parametrize("blocks", [1024, 1600, 4096])
def test_a_typical_block_with_few_lanes_at_work_does_not_make_others_share_their_data(blocks):
    streams = traced("ragged_lines", FLOATS, FLOATS, grid=(blocks, 1, 1)).workload.streams
    assert streams.new_lines[streams.load_lines[:, 0].argmax(), -1] == pytest.approx(1, abs=0.05)


def test_blocks_that_gather_from_one_strip_of_an_image_share_l1():
    """Each half of the grid has a strip of 256 lines, which are 16 KiB apart."""
    blocks = 2**15
    places = Buffer("i32", 256 * blocks, f"i // {128 * blocks} * 2 ** 21 + 4096 * randint(0, 256) + randint(0, 32)")
    built = traced("planes", Buffer("f32", 2**22), places, FLOATS, 0, grid=(blocks, 1, 1), block=(256, 1, 1))
    assert traffic(built).l2_read_sectors < 32 + 256 / 4  # its places, and few of its draws
