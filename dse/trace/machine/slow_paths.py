"""Machine code that only some values run: a zero's subroutine in a division or a root, and a reduction's turns.

The counts are those of a zero's way through ptxas 13.0's subroutines for sm_90.
"""

from collections.abc import Collection, Mapping

import numpy as np

from dse.ptx import Instruction
from dse.trace.records import Trace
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
# Groups of lanes take turns at a reduction. These are an H100's counts and cycles in `trade_bars` of the corpus.
_TURN = Mix(instructions=5, integer=1, warp_reductions=1), Path(issues=5, fixed_cycles=110, own_product_share=0)


def with_slow_paths(mix: Mix, path: Path, trace: Trace, instructions: Mapping[int, Instruction]) -> tuple[Mix, Path]:
    taken = [(_COSTS[is_root, is_double], warps, on_path) for is_root, is_double, warps, on_path in trace.slow_paths]
    if further_groups := trace.match_values - 1:
        grouped = np.isin(trace.ptx_lines, _grouped_reductions(instructions.values()))
        warps, on_path = (further_groups * counts[grouped].sum() for counts in (trace.warp_counts, trace.path_counts))
        taken.append((_TURN, warps, on_path))
    for (own_mix, own_path), warps, on_path in taken:
        mix = Mix(*(np.add(mix, warps * np.array(own_mix))).tolist())
        path = Path(*(np.add(path, on_path * np.array(own_path))).tolist())
    return mix, path


def _grouped_reductions(code: Collection[Instruction]) -> list[int]:
    """Those whose mask is no constant are taken to be among the lanes that a match has grouped."""
    constants = {each.operands[0] for each in code if each.base == "mov" and isinstance(each.operands[1], int)}
    masks = {each.line: each.operands[-1] for each in code if each.base == "redux"}
    return [line for line, mask in masks.items() if isinstance(mask, str) and mask not in constants]
