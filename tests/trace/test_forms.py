"""No instruction is dropped or misread: it has its meaning, or the launch is refused by the instruction's name."""

import pytest

from dse.compile.assemble import Assembly
from dse.compile.listing import Op, listings
from dse.errors import UnsupportedError
from dse.ptx import forms
from dse.ptx.lowering import functions
from dse.spec.launch import Buffer
from dse.trace.machine import opcodes
from tests.trace import edge_cases
from tests.trace.predicted import predicted
from tests.trace.probes import SCREEN, first_shown, show_ptx, trace_ptx

GIB = Buffer("f32", 2**28)


@pytest.mark.parametrize("entry", ["shifted", "bystander"])
def test_an_address_may_hold_a_sum(entry):
    assert predicted("sums.cu", entry, Buffer("f32", 512), Buffer("f32", 256), block=256).built.status == "ok"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(0xf0 & 0xcc) | 0xaa", 0xEA), ("1 + 2 * 3 << 1", 14), ("-7 / 2", -3), ("1 | 2 == 2", 1), ("!0 + ~0", 0),
        ("WARP_SZ * 010 % 5", 1), ("2 > 3 ? 4 : 5 - 1 - 1", 3), ("(.u64)-1 >> 60", 15), ("-16 >> 2", -4),
    ],
)  # fmt: skip
def test_a_constant_expression_has_the_meaning_of_c(text, value):
    assert first_shown(trace_ptx(f"mov.u64 %d, {text};{show_ptx('%d')}", SCREEN))[0] == value


@pytest.mark.parametrize("hint", [0, 1])
def test_a_cache_policy_is_no_size(hint):
    launch = predicted("hint.cu", "through", GIB, Buffer("f32", 2**18), grid=2**18, block=256, HINT=hint)
    assert launch.dram_bytes == pytest.approx(2**30, rel=0.01)


@pytest.mark.parametrize("name", ["p", "skip"])
def test_a_predicate_is_known_by_its_type(name):
    buffer = Buffer("f32", 2**26)
    launch = predicted("skip.cu", "guarded", buffer, buffer, 2**26, grid=2**18, block=256, NAME=name)
    assert launch.dram_bytes == pytest.approx(2**29, rel=0.01)


def test_a_copy_with_a_size_and_a_policy_fills_the_rest_with_zeros():
    launch = predicted("forms.cu", "sized", Buffer("u32", 2**28, "7"), Buffer("u32", 1), grid=2**18, block=256)
    assert launch.dram_bytes == pytest.approx(2**29, rel=0.01)


@pytest.mark.parametrize("which", range(4))
def test_modifiers_of_reals_have_their_meaning(which):
    assert predicted("modifiers.cu", "check", 0, WHICH=which).built.status == "ok"


def test_the_forms_of_blackwell():
    assert predicted("forms.cu", "newest", GIB, 2.0, 3.0, 9.0, arch="b200").built.status == "ok"
    wide = predicted("forms.cu", "wide", GIB, Buffer("f32", 2**25), grid=2**17, block=256, arch="b200")
    assert wide.dram_bytes == pytest.approx(2**30 + 2**27, rel=0.01)
    pairs = predicted("pairs.ptx", "pairs", GIB, grid=4096, block=256, arch="b200")
    assert pairs.built.workload.mix.fp32 >= 2 * 8


def test_what_is_not_modelled_is_refused_by_name():
    built = predicted("forms.cu", "whole_vector", GIB, GIB, grid=2, block=256).built
    assert (built.status, "ld.global.v4.f32" in built.reason) == ("unsupported", True)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("add.sideways.s32 %d, %t, %t", "add.sideways.s32"),
        ("add.s32 %d, %t, %t, %t", "add.s32"),
        ("st.bulk.weak.shared::cta [%t], 128, 0", "st.bulk"),
        ("tex.2d.v4.f32.f32 {%a, %b, %c, %d}, [%a0, {%t, %t}], {1, 1}", "tex.2d"),
        ("mma.sync.aligned.m32n8k16.row.col.f32.f16.f16.f32 {%d}, {%t}, {%t}, {%t}", "m32n8k16"),
        ("mov.u32 %d, %register_of_tomorrow", "%register_of_tomorrow"),
        ("mov.u32 %d, 1 + * 2", r"1\+\*2"),
    ],
)
def test_an_unknown_modifier_or_operand_is_refused_by_name(code, name):
    with pytest.raises(UnsupportedError, match=name):
        trace_ptx(f"{code};", SCREEN)


def test_a_fault_in_a_rule_is_not_called_unsupported(monkeypatch):
    monkeypatch.setitem(functions._RULES, "brev", lambda at: {}["oops"])
    with pytest.raises(KeyError):
        trace_ptx("brev.b32 %d, %t;", SCREEN)


def test_every_computed_form_has_a_rule():
    control = {"bra", "brx", "call", "ret", "exit", "trap", "brkpt", "nanosleep"}
    assert {form.base for form in forms.FORMS if form.kind == forms.COMPUTED} == functions._RULES.keys() | control


@pytest.mark.parametrize("opcode", ["SULD.D.BA.1D", "UGETNEXTWORKID", "HMMA.32832.F32"])
def test_an_unknown_machine_instruction_or_shape_is_refused_by_name(opcode):
    with pytest.raises(UnsupportedError, match=opcode):
        opcodes.counts(Op(1, opcode, "", "", 0, 7, 7, 0), 90)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["sm_75", "sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a"])
def test_all_machine_code_that_the_forms_become_is_known(target):
    cases = [each for at, each in enumerate(edge_cases.legal(target)) if not each[0].startswith("set") or at % 20 == 0]
    cc = int(target[3:].rstrip("a"))
    sections = listings(Assembly(edge_cases.module(cases, target), cc, ()))
    for op in {op._replace(line=0) for listing in sections.values() for op in listing if isinstance(op, Op)}:
        assert opcodes.counts(op, cc)["instructions"] == 1
