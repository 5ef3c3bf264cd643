"""How many combinations of launches tuning tries, and so how many GPUs it can take at a time."""

import logging
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from dse.analysis.jobs import Job, Program
from dse.analysis.selection import Region, Selection

# Where kernels cannot be tuned one by one, this many combinations are tried for each problem and GPU.
MOST_COMBINATIONS = 4096


def regions(selection: Selection, jobs: Sequence[Job], best: int = 1, beside: int = 0) -> Iterator[Region]:
    """Pieces of the GPUs in which any of these jobs can be tuned in bounded memory, with `beside` more rows a GPU."""
    return selection.regions(beside + max(_rows_per_gpu(program, best) for job in jobs for program in job.programs))


def tried_depth(program: Program) -> int:
    """How many launches of each kernel are tried with the other kernels'."""
    return 1 if program.is_separable else affordable_depth(program)


def affordable_depth(program: Program) -> int:
    """The most launches of each kernel whose combinations stay within the limit."""
    choices = _choices(program)
    depths = range(1, max(choices) + 1)
    depth = bisect_right(depths, MOST_COMBINATIONS, key=lambda depth: _combinations(program, depth))
    if depth < max(choices):
        _warn_once(
            f"program {program.name} passes the limit of {MOST_COMBINATIONS:,} combinations of launches, "
            f"so only each kernel's best {depth} are tried together"
        )
    return depth


def _choices(program: Program) -> list[int]:
    return [-(-len(kernel.launches) // len(kernel.problems)) for kernel in program.kernels]


def _combinations(program: Program, depth: int) -> int:
    return math.prod(min(count, depth) for count in _choices(program))


def _rows_per_gpu(program: Program, best: int) -> int:
    """A generous guess at the rows that tuning holds at once."""
    launches = max(len(kernel.launches) for kernel in program.kernels)
    problems = max(len(kernel.problems) for kernel in program.kernels)
    shortlisted = launches if program.tied else min(launches, problems * best)
    return shortlisted * program.width * _combinations(program, tried_depth(program))


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("dse").warning(message)
