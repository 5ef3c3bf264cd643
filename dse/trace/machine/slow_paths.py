"""What only some values run: a zero's subroutine in a division or a root, and the turns of groups of lanes.

The counts are those of a zero's way through ptxas 13.0's subroutines for sm_90.
"""

import numpy as np

from dse.ptx.lowering.collectives import MASKED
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
_TURN_INSTRUCTIONS = 5  # round a collective that one group of lanes does while the others wait
_FIRST_WITH_MASKS = 70


def with_slow_paths(mix: Mix, path: Path, trace: Trace) -> tuple[Mix, Path]:
    for is_root, is_double, warps, on_path in trace.slow_paths:
        own_mix, own_path = _COSTS[is_root, is_double]
        mix = Mix(*(np.add(mix, warps * np.array(own_mix))).tolist())
        path = Path(*(np.add(path, on_path * np.array(own_path))).tolist())
    return mix, path


def with_groups(mix: Mix, path: Path, trace: Trace, machine_matches: float, cc: int) -> tuple[Mix, Path]:
    """Where a warp's lanes have different masks, their groups take turns to vote, to match and to reduce.

    They shuffle and meet together, but only after a match of their masks, which ptxas adds.
    """
    masked = np.flatnonzero(trace.matching(MASKED) & (trace.warp_counts > 0)) if trace.notes else ()
    at = [each for each in masked if trace.ptx_lines[each] in trace.notes]
    if not at or cc < _FIRST_WITH_MASKS:
        return mix, path
    warps, on_path = trace.warp_counts[at], trace.path_counts[at]
    further_groups = np.maximum(0, np.array([trace.notes[line].starts for line in trace.ptx_lines[at]]) / warps - 1)
    takes_turns = trace.matching("^(vote|match|redux)")[at]
    turns = takes_turns * (further_groups + np.minimum(1, further_groups))  # the first group's too, if it has rivals
    waits = turns * trace.matching("^(match|redux)")[at]
    added_matches = max(0.0, machine_matches - trace.warp_counts[trace.matching("^match")].sum())
    masks = added_matches * further_groups * ~takes_turns / max(warps @ ~takes_turns, 1e-9)
    return mix._replace(
        instructions=mix.instructions + _TURN_INSTRUCTIONS * float(warps @ turns),
        group_turns=float(warps @ turns),
        matched_values=float(warps @ masks),
    ), path._replace(
        issues=path.issues + _TURN_INSTRUCTIONS * float(on_path @ turns),
        group_turns=float(on_path @ turns),
        shared_waits=path.shared_waits + float(on_path @ waits),
        matched_values=float(on_path @ masks),
    )
