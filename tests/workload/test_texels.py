import numpy as np
import pytest

from dse.workload.texels import texture_passes


# Cycles for a fetch that hits, timed on an H100. Each four lanes take these texels.
@pytest.mark.parametrize(
    ("texel_bytes", "texels", "cycles"),
    [
        (4, [(786, 941), (786, 941), (785, 941), (785, 941)], 8),
        (4, [(1763, 870), (1783, 871), (1737, 873), (1797, 873)], 16),
        (4, [(1009, 583), (1000, 615), (1013, 638), (1010, 621)], 24),
        (4, [(1332, 993), (1356, 993), (1300, 993), (1348, 993)], 32),
        (4, [(223, 10, 99), (224, 9, 99), (224, 7, 99), (224, 9, 99)], 8),
        (4, [(36, 18, 190), (33, 64, 190), (30, 42, 190), (31, 33, 190)], 16),
        (4, [(42, 149, 237), (37, 131, 236), (30, 150, 237), (35, 131, 233)], 24),
        (4, [(157, 5, 88), (187, 5, 86), (189, 5, 84), (172, 5, 82)], 32),
        (16, [(256, 1026), (256, 1006), (254, 1023), (258, 989)], 16),
        pytest.param(
            *(16, [(1309, 720), (1300, 675), (1306, 727), (1295, 723)], 24),
            marks=pytest.mark.xfail(strict=True, reason="the rule misses a pass in three quads of wide texels in ten"),
        ),
    ],
)
def test_passes_equal_the_measured_cycles(texel_bytes, texels, cycles):
    places = np.tile([(texel_bytes * x, *rest, 0)[:3] for x, *rest in texels], (8, 1)).T[:, None]
    assert texture_passes(places, np.ones((1, 32), bool), texel_bytes, len(texels[0])) == [cycles]


@pytest.mark.parametrize(("dimensions", "cycles"), [(1, 4), (2, 8)])
def test_a_lone_lane_takes_as_long_as_a_warp(dimensions, cycles):
    assert texture_passes(np.zeros((3, 1, 32), int), np.arange(32)[None] == 0, 4, dimensions) == [cycles]
