"""What the tracer and the reader of machine code hand to the summary."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dse.workload.record import Mix, Path, Requests

GLOBAL_SPACE, SHARED_SPACE, LOCAL_SPACE, CONSTANT_SPACE, TEXTURE_SPACE = range(5)

# A global or texture address is `(buffer + 1) << BUFFER_SHIFT` plus the offset. Other spaces have plain offsets.
BUFFER_SHIFT = 40


class Accesses(NamedTuple):
    """The memory requests of one block, a row for each, with its warps in step.

    A `cp.async` is a global load and a shared store. `ldmatrix` and `wmma` are the plain accesses that they amount to.
    A bulk copy is only its global side, with a sector for each lane.
    """

    instruction: np.ndarray  # int32
    space: np.ndarray  # int8, after generic addresses are resolved
    kind: np.ndarray  # int8
    word_bytes: np.ndarray  # int8, of one lane
    warp: np.ndarray  # int8
    step: np.ndarray  # int32; the requests that the warps make at one instruction at one time share a step
    weight: np.ndarray  # float64: the requests that this one stands for; 0 if it only warms up a sample of a loop
    clock: np.ndarray  # float64: the block's global, local and texture requests so far, skipped ones too
    mask: np.ndarray  # uint32: the active lanes
    addresses: np.ndarray  # int64[rows, 32]


@dataclass(frozen=True)
class BlockSample:
    index: tuple[int, int, int]
    accesses: Accesses
    effort: int = 0


class Retry(NamedTuple):
    """An atomic in a loop that tries it again."""

    instruction: int
    kind: int
    updates: float  # lanes that come to that loop


class Note(NamedTuple):
    """Of an instruction that starts another unit's work. A copy's value is its bytes; a product's, M / 16 and N / 8.

    A collective whose mask is no constant starts once for each group of lanes. The value of `malloc` is its bytes.
    """

    starts: float  # by the mean block
    values: tuple[float, float]  # their means


class Ring(NamedTuple):
    """The `mbarrier`s that one instruction waits on in turn, and the copies or products that signal them."""

    lines: tuple[int, ...]  # of the PTX
    stages: int
    ahead: int  # of the others, those that have been started when one is waited for
    by_other_warps: bool  # producers, which run as far ahead as the ring lets them


class Idle(NamedTuple):
    """How long the slowest warp does nothing but let time pass."""

    spun_cycles: float = 0.0
    spun_ns: float = 0.0
    slept_ns: float = 0.0


class SlowPath(NamedTuple):
    """A division of zero, or its root."""

    is_root: bool
    is_double: bool
    warps: float  # that take it
    on_path: float  # the times that the slowest warp does


@dataclass(frozen=True)
class Crowd:
    """Blocks that are spread evenly over a stretch of the grid, in launch order."""

    count: int
    stretch: float
    block: np.ndarray  # of each request, from 0
    accesses: Accesses


class Run(NamedTuple):
    """How consecutive blocks begin: a row for each request."""

    block: np.ndarray
    instruction: np.ndarray
    address: np.ndarray  # of its lowest active lane


NO_RUN = Run(*np.zeros((3, 0), np.int64))


@dataclass(frozen=True)
class Trace:
    """A launch's PTX as executed. Arrays have one entry for each instruction, and counts are means over the grid."""

    ptx_lines: np.ndarray  # from 1
    opcodes: tuple[str, ...]  # with modifiers
    source_lines: tuple[tuple[str, int], ...]  # in the user's own file where it was inlined there
    warp_counts: np.ndarray  # warps that reached it, whatever its guard said
    request_counts: np.ndarray  # the rows of `Accesses` that it makes: several for a matrix, none under a false guard
    lane_counts: np.ndarray
    path_counts: np.ndarray  # by the warp that did most between each pair of barriers
    taken_counts: np.ndarray  # warps in which some lane took the branch
    divergent_counts: np.ndarray  # warps that the branch split
    block_work: np.ndarray  # warp instructions of each block that was counted
    block_paths: np.ndarray  # the work of their slowest warps
    last_shortfalls: np.ndarray  # of that, what their mean warps lack after the last barrier
    sampled_blocks: int  # the first so many of those stand for the grid; the rest were picked, and are often odd
    grid: tuple[int, int, int]
    buffer_bytes: tuple[int, ...]
    samples: tuple[BlockSample, ...]  # spread over the blocks that do work; the first is a typical one
    neighbours: tuple[BlockSample, ...] = ()  # of the first sample, one along each grid axis: each site's first step
    warnings: tuple[str, ...] = ()
    texture_shapes: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by buffer, in texels, the width first
    run: Run = NO_RUN  # if the block's index is divided or looked up
    companions: tuple[BlockSample, ...] = ()  # if data steers it: blocks that may share an SM with the first sample
    crowds: tuple[Crowd, ...] = ()  # if it gathers or scatters: from consecutive blocks to some of the whole grid
    match_values: float = 1.0  # the distinct values in a warp at a `match`, on average
    notes: dict[int, Note] = field(default_factory=dict)  # by line of the PTX
    rings: dict[int, Ring] = field(default_factory=dict)  # by the line of the wait
    retries: tuple[Retry, ...] = ()
    idle: Idle = Idle()  # noqa: RUF009
    stragglers: np.ndarray | None = None  # which of the counted blocks are rare and far longer than the rest
    straggler: "Trace | None" = None  # the longest of those, as a grid of its own
    straggler_is_last: bool = False
    heap_calls: list[int] = field(default_factory=list)  # the instructions that call `malloc`
    frees: list[int] = field(default_factory=list)
    # The instructions of loops that wait for other blocks, and whether the loop looks back over several
    awaiting: dict[int, bool] = field(default_factory=dict)
    look_back_blocks: int = 0  # earlier ones that a block looks at in one turn, if it looks back
    activity: dict[str, float] = field(default_factory=dict)  # fields of the shape
    slow_paths: tuple[SlowPath, ...] = ()

    def matching(self, pattern: str) -> np.ndarray:
        """Whether each instruction's opcode has this regular expression in it."""
        distinct, which = self._distinct_opcodes
        return np.array([bool(re.search(pattern, opcode)) for opcode in distinct], bool)[which]

    @cached_property
    def _distinct_opcodes(self) -> tuple[list[str], np.ndarray]:
        numbers: dict[str, int] = {}
        which = [numbers.setdefault(opcode, len(numbers)) for opcode in self.opcodes]
        return list(numbers), np.array(which, np.int64)


