"""The device code of CUB, cuRAND, cooperative groups and the mathematical library."""

import numpy as np
import pytest

from tests.capture.execute.card import Card, compiled

pytestmark = pytest.mark.slow
RANDOM = np.random.default_rng(0)


@pytest.fixture
def card():
    return Card(compiled("libraries.cu"))


def test_a_radix_sort(card):
    keys = card.array(RANDOM.normal(size=(9, 512)), "f4")
    wanted = np.sort(keys)
    card.run("sort", 9, 128, keys)
    assert np.array_equal(keys, wanted)


def test_a_scan_that_looks_back_on_all_cores(card):
    values, tiles = card.array(RANDOM.integers(0, 99, 128 * 9000), "i4"), card.array(np.zeros(9100, "i8"))
    wanted = values.cumsum()
    card.run("prepare_scan", 9000 // 128 + 1, 128, tiles, 9000)
    card.run("scan", 9000, 128, tiles, values)
    assert np.array_equal(values, wanted)


def test_random_numbers(card):
    philox, normal = card.array(np.zeros((2048, 4), "u4")), card.array(np.zeros(2048, "f4"))
    card.run("draw", 16, 128, philox, normal)
    assert philox[0].tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # Random123's known answer
    assert abs(normal.mean()) < 0.1
    assert abs(normal.std() - 1) < 0.1
    stepped, skipped = (card.array(np.zeros(128, "u4")) for _ in range(2))
    card.run("skip", 1, 128, stepped, skipped)
    assert np.array_equal(stepped, skipped)
    assert len(set(stepped)) == 128


def test_a_barrier_across_the_grid(card):
    values, sums = card.array(np.arange(128 * 99), "i4"), card.array(np.zeros(128 * 99, "i4"))
    card.run("rotate", 99, 128, values, 7, sums, cooperative=True)
    assert np.array_equal(values, np.roll(np.arange(128 * 99), -700))
    assert np.array_equal(sums, values.reshape(-1, 64).sum(axis=1).repeat(64))
    assert "traps" in card.launch("rotate", 99, 128, values, 7, sums).trapped


def test_mathematical_functions(card):
    x, pairs = card.array(RANDOM.uniform(2, 9, 256)), RANDOM.integers(-99, 99, (256, 2))
    out, single, halves = card.array(np.zeros((256, 4))), card.array(np.zeros((256, 4), "f4")), card.array(pairs, "f2")
    card.run("functions", 2, 128, x, out, single, halves)
    np.testing.assert_allclose(out.T, [np.sin(x * 1e6), np.exp(x), x**2.5, np.arctan2(x, 3)], rtol=1e-15)
    y = x.astype("f4")
    np.testing.assert_allclose(single.T, [np.sin(y * 1e6, dtype="f8"), np.exp(y), np.log(y), np.tanh(y)], rtol=4e-7)
    assert np.array_equal(halves, pairs * [2, 3] + 1)


def test_asynchronous_copies_fill_with_zeros(card):
    values, out = card.array(RANDOM.integers(1, 99, (64, 4)), "i4"), card.array(np.ones((64, 4), "i4"))
    card.run("copy_ahead", 1, 64, values, out, 50)
    assert np.array_equal(out[::-1], values * [1, 1, 1, 0] * (np.arange(64) < 50)[:, None])


def test_barriers_in_memory(card):
    values, out = card.array(RANDOM.integers(1, 99, (9, 32)), "i4"), card.array(np.zeros(32, "i4"))
    card.run("produce", 1, 64, values, out, 9)
    assert np.array_equal(out[::-1], np.arange(9) @ values)


def test_bulk_copies(card):
    assert any("bulk" in each.modifiers for each in card.module.functions["copy_in_bulk"].instructions)
    values, out = card.array(RANDOM.integers(1, 99, (5, 64)), "i4"), card.array(np.zeros(64, "i4"))
    card.run("copy_in_bulk", 1, 64, values, out, 5)
    assert np.array_equal(out[::-1], values.sum(axis=0))
