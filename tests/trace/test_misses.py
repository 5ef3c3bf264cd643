"""How often a round waits for new data, and how much data a gather touches, against counts by hand or in full."""

import numpy as np
import pytest

from dse.spec.launch import Buffer
from dse.trace.filling import contents
from dse.workload.record import ATOMICS, DISTANCES, IN_ORDER, LOCAL
from tests.trace.predicted import predicted

FLOATS = Buffer("f32", 1 << 20)


def waits_for_new_data(*args):
    return predicted("misses.cu", *args).built.workload.streams.waits[:, -1].sum()


@pytest.mark.parametrize(("ahead", "waits"), [(0, 4), (4, 8)])
def test_loads_that_miss_in_the_same_trip_cost_one_wait(ahead, waits):
    assert waits_for_new_data("two_rows", FLOATS, FLOATS, FLOATS, ahead) == pytest.approx(waits)


def test_a_loop_that_is_sampled_waits_only_in_its_first_lap():
    assert waits_for_new_data("laps", FLOATS, FLOATS, 1_000_000) == pytest.approx(1024 / 32, rel=0.25)


@pytest.mark.parametrize(
    "places",
    [
        "randint(0, 1 << 24)",
        "randint(0, 1 << 16) * 256",  # one sector in 32
        "randint(0, 1 << 12) * 4096 + randint(0, 256)",  # one KiB in 16
        "randint(0, 1 << 10) * randint(0, 1 << 10) * 16",  # some far more often than others
    ],
)
def test_a_gather_touches_as_many_sectors_as_all_its_blocks_do(places):
    blocks, threads = 8192, 64
    index = Buffer("i32", blocks * threads, places)
    built = predicted("misses.cu", "gather", Buffer("f32", 1 << 24), index, FLOATS, grid=blocks, block=threads).built
    streams = built.workload.streams
    (sectors,) = (blocks * streams.load_sectors[:, -1] * streams.new_sectors[:, -1])[streams.draws_from != IN_ORDER]
    assert sectors == pytest.approx(len(np.unique(contents(index) // 8)), rel=0.3)


@pytest.mark.parametrize(("bins", "in_memory"), [(4, False), (64, True)])
def test_an_array_that_the_assembler_keeps_in_registers_makes_no_traffic(bins, in_memory):
    keys = Buffer("i32", 4096, f"randint(0, {bins})")
    built = predicted("misses.cu", "own_bins", keys, Buffer("i32", 4096), 4096, BINS=bins).built
    assert built.workload.requests.local_stores == pytest.approx(in_memory * (bins + 4096 / 32))
    assert (LOCAL in built.workload.streams.route) == in_memory
    assert any(site.kind == "local store" for site in built.sites) == in_memory


def test_blocks_that_take_tables_in_turns_have_them_all_in_use():
    bins, counts = Buffer("i32", 2 * 4096 * 256, "randint(0, 256)"), Buffer("i32", 32 * 256)
    streams = predicted("misses.cu", "tables_in_turns", bins, counts, grid=(2, 4096), block=256).built.workload.streams
    (table,) = np.flatnonzero(streams.route == ATOMICS)
    first_blocks = np.diff(DISTANCES)[DISTANCES[1:] <= 128]
    lines = streams.load_lines[table, -1] * streams.new_lines[table, : len(first_blocks)] @ first_blocks
    assert lines == pytest.approx(32 * 8, rel=0.05)
