"""Values that real CUDA C++ computes, as the compiler emits it, against the same computation in Python."""

import math

import numpy as np
import pytest

from dse.errors import InputError, UnsupportedError
from dse.ptx.codes import LOAD
from dse.spec.launch import Buffer, Scalar, Struct
from dse.trace.records import CONSTANT_SPACE, GLOBAL_SPACE, LOCAL_SPACE, SHARED_SPACE
from tests.trace.probes import DEBUG, OPTIMISED, SCREEN, compiled, first_shown, shown, stored, total, trace

FIBONACCI = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
BIG = 0x1234_5678_9ABC
MIXED = Struct((Scalar(7, "i8"), Scalar(1.5, "f64"), Scalar(10, "i16"), Scalar(20, "i16"), Scalar(-30, "i16")))
BUILDS = [OPTIMISED, *(pytest.param(options, marks=pytest.mark.slow) for options in (("--use_fast_math",), DEBUG))]


@pytest.fixture(params=[OPTIMISED, pytest.param(DEBUG, marks=pytest.mark.slow)], ids=["optimised", "debug"])
def language(request):
    return compiled("language.cu", request.param)


@pytest.fixture(params=[OPTIMISED, pytest.param(DEBUG, marks=pytest.mark.slow)], ids=["optimised", "debug"])
def cooperation(request):
    return compiled("cooperation.cu", request.param)


def digit_sum(n):
    return sum(map(int, str(n)))


def switched(t):
    return {0: t + 2, 1: t * 3, 2: (t - 5) ^ 8, 3: t ^ 8, 4: t | 13, 5: t & 21, 7: None}.get(t % 9, -1)


