"""The retention model, given a traced launch, against a simulated cache that is given every address of that launch."""

import numpy as np
import pytest

from dse.model.retention import LINES, Room, Users, misses, tabulate
from dse.spec.launch import Buffer
from dse.workload.record import stack
from tests.model import lru
from tests.trace.predicted import predicted
from tests.trace.probes import stored

BLOCKS, THREADS, SMS, RESIDENT = 256, 64, 4, 16
ELEMENTS, POOL = 1 << 20, 1 << 15

block, step, lane = np.ogrid[:BLOCKS, :128, :THREADS]
thread = block * THREADS + lane
in_order = step * BLOCKS * THREADS + thread
tiles = ((np.where(step % 2, 16 + block % 16, block // 16) * 16 + step // 2) * THREADS + lane)[:, :32]
INDEX = np.random.default_rng(0).integers(0, POOL, 4 * BLOCKS * THREADS, np.int32)
# The elements that each kernel of caches.cu loads, by [block, step, thread]. A second buffer lies after the first.
PATTERNS = {
    "streaming": in_order[:, :8],
    "cyclic": (block * 32 + step % 32) * THREADS + lane,
    "stencil": 1024 + thread + np.array([-1024, -1, 0, 1, 1024])[:, None],
    "tiles": tiles,
    "tiles_by_turns": tiles,
    "gather": np.stack([ELEMENTS + in_order[:, :4], INDEX[in_order[:, :4]]], axis=2).reshape(BLOCKS, 8, THREADS),
    "rows": (thread * 32 + step)[:, :32],
}


def traced(kernel, folder):
    more = {"gather": [stored(folder, INDEX, "i32")], "tiles": [Buffer("f32", ELEMENTS)]}.get(kernel, [])
    buffers = Buffer("f32", POOL if kernel == "gather" else ELEMENTS), Buffer("f32", BLOCKS * THREADS), *more
    return stack([predicted("caches.cu", kernel, *buffers, grid=BLOCKS, block=THREADS).built.workload])


def modelled(work, lines, caches, warm=False):
    """The lines that the whole launch's loads miss, with no allowance for uneven sets. Stores pass the cache by."""
    loads = (work.streams.load_lines[..., 0] > 0).astype(np.float32)
    users, room = Users(RESIDENT / caches, BLOCKS / caches, caches), Room(lines, warm, 1, 0.87, 1.15)
    tables = tabulate(work.streams, work.shape.blocks)
    return BLOCKS * misses(tables, np.zeros(1, np.int64), loads.T, users, room, LINES + 1)[LINES].sum()


def simulated(kernel, lines, caches, warm=False):
    missed = 0
    for first in range(caches):
        cache, asked = lru.Cache(lines), lru.requests(4 * PATTERNS[kernel][first::caches], RESIDENT // caches)
        if warm:
            cache.misses(asked)
        missed += cache.misses(asked)
    return missed


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    return {kernel: traced(kernel, tmp_path_factory.mktemp(kernel)) for kernel in PATTERNS}


def test_the_simulator_evicts_the_least_recently_used():
    assert lru.Cache(2, ways=2).misses([1, 2, 1, 3, 1, 2]) == 4
    assert lru.Cache(16).misses([*range(16)] * 3) == 16
    assert lru.Cache(16).misses([*range(17)] * 3) == 51


@pytest.mark.parametrize("kernel", PATTERNS)
def test_both_are_asked_for_the_same_lines(workloads, kernel):
    asked = BLOCKS * workloads[kernel].streams.load_lines[..., 0].sum()
    assert asked == pytest.approx(len(lru.requests(4 * PATTERNS[kernel], RESIDENT)), rel=0.01)


def wrong(*case, reason):
    return pytest.param(*case, marks=pytest.mark.xfail(reason=reason, strict=True))


# With the lines of each cache. A wave of `cyclic` or `rows` uses 1,024 in all; at just that size LRU has a cliff.
CASES = [
    *(("streaming", lines, caches) for lines in (64, 8192) for caches in (1, SMS)),
    *(
        (kernel, lines // caches, caches)
        for kernel in ("cyclic", "rows")
        for lines in (512, 2048)
        for caches in (1, SMS)
    ),
    *(("gather", lines, caches) for lines in (64, 256, 512, 2048) for caches in (1, SMS)),
    *(("stencil", lines, 1) for lines in (32, 128, 1024)),
    *(("tiles", lines, SMS) for lines in (64, 512)),
    ("tiles_by_turns", 512, SMS),
    wrong("stencil", 256, SMS, reason="blocks are taken to reach SMs at random, but these come in turn"),
    wrong("tiles", 64, 1, reason="the trace's footprint of the grid is a third of the real one, and caps a wave's"),
    wrong("tiles", 256, 1, reason="the same, so the wave seems to fit"),
    wrong("tiles", 2048, 1, reason="the same, so there are fewer misses than lines"),
    wrong("tiles_by_turns", 128, SMS, reason="the trace has neighbours share all of their lines, and they share half"),
]


@pytest.mark.parametrize(("kernel", "lines", "caches"), CASES)
def test_misses(workloads, kernel, lines, caches):
    assert modelled(workloads[kernel], lines, caches) == pytest.approx(simulated(kernel, lines, caches), rel=0.2)


@pytest.mark.parametrize(
    ("kernel", "lines"),
    [
        *(("streaming", lines) for lines in (2048, 8192)),
        *(("cyclic", lines) for lines in (8192, 32768)),
        *(("gather", lines) for lines in (512, 4096)),
        *(("stencil", lines) for lines in (256, 1024)),
        ("tiles", 2048),
        wrong("gather", 2048, reason="the pool stays from the launch before, though the indices pass through"),
    ],
)
def test_misses_when_the_launch_repeats(workloads, kernel, lines):
    expected = simulated(kernel, lines, 1, warm=True)
    assert modelled(workloads[kernel], lines, 1, warm=True) == pytest.approx(expected, rel=0.2)
