"""What must hold of the extended model for any workload on any GPU, at the default carve-out."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dse.arch import catalog, vary
from dse.arch.fields import HALFWARP_SEGMENTS
from dse.arch.gpu import select
from dse.model import extended
from dse.model.occupancy import Limits, residency
from dse.workload.record import Shape
from tests.invariants import strategies as draw
from tests.invariants.batches import beside, goes_round
from tests.invariants.bounds import ROUNDING, out_of_bounds
from tests.sketches import sketch

FACTORS = 2 ** (np.arange(-12, 13) / 4)


def times(work, gpu):
    return extended.predict(work, np.arange(len(work.shape.blocks)), gpu).timing.time_s


def assert_never_rises(values, what):
    values = np.asarray(values, np.float64)
    rise = values[1:] / np.minimum.accumulate(values)[:-1]
    assert rise.max() <= 1 + ROUNDING, f"{what}: step {rise.argmax() + 1} is {rise.max():.6f} times an earlier one"


def times_along(fields, work, gpu):
    """Each field in turn goes from an eighth of its value to eight times it."""
    for field in fields:
        values = vary.apply(gpu, {field: gpu[field] * FACTORS})
        yield field, np.broadcast_to(times(work, values), FACTORS.shape)


@given(draw.workloads, draw.gpus())
def test_times_rates_and_warps_stay_within_their_bounds(work, gpu):
    assert out_of_bounds(work, 0, gpu) == {}


@pytest.mark.parametrize(
    "fields", [draw.BANDWIDTHS, draw.PIPES, draw.CACHES, ["clock_mhz"]], ids=["bandwidth", "pipes", "cache", "clock"]
)
@given(draw.workloads, draw.gpus())
@example(work=sketch({"compute": 2}, blocks=16, threads=32), gpu=catalog.find("k20").values)  # schedulers to spare
@example(  # where DRAM is hardly slower than L2, a miss must not be quicker than a hit
    work=sketch({"compute": 1, "accesses": [{"space": "global", "count": 13}]}, blocks=4, threads=256),
    gpu=catalog.find("gtx-680").values,
)
def test_more_is_never_slower(fields, work, gpu):
    for field, time_s in times_along(fields, work, gpu):
        assert_never_rises(time_s, field)


@given(draw.workloads, draw.gpus())
def test_less_latency_is_never_slower(work, gpu):
    for field, time_s in times_along(draw.LATENCIES, work, gpu):
        assert_never_rises(time_s[::-1], field)


@given(draw.counts, draw.shapes, draw.gpus(), st.sampled_from([*draw.CLASSES, "compute", "barriers", "tensor_macs"]))
def test_more_instructions_are_never_faster(counts, shape, gpu, key):
    # With `fp32` given, more of another class is not less of that one.
    counts = {"fp32": 0, **counts, key: "n"}
    if key in draw.CLASSES:
        counts["compute"] = 0
    assert_never_rises(times(sketch(counts, {"n": [0, *64 * FACTORS**2]}, **shape), gpu)[::-1], key)


@given(draw.counts, draw.shapes, draw.gpus(), draw.accesses())
@example(  # loads that hit must not hide the wait for those that miss
    {"accesses": [{"space": "global", "count": 4}]},
    {"blocks": 1, "cold": 1},
    catalog.find("h100-sxm").values,
    {"space": "global", "l1_hit_rate": 1},
)
def test_more_accesses_are_never_faster(counts, shape, gpu, access):
    counts = counts | {"accesses": beside(access | {"count": "n"}, counts["accesses"])}
    time_s = times(sketch(counts, {"n": [0, *2 ** np.arange(11)]}, **shape), gpu)
    assert_never_rises([time_s[1:].min(), time_s[0]] if goes_round(access) else time_s[::-1], "count")


def test_a_grid_of_one_wave_reads_all_its_data():
    work = sketch({"coalesced": 8}, blocks=[520, 700, 1000], threads=128, cold=1)
    traffic = extended.predict(work, np.arange(3), catalog.find("h100-sxm").values).traffic
    assert traffic.dram_read_bytes == pytest.approx(8 * 128 * 4, rel=ROUNDING)


def test_atomics_whose_blocks_come_to_overlap_still_crowd():
    counts = {"accesses": [{"kind": "atomic", "word": 1, "working_set": 4096, "count": "n"}]}
    work = sketch(counts, {"n": [0, *2 ** np.arange(11)]}, blocks=10, threads=256)
    assert_never_rises(times(work, catalog.find("fx-5600").values)[::-1], "count")


def test_a_further_store_does_not_help_the_others_to_merge():
    strided = {"kind": "store", "count": 256, "word": 1, "stride": 1000, "block_working_set": 2**18}
    work = sketch({"accesses": [strided, {"kind": "store", "count": "n", "stride": 0}]}, {"n": [0, 512]}, blocks=132)
    assert_never_rises(times(work, {**catalog.find("h100-sxm").values, "l2_gbs": 1000})[::-1], "count")


@given(draw.counts, draw.shapes, draw.gpus(), st.sampled_from(["global", "shared"]), st.sampled_from(["load", "store"]))
def test_more_transactions_for_each_access_are_never_faster(counts, shape, gpu, space, kind):
    counts = counts | {"accesses": [*counts["accesses"], {"space": space, "kind": kind, "count": 8, "stride": "n"}]}
    # The rule of cc 1.2 shrinks a transaction that serves one lane, so stride 32 moves half the bytes of stride 16.
    strides = [1, 2, 4, 8, 16] if gpu["coalescing"] == HALFWARP_SEGMENTS else [1, 2, 4, 8, 16, 32]
    assert_never_rises(times(sketch(counts, {"n": strides}, **shape), gpu)[::-1], "stride")


@given(draw.gpus(), st.integers(1, 1024), st.integers(1, 255), st.integers(0, 100_000))
def test_active_blocks_never_rise_with_what_a_block_needs(gpu, threads, registers, shared):
    limits = select(Limits, {name: np.float32(value) for name, value in gpu.items()})
    shape = Shape(threads=threads, registers=registers, dynamic_shared=shared // 8)
    for field, most in (("threads", 1100), ("registers", 260), ("dynamic_shared", 240_000), ("static_shared", 50_000)):
        needs = np.linspace(1, most, 2000).round().astype(np.float32)
        assert np.diff(residency(shape._replace(**{field: needs}), limits).active_blocks).max() <= 0, field
