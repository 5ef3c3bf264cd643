"""The coalescing and bank rules on the patterns that NVIDIA's programming guide works through."""

import subprocess
import sys
from math import gcd

import numpy as np
import pytest

from dse.workload.banks import bank_passes
from dse.workload.coalescing import coalesce

LANES = np.arange(32)


def apply(rule, words, word_bytes=4, mask=2**32 - 1, **options):
    counts = rule((words * word_bytes)[None], np.array([mask], np.uint32), np.array([word_bytes], np.int8), **options)
    return type(counts)(*(int(values[0]) for values in counts))


@pytest.mark.parametrize(
    ("words", "strict", "segments", "lines", "sectors"),
    [
        (LANES, (2, 128), (2, 128), 1, 4),
        (LANES ^ 5, (32, 1024), (2, 128), 1, 4),
        (LANES + 1, (32, 1024), (3, 224), 2, 5),
        (LANES * 2, (32, 1024), (2, 256), 2, 8),
        (LANES * 8, (32, 1024), (8, 1024), 8, 32),
        (LANES * 32, (32, 1024), (32, 1024), 32, 32),
        (LANES * 0, (32, 1024), (2, 64), 1, 1),
    ],
)
def test_a_warp_of_floats_in_each_generation(words, strict, segments, lines, sectors):
    counts = apply(coalesce, words)
    assert (counts.strict_transactions, counts.strict_bytes) == strict
    assert (counts.segment_transactions, counts.segment_bytes) == segments
    assert (counts.line_transactions, counts.sectors) == (lines, sectors)


@pytest.mark.parametrize(("word_bytes", "strict", "lines"), [(1, 32, 1), (2, 32, 1), (8, 2, 2), (16, 4, 4)])
def test_word_sizes(word_bytes, strict, lines):
    counts = apply(coalesce, LANES, word_bytes)
    assert (counts.strict_transactions, counts.line_transactions, counts.uncoalesced) == (strict, lines, 0)


def test_idle_threads_do_not_break_the_strict_rule():
    counts = apply(coalesce, np.where(LANES % 3, LANES, -77), mask=0b0110_1101_1011_0110)
    assert (counts.strict_transactions, counts.strict_uncoalesced) == (1, 0)


@pytest.mark.parametrize("stride", range(1, 35))
def test_a_stride_conflicts_by_its_common_factor_with_the_banks(stride):
    counts = apply(bank_passes, LANES * stride)
    assert (counts.ideal, counts.passes, counts.narrow) == (1, gcd(stride, 32), 2 * gcd(stride, 16))


@pytest.mark.parametrize(
    ("word_bytes", "passes", "narrow", "wide"), [(1, 1, 8, 1), (4, 1, 2, 1), (8, 2, 8, 1), (16, 4, 32, 2)]
)
def test_consecutive_words_of_each_size(word_bytes, passes, narrow, wide):
    counts = apply(bank_passes, LANES, word_bytes)
    assert (counts.ideal, counts.passes, counts.narrow, counts.wide) == (passes, passes, narrow, wide)


@pytest.mark.parametrize("words", [LANES * 0, LANES // 2, LANES // 4 * 2 + LANES % 2])
def test_wide_loads_merge_when_lanes_pair_up_and_stores_do_not(words):
    assert [apply(bank_passes, words, size).passes for size in (8, 16)] == [1, 2]
    assert [apply(bank_passes, words, size, stores=True).passes for size in (8, 16)] == [2, 4]


@pytest.mark.parametrize(
    ("word_bytes", "words", "load", "store"),
    [
        (8, LANES % 4, 2, 2),
        (8, LANES * 2, 4, 4),
        (8, LANES % 2 * 64, 2, 4),
        (8, LANES // 8 * 64, 4, 4),
        (16, LANES % 2, 2, 4),
        (16, LANES % 4, 4, 4),
        (16, LANES * 3, 4, 4),
        (16, LANES // 16 * 32, 2, 4),
        (16, LANES % 2 * 32, 4, 8),
        (16, LANES % 4 * 32, 16, 16),
        (16, LANES // 2 * 32, 16, 16),
    ],
)
def test_wide_words_take_the_cycles_measured_on_an_h100(word_bytes, words, load, store):
    assert [apply(bank_passes, words, word_bytes, stores=stores).passes for stores in (False, True)] == [load, store]


def test_no_requests():
    nothing = np.empty((0, 32), np.int64), np.empty(0, np.uint32), np.empty(0, np.int8)
    assert len(coalesce(*nothing).sectors) == len(bank_passes(*nothing).passes) == 0


def test_the_rules_run_without_numba_once_they_are_compiled():
    script = """import sys
from dse.workload.patterns import Pattern, count_pattern
memory, banks = count_pattern(Pattern(4, 32, 0, 32), shared=False, stores=False)
print(memory.lines.item(), banks.passes.item(), "numba" in sys.modules)"""
    printed = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert printed[1].split() == ["32.0", "32.0", "False"]
