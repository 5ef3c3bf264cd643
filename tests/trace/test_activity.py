"""How many bits of a launch's data change."""

import numpy as np
import pytest

from dse.spec.launch import Buffer
from dse.workload.record import RANDOM_TOGGLES
from tests.trace.probes import compiled, stored, trace


def activity(entry, *args, **others):
    return trace(compiled("toggles.cu"), entry, *args, **others).activity


def test_random_reals_are_the_unit():
    bits = np.random.default_rng(0).random(100_000, np.float32).view(np.uint32)
    assert np.bitwise_count(bits[1:] ^ bits[:-1]).mean() / 32 == pytest.approx(RANDOM_TOGGLES, rel=0.03)


@pytest.mark.parametrize(
    ("c", "steps", "least", "most"), [(-0.25, 10**6, 0, 0.1), (-1.9, 10**6, 0.8, 1.4), (-0.25, 4, 0.6, 1.4)]
)
def test_a_recurrence_is_judged_by_what_it_comes_to(c, steps, least, most):
    assert least <= activity("recurrence", Buffer("f32", 256), c, steps, block=256)["real_activity"] <= most


@pytest.mark.parametrize(("fill", "expected"), [(None, 1), ("0", 0), ("3.3", 0)])
def test_values_are_followed_through_shared_memory(fill, expected):
    found = activity("handed_over", Buffer("f32", 1024, fill), Buffer("f32", 1024), grid=8, block=128)
    assert (found["real_activity"], found["data_activity"]) == pytest.approx((expected, expected), abs=0.1)


@pytest.mark.parametrize("bits", [0, 4, 16, 32])
def test_half_of_the_bits_that_are_random_change(bits, tmp_path):
    values = np.random.default_rng(0).integers(0, 1 << bits, 4096, np.uint32)
    for given in (Buffer("u32", 4096, f"randint(0, {1 << bits})"), stored(tmp_path, values, "u32")):
        found = activity("copy", given, Buffer("u32", 32))["data_activity"]
        assert found * RANDOM_TOGGLES * 32 == pytest.approx(bits / 2, rel=0.1)


@pytest.mark.parametrize("fill", [None, "randint(0, 1 << 26) // (i < 32)"])
def test_contents_that_are_not_given_or_cannot_be_worked_out_count_as_random(fill):
    assert activity("copy", Buffer("i32", 4096, fill), Buffer("i32", 32))["data_activity"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("fill", "least", "most"), [(None, 1, 1), ("0", 0, 0.3)])
def test_a_product_that_is_not_computed_is_as_lively_as_its_factors(fill, least, most):
    assert least <= activity("product", Buffer("f16", 512, fill), Buffer("f32", 256))["real_activity"] <= most
