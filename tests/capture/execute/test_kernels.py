"""Kernels of every kind of flow, against NumPy."""

import struct

import numpy as np
import pytest

from dse.errors import InputError, UnsupportedError
from tests.capture.execute.card import KERNELS, Card, compiled

RANDOM = np.random.default_rng(0)


@pytest.fixture(params=[(), pytest.param(("-G",), marks=pytest.mark.slow)], ids=["optimised", "debug"])
def card(request):
    return Card(compiled("plain.cu", *request.param))


def zeros(card, *shape):
    return card.array(np.zeros(shape, "i4"))


def line_of(text):
    lines = (KERNELS / "plain.cu").read_text().splitlines()
    return f"plain.cu:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def test_a_tiled_product(card):
    a, b, out = (card.array(RANDOM.integers(-9, 9, (256, 256)), "f4") for _ in range(3))
    outcome = card.run("product", (16, 16), (16, 16), a, b, out, 256)
    assert np.array_equal(out, a @ b)
    assert outcome.instructions > 3 * 256**3


def test_every_thread_of_every_block_runs_once(card):
    out = zeros(card, 2, 3, 4, 3, 5, 7, 6)
    card.run("indices", (4, 3, 2), (7, 5, 3), out)
    assert np.array_equal(out, np.moveaxis(np.indices(out.shape[:-1]), 0, -1))


