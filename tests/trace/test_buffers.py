"""What buffers hold, against the sweep file's own evaluator and NumPy, and the warnings about them."""

import numpy as np
import pytest

from dse.device.packing import pack
from dse.errors import UnsupportedError
from dse.ptx import parse
from dse.spec.launch import ELEMENT_BYTES, Buffer
from dse.trace.filling import contents
from dse.trace.rare import rare_places
from tests.trace.probes import SCREEN, first_shown, launch_of, show_ptx, stored, trace_ptx


def read(buffer, bytes=None, start=0):
    """The buffer's first words, as a block of threads loads them."""
    bytes = bytes or ELEMENT_BYTES[buffer.type]
    body = f"add.u64 %i, %t, {start}; mad.lo.u64 %p, %i, {bytes}, %a1; ld.global.u{8 * bytes} %v, [%p];" + show_ptx(
        "%v"
    )
    result = trace_ptx(body, SCREEN, buffer, block=min(1024, buffer.bytes // bytes))
    return np.array(first_shown(result)).astype(f"i{bytes}")


FILLS = [
    "7", "-i", "~i ^ 5 | i << 3 & 99", "(i - 50) // 7 * 100 + (i - 50) % -7", "i ** 3 - (i - 40 >> 2)", "i / 3",
    "(i - 30) * 0.37 % 2.5 + i // 1.5", "i ** 0.5", "10 <= i < 20", "i in (1, 5, 60)", "i not in [2, 3]",
    "i % 3 and i % 5 or 9", "not i % 2", "i if i % 2 else -0.5", "min(i, 40, 90 - i) + max(i, 2.5)",
    "abs(i - 33) + ceil_div(i, 6)", "i * 2654435761 % 1000003",
]  # fmt: skip


@pytest.mark.parametrize("type", ["i32", "u8", "f32", "f64"])
@pytest.mark.parametrize("fill", FILLS)
def test_fills_have_pythons_meaning(fill, type):
    expected = contents(Buffer(type, 96, fill))
    np.testing.assert_allclose(read(Buffer(type, 96, fill)).view(expected.dtype), expected, rtol=1e-15)


@pytest.mark.parametrize("type", ["f16", "f32", "f64"])
def test_reals_default_to_uniform(type):
    values = read(Buffer(type, 10**10), start=9 * 10**9).view(f"f{ELEMENT_BYTES[type]}")
    assert 0 <= values.min() < values.max() < 1
    assert np.histogram(values, 4, (0, 1))[0] == pytest.approx(256, abs=45)


def test_random_integers_are_even_and_each_draw_is_its_own():
    values = read(Buffer("i32", 1024, "randint(-2, 2) * 4 + randint(0, 4)"))
    assert np.bincount(values + 8) == pytest.approx([64] * 16, abs=25)
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.1


RANDOM_FILLS = [
    "randint(-5, 1000)", "randint(0, 2**63) - randint(-2**40, 2**50)", "randint(i, 2 * i + 1)",
    "randint(0, 9) if randint(0, 2) else randint(50, 60)", "2 < randint(0, 9) < randint(4, 9)",
    "randint(0, 2) and randint(0, randint(1, 99))", "randint(0, 3) in (randint(0, 3), 1)",
]  # fmt: skip


@pytest.mark.parametrize(
    "buffer",
    [*(Buffer("i64", 96, fill) for fill in RANDOM_FILLS), *(Buffer(t, 96) for t in ("f16", "bf16", "f32", "f64"))],
    ids=lambda buffer: buffer.fill or buffer.type,
)
def test_a_card_gets_the_tracers_random_numbers(buffer):
    module = parse(".version 8.0\n.target sm_90\n.entry k(.param .u64 p0, .param .u64 p1) {\nret;\n}")
    ((_, seeded),) = pack(module, "k", launch_of("k", SCREEN, buffer)).parameters[1].pointees
    traced = read(buffer, ELEMENT_BYTES[buffer.type])
    assert len(set(traced)) > 1
    np.testing.assert_array_equal(contents(seeded).view(traced.dtype), traced)


@pytest.mark.parametrize("saved_as", ["i8", ">i4", "u2", "f4", "f8", "?"])
def test_a_file_is_converted_to_the_buffers_type(tmp_path, saved_as):
    values = (np.arange(64).reshape(8, 8) * 3).astype(saved_as)
    np.testing.assert_array_equal(read(stored(tmp_path, values, "i16")), values.ravel())


@pytest.mark.parametrize("bytes", [1, 2, 4, 8])
def test_a_load_may_be_narrower_or_wider_than_an_element(bytes):
    buffer = Buffer("u16", 256, "i * 259")
    np.testing.assert_array_equal(read(buffer, bytes), contents(buffer).view(f"i{bytes}"))


def test_stores_lie_over_the_contents():
    body = "st.global.u8 [%a1+1], 0xAB; ld.global.u32 %v, [%a1];" + show_ptx("%v")
    assert first_shown(trace_ptx(body, SCREEN, Buffer("u32", 1, "0x11223344"), block=1)) == [0x1122AB44]


GATHER = "ld.global.u32 %v, [%a1]; mad.wide.u32 %p, %v, 4, %a0; ld.global.u32 %w, [%p]; st.global.u32 [%a2], %w;"
INTEGERS = Buffer("i32", 100)


def test_only_a_default_integer_buffer_that_steers_is_warned_of():
    (warning,) = trace_ptx(GATHER, INTEGERS, INTEGERS, INTEGERS).warnings
    assert "argument 2" in warning and "zeros" in warning
    assert not trace_ptx(GATHER, INTEGERS, Buffer("i32", 100, "0"), INTEGERS).warnings


@pytest.mark.parametrize(("shift", "count", "warns"), [(0, 320_000, False), (0, 319_999, True), (-4, 320_000, True)])
def test_reaching_outside_a_buffer_is_warned_of(shift, count, warns):
    body = f"mad.lo.u32 %i, %ctaid.x, 32, %t; mad.wide.u32 %p, %i, 4, %a0; st.global.u32 [%p+{shift}], 0;"
    warnings = trace_ptx(body, Buffer("i32", count), grid=10_000).warnings
    assert ["outside argument 1" in warning for warning in warnings] == [True] * warns


def test_a_stray_pointer_is_warned_of():
    result = trace_ptx("ld.global.u64 %p, [%a0]; st.u32 [%p], 0;", Buffer("u64", 1, "12345"))
    assert ["no buffer" in warning for warning in result.warnings] == [True]


def test_a_scalar_that_does_not_fit_is_not_wrapped_round():
    with pytest.raises(UnsupportedError, match="does not fit in 64 bits"):
        trace_ptx("", 1 << 64)


def test_rare_random_values_are_found_where_they_are():
    buffer = Buffer("i32", 1 << 18, "1 if randint(0, 30000) else 900", seed=5)
    long_rows = set(np.flatnonzero(contents(buffer) == 900))
    assert long_rows and long_rows <= set((rare_places(buffer) * buffer.count).astype(int))


def test_each_row_of_a_thinned_file_fills_an_equal_part(tmp_path):
    np.save(tmp_path / "rows.npy", np.array([[1, 2, 3], [7, 8, 9]]))
    buffer = Buffer("i32", 11, file=tmp_path / "rows.npy", is_thinned=True)
    assert read(buffer)[:11].tolist() == contents(buffer).tolist() == [1, 2, 3, 1, 2, 3, 7, 8, 9, 7, 8]