class Round(NamedTuple):
    """Loads that the slowest warp has in flight together."""

    times: float
    ptx_lines: tuple[int, ...]  # one for each load; 0 for a spill


class SharedAccess(NamedTuple):
    """A shared-memory instruction of the machine code, which may be several of the PTX merged."""

    ptx_line: int
    word_bytes: int
    requests: float
    store: bool


@dataclass(frozen=True)
class Execution:
    """A launch's machine code as executed by the mean block."""

    mix: Mix
    path: Path
    chain_cycles: float  # of that path, at its generation's usual latencies and with every load a hit in L1
    hit_cycles: float  # of one such hit
    rounds: tuple[Round, ...]
    shared: tuple[SharedAccess, ...]
    spill_loads: float  # in 4-byte words for each lane, times the warps that run them
    spill_stores: float
    spill_bytes: int  # of one thread's stack
    constant_loads: tuple[tuple[int, float], ...]  # lines of the PTX and requests; separate instructions, not operands
    argument_loads: float = 0.0  # the same of the kernel's own arguments
    constant_uniform_loads: float = 0.0  # by an index in a uniform register
    generic: tuple[SharedAccess, ...] = ()  # loads and stores that may reach any space
    global_loads: float = 0.0  # fewer than the PTX's where ptxas saw that two load the same word
    local_requests: float = 0.0  # but for spills, and with the generic ones
    bypassing_loads: float = 0.0  # copies that go from L2 straight to shared memory
    fetching_atomics: float = 0.0  # global ones whose result is used
    idle_requests: float = 0.0  # memory instructions issued with every lane predicated off
    hot_spill_bytes: int = 0  # of the stack, those that spills inside loops touch
    slack_cycles: tuple[float, ...] = ()  # for each round, the work that overlaps its wait beyond a hit in L1
    shared_increments: float = 0.0  # shared atomics that add one, in which lanes on one address merge
    hot_code_bytes: float = 0.0  # the outermost loop around an instruction, or all that runs; a mean over executions
    copies: Requests = Requests()  # noqa: RUF009 (what asynchronous copies and other blocks' shared memory add)
    merged_atomic_lines: frozenset[int] = frozenset()  # of the PTX: a warp sums its lanes, and one lane does the atomic