LANGUAGE_CASES = {
    "recursion": ((12,), lambda t: FIBONACCI[t % 12]),
    "stack_frames": ((), lambda t: 2 * digit_sum(7 * t * t) - int(str(7 * t * t)[0])),
    "virtual_calls": ((), lambda t: t * t // 2 if t % 2 else t * t),
    "function_pointers": ((), lambda t: -t if t % 2 else 2 * t),
    "structs": ((MIXED,), lambda t: [15, 30, -45][t % 3] + 8 + [10, 20][t % 2]),
    "views": ((Struct((Buffer("i32", 5, "i * i"), Scalar(5, "i32"))),), lambda t: (t % 5) ** 2),
    "division": ((BIG,), lambda t: BIG // (t + 1) + BIG % (t + 7) + BIG // 1000003),
    "wide_product": ((BIG,), lambda t: BIG * BIG * (t + 1) // 1000000007 >> 20),
    "switches": ((), switched),
    "local_sort": ((11,), lambda t: sorted((t + 3) * (i + 5) * 37 % 101 for i in range(11))[5]),
    "generic_pointers": ((Buffer("i32", 32, "1000 + i"),), lambda t: [1000 + t, t - 31, 100 + t % 2 * 100][t % 3]),
    "heap": ((), lambda t: t * (t % 10)),
    "asserts": ((32,), lambda t: t),
    "halves": ((), lambda t: 3 * t + 7 + 4 * t + (t > 16)),
}


@pytest.mark.parametrize("entry", LANGUAGE_CASES)
def test_language(language, entry):
    args, meaning = LANGUAGE_CASES[entry]
    result = trace(language, entry, SCREEN, *args)
    assert shown(result) == {t: [meaning(t)] for t in range(32) if meaning(t) is not None}
    assert all("malloc takes" in text or "printf takes" in text for text in result.warnings)
    assert len(result.warnings) == 2 * (entry == "heap")


def test_values_pass_through_shared_memory(language, tmp_path):
    keys = np.random.default_rng(0).integers(-999, 999, 256)
    result = trace(language, "bitonic", SCREEN, stored(tmp_path, keys, "i32"), block=256, dynamic_shared=1024)
    assert first_shown(result) == sorted(keys)
    assert not result.warnings


def test_variables_have_their_initial_or_given_contents(language):
    constants = (("tables::given", Buffer("i32", 3, "i + 1")), ("factor", Scalar(100)), ("absent", Scalar(1)))
    result = trace(language, "variables", SCREEN, constants=constants)
    assert first_shown(result) == [[2, 3, 5, 7, -11, 0][t % 6] + 5 + (t + 1) % 4 * 100 for t in range(32)]
    assert CONSTANT_SPACE in result.samples[0].accesses.space
    assert ["absent" in warning for warning in result.warnings] == [True]


def test_a_variable_cannot_be_given_more_than_it_holds():
    with pytest.raises(InputError, match="primes has 12 bytes, but constants gives it 14"):
        trace(compiled("language.cu"), "variables", SCREEN, constants=(("primes", Buffer("i16", 7)),))


def test_a_generic_request_splits_by_space():
    accesses = trace(compiled("language.cu"), "generic_pointers", SCREEN, Buffer("i32", 32, "i")).samples[0].accesses
    last_load = accesses.step == accesses.step[accesses.kind == LOAD].max()
    lanes = dict(zip(accesses.space[last_load].tolist(), accesses.mask[last_load].tolist(), strict=True))
    assert lanes == {GLOBAL_SPACE: 0x49249249, SHARED_SPACE: 0x92492492, LOCAL_SPACE: 0x24924924}


@pytest.mark.parametrize("options", BUILDS, ids=["optimised", "fast", "debug"])
@pytest.mark.parametrize("entry", ["library_float", "library_double"])
def test_maths_library(entry, options):
    tolerance = 1e-12 if entry == "library_double" else 1e-2 if "--use_fast_math" in options else 1e-4
    for t, bits in shown(trace(compiled("language.cu", options), entry, SCREEN)).items():
        x = (t + 1) / 8
        expected = [
            math.sin(x), math.cos(x * 1e5), math.tan(x), math.exp(x), math.log(x), x**2.5, math.erfc(x),
            math.atan2(x, 2), math.tanh(x), math.cbrt(x), math.fmod(x * 9, 0.7), math.lgamma(x + 3),
            math.hypot(x, x + 1), int(x * 3 + 0.5),
        ]  # fmt: skip
        np.testing.assert_allclose(np.array(bits).view(float), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("entry", "args", "reason"),
    [("asserts", (31,), r"assert fails.*language\.cu:\d+"), ("bottomless", (), "recursion")],
)
def test_a_kernel_that_would_fail_is_unsupported(language, entry, args, reason):
    with pytest.raises(UnsupportedError, match=reason):
        trace(language, entry, SCREEN, *args)


@pytest.mark.parametrize(
    ("entry", "args", "message"),
    [
        ("asserts", (), "asserts takes 2 arguments, but args has 1"),
        ("asserts", (SCREEN,), "argument 2 of asserts is an integer of 32 bits, but args gives a buffer"),
        ("structs", (3,), "argument 2 of structs is a struct of 24 bytes, but args gives a scalar"),
        ("views", (MIXED,), "is a struct of 16 bytes, but args gives a struct of 24 bytes"),
        ("bitonic", (2.5,), "argument 2 of bitonic is a pointer"),
        ("bitonic", (64,), "argument 2 of bitonic is a pointer"),
    ],
)
def test_arguments_must_fit_the_signature(entry, args, message):
    with pytest.raises(InputError, match=message):
        trace(compiled("language.cu"), entry, SCREEN, *args)


def test_zero_stands_for_a_struct_of_zeros():
    assert first_shown(trace(compiled("language.cu"), "structs", SCREEN, 0)) == [1] * 32  # the tag, raised once


WORD = Buffer("u64", 1)
COOPERATION_CASES = {
    "tiles": ((), lambda t: [sum(range(t - t % 8, t - t % 8 + 8)) * 1000 + t % 8 + 1]),
    "big_tiles": ((), lambda t: [sum(range(t - t % 64, t - t % 64 + 64))]),
    "coalesced": ((), lambda t: t % 3 == 0 and [(-(-(t - t % 32) // 3) * 3 + 6) * 100 + t % 32 // 3]),
    "compare_and_swap": ((Buffer("u64", 1, "5"),), lambda t: [5 + 3 * t]),
    "lock": ((WORD, WORD), lambda t: [t]),
    "flag": ((), lambda t: t < 32 and [42]),
    "inline_ptx": ((), lambda t: [min(t % 32 + 1, 4)]),
}


@pytest.mark.parametrize("entry", COOPERATION_CASES)
def test_cooperation(cooperation, entry):
    args, meaning = COOPERATION_CASES[entry]
    result = trace(cooperation, entry, SCREEN, *args, block=128)
    assert shown(result) == {t: meaning(t) for t in range(128) if meaning(t)}
    assert not result.warnings


def test_lanes_that_probe_a_table_are_not_waiting_and_so_meet_again(cooperation):
    assert shown(trace(cooperation, "probing", SCREEN)) == {t: [32] for t in range(32)}


def test_named_barriers_order_a_producer_and_a_consumer(cooperation):
    result = trace(cooperation, "producer_and_consumer", SCREEN, 5, block=64)
    assert shown(result) == {t: [(t + 32) * round for round in range(5)] for t in range(32)}


def test_waits_for_other_blocks_pass_with_a_warning(cooperation):
    synchronised = trace(cooperation, "grid_sync", SCREEN, 3, grid=100, block=64)
    chained = trace(cooperation, "chained", SCREEN, Buffer("i32", 100), grid=100)
    assert shown(synchronised) == {t: [0, 1, 2] for t in range(64)}
    assert first_shown(chained) == [1] * 32
    assert ["waits for other blocks" in warning for warning in synchronised.warnings + chained.warnings] == [True, True]


def test_blocks_share_a_work_queue():
    items = 100_000
    result = trace(compiled("cooperation.cu"), "queue", WORD, Buffer("f32", items), items, grid=50, block=96)
    assert total(result, "st.global", "lane_counts") * 50 == pytest.approx(items)
    assert not result.warnings


def test_only_one_block_is_the_last():
    result = trace(compiled("cooperation.cu"), "last_block", WORD, Buffer("f32", 1), grid=5000)
    assert total(result, "st.global") * 5000 == pytest.approx(1)
