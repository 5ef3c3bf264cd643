"""Instructions that ptxas expands, against an H100's times."""

import pytest

from dse.spec.launch import Buffer
from tests.trace.predicted import KERNELS, predicted

OPERATIONS = KERNELS.parents[2] / "benchmarks" / "probes" / "operations.cu"


@pytest.mark.parametrize(("operation", "measured_s"), [("f_div_zero", 481.4e-6), ("f_sqrt_zero", 188.5e-6)])
def test_zeros_take_the_slow_path(operation, measured_s):
    launch = predicted(OPERATIONS, "operations", Buffer("f32", 2**20), 64, 3, grid=4224, block=128, OP=operation)
    assert launch.time_s == pytest.approx(measured_s, rel=0.2)


def test_a_remainder_of_64_bits_in_a_branch_runs_as_often_as_its_line():
    numbers = Buffer("u32", 2**19, "2 * randint(2 ** 28, 2 ** 30) + 1")
    source = next(OPERATIONS.parents[1].rglob("primality.cu"))
    launch = predicted(
        source, "primality", numbers, Buffer("u8", 2**19), 2**19, grid=2**13, block=64, MONTGOMERY=0, TRIALS=4
    )
    assert launch.time_s == pytest.approx(345.6e-6, rel=0.15)
