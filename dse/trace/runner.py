"""One launch, set up for the interpreter."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from dse.errors import UnsupportedError
from dse.ptx import codes as c
from dse.ptx.lowering.emitter import operation_table
from dse.ptx.lowering.functions import describe
from dse.ptx.lowering.program import Program
from dse.spec.launch import Buffer, Launch
from dse.trace.interpreter import state as s
from dse.trace.interpreter.logging import THINNED_ROWS
from dse.trace.interpreter.machine import run_blocks
from dse.trace.records import Accesses, BlockSample
from dse.trace.regions import Regions

_OVERLAY_WORDS = 1 << 19  # half may be used
_FOLLOWED_WORDS, _FOLLOWED_EFFORT = 1 << 16, 400_000
_GROUPS = 4096
_NO_LIMIT = 1 << 62


class Counted(NamedTuple):
    indices: np.ndarray
    outcomes: np.ndarray  # `state.OUTCOME`
    totals: np.ndarray  # over these blocks: [basic block, counter]


class Runner:
    def __init__(self, program: Program, launch: Launch) -> None:
        threads = math.prod(launch.block)
        if threads > s.MAX_LANES:
            raise UnsupportedError(f"a block of {threads} threads passes the limit of {s.MAX_LANES}")
        self.program, self.launch, self.regions = program, launch, Regions(program, launch)
        warps = -(-threads // 32)
        lanes = 32 * warps
        self.states = np.zeros(1, s.STATE)
        self.state = self.states[0]
        self.state["warps"], self.state["frame_bytes"] = warps, program.frame_bytes
        self.state["blocks"] = min(math.prod(launch.grid), _NO_LIMIT)

        table, self.buffers = self.regions.table()
        fills = self.regions.contents
        overlay = np.zeros(_OVERLAY_WORDS if program.stores_steer else 1, s.WORD)
        fill_registers = _rows(fills.registers, lanes, fills.constants)
        self.memory = s.Memory(table, operation_table(fills.operations), fill_registers, overlay)
        self.registers = _registers(program, launch, lanes)
        self.loops = s.Loops(program.loops, program.tracked, np.zeros(len(program.loops), s.PROGRESS))
        self.loops.progress["weight"] = 1
        frames = np.zeros(s.MAX_DEPTH, s.FRAME)
        frames["weight"] = 1
        saved = int((program.blocks["end_saved"] - program.blocks["first_saved"]).max())
        stack = np.empty((saved * s.MAX_DEPTH, lanes), np.int64)
        self.flow = s.Flow(program.blocks, program.targets, np.empty(_GROUPS, s.GROUP), frames, stack)
        self.path = np.zeros(len(program.blocks), s.PATH_ENTRY)

        sites = np.zeros(len(program.site_instructions), s.SITE)
        capacity = THINNED_ROWS + 4 * warps * (len(sites) + 1)
        self.log = s.Log(sites, np.empty(capacity, s.ROW), np.empty((capacity, 32), np.int64), np.zeros(0, s.TOGGLES))
        self.reached, self.requests = np.zeros((2, len(sites)))  # each site's warps, and those that passed its guard
        self.noted = np.zeros((len(sites), 2))
        self.effort = 0
        self.caveats: list[str] = []

    def _run(self, mode: int, indices: np.ndarray, budget: int) -> Counted:
        self.state["mode"] = mode
        counts = s.Counts(np.zeros((len(self.path), s.COUNTERS)), self.path)
        outcomes = np.zeros(len(indices), s.OUTCOME)
        done = run_blocks(
            self.states, self.program.operations, self.flow, self.loops, self.registers, self.memory,
            self.log, counts, np.array(indices, np.int64, order="C"), outcomes, budget,
        )  # fmt: skip
        if self.state["status"] != s.RUNNING:
            raise UnsupportedError(self._failure())
        self.effort += int(outcomes["effort"].sum())
        return Counted(indices[:done], outcomes[:done], counts.totals)

    def count(self, indices: np.ndarray, budget: int = _NO_LIMIT) -> Counted:
        """Counts as many of these blocks as the budget of effort allows."""
        kinds = list(map(tuple, (indices * self.program.steering_axes).tolist()))
        if budget <= 0 or 2 * len(set(kinds)) >= len(kinds):
            return self._run(s.COUNTING, indices, budget)
        # Blocks that differ only along axes that steer nothing count the same. Each is charged as if it had run.
        known: dict[tuple[int, ...], Counted] = {}
        counted, start = list[Counted](), self.effort
        for at, kind in enumerate(kinds):
            if at % 2 == 0 and self.effort - start >= budget:
                break
            if kind in known:
                self.effort += int(known[kind].outcomes["effort"][0])
            else:
                known[kind] = self._run(s.COUNTING, indices[at : at + 1], _NO_LIMIT)
            counted.append(known[kind])
        outcomes = np.frombuffer(bytearray().join(one.outcomes.data for one in counted), s.OUTCOME)
        return Counted(indices[: len(counted)], outcomes, np.sum([one.totals for one in counted], axis=0))

    def sample(self, index: np.ndarray, mode: int = s.LOGGING, last_step: int = 0) -> BlockSample:
        self.state["last_step"] = last_step
        sites = self.log.sites
        sites[:] = 0
        effort = int(self._run(mode, index[np.newaxis], _NO_LIMIT).outcomes["effort"][0])
        self.state["last_step"] = 0
        rows = self.log.rows[: self.state["rows"]]
        weight = rows["weight"].copy()
        if mode == s.LOGGING:
            weight *= (sites["requests"] / np.where(sites["logged"] > 0, sites["logged"], 1))[rows["site"]]
            self.reached += sites["reached"]
            self.requests += sites["requests"]
            self.noted += sites["noted"]
        accesses = Accesses(
            instruction=self.program.site_instructions[rows["site"]],
            weight=weight,
            addresses=self.log.addresses[: len(rows)].copy(),
            **{name: rows[name].copy() for name in ("space", "kind", "word_bytes", "warp", "step", "clock", "mask")},
        )
        x, y, z = index.tolist()
        return BlockSample((x, y, z), accesses, effort)

    def follow(self, index: tuple[int, int, int], toggles: np.ndarray) -> None:
        """Runs a block with all its operations, as far as a small budget goes. The runner is then used up."""
        whole = self.program.whole
        assert whole
        if not (self.regions.all[c.SHARED].bytes or (whole.blocks["ending"] == c.BARRIER).any()):
            self.state["warps"] = 1  # the others hand it nothing
        self.program, self.registers = whole, _registers(whole, self.launch, 32 * int(self.state["warps"]))
        self.flow, self.log = self.flow._replace(blocks=whole.blocks), self.log._replace(toggles=toggles)
        self.loops = self.loops._replace(facts=whole.loops, tracked=whole.tracked)
        if len(self.memory.overlay) < _FOLLOWED_WORDS:
            self.memory = self.memory._replace(overlay=np.zeros(_FOLLOWED_WORDS, s.WORD))
        self.state["last_effort"] = _FOLLOWED_EFFORT
        with contextlib.suppress(UnsupportedError):  # what ran before a trap still counts
            self._run(s.FOLLOWING, np.array([index]), _NO_LIMIT)

    def _failure(self) -> str:
        blocks, status = self.program.blocks, self.state["status"]
        chain = [self.state["block"], *self.flow.frames["caller"][self.state["depth"] : 0 : -1]]
        if status == s.TOO_DEEP:
            what = f"the recursion passes the limit of {s.MAX_DEPTH} calls"
        elif status == s.TRAPPED:
            what = (
                "an assert fails or a trap is reached"
                if blocks["ending"][chain[0]] == c.TRAP
                else "a jump leads nowhere"
            )
        else:
            headers = [self.program.loops["header"][loop] for loop in blocks["loop"][chain] if loop >= 0]
            what = f"a loop {'' if headers else 'of calls '}does not end within the limit of tracing"
            chain = headers + chain
        homes = self.program.instruction_blocks
        near = [self.program.instructions[at] for block in chain for at in np.flatnonzero(homes == block)[::-1]]
        culprit = next(
            (instruction for instruction in near if instruction.source[1]), (*near, *self.program.instructions)[0]
        )
        return f"{what}, with these arguments and buffer contents ({describe(culprit)})"

    def read_buffers(self) -> list[Buffer]:
        """Those whose values have been needed so far."""
        regions = zip(self.regions.all, self.memory.regions["read"], strict=True)
        return [region.buffer for region, read in regions if read and region.buffer]

    def buffer_bytes(self) -> tuple[int, ...]:
        """The heap and the addresses that lie nowhere take none of the launch's memory."""
        return tuple(self.regions.all[number].bytes if number >= c.FIRST_VARIABLE else 0 for number in self.buffers)

    def texture_shapes(self) -> dict[int, tuple[int, ...]]:
        shapes = (self.regions.all[number].shape for number in self.buffers)
        return {buffer: shape for buffer, shape in enumerate(shapes) if shape}

    def is_steered_by(self, region: int) -> bool:
        """Whether what it held before the launch has reached a branch or an address."""
        has_steered = self.state["steering_origins"] >> region % s.ORIGIN_BITS & 1
        return bool(has_steered and self.memory.regions[region]["read"])

    def warnings(self) -> tuple[str, ...]:
        found = list(self.regions.warnings)
        for number, (region, seen) in enumerate(zip(self.regions.all, self.memory.regions, strict=True)):
            if region.default and self.is_steered_by(number):
                found.append(f"{region.name} is {region.default}")
            if seen["overrun"] and region.name:
                found.append(f"the kernel reaches outside {region.name}, which has {region.bytes:,} bytes")
            elif seen["overrun"]:
                found.append("the kernel follows a pointer that leads into no buffer; is every pointer given one?")
        self.state["guessed"] &= bool(self.state["steering_origins"] & s.GUESSED)
        found += (text for flag, text in _CAVEATS.items() if self.state[flag])
        return tuple(f"{self.regions.kernel}: {text}" for text in dict.fromkeys(found + self.caveats))


