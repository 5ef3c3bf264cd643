"""From a launch to its trace."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from dse.ptx import Instruction, Module
from dse.ptx import codes as c
from dse.ptx.lowering.functions import describe
from dse.ptx.lowering.program import Program, lower
from dse.spec.launch import Launch
from dse.trace import sampling
from dse.trace.activity import follow
from dse.trace.interpreter import state as s
from dse.trace.records import BlockSample, Idle, Note, Retry, Trace
from dse.trace.runner import Runner
from dse.trace.signals import with_rings
from dse.workload.record import WARP_THREADS

_PROGRAMS: WeakKeyDictionary[Module, dict[tuple[str, sampling.Grid], Program]] = WeakKeyDictionary()
_LAST_TICKET_FACTOR = 1.5  # of the others' paths; a straggler's own share of the usual work is counted twice
_RUNTIME = {
    "vprintf": "the time that printf takes is not modelled",
    "malloc": "the time that malloc takes is rough",
}
_UNWRITTEN = (
    "a branch or an address depends on shared memory that its own block has not filled; it is taken to hold zeros"
)


def trace_launch(module: Module, entry: str, launch: Launch) -> Trace:
    """Raises UnsupportedError on what cannot be executed, and InputError on arguments that don't fit the entry.

    An entry is lowered once for as long as its module lives.
    """
    programs = _PROGRAMS.setdefault(module, {})
    if (entry, launch.cluster) not in programs:
        function = module.entries[entry]
        function = replace(function, directives={"reqnctapercluster": launch.cluster} | function.directives)
        programs[entry, launch.cluster] = lower(module, function)
    program = programs[entry, launch.cluster]
    runner = Runner(program, launch)
    census = sampling.take_census(runner, launch.grid)
    stragglers = sampling.are_stragglers(census.outcomes["path"], census.sampled)
    longest = census.indices[census.outcomes["path"].argmax()]
    is_last = tuple(longest + 1) == launch.grid
    if is_last and program.operations["in_step"].any():  # what it does with the last ticket overlaps nothing
        stragglers = sampling.are_stragglers(census.outcomes["path"], census.sampled, _LAST_TICKET_FACTOR)
    straggler = None
    if stragglers.any():
        totals, straggler = _trace_alone(runner, longest)
        on_path = [s.PATH, s.SPUN_CYCLES, s.SPUN_NS, s.SLEPT_NS]  # its own path is timed apart
        census.means[:, on_path] = np.maximum(0, census.means - totals / np.prod(launch.grid))[:, on_path]
    runner.state["search_effort"] = 0
    samples = sampling.take_samples(runner, census.candidates)
    neighbours = sampling.take_neighbours(runner, samples[0].index, launch.grid)
    sampling.check_bounds(runner, launch.grid)
    run = sampling.take_run(runner, samples[0], launch.grid)
    trace = _trace(runner, census, launch.grid, samples)
    trace = replace(trace, companions=sampling.take_companions(runner, samples[0].index, launch.grid, census))
    trace = replace(trace, crowds=sampling.take_crowds(runner, samples[0], neighbours, launch.grid))
    ran = (instruction for instruction, count in zip(program.instructions, trace.warp_counts, strict=True) if count)
    runner.caveats += filter(None, map(_caveat, ran))
    if runner.is_steered_by(c.SHARED) and _of_kind(program, c.SIGNAL).any():
        runner.caveats.append(_UNWRITTEN)
    warnings = runner.warnings()
    activity, slow_paths = follow(runner, samples[0], census.means)
    trace = replace(
        trace, activity=activity, slow_paths=slow_paths, straggler_is_last=is_last and straggler is not None
    )
    return replace(trace, neighbours=neighbours, run=run, warnings=warnings, stragglers=stragglers, straggler=straggler)


def _trace_alone(runner: Runner, index: np.ndarray) -> tuple[np.ndarray, Trace]:
    one = runner.count(index[np.newaxis])
    sample = replace(runner.sample(index), index=(0, 0, 0))
    trace = _trace(runner, sampling.Census(one.totals, one.indices, one.outcomes, one.indices), (1, 1, 1), (sample,))
    runner.reached[:] = runner.requests[:] = runner.noted[:] = 0
    return one.totals, trace


def _trace(runner: Runner, census: sampling.Census, grid: sampling.Grid, samples: tuple[BlockSample, ...]) -> Trace:
    program = runner.program
    homes = program.instruction_blocks
    counts = (census.means[homes] * (homes >= 0)[:, np.newaxis]).T.copy()
    ends_block = np.append(homes[1:] != homes[:-1], True)[: len(homes)]
    entering = census.means[program.loops["header"], s.LANES] - census.means[program.loops["latch"], s.LANES]
    trace = Trace(
        grid=grid,
        ptx_lines=np.array([instruction.line for instruction in program.instructions]),
        opcodes=tuple(instruction.opcode for instruction in program.instructions),
        source_lines=tuple(instruction.source for instruction in program.instructions),
        warp_counts=counts[s.WARPS],
        request_counts=counts[s.WARPS] * _requests_per_run(runner),
        lane_counts=counts[s.LANES],
        path_counts=counts[s.PATH],
        taken_counts=counts[s.TAKEN] * ends_block,
        divergent_counts=counts[s.DIVERGENT] * ends_block,
        block_work=sampling.without_chance(census, "work"),
        block_paths=sampling.without_chance(census, "path"),
        last_shortfalls=census.outcomes["last_shortfall"],
        sampled_blocks=census.sampled or len(census.outcomes),
        buffer_bytes=runner.buffer_bytes(),
        samples=samples,
        texture_shapes=runner.texture_shapes(),
        match_values=runner.state["matched_values"] / runner.state["matches"] if runner.state["matches"] else 1.0,
        notes=_notes(runner, counts[s.WARPS]),
        retries=tuple(Retry(instruction, kind, entering[loop]) for instruction, kind, loop in program.retries),
        heap_calls=[at for at, instruction in enumerate(program.instructions) if _calls(instruction, "malloc")],
        frees=[at for at, instruction in enumerate(program.instructions) if _calls(instruction, "free")],
        awaiting=_awaiting(runner),
        look_back_blocks=_look_back_blocks(program, census.means[:, s.WARPS]),
        idle=Idle(*census.means[0, s.SPUN_CYCLES :].tolist()),
    )
    return with_rings(trace)


def _awaiting(runner: Runner) -> dict[int, bool]:
    loops, homes = runner.program.loops, runner.program.instruction_blocks
    return {
        at: bool(loop["parent"] >= 0 and loops["looks_back"][loop["parent"]])
        for loop in loops[loops["idles"] | runner.loops.progress["ever_released"]]
        for at in np.flatnonzero((loop["header"] <= homes) & (homes <= loop["latch"])).tolist()
    }


def _look_back_blocks(program: Program, runs: np.ndarray) -> int:
    """The loop itself need not have run: its first turn is often written out, and the flags may be set already."""
    loops = program.loops[program.loops["looks_back"] & program.loops["answered"] & program.loops["probes"]]
    polls = np.cumsum(np.append(0, program.operations["polls"] & (program.operations["code"] == c.LOAD_VALUE)))
    has_poll = polls[program.blocks["end_operation"]] > polls[program.blocks["first_operation"]]
    if not (len(loops) and runs[has_poll].any()):
        return 0
    return WARP_THREADS if loops["votes"].all() else 1


def _caveat(instruction: Instruction) -> str | None:
    """For an instruction that runs, and whose effect on the time is not modelled."""
    if "prefetch" in instruction.opcode and "tensormap" not in instruction.modifiers:
        return f"what its prefetches save is not modelled ({describe(instruction)})"
    if instruction.opcode.startswith("tcgen05.mma"):
        return "the time of Blackwell's products follows from published rates, and was never compared with a card"
    return next(
        (f"{text} ({describe(instruction)})" for name, text in _RUNTIME.items() if _calls(instruction, name)), None
    )


def _calls(instruction: Instruction, function: str) -> bool:
    return instruction.base == "call" and function in instruction.operands


def _of_kind(program: Program, *kinds: int) -> np.ndarray:
    """For each site."""
    operations, found = program.operations, np.zeros(len(program.site_instructions), bool)
    found[operations["site"][(operations["code"] == c.ACCESS) & np.isin(operations["mode"], kinds)]] = True
    return found


def _notes(runner: Runner, warp_counts: np.ndarray) -> dict[int, Note]:
    notes = {}
    for site in np.flatnonzero(_of_kind(runner.program, c.NOTE) & (runner.requests > 0)):
        instruction, requests = runner.program.site_instructions[site], runner.requests[site]
        starts = float(warp_counts[instruction] * requests / runner.reached[site])
        notes[runner.program.instructions[instruction].line] = Note(
            starts, (*(runner.noted[site] / requests).tolist(),)
        )
    return notes


def _requests_per_run(runner: Runner) -> np.ndarray:
    """For each instruction, the requests of a sampled warp that reaches it: a guard makes fewer, and a tile more."""
    seen = (runner.reached > 0) & ~_of_kind(runner.program, c.NOTE, c.SIGNAL)
    owners, instructions = runner.program.site_instructions[seen], len(runner.program.instructions)
    requests = np.bincount(owners, runner.requests[seen] / runner.reached[seen], instructions)
    return np.where(np.bincount(owners, minlength=instructions) > 0, requests, 1)
