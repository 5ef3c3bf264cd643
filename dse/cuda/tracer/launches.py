"""From a launch to its trace."""

from weakref import WeakKeyDictionary

import numpy as np

from dse.cuda.ptx import Module
from dse.cuda.records import Trace
from dse.cuda.tracer import sampling
from dse.cuda.tracer.interpreter import state as s
from dse.cuda.tracer.lowering.program import Program, lower
from dse.cuda.tracer.runner import Runner
from dse.spec.launch import Launch

_PROGRAMS: WeakKeyDictionary[Module, dict[str, Program]] = WeakKeyDictionary()


def trace_launch(module: Module, entry: str, launch: Launch) -> Trace:
    """Raises UnsupportedError on what cannot be executed, and InputError on arguments that don't fit the entry.

    An entry is lowered once for as long as its module lives.
    """
    programs = _PROGRAMS.setdefault(module, {})
    if entry not in programs:
        programs[entry] = lower(module, module.entries[entry])
    program = programs[entry]
    runner = Runner(program, launch)
    census = sampling.take_census(runner, launch.grid)
    samples = sampling.take_samples(runner, census.candidates)
    neighbours = sampling.take_neighbours(runner, samples[0].index, launch.grid)
    sampling.check_bounds(runner, launch.grid)
    run = sampling.take_run(runner, samples[0], launch.grid)

    homes = program.instruction_blocks
    counts = (census.means[homes] * (homes >= 0)[:, np.newaxis]).T.copy()
    ends_block = np.append(homes[1:] != homes[:-1], True)[: len(homes)]
    return Trace(
        grid=launch.grid,
        ptx_lines=np.array([instruction.line for instruction in program.instructions]),
        opcodes=tuple(instruction.opcode for instruction in program.instructions),
        source_lines=tuple(instruction.source for instruction in program.instructions),
        warp_counts=counts[s.WARPS],
        request_counts=counts[s.WARPS] * _requests_per_run(runner),
        lane_counts=counts[s.LANES],
        path_counts=counts[s.PATH],
        taken_counts=counts[s.TAKEN] * ends_block,
        divergent_counts=counts[s.DIVERGENT] * ends_block,
        block_work=census.outcomes["work"],
        block_paths=census.outcomes["path"],
        last_shortfalls=census.outcomes["last_shortfall"],
        last_spreads=census.outcomes["last_spread"],
        buffer_bytes=runner.buffer_bytes(),
        samples=samples,
        neighbours=neighbours,
        warnings=runner.warnings(),
        texture_shapes=runner.texture_shapes(),
        run=run,
        match_values=runner.state["matched_values"] / runner.state["matches"] if runner.state["matches"] else 1.0,
    )


def _requests_per_run(runner: Runner) -> np.ndarray:
    """For each instruction, the requests of a sampled warp that reaches it: a guard makes fewer, and a tile more."""
    seen = runner.reached > 0
    owners, instructions = runner.program.site_instructions[seen], len(runner.program.instructions)
    requests = np.bincount(owners, runner.requests[seen] / runner.reached[seen], instructions)
    return np.where(np.bincount(owners, minlength=instructions) > 0, requests, 1)