_CAVEATS = {
    "stood_in": "the kernel waits for other blocks or threads; the time of that wait is rough",
    "guessed": "a branch or an address depends on a value that is not computed, such as a tensor-core result",
    "timed": "a loop ends by the clock or by something else; the clock is taken to count 8 for each instruction",
    "overlay_full": "a block stores more values that steer it than can be kept; the rest keep their old contents",
}


def _rows(count: int, lanes: int, constants: dict[int, int]) -> np.ndarray:
    rows = np.zeros((count, lanes), np.int64)
    rows[list(constants)] = np.array(list(constants.values()))[:, np.newaxis]
    return rows


def _registers(program: Program, launch: Launch, lanes: int) -> s.Registers:
    geometry = dict(enumerate((*launch.block, *launch.grid), c.THREADS_X))
    values = _rows(program.registers, lanes, program.constants | geometry | {c.DYNAMIC_SHARED: launch.dynamic_shared})
    uniform = np.ones(program.registers, bool)
    values[c.THREAD], uniform[c.THREAD] = np.arange(lanes), False
    for axis, extent in enumerate(launch.block):
        values[c.THREAD_X + axis] = values[c.THREAD] // math.prod(launch.block[:axis]) % extent
        uniform[c.THREAD_X + axis] = extent == 1
    return s.Registers(values, uniform, np.zeros(program.registers, np.int64), np.zeros((3, lanes)))
