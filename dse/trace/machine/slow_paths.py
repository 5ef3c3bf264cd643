"""What a zero adds to a division or a square root, whose machine code then calls a subroutine.

The counts are those of a zero's way through ptxas 13.0's subroutines for sm_90.
"""

from collections.abc import Iterable

import numpy as np

from dse.trace.records import SlowPath
from dse.workload.record import Mix, Path

_PREDICATE_CYCLES = 13  # from a comparison to the branch that reads it


def _cost(instructions: int, fp64: int, tests: int, jumps: int) -> tuple[Mix, Path]:
    arithmetic = instructions - tests - jumps
    mix = Mix(instructions=instructions, integer=arithmetic - fp64, fp64=fp64, branches=tests + jumps)
    waits = {"alu_waits": (arithmetic - fp64) / 2, "fp64_waits": fp64, "fixed_cycles": _PREDICATE_CYCLES * tests}
    return mix, Path(issues=instructions, taken_branches=jumps, own_product_share=0, **waits)


# By whether it is a root, and whether in double precision
_COSTS = {
    (False, False): _cost(instructions=33, fp64=0, tests=5, jumps=5),
    (False, True): _cost(instructions=62, fp64=12, tests=4, jumps=5),
    (True, False): _cost(instructions=10, fp64=0, tests=1, jumps=4),
    (True, True): _cost(instructions=14, fp64=2, tests=2, jumps=5),
}


def with_slow_paths(mix: Mix, path: Path, taken: Iterable[SlowPath]) -> tuple[Mix, Path]:
    for is_root, is_double, warps, on_path in taken:
        own_mix, own_path = _COSTS[is_root, is_double]
        mix = Mix(*(np.add(mix, warps * np.array(own_mix))).tolist())
        path = Path(*(np.add(path, on_path * np.array(own_path))).tolist())
    return mix, path
