"""What must hold of whole sweeps, however they are laid out and run."""

from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import dse
from dse.arch import catalog, vary
from dse.engine import plan, vector, workers
from dse.engine.models import Prepared
from dse.model import energy, extended
from tests.invariants import strategies as draw

AXES = {"threads": [32, 96, 256], "blocks": [7, 5000], "loads": [1, 40]}
VARY = {"clock_mhz": [700, 1900], "l2_kib": [256, 8192], "sms": [4, 80]}

FEW = settings(max_examples=3, phases=[Phase.generate])  # each is a whole sweep, too slow to shrink

cards = st.lists(st.sampled_from(catalog.ids()), min_size=3, max_size=3, unique=True)
# Some cards have no doubles or tensor cores.
counts = draw.counts.map(lambda counts: counts | {"fp64": 0, "tensor_macs": 0, "coalesced": "loads"})


def sweep(counts, arch, axes=AXES, vary=VARY):
    kernel = {"params": {name: AXES[name] for name in axes}, "problem": ["loads"], "registers": 16, "counts": counts}
    kernel |= {"block": ["threads"], "grid": ["blocks"]}
    return dse.Sweep(arch=arch, vary={name: VARY[name] for name in vary}, kernels={"sketch": kernel})


def points(spec, processes=1):
    with TemporaryDirectory() as folder:
        table = dse.sweep(spec, f"{folder}/run", workers=processes).table().drop("launch").collect()
    return table.select(sorted(table.columns)).sort("arch", *AXES, *VARY)


@given(draw.workloads, draw.gpus())
def test_the_vector_loop_equals_the_numpy_path(work, gpu):
    # An odd number of GPUs, so that the loop has whole vectors and a remainder.
    factors = np.geomspace(0.3, 3, 37)[None]
    values = vary.apply(gpu, {"dram_peak_gbs": gpu["dram_peak_gbs"] * factors, "lat_dram": gpu["lat_dram"] / factors})
    which = np.zeros((1, 1, 1), int)
    _, moved, demand, timing = extended.predict(work, which, values)
    charge = extended.spending(work, which, moved, demand, values)[1]
    prepared = Prepared(None, demand, extended.speeds_of(values), charge, energy.supply(values))
    expected = timing._asdict() | extended.repeated(work, which, values)[0]._asdict()
    looped = vector.all_points(prepared, np.ones((1, 1, 1), np.float32))
    np.testing.assert_allclose(looped.pop("power_w")[0], np.ravel(expected["power_w"]), rtol=1e-6)  # it is a quotient
    for name, column in looped.items():
        np.testing.assert_array_equal(column, np.broadcast_to(expected[name], (1, 1, 37))[0], name)


@FEW
@given(counts, cards)
def test_a_speedup_over_itself_is_one_and_speedups_compose(counts, arch):
    a, b, c = arch
    with TemporaryDirectory() as folder:
        run = dse.sweep(sweep(counts, arch, vary=()), f"{folder}/run", workers=1)
        itself, a_to_b, b_to_c, a_to_c = (run.compare(*pair) for pair in ((a, a), (a, b), (b, c), (a, c)))
    assert itself["speedup"].to_list() == itself["speedup_untuned"].to_list() == [1, 1]
    np.testing.assert_allclose(a_to_b["speedup"] * b_to_c["speedup"], a_to_c["speedup"], rtol=1e-6)


@FEW
@given(counts, cards, st.permutations(list(AXES)), st.permutations(list(VARY)), st.sampled_from([50, 13]))
def test_neither_chunks_nor_the_order_of_axes_change_a_result(counts, arch, axes, vary, chunk_points):
    expected = points(sweep(counts, arch))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "MOST_POINTS", chunk_points)
        assert_frame_equal(points(sweep(counts, arch[::-1], axes, vary)), expected, check_exact=True)


@pytest.mark.slow
@FEW
@given(counts, cards)
def test_the_number_of_workers_never_changes_a_result(counts, arch):
    expected = points(sweep(counts, arch))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "WORTH_WORKERS_S", -np.inf)  # or so small a sweep would not start any
        assert_frame_equal(points(sweep(counts, arch), processes=2), expected, check_exact=True)
