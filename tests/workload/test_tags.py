import numpy as np
import pytest

from dse.workload.banks import copy_passes
from dse.workload.coalescing import coalesce
from dse.workload.tags import l1_passes, missing_passes


# Cycles for a request that hits, timed on an H200 at these strides in bytes.
@pytest.mark.parametrize(
    ("stride", "cycles"),
    [(4, 1), (12, 1), (20, 2), (36, 3), (128, 32), (132, 8), (388, 11), (900, 14), (2000, 11), (16004, 12)],
)
def test_passes_equal_the_measured_cycles(stride, cycles):
    request = stride * np.arange(32)[None], np.array([2**32 - 1], np.uint32), np.array([4], np.int8)
    assert l1_passes(*request, coalesce(*request).lines) == [cycles]


@pytest.mark.parametrize(("words", "further"), [([0, 0, 0, 0, 1, 1, 1, 1], 4), ([0, 1, 2, 3, 4, 5, 6, 7], 0)])
def test_a_load_that_misses_meets_its_conflicts_in_each_look_up(words, further):
    """Eight lines take two look-ups. Four lines on one bank in each make eight passes, and four if they hit."""
    addresses = np.resize(128 * np.arange(8) + 4 * np.array(words), (1, 32))
    assert missing_passes(addresses, np.array([255], np.uint32), np.array([4], np.int8), np.array([8])) == [further]


# Cycles for a copy that hits, timed on an H100. Strides are in words, for a lane and for a group of lanes.
@pytest.mark.parametrize(
    ("word", "group", "source", "target", "cycles"),
    [
        (4, 8, (1, 8), (16, 1), 4),
        (4, 8, (4, 32), (16, 1), 7),
        (4, 8, (1, 32), (32, 1), 11),
        (4, 16, (4, 64), (16, 1), 13),
        (4, 16, (4, 64), (32, 1), 25),
        (4, 8, (1, 8), (32, 32), 32),
        (8, 8, (4, 32), (8, 1), 14),
    ],
)
def test_a_copy_s_passes_equal_the_measured_cycles(word, group, source, target, cycles):
    groups, members = np.divmod(np.arange(32)[None], group)
    addresses = (word * (members * strides[0] + groups * strides[1]) for strides in (source, target))
    assert copy_passes(*addresses, np.array([2**32 - 1], np.uint32), np.array([word], np.int8)) == [cycles]
