"""Each instruction against Python's integers or NumPy's floats, on edge values and random ones."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from dse.errors import UnsupportedError
from tests.trace.probes import SCREEN, first_shown, show_ptx, stored, total, trace_ptx

THREADS = 256
M32 = (1 << 32) - 1


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def unsigned(value, bits=32):
    return value % (1 << bits)


def truncated(a, b):
    return int(Fraction(a, b))


def run(tmp_path, code, *columns):
    """%d after the code, which finds a row of the columns in %a, %b and %c."""
    buffers = [
        stored(tmp_path, column.view(f"u{column.itemsize}"), "u64", name)
        for name, column in zip("abc", columns, strict=False)
    ]
    loads = "".join(
        f"mad.wide.u32 %p{name}, %t, 8, %a{index + 1}; ld.global.u64 %{name}, [%p{name}];\n"
        for index, name in enumerate("abc"[: len(columns)])
    )
    return first_shown(trace_ptx(f"{loads}{code};\n{show_ptx('%d')}", SCREEN, *buffers, block=THREADS))


def integers(seed):
    edges = [0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 255, -1, -2, 1 << 15, (1 << 31) - 1, 1 << 31, -(1 << 31), -(1 << 63)]
    random = np.random.default_rng(seed)
    return np.where(
        random.random(THREADS) < 0.5, random.choice(edges, THREADS), random.integers(-(1 << 63), 1 << 63, THREADS)
    )


def permuted(a, b, selector):
    source = (unsigned(b) << 32 | unsigned(a)).to_bytes(8, "little")
    picks = [selector >> 4 * index & 15 for index in range(4)]
    return int.from_bytes(
        bytes((255 if source[pick & 7] > 127 else 0) if pick & 8 else source[pick] for pick in picks), "little"
    )


def inserted(part, whole, start, length):
    bits = [part >> index - start & 1 if start <= index < start + length else whole >> index & 1 for index in range(32)]
    return sum(bit << index for index, bit in enumerate(bits))


# The instruction, the width of its result, and its meaning; None where PTX leaves that open.
INTEGER_CASES = [
    ("add.s32 %d, %a, %b", 32, lambda a, b, c: a + b),
    ("add.sat.s32 %d, %a, %b", 32, lambda a, b, c: min(max(signed(a) + signed(b), -(1 << 31)), (1 << 31) - 1)),
    ("sub.s64 %d, %a, %b", 64, lambda a, b, c: a - b),
    ("mad.lo.s32 %d, %a, %b, %c", 32, lambda a, b, c: a * b + c),
    ("mul.wide.s32 %d, %a, %b", 64, lambda a, b, c: signed(a) * signed(b)),
    ("mul.wide.u16 %d, %a, %b", 32, lambda a, b, c: unsigned(a, 16) * unsigned(b, 16)),
    ("mul.hi.u32 %d, %a, %b", 32, lambda a, b, c: unsigned(a) * unsigned(b) >> 32),
    ("mad.hi.s32 %d, %a, %b, %c", 32, lambda a, b, c: (signed(a) * signed(b) >> 32) + c),
    ("mul.hi.u64 %d, %a, %b", 64, lambda a, b, c: unsigned(a, 64) * unsigned(b, 64) >> 64),
    ("mul.hi.s64 %d, %a, %b", 64, lambda a, b, c: a * b >> 64),
    ("mul24.lo.s32 %d, %a, %b", 32, lambda a, b, c: signed(a, 24) * signed(b, 24)),
    ("mad24.hi.u32 %d, %a, %b, %c", 32, lambda a, b, c: (unsigned(a, 24) * unsigned(b, 24) >> 16) + c),
    ("div.s32 %d, %a, %b", 32, lambda a, b, c: truncated(signed(a), signed(b)) if signed(b) else None),
    ("div.s64 %d, %a, %b", 64, lambda a, b, c: truncated(a, b) if b else None),
    ("div.u64 %d, %a, %b", 64, lambda a, b, c: unsigned(a, 64) // unsigned(b, 64) if b else None),
    ("rem.s64 %d, %a, %b", 64, lambda a, b, c: a - b * truncated(a, b) if b else None),
    ("rem.u32 %d, %a, %b", 32, lambda a, b, c: unsigned(a) % unsigned(b) if unsigned(b) else None),
    ("abs.s32 %d, %a", 32, lambda a, b, c: abs(signed(a))),
    ("neg.s16 %d, %a", 16, lambda a, b, c: -a),
    ("min.s32 %d, %a, %b", 32, lambda a, b, c: min(signed(a), signed(b))),
    ("max.u64 %d, %a, %b", 64, lambda a, b, c: max(unsigned(a, 64), unsigned(b, 64))),
    ("max.s32.relu %d, %a, %b", 32, lambda a, b, c: max(signed(a), signed(b), 0)),
    ("sad.u32 %d, %a, %b, %c", 32, lambda a, b, c: abs(unsigned(a) - unsigned(b)) + c),
    ("and.b32 %d, %a, %b", 32, lambda a, b, c: a & b),
    ("or.b64 %d, %a, %b", 64, lambda a, b, c: a | b),
    ("xor.b64 %d, %a, %b", 64, lambda a, b, c: a ^ b),
    ("not.b32 %d, %a", 32, lambda a, b, c: ~a),
    ("cnot.b16 %d, %a", 16, lambda a, b, c: not unsigned(a, 16)),
    ("lop3.b32 %d, %a, %b, %c, 0xEA", 32, lambda a, b, c: a & b | c),
    ("shl.b32 %d, %a, %b", 32, lambda a, b, c: a << min(unsigned(b), 32)),
    ("shr.u32 %d, %a, %b", 32, lambda a, b, c: unsigned(a) >> unsigned(b)),
    ("shr.s32 %d, %a, %b", 32, lambda a, b, c: signed(a) >> unsigned(b)),
    ("shr.u64 %d, %a, %b", 64, lambda a, b, c: unsigned(a, 64) >> unsigned(b)),
    ("shr.s64 %d, %a, %b", 64, lambda a, b, c: a >> unsigned(b)),
    ("shf.l.wrap.b32 %d, %a, %b, %c", 32, lambda a, b, c: (b << 32 | a & M32) << (c & 31) >> 32),
    ("shf.r.clamp.b32 %d, %a, %b, %c", 32, lambda a, b, c: (b << 32 | a & M32) >> min(unsigned(c), 32)),
    ("popc.b32 %d, %a", 32, lambda a, b, c: unsigned(a).bit_count()),
    ("clz.b32 %d, %a", 32, lambda a, b, c: 32 - unsigned(a).bit_length()),
    ("clz.b64 %d, %a", 32, lambda a, b, c: 64 - unsigned(a, 64).bit_length()),
    ("bfind.s32 %d, %a", 32, lambda a, b, c: max(signed(a), ~signed(a)).bit_length() - 1),
    ("bfind.shiftamt.u32 %d, %a", 32, lambda a, b, c: 32 - unsigned(a).bit_length() if unsigned(a) else -1),
    ("brev.b32 %d, %a", 32, lambda a, b, c: int(f"{unsigned(a):032b}"[::-1], 2)),
    ("bfe.u32 %d, %a, %b, %c", 32, lambda a, b, c: unsigned(unsigned(a) >> (b & 255), c & 255)),
    ("bfe.s32 %d, %a, %b, %c", 32, lambda a, b, c: signed(signed(a) >> (b & 255), c & 255) if c & 255 else 0),
    ("bfi.b32 %d, %a, %b, %c, 9", 32, lambda a, b, c: inserted(a, b, c & 255, 9)),
    ("bmsk.wrap.b32 %d, %a, %b", 32, lambda a, b, c: inserted(-1, 0, a & 31, b & 31)),
    ("szext.wrap.s32 %d, %a, %b", 32, lambda a, b, c: signed(a, b & 31) if b & 31 else 0),
    ("fns.b32 %d, %a, 4, 2", 32, lambda a, b, c: [*(i for i in range(4, 32) if a >> i & 1), -1, -1][1]),
    ("prmt.b32 %d, %a, %b, %c", 32, permuted),
    ("prmt.b32.f4e %d, %a, %b, %c", 32, lambda a, b, c: (b << 32 | a & M32) >> 8 * (c & 3)),
    ("dp4a.s32.u32 %d, %a, %b, %c", 32,
     lambda a, b, c: c + sum(signed(a >> i, 8) * (b >> i & 255) for i in (0, 8, 16, 24))),
    ("dp2a.hi.u32.s32 %d, %a, %b, %c", 32,
     lambda a, b, c: c + sum(unsigned(a >> 2 * i, 16) * signed(b >> 16 + i, 8) for i in (0, 8))),
    ("add.cc.u32 %e, %a, %b; addc.cc.u32 %e, %c, 0; addc.u32 %d, 0, 0", 32,
     lambda a, b, c: (a & M32) + (b & M32) + ((c & M32) << 32) >> 64),
    ("sub.cc.u64 %e, %a, %b; subc.u64 %d, %c, 0", 64, lambda a, b, c: c - (unsigned(a, 64) < unsigned(b, 64))),
    ("mad.lo.cc.u32 %e, %a, %b, %c; madc.hi.u32 %d, %a, %b, 0", 32,
     lambda a, b, c: (a & M32) * (b & M32) + (c & M32) >> 32),
    ("setp.lt.s32 %p, %a, %b; selp.b32 %d, %c, 5, %p", 32, lambda a, b, c: c if signed(a) < signed(b) else 5),
    ("setp.hs.u64 %p, %a, %b; selp.b32 %d, 1, 0, %p", 32, lambda a, b, c: unsigned(a, 64) >= unsigned(b, 64)),
    ("setp.eq.b16 %p, %a, 0; setp.gt.or.s64 %q|%r, %b, %c, !%p; selp.b32 %d, 1, 0, %r", 32,
     lambda a, b, c: b <= c or a & 0xFFFF != 0),
    ("set.le.u32.s16 %d, %a, %b", 32, lambda a, b, c: -(signed(a, 16) <= signed(b, 16))),
    ("slct.b32.s32 %d, %a, %b, %c", 32, lambda a, b, c: a if signed(c) >= 0 else b),
    ("setp.ne.s32 %p, %a, 0; mov.b32 %d, %b; @!%p mov.b32 %d, %c", 32, lambda a, b, c: b if a & M32 else c),
    ("cvt.s64.s32 %d, %a", 64, lambda a, b, c: signed(a)),
    ("cvt.u64.u16 %d, %a", 64, lambda a, b, c: unsigned(a, 16)),
    ("cvt.s8.s32 %d, %a", 16, lambda a, b, c: signed(a, 8)),
    ("cvt.sat.u8.s32 %d, %a", 8, lambda a, b, c: min(max(signed(a), 0), 255)),
    ("mov.b64 {%l, %h}, %a; mov.b64 %d, {%h, %l}", 64, lambda a, b, c: a << 32 | a >> 32 & M32),
    ("ld.global.s8 %d, [%pa+5]", 64, lambda a, b, c: signed(a >> 40, 8)),
    ("ld.global.v4.u16 {%e, _, %d, %f}, [%pb]", 64, lambda a, b, c: unsigned(b >> 32, 16)),
]  # fmt: skip


@pytest.mark.parametrize(("code", "bits", "meaning"), INTEGER_CASES, ids=[case[0] for case in INTEGER_CASES])
def test_integers(tmp_path, code, bits, meaning):
    columns = [integers(seed) for seed in range(3)]
    expected = [meaning(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    pairs = [pair for pair in zip(run(tmp_path, code, *columns), expected, strict=True) if pair[1] is not None]
    assert [unsigned(got, bits) for got, _ in pairs] == [unsigned(wanted, bits) for _, wanted in pairs]


def reals(seed, type):
    edges = [
        0,
        -0.0,
        1,
        -1,
        0.5,
        1.5,
        2.5,
        -2.5,
        65504,
        65520,
        3e9,
        -3e9,
        1e19,
        6e-8,
        1e-40,
        math.inf,
        -math.inf,
        math.nan,
    ]
    random = np.random.default_rng(seed)
    ordinary = random.normal(size=THREADS) * 10 ** random.uniform(-3, 3, THREADS)
    return np.where(random.random(THREADS) < 0.3, random.choice(edges, THREADS), ordinary).astype(type)


def toward(exact, type, direction):
    """Rounds doubles to a type, toward one of the infinities."""
    nearest = exact.astype(type)
    return np.where((nearest - exact) * direction < 0, np.nextafter(nearest, type(direction * math.inf)), nearest)


def saturated(values, type):
    limits = np.iinfo(type)
    return np.array([0 if math.isnan(x) else int(min(max(x, limits.min), limits.max)) for x in values.tolist()], type)


def fused(a, b, c):
    rows = zip(a.tolist(), b.tolist(), c.tolist(), strict=True)
    exact = [Fraction(x) * Fraction(y) + Fraction(z) if math.isfinite(x * y + z) else x * y + z for x, y, z in rows]
    return np.array([float(value) for value in exact])


F2, F4, F8 = np.float16, np.float32, np.float64
REAL_CASES = [
    ("add.f32 %d, %a, %b", F4, lambda a, b, c: a + b),
    ("sub.rn.f64 %d, %a, %b", F8, lambda a, b, c: a - b),
    ("mul.f16 %d, %a, %b", F2, lambda a, b, c: a * b),
    ("mul.rm.f32 %d, %a, %b", F4, lambda a, b, c: toward(F8(a) * F8(b), F4, -1)),
    ("mul.rp.f32 %d, %a, %b", F4, lambda a, b, c: toward(F8(a) * F8(b), F4, 1)),
    ("fma.rn.f64 %d, %a, %b, %c", F8, fused),
    ("fma.rn.sat.f32 %d, %a, %b, %c", F4, lambda a, b, c: F4(np.nan_to_num(fused(a, b, c)).clip(0, 1))),
    ("div.rn.f32 %d, %a, %b", F4, lambda a, b, c: a / b),
    ("rcp.rn.f64 %d, %a", F8, lambda a, b, c: 1 / a),
    ("sqrt.rn.f32 %d, %a", F4, lambda a, b, c: np.sqrt(a)),
    ("rsqrt.approx.f32 %d, %a", F4, lambda a, b, c: 1 / np.sqrt(a)),
    ("sin.approx.f32 %d, %a", F4, lambda a, b, c: F4(np.sin(F8(a)))),
    ("cos.approx.f32 %d, %a", F4, lambda a, b, c: F4(np.cos(F8(a)))),
    ("lg2.approx.f32 %d, %a", F4, lambda a, b, c: F4(np.log2(F8(a)))),
    ("ex2.approx.f32 %d, %a", F4, lambda a, b, c: F4(np.exp2(F8(a)))),
    ("tanh.approx.f32 %d, %a", F4, lambda a, b, c: F4(np.tanh(F8(a)))),
    ("min.f32 %d, %a, %b", F4, lambda a, b, c: np.fmin(a, b)),
    ("max.f64 %d, %a, 0d3FF0000000000000", F8, lambda a, b, c: np.fmax(a, 1)),
    ("neg.f16 %d, %a", F2, lambda a, b, c: -a),
    ("abs.f64 %d, %a", F8, lambda a, b, c: abs(a)),
    ("copysign.f32 %d, %a, %b", F4, lambda a, b, c: np.copysign(b, a)),
    ("mov.b32 %x, {%a, %b}; mov.b32 %y, {%b, %c}; add.f16x2 %z, %x, %y; mov.b32 {_, %d}, %z", F2,
     lambda a, b, c: b + c),
    ("cvt.rn.f16.f32 %d, %a", F4, lambda a, b, c: F2(a)),
    ("cvt.rn.f16x2.f32 %d, %a, %b", F4, lambda a, b, c: F2(b)),
    ("cvt.f32.f16 %d, %a", F2, lambda a, b, c: F4(a)),
    ("cvt.rz.bf16.f32 %h, %a; cvt.f32.bf16 %d, %h", F4, lambda a, b, c: (a.view("u4") & 0xFFFF0000).view(F4)),
    ("cvt.rn.f32.f64 %d, %a", F8, lambda a, b, c: F4(a)),
    ("cvt.rmi.f32.f32 %d, %a", F4, lambda a, b, c: np.floor(a)),
    ("cvt.rni.s32.f32 %d, %a", F4, lambda a, b, c: saturated(np.rint(a), np.int32)),
    ("cvt.rzi.u64.f64 %d, %a", F8, lambda a, b, c: saturated(np.trunc(a), np.uint64)),
    ("cvt.rpi.s64.f64 %d, %a", F8, lambda a, b, c: saturated(np.ceil(a), np.int64)),
    ("cvt.rn.f32.s32 %d, %a", F4, lambda a, b, c: F4(a.view("i4"))),
    ("cvt.rn.f64.u64 %d, %a", F8, lambda a, b, c: F8(a.view("u8"))),
    ("setp.le.f32 %d, %a, %b", F4, lambda a, b, c: a <= b),
    ("setp.geu.f64 %d, %a, %b", F8, lambda a, b, c: ~(a < b)),
    ("setp.ne.f16 %d, %a, %b", F2, lambda a, b, c: operator.xor(a < b, a > b)),
    ("set.gt.f32.f32 %d, %a, %b", F4, lambda a, b, c: F4(a > b)),
    ("testp.finite.f32 %d, %a", F4, lambda a, b, c: np.isfinite(a)),
    ("testp.subnormal.f32 %d, %a", F4, lambda a, b, c: (a != 0) & (abs(a) < np.finfo(F4).tiny)),
]  # fmt: skip


@pytest.mark.parametrize(("code", "type", "meaning"), REAL_CASES, ids=[case[0] for case in REAL_CASES])
def test_reals(tmp_path, code, type, meaning):
    with np.errstate(all="ignore"):
        columns = [reals(seed, type) for seed in range(3)]
        expected = meaning(*columns)
    got = np.array(run(tmp_path, code, *columns)).astype(f"i{expected.itemsize}").view(expected.dtype)
    np.testing.assert_array_equal(got, expected)


def warp_of(values, thread):
    return values[thread - thread % 32 :][:32]


def lanes(flags):
    return sum(bool(flag) << lane for lane, flag in enumerate(flags))


ODD = "and.b32 %e, %a, 1; setp.ne.u32 %p, %e, 0; "
COLLECTIVE_CASES = [
    ("shfl.sync.idx.b32 %d, %a, 11, 0x181f, -1", lambda a, t: a[t - t % 8 + 3]),
    ("shfl.sync.up.b32 %d, %a, 3, 0x1000, -1", lambda a, t: a[t - 3 if t % 16 >= 3 else t]),
    ("shfl.sync.down.b32 %e|%d, %a, 5, 31, -1", lambda a, t: t % 32 < 27),
    ("shfl.sync.bfly.b32 %d, %a, 6, 31, -1", lambda a, t: a[t ^ 6]),
    (ODD + "vote.sync.ballot.b32 %d, %p, -1", lambda a, t: lanes(x % 2 for x in warp_of(a, t))),
    (ODD + "mov.b32 %d, 7; @%p activemask.b32 %d", lambda a, t: lanes(x % 2 for x in warp_of(a, t)) if a[t] % 2 else 7),
    ("setp.lt.u32 %p, %t, 40; vote.sync.all.pred %d, %p, -1", lambda a, t: t < 32),
    ("setp.lt.u32 %p, %t, 40; vote.sync.any.pred %d, %p, -1", lambda a, t: t < 64),
    ("setp.lt.u32 %p, %t, 40; vote.sync.uni.pred %d, %p, -1", lambda a, t: t // 32 != 1),
    ("match.any.sync.b32 %d, %a, -1", lambda a, t: lanes(x == a[t] for x in warp_of(a, t))),
    ("div.u32 %e, %t, 48; match.all.sync.b32 %f|%d, %e, -1", lambda a, t: t // 32 % 3 != 1),
    ("redux.sync.add.s32 %d, %a, -1", lambda a, t: sum(warp_of(a, t))),
    ("redux.sync.min.s32 %d, %a, -1", lambda a, t: min(warp_of(a, t))),
    ("elect.sync _|%d, -1", lambda a, t: t % 32 == 0),
    ("mov.u32 %d, %lanemask_lt", lambda a, t: (1 << t % 32) - 1),
    (ODD + "bar.red.popc.u32 %d, 0, %p", lambda a, t: sum(x % 2 for x in a)),
    ("setp.lt.u32 %p, %t, 200; barrier.red.and.pred %d, 0, %p", lambda a, t: False),
    (".shared .u32 x; atom.shared.add.u32 %d, [x], %a", lambda a, t: sum(a[:t])),
    (".shared .u32 x; atom.shared.max.s32 %d, [x], %a", lambda a, t: max([0, *a[:t]])),
    (".shared .u32 x; atom.shared.inc.u32 %d, [x], 9", lambda a, t: t % 10),
    (".shared .u32 x; atom.shared.dec.u32 %d, [x], 9", lambda a, t: -t % 10),
    (".shared .u32 x; atom.shared.exch.b32 %d, [x], %a", lambda a, t: [0, *a][t]),
    (".shared .u32 x; atom.shared.cas.b32 %d, [x], 0, %t", lambda a, t: t > 1),
    (".shared .f32 x; red.shared.add.f32 [x], 0.5; ld.shared.f32 %e, [x]; cvt.rzi.u32.f32 %d, %e",
     lambda a, t: THREADS // 2),
]  # fmt: skip


@pytest.mark.parametrize(("code", "meaning"), COLLECTIVE_CASES, ids=[case[0] for case in COLLECTIVE_CASES])
def test_threads_acting_together(tmp_path, code, meaning):
    values = np.random.default_rng(0).integers(-9, 10, THREADS)
    expected = [unsigned(meaning(values.tolist(), thread)) for thread in range(THREADS)]
    assert [unsigned(value) for value in run(tmp_path, code, values)] == expected


def test_a_jump_table():
    cases = "".join(f"L{case}: mov.u32 %d, {10 * case}; bra END;" for case in range(3))
    code = f"rem.u32 %i, %t, 3; table: .branchtargets L2, L0, L1; brx.idx %i, table; {cases} END:" + show_ptx("%d")
    result = trace_ptx(code, SCREEN, block=64)
    assert first_shown(result) == [[20, 0, 10][thread % 3] for thread in range(64)]
    assert (total(result, "brx", "divergent_counts"), total(result, "bra"), total(result, "st")) == (2, 6, 8)


@pytest.mark.parametrize("code", ["vavrg4.u32.u32.u32.add %d, %t, %t, 0", "cvt.rn.satfinite.e2m1x2.f32 %d, %t, %t"])
def test_an_instruction_that_is_only_counted_warns_if_it_steers(code):
    assert not trace_ptx(f"{code}; st.global.u8 [%a0], %d;", SCREEN).warnings
    assert "not computed" in trace_ptx(f"{code};" + show_ptx("%d"), SCREEN).warnings[0]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("vabsdiff4.u32.u32.u32.add %d, 0x01020304, 0x04030201, 100", 100 + 3 + 1 + 1 + 3),
        ("vadd4.u32.u32.u32.sat %d, 0x01F00001, 0x01F00002, 0", 0x02FF0003),
        ("vmin2.s32.s32.s32 %d, 0x00050003, 0x0002FFFF, 0", 0x0002FFFF),
    ],
)
def test_video_instructions_can_steer(code, expected):
    result = trace_ptx(f"{code};" + show_ptx("%d"), SCREEN)
    assert (first_shown(result)[0], list(result.warnings)) == (expected, [])


def test_a_register_that_is_copied_before_it_takes_an_uncomputed_value_does_not_steer():
    code = "mov.u32 %d, 0; mov.u32 %i, %d; vavrg4.u32.u32.u32.add %d, %t, %t, %d;"
    assert not trace_ptx(code + show_ptx("%i"), SCREEN).warnings


def test_a_wait_on_a_memory_barrier_sees_the_other_warps_stores():
    code = """.shared .u64 gate; .shared .u32 x; setp.lt.u32 %p, %t, 32; @!%p bra WRITE;
    WAIT: mbarrier.try_wait.parity.shared::cta.b64 %q, [gate], 0; @!%q bra WAIT; ld.shared.u32 %d, [x];
    SHOW ret; WRITE: st.shared.u32 [x], 9; mbarrier.arrive.shared.b64 _, [gate];"""
    assert first_shown(trace_ptx(code.replace("SHOW", show_ptx("%d")), SCREEN, block=64)) == [9] * 32


@pytest.mark.parametrize(
    "code",
    ["multimem.st.global.u32 [%a0], %t", "suld.b.1d.b32.trap {%d}, [%a0, {%t}]", "add.s32 %d", "frobnicate.u32 %d, %t"],
)
def test_anything_else_is_unsupported_by_name(code):
    with pytest.raises(UnsupportedError, match=code.split()[0]):
        trace_ptx(f"{code};", SCREEN)
