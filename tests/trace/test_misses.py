"""How often a round waits for new data, and how much data a gather touches, against counts by hand or in full."""

import numpy as np
import pytest

from dse.spec.launch import Buffer
from dse.trace.filling import contents
from dse.workload.record import IN_ORDER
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