def test_lanes_leave_a_loop_at_their_own_times(card):
    def steps(x):
        return 0 if x == 1 else 1 + steps(3 * x + 1 if x % 2 else x // 2)

    out = zeros(card, 1000)
    card.run("collatz", 11, 100, out, 1000)
    assert out.tolist() == [steps(x) for x in range(1, 1001)]


def test_a_sum_that_exits_before_barriers_and_counts_on_warps_in_step(card):
    values, out = card.array(RANDOM.integers(0, 99, (5, 1024)), "i4"), zeros(card, 5)
    card.run("old_sum", 5, 1024, values, out, shared=4096)
    assert np.array_equal(out, values.sum(axis=1))


def test_atomics_lose_nothing_between_cores(card, monkeypatch):
    monkeypatch.setattr("dse.capture.execute.kernel._IN_ORDER", 0)
    values, counts, total = card.array(RANDOM.integers(0, 256, 256 * 999), "u1"), zeros(card, 256), card.array([0.0])
    card.run("histogram", 999, 256, values, counts, total, 8)
    assert np.array_equal(counts, 8 * np.bincount(values))
    assert total[0] == 8 * values.sum()


def test_a_short_launch_takes_its_atomics_in_order(card):
    queue = zeros(card, 1 << 20)
    card.run("enqueue", 1 << 12, 256, queue, zeros(card, 1))
    assert np.array_equal(queue, np.arange(1 << 20))


def test_votes_and_shuffles(card):
    x, out = card.array(RANDOM.integers(0, 99, 96), "i4"), zeros(card, 96, 4)
    card.run("votes", 1, 96, x, out)
    masks = np.packbits(x & 2 != 0, bitorder="little").view("i4").repeat(32)
    wanted = [np.full(96, sum(x & 1)), masks * (x & 2 != 0), x.reshape(-1, 16).sum(1).repeat(16), x[np.arange(96) ^ 5]]
    assert np.array_equal(out.T, wanted)


def test_lanes_meet_at_warp_barriers_in_different_branches(card):
    card.run("meet_in_branches", 1, 32, out := zeros(card, 32))
    assert out.tolist() == [9] * 16 + [14] * 16


def test_lanes_shuffle_and_vote_from_different_branches(card):
    card.run("shuffle_in_branches", 1, 32, out := zeros(card, 33))
    assert out.tolist() == [*(100 + (lane ^ 1) if lane % 2 else lane ^ 3 for lane in range(32)), 0xAA]


def test_named_barriers(card):
    card.run("hand_over", 1, 64, out := zeros(card, 32), 10)
    assert np.array_equal(out, 45 * np.arange(32))


def test_lanes_of_one_warp_take_a_lock_in_turn_and_meet_again(card):
    card.run("locked", 6, 64, zeros(card, 1), count := zeros(card, 1), out := zeros(card, 384))
    assert count[0] == 384
    assert set(out) == {32}


def test_blocks_wait_for_earlier_ones(card):
    card.run("chain", 20_000, 32, sums := zeros(card, 20_000))
    assert np.array_equal(sums, 1 + np.arange(20_000))


def test_blocks_wait_for_later_ones(card):
    card.run("all_resident", 50, 64, zeros(card, 1), out := zeros(card, 3200))
    assert set(out) == {50}


def test_recursion(card):
    card.run("recurse", 2, 40, out := zeros(card, 80), calls := zeros(card, 80), 0)
    numbers = np.array([0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233])
    assert np.array_equal(out, numbers[np.arange(80) % 13])
    assert np.array_equal(calls, 2 * numbers[np.arange(80) % 13 + 1] - 1)


def test_recursion_without_end_overflows_the_stack(card):
    outcome = card.launch("recurse", 1, 1, zeros(card, 1), zeros(card, 1), 10**6)
    assert (outcome.trapped, outcome.stray) == ("thread 0 of block 0 overflows its stack", None)


def test_objects_made_by_one_kernel_serve_another(card):
    shapes, out, index = card.array(np.zeros(64, "i8")), zeros(card, 64), np.arange(64)
    card.run("make", 2, 32, shapes)
    card.run("measure", 2, 32, shapes, out)
    assert np.array_equal(out, np.where(index % 3, -1, 1) * index**2)
    assert "which malloc did not give" in card.launch("measure", 2, 32, shapes, out).trapped


def test_tables_constants_local_arrays_and_a_struct(card):
    card.run("look_up", 1, 4, out := zeros(card, 4), struct.pack("bd4i", 3, 2.0, 7, 2, 4, 5))
    assert out.tolist() == [2 * (own - 20) + 3 for own in (14 + 0, -2 + 30, 8 + 10, -5 - 20)]


def test_printf(card):
    lines = [f"{-block}:{thread}  | 1.50 so x 10000000000   7%\n" for block in range(2) for thread in range(2)]
    assert card.run("say", 2, 64).printed == "".join(lines)


def test_a_failed_assertion(card):
    card.run("insist", 4, 32, 128)
    trapped = card.launch("insist", 4, 32, 70).trapped
    assert trapped == f"thread 6 of block 2 fails the assertion `INDEX < n` ({line_of('assert(')})"


@pytest.mark.parametrize("at", [1, -1, 128, 1 << 27, 1 << 40, -(1 << 45)])
def test_a_stray_store_is_reported(card, at):
    out = zeros(card, 64)
    address = (out.ctypes.data + 4 * (64 if at == 1 else at)) % 2**64
    stray = card.launch("poke", 2, 32, out, at).stray
    assert stray == f"block {int(at == 1)} stores to {address:#x}, outside any allocation ({line_of('poke(')})"


def test_a_store_to_freed_memory_is_dropped(card):
    out = zeros(card, 64)
    card.device.free(out.ctypes.data, out.nbytes)
    assert card.launch("poke", 2, 32, out, 0).stray
    assert not out.any()


@pytest.mark.parametrize(("at", "byte"), [(1, 128), (-1, -4), (1 << 20, 4 << 20)])
def test_a_stray_store_to_shared_memory(card, at, byte):
    stray = card.launch("poke_shared", 1, 32, zeros(card, 32), at).stray
    assert stray == f"block 0 stores to byte {byte} of shared memory, which has 128 ({line_of('+ at] = 1')})"


def test_a_stray_load_gives_zero(card):
    values = card.array([5], "i4")
    assert line_of("peek") in card.launch("peek", 1, 1, values, 1 << 50).stray_load
    assert values[0] == 0


def test_a_kernel_that_never_ends_is_stopped(card):
    assert not card.launch("forever", 3, 32, zeros(card, 1), budget=10**7).finished


def test_a_hopeless_launch_is_given_up_early(card):
    outcome = card.launch("collatz", 10**9, 256, zeros(card, 1), 0, budget=10**9)
    assert not outcome.finished
    assert outcome.instructions < 2 * 10**8


def test_what_cannot_be_computed_is_refused_where_it_is_reached(card):
    card.run("unknown", 1, 1, zeros(card, 1), 0)
    with pytest.raises(UnsupportedError, match=rf"mov.u32 cannot be executed with the operand %pm0 \({line_of('pm0')}"):
        card.launch("unknown", 1, 1, zeros(card, 1), 1)


def test_a_block_that_no_card_takes(card):
    with pytest.raises(InputError, match="cannot be launched"):
        card.launch("say", 1, 1025)
