"""What must hold of power, energy and area, over thousands of cases at once."""

import numpy as np
import pytest

from dse.arch import area, catalog, vary
from dse.arch.constants import CONSTANTS
from dse.model import energy, extended
from tests.invariants import batches

SEEDS = range(3)
HARDWARE = [
    *(name for name in area.Die._fields if name.endswith(("_per_clk", "_kib", "_gbs"))),
    *("sms", "schedulers", "registers_per_sm"),
]


def cases(rng, drawn=None):
    """With the catalog's constants, and limits from just above the idle power to twice the design's."""
    work, which, gpu = drawn or batches.generated(rng)
    gpu = gpu | {name: catalog.find("h100-sxm").values[name] for name in CONSTANTS}
    gpu["power_limit_w"] = gpu["idle_w"] + (gpu["tdp_w"] - gpu["idle_w"]) * 2 ** rng.uniform(-5, 1, len(which))
    return batches.Cases(work, which, gpu)


@pytest.mark.parametrize("seed", SEEDS)
def test_power_lies_between_idle_and_the_limit(seed):
    work, which, gpu = cases(np.random.default_rng(seed))
    steady, parts_j = extended.repeated(work, which, gpu)
    time_s, limit_w = extended.predict(work, which, gpu).timing.time_s, np.float32(gpu["power_limit_w"])
    assert ((np.float32(gpu["idle_w"]) < steady.power_w) & (steady.power_w <= limit_w)).all()
    assert (steady.sustained_s >= time_s).all()
    assert (steady.sustained_s == time_s)[steady.power_w < limit_w].all()
    assert 0.2 < np.mean(steady.power_w == limit_w) < 0.8
    assert min(part.min() for part in parts_j.values()) >= 0


@pytest.mark.parametrize("seed", SEEDS)
def test_the_bound_by_which_the_loop_passes_over_a_launch_is_one(seed):
    work, which, gpu = batches.generated(np.random.default_rng(seed))
    _, _, demand, timing = extended.predict(work, which, gpu)
    assert (energy.least_cycles(demand, extended.speeds_of(gpu)) <= timing.cycles).all()


@pytest.mark.parametrize("lighter", [batches.fewer_instructions, batches.fewer_accesses, batches.fewer_transactions])
@pytest.mark.parametrize("seed", SEEDS)
def test_more_work_never_takes_less_energy(lighter, seed):
    pair = (cases(np.random.default_rng(seed), each) for each in lighter(np.random.default_rng(seed)))
    more_j, less_j = (extended.repeated(*each)[0].energy_j for each in pair)
    assert (less_j / more_j).max() <= 1 + 1e-5


@pytest.mark.parametrize("seed", SEEDS)
def test_the_sustained_time_is_near_that_of_the_timing_model_at_the_lower_clock(seed):
    work, which, gpu = cases(np.random.default_rng(seed))
    steady, _ = extended.repeated(work, which, gpu)
    slower = vary.linked(gpu, {"clock_mhz": gpu["clock_mhz"] * steady.clock_share})
    errors = abs(steady.sustained_s / extended.predict(work, which, slower).timing.time_s - 1)
    errors = errors[(steady.clock_share > 0.5) & (steady.clock_share < 1)]
    assert errors.mean() < 0.01 and errors.max() < 0.1


@pytest.mark.parametrize("id", catalog.ids())
def test_more_hardware_never_takes_less_area_or_power_and_a_real_card_keeps_its_figures(id):
    card = catalog.find(id).values
    for field in (*HARDWARE, "clock_mhz"):
        designs = vary.apply(card, {field: card[field] * np.array([0.01, 0.5, 1, 1.01, 3])})
        for cost in ("area_mm2", "tdp_w")[field == "clock_mhz" :]:  # a clock takes no room
            assert designs[cost][2] == card[cost], (field, cost)
            assert designs[cost][0] > 0 and (np.diff(designs[cost]) >= 0).all(), (field, cost)
        if card[field] and field not in ("clock_mhz", "shared_per_sm_kib"):
            assert designs["area_mm2"][4] > card["area_mm2"], field


@pytest.mark.parametrize("field", ["real_activity", "integer_activity", "data_activity"])
def test_livelier_data_never_takes_less_energy(field):
    work, which, gpu = cases(np.random.default_rng(0))
    calmer = work._replace(shape=work.shape._replace(**{field: getattr(work.shape, field) * np.float32(0.1)}))
    shares = extended.repeated(calmer, which, gpu)[0].energy_j / extended.repeated(work, which, gpu)[0].energy_j
    assert shares.max() <= 1 + 1e-5 and shares.min() < 0.999
