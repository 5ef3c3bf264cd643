"""What must hold of the extended model for any workload on any GPU, at the default carve-out."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dse.arch import catalog, vary
from dse.arch.fields import HALFWARP_SEGMENTS
from dse.arch.gpu import select
from dse.model import extended, roofline
from dse.model.occupancy import Limits, residency
from dse.model.timing import BOTTLENECKS
from dse.spec.counts import CACHED_SPACES
from dse.workload.record import Shape
from tests.invariants import strategies as draw
from tests.sketches import sketch

ROUNDING = 1e-5  # of float32, over a few dozen operations
DIP = 5e-4  # where a block's own work is taken out of a rounded corner that it has hardly moved
FACTORS = 2 ** (np.arange(-12, 13) / 4)


def times(work, gpu):
    return extended.predict(work, np.arange(len(work.shape.blocks)), gpu).timing.time_s


def assert_never_rises(values, what, tolerance=ROUNDING):
    values = np.asarray(values, np.float64)
    rise = values[1:] / np.minimum.accumulate(values)[:-1]
    assert rise.max() <= 1 + tolerance, f"{what}: step {rise.argmax() + 1} is {rise.max():.6f} times an earlier one"


def times_along(fields, work, gpu):
    """Each field in turn goes from an eighth of its value to eight times it."""
    for field in fields:
        values = vary.apply(gpu, {field: gpu[field] * FACTORS})
        yield field, np.broadcast_to(times(work, values), FACTORS.shape)


@given(draw.workloads, draw.gpus())
def test_times_are_finite_and_never_below_a_resources_own_bound(work, gpu):
    _, traffic, _, timing = extended.predict(work, 0, gpu)
    assert 0 < timing.time_s < np.inf
    blocks, mix, hertz = work.shape.blocks[0], work.mix, gpu["clock_mhz"] * 1e6
    sm_cycles = {
        "issue": mix.instructions / (gpu["issue_per_clk"] * gpu["dispatch_per_scheduler"]),
        "fp32": 32 * mix.fp32 / gpu["fp32_per_clk"],
        "fp64": 32 * mix.fp64 / (gpu["fp64_per_clk"] or np.inf),
        "integer": 32 * mix.integer / gpu["int32_add_per_clk"],
        "sfu": 32 * mix.sfu / gpu["sfu_per_clk"],
        "shared": 4 * work.requests.shared_loads / gpu["shared_bytes_per_clk"],
    }
    bounds_s = {
        **{name: cycles * blocks / gpu["sms"] / hertz for name, cycles in sm_cycles.items()},
        **{f"its own {name}": getattr(timing, name) / hertz for name in BOTTLENECKS},
        "dram": blocks * (traffic.dram_read_bytes + traffic.dram_write_bytes) / (gpu["dram_peak_gbs"] * 1e9),
        "compulsory reads": work.shape.cold * roofline.compulsory_bytes(work)[0] / (gpu["dram_peak_gbs"] * 1e9),
        "l2": blocks * 32 * traffic.l2_read_sectors / (gpu["l2_gbs"] * 1e9),
    }
    assert [name for name, bound_s in bounds_s.items() if bound_s > timing.time_s * (1 + ROUNDING)] == []


@given(draw.workloads, draw.gpus())
def test_rates_and_warps_stay_in_range(work, gpu):
    resident, traffic, _, timing = extended.predict(work, 0, gpu)
    assert all(0 <= rate <= 1 for rate in (traffic.l1_hit_rate, traffic.l2_hit_rate, resident.occupancy))
    warps = resident.warps * min(resident.active_blocks, np.ceil(work.shape.blocks[0] / gpu["sms"]))
    assert 0 < timing.mwp <= warps
    assert 0 < timing.cwp <= warps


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
@example(  # atomics whose blocks come to overlap still crowd
    {"accesses": []},
    {"blocks": 10, "threads": 256},
    catalog.find("fx-5600").values,
    {"space": "global", "kind": "atomic", "word": 1, "working_set": 4096},
)
def test_more_accesses_are_never_faster(counts, shape, gpu, access):
    # A real cache keeps what was used last, so going round a working set more often can save it from being pushed out
    # by other data. An access that has one therefore gets the caches to itself.
    reuses = access["space"] in CACHED_SPACES and access.keys() & {"working_set", "block_working_set"}
    others = [other for other in counts["accesses"] if not (reuses and other["space"] in CACHED_SPACES)]
    counts = counts | {"accesses": [*others, access | {"count": "n"}]}
    assert_never_rises(times(sketch(counts, {"n": [0, *2 ** np.arange(11)]}, **shape), gpu)[::-1], "count", DIP)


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
