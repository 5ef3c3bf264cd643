"""From the sampled blocks' addresses to the streams of a workload."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dse.ptx.codes import ATOMIC, READ_ONLY_LOAD, STORE
from dse.trace.records import BUFFER_SHIFT, LOCAL_SPACE, TEXTURE_SPACE, Accesses, BlockSample, Trace
from dse.trace.summary import crowds, sharing
from dse.trace.summary.ages import (
    ADJOINING,
    FETCHING,
    FOLLOWING,
    INTERRUPTED,
    LOAD_LINES,
    LOAD_PIECES,
    LOAD_SECTORS,
    REWRITTEN,
    STORE_LINES,
    STORE_SECTORS,
    WAITS,
    Loaded,
    reuse_ages,
)
from dse.trace.summary.groups import Groups, find_groups
from dse.trace.summary.joint_misses import Trips, find_trips
from dse.trace.summary.log import Log, active_lanes, total
from dse.trace.summary.overlap import runs_of_bytes
from dse.trace.summary.sharing import UNIT_BYTES, Footprint, Sharing
from dse.trace.summary.shifts import Key, Shift, find_shifts, joined
from dse.workload.record import (
    AGES,
    ATOMICS,
    FROM_POOL,
    FROM_WINDOW,
    GLOBAL,
    KNOTS,
    LINE_BYTES,
    LOCAL,
    PAGE_BYTES,
    READ_ONLY,
    SECTOR_BYTES,
    TEXTURE,
    Streams,
    block_footprint,
    empty_streams,
    older_than,
)
from dse.workload.tags import missing_passes

MOST_WARPS = 32
L1_SETS = 32
ADJACENT_INSTRUCTIONS = 3  # from one store to the next: room for an address or a conversion
PREDICATED_INSTRUCTIONS = 16  # a branch round fewer becomes predicates, and the assembler moves loads past it
# By a cache operator, or because it has to see what other SMs have written
PAST_L1 = r"\.(cg|cv|L1::no_allocate|volatile|mmio|gpu|sys|bulk)(\.|$)"
FEWEST_LAPS = 1.5
NEARLY_FILLED = 0.9  # of the sectors' bytes; samples cannot tell more from all
WHOLE_SHARE = 0.9  # of a block's first touches, those outside the trips that were skipped
NEAR_KNOT = 9  # what blocks within 256 of each other ask for reaches DRAM at about the same time


@dataclass(frozen=True)
class Locality:
    streams: Streams  # but for `waits` and `new_waits`, which need the machine code's rounds
    sharing: tuple[Sharing, ...]
    stream_of_site: np.ndarray
    wait_chances: np.ndarray  # by site and age: that one request has to wait for a miss
    real_miss_shares: np.ndarray  # by stream and age; the others are on data that a skipped trip had touched
    trips: Trips


class _Stream(NamedTuple):
    rows: np.ndarray  # of the log
    shift: Shift
    buffer_bytes: float
    curves: np.ndarray  # as `ages` numbers them
    footprints: dict[int, Footprint]  # by sample

    def first_touches(self) -> np.ndarray:
        return block_footprint(*self.curves[[LOAD_SECTORS, LOAD_PIECES, LOAD_LINES, STORE_SECTORS, STORE_LINES], -1])


def find_streams(trace: Trace, log: Log) -> Locality:
    in_step = log.sample * (1 + log.rows.step.max(initial=0).astype(np.int64)) + log.rows.step
    step_weights = log.rows.weight / np.bincount(in_step)[in_step]
    curves, first_touches, loaded = _reuse_in_blocks(trace, log, step_weights)
    # A buffer's sites are one stream if they take the same way and move alike.
    ways = _routes(log.rows.space[log.first_rows], log.rows.kind[log.first_rows])
    numbers: dict[Key, int] = {}
    keys = joined(trace, log, list(zip(log.buffers.tolist(), ways.tolist(), find_shifts(trace, log), strict=True)))
    stream_of_site = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)

    first_half = 2 * log.rows.warp <= log.rows.warp.max(initial=0)
    found, sharings = [], []
    for (buffer, way, shift), number in numbers.items():
        mine = stream_of_site[log.site] == number
        touches = ((sectors[own], rows[own]) for sectors, rows in first_touches for own in [mine.take(rows)])
        footprints = (Footprint(sectors, log.repeats[rows], first_half[rows]) for sectors, rows in touches)
        stream = _Stream(
            np.flatnonzero(mine),
            shift,
            (trace.buffer_bytes[buffer] if 0 <= buffer < len(trace.buffer_bytes) else 0) or np.inf,
            curves[stream_of_site == number].sum(axis=0),
            {sample: footprint for sample, footprint in enumerate(footprints) if footprint.weights.any()},
        )
        found.append(stream)
        sharings.append(_share(trace, log, stream) if way != LOCAL and stream.footprints else sharing.private())
    sharings = _within_buffers(found, sharings, [buffer for buffer, _, _ in numbers], float(np.prod(trace.grid)))

    uncached = trace.matching(PAST_L1)[log.rows.instruction]
    streams = empty_streams(len(numbers))
    for (_, way, _), number in numbers.items():
        for name, value in {"route": way, **_describe(log, found[number], sharings[number], uncached)}.items():
            getattr(streams, name)[number] = value
    wait_chances = curves[:, WAITS] / np.maximum(curves[:, WAITS, :1], 1e-9)
    sampled_sectors = np.zeros_like(streams.load_sectors)
    np.add.at(sampled_sectors, stream_of_site, curves[:, LOAD_SECTORS])
    real_miss_shares = np.minimum(1, (streams.load_sectors + 1e-9) / (sampled_sectors + 1e-9))
    trips = find_trips(trace, log, loaded, step_weights, stream_of_site)
    return Locality(streams, tuple(sharings), stream_of_site, wait_chances, real_miss_shares, trips)


def _reuse_in_blocks(
    trace: Trace, log: Log, step_weights: np.ndarray
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]], Loaded]:
    """Each site's curves over ages; for each sample its sectors, and the rows that first touched them; all loads."""
    rows = log.rows
    stepped = np.diff(rows.step, prepend=-1) != 0
    loaded = np.cumsum(stepped * np.maximum(1, rows.word_bytes // 4), dtype=np.int64)
    runs = _bursts(trace, rows, stepped), loaded, _adjacent_runs(rows, stepped), _unbroken_runs(rows, stepped)
    histograms = np.zeros((len(log.first_rows), INTERRUPTED + 1, KNOTS))
    first_touches, loads = [], []
    for sample in range(len(trace.samples)):
        at = slice(*np.searchsorted(log.sample, [sample, sample + 1]))
        lifetime = max(1.0, (rows.clock[at] + log.repeats[at]).max(initial=0))
        weights = rows.weight[at], step_weights[at]
        timing = rows.kind[at], rows.step[at], *(run[at] for run in runs), *weights, rows.clock[at] / lifetime
        most_lines = int(log.rules.lines[at].sum())
        requests = log.site[at], *timing, rows.mask[at], rows.addresses[at]
        sectors, row, own = reuse_ages(*requests, most_lines=most_lines, histograms=histograms)
        first_touches.append((sectors, row + at.start))
        loads.append(own._replace(rows=own.rows + at.start))
    return sharing.survival(histograms), first_touches, Loaded(*map(np.concatenate, zip(*loads, strict=True)))


def _bursts(trace: Trace, rows: Accesses, stepped: np.ndarray) -> np.ndarray:
    """A number for each warp's runs of loads, which end at a store, a branch or a barrier."""
    stores = rows.kind >= STORE
    apart = np.diff(rows.instruction, prepend=0)

    def passed(pattern: str) -> np.ndarray:
        before = np.cumsum(trace.matching(pattern))
        return np.diff(before[rows.instruction], prepend=0) != 0

    branched = (apart < 0) | passed("^(brx|bar)") | (passed("^bra") & (apart > PREDICATED_INSTRUCTIONS))
    # An instruction that follows itself is a loop, unless it is a whole matrix's loads.
    is_matrix = trace.matching("^wmma")[rows.instruction]
    branched |= (np.diff(rows.instruction, prepend=-1) == 0) & ~is_matrix
    return np.cumsum(stepped & (branched | stores | np.roll(stores, 1))) * MOST_WARPS + rows.warp


def _adjacent_runs(rows: Accesses, stepped: np.ndarray) -> np.ndarray:
    """A number for each run of accesses that are next to each other in the code."""
    apart = np.diff(rows.instruction, prepend=0)
    return np.cumsum(stepped & ((apart < 1) | (apart > ADJACENT_INSTRUCTIONS)))


def _unbroken_runs(rows: Accesses, stepped: np.ndarray) -> np.ndarray:
    """A number for each run of stores, which ends at a loop's turn or a load that the assembler cannot move up."""
    may_alias = (rows.kind != STORE) & (rows.kind != READ_ONLY_LOAD)
    return np.cumsum(stepped & (may_alias | (np.diff(rows.instruction, prepend=0) < 1)))


def _routes(spaces: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    cases = [spaces == LOCAL_SPACE, spaces == TEXTURE_SPACE, kinds == ATOMIC, kinds == READ_ONLY_LOAD]
    return np.select(cases, [LOCAL, TEXTURE, ATOMICS, READ_ONLY], GLOBAL)


def _share(trace: Trace, log: Log, stream: _Stream) -> Sharing:
    """A stream's sharing between blocks. Where loops were sampled, this also mends the stream's own curves."""
    blocks, footprints = float(np.prod(trace.grid)), list(stream.footprints.values())
    has_skips = (log.repeats[stream.rows] != 1).any()
    requests = np.bincount(log.rows.instruction[stream.rows], log.rows.weight[stream.rows])
    groups = find_groups(trace, int(requests.argmax()))
    if groups and stream.shift:
        stream = stream._replace(shift=(groups.step_bytes, *stream.shift[1:]))
    if stream.shift is None or 0 not in stream.footprints or _parts_ways(stream):
        nearby = _nearby(trace, np.flatnonzero(requests))
        shared = sharing.irregular(footprints, nearby, stream.first_touches(), blocks, stream.buffer_bytes)
        if trace.crowds and _is_seen_whole(footprints):
            buffer = log.buffers[log.site[stream.rows[0]]]
            new = crowds.bounded(shared.new, trace.crowds, np.flatnonzero(requests), buffer, blocks)
            shared = shared._replace(new=new)
    else:
        shared = _translated(trace, log, stream, has_skips, groups)
    if has_skips:
        _mend_skipped_reuse(stream.curves, shared.pool_bytes, max(footprint.span_bytes for footprint in footprints))
    if has_skips and trace.opcodes[int(requests.argmax())].startswith("cp.async"):
        # Samples miss the later tiles of a block that takes many. Where tiles must be shared, they cover their buffer.
        covering = stream.buffer_bytes / UNIT_BYTES / (stream.first_touches() * blocks)
        shared = shared._replace(new=np.maximum(shared.new, np.where(covering <= 0.5, covering, 0)[:, None]))
    return shared._replace(new=sharing.within_buffer(shared.new, stream.first_touches(), blocks, stream.buffer_bytes))


def _is_seen_whole(footprints: list[Footprint]) -> bool:
    return sum(len(each.sectors) for each in footprints) > WHOLE_SHARE * sum(each.weights.sum() for each in footprints)


def _nearby(trace: Trace, instructions: np.ndarray) -> sharing.Nearby:
    def sectors(block: BlockSample) -> np.ndarray:
        rows = block.accesses
        mine = np.isin(rows.instruction, instructions)
        return rows.addresses[mine][active_lanes(rows.mask[mine])] // SECTOR_BYTES

    next_block = sectors(trace.neighbours[0]) if trace.neighbours else np.zeros(0, np.int64)
    return sharing.Nearby(next_block, list(map(sectors, trace.companions)))


def _within_buffers(
    streams: list[_Stream], sharings: list[Sharing], buffers: list[int], blocks: float
) -> list[Sharing]:
    """Streams that together would cover a buffer more than once have its data in common, so each gets a part."""
    pairs = list(zip(streams, sharings, strict=True))
    covered = np.array([shared.new[:, -1] * stream.first_touches() for stream, shared in pairs])
    parts = []
    for (stream, shared), own, buffer in zip(pairs, covered, buffers, strict=True):
        together = covered[np.equal(buffers, buffer)].sum(axis=0)
        if stream.footprints and together[0] > own[0] and together[0] * blocks * SECTOR_BYTES > stream.buffer_bytes:
            room_bytes = stream.buffer_bytes * own / together
            shared = shared._replace(new=sharing.within_buffer(shared.new, stream.first_touches(), blocks, room_bytes))
        parts.append(shared)
    return parts


def _parts_ways(stream: _Stream) -> bool:
    """Whether blocks start at the same address and then go their own ways, as in a search or a chase of pointers."""
    footprints = list(stream.footprints.values())
    if any(stream.shift or ()) or len(footprints) < 2:
        return False
    smaller, larger = sorted(footprints[:2], key=lambda footprint: len(footprint.sectors))
    together = abs(smaller.sectors.min() - larger.sectors.min()) * SECTOR_BYTES < larger.span_bytes
    return together and sharing.shared_share(smaller, larger) < 0.5


def _translated(trace: Trace, log: Log, stream: _Stream, has_skips: bool, groups: Groups | None) -> Sharing:
    rows, home, touches = log.rows, stream.footprints[0], stream.first_touches()
    shift, index, grid = np.array(stream.shift), np.array(trace.samples[0].index), np.array(trace.grid)
    runs = runs_of_bytes(rows.addresses, rows.mask, rows.word_bytes, stream.rows[log.sample[stream.rows] == 0])
    shared, mean_touches = sharing.translated(runs, home, shift, grid, index)
    new = shared.new
    if not has_skips:
        # The probes saw every alignment that the grid has, and the samples only a few.
        working_share = touches[0] / np.mean([footprint.weights.sum() for footprint in stream.footprints.values()])
        # The first sample may have fewer lanes at work than the others.
        lanes = np.bincount(log.sample[stream.rows], np.bitwise_count(rows.mask[stream.rows]))
        lanes_share = max(1, lanes[lanes > 0].mean() / lanes[0])
        new[:, 1:] = np.minimum(1, new[:, 1:] * (working_share * lanes_share * mean_touches / touches)[:, None])

    def strays(sample: int, footprint: Footprint) -> bool:
        moved_bytes = SECTOR_BYTES * (footprint.sectors.min() - home.sectors.min())
        expected_bytes = (trace.samples[sample].index - index) @ shift
        return abs(moved_bytes - expected_bytes) > max(home.span_bytes, footprint.span_bytes)

    if groups:
        return shared._replace(new=new * groups.fresh, whole_blocks=shared.whole_blocks * groups.fresh)
    if np.isfinite(stream.buffer_bytes) and any(strays(*far) for far in stream.footprints.items()):
        # The block's index is divided or looked up, so neighbours say nothing of the whole: let it cover the buffer.
        covering = np.minimum(1, stream.buffer_bytes / UNIT_BYTES / (touches * grid.prod()))[:, None]
        new = np.maximum(sharing.within_buffer(new, touches, grid.prod(), _front_bytes(trace, stream)), covering)
    if _goes_in_laps(trace, log, stream):
        return sharing.private()._replace(in_laps=True)  # until the buffer is covered
    return shared._replace(new=new)


def _front_bytes(trace: Trace, stream: _Stream) -> float:
    """The part of the buffer that the grid is at, if it goes from end to end, as through a batch's images."""
    count, grid = len(stream.footprints), trace.grid[::-1]
    if count < sharing.FEWEST_SAMPLES:
        return np.inf
    done = [np.ravel_multi_index(trace.samples[sample].index[::-1], grid) for sample in stream.footprints]
    places = SECTOR_BYTES * np.array([(each.sectors.min(), each.sectors.max()) for each in stream.footprints.values()])
    leads = places - stream.buffer_bytes * np.array(done)[:, None] / np.prod(grid)
    front_bytes = (np.ptp(leads) + SECTOR_BYTES) * (count + 1) / (count - 1)
    return float(front_bytes) if front_bytes < stream.buffer_bytes / 4 else np.inf


def _goes_in_laps(trace: Trace, log: Log, stream: _Stream) -> bool:
    """Whether a grid strides through its buffer again and again, so that its blocks share it at different times."""
    (blocks, *others), step_bytes, home = trace.grid, abs(np.array(stream.shift)[0]), stream.footprints[0]
    laps = SECTOR_BYTES * stream.first_touches()[0] * blocks / stream.buffer_bytes
    if laps < FEWEST_LAPS or max(others) > 1 or step_bytes < LINE_BYTES or home.span_bytes < step_bytes * blocks:
        return False
    own = stream.rows[log.sample[stream.rows] == 0]
    trips = log.repeats[own].sum() / len(np.unique(log.site[own] * MOST_WARPS + log.rows.warp[own]))
    origins = [
        SECTOR_BYTES * footprint.sectors[0] - np.dot(trace.samples[sample].index, np.array(stream.shift))
        for sample, footprint in stream.footprints.items()
    ]
    start_apart = np.ptp(origins) <= SECTOR_BYTES
    return bool(trips >= 2 and start_apart and sharing.lag(home, int(step_bytes), blocks) > 0.5 / laps)


def _mend_skipped_reuse(curves: np.ndarray, pool_bytes: float, span_bytes: float) -> None:
    """What a loop's skipped iterations touched looks new to the sampled ones, but a footprint fits in its span."""
    for curve, unit_bytes in zip(curves[:WAITS], [*UNIT_BYTES, SECTOR_BYTES, LINE_BYTES], strict=True):
        draws = curve[-1]
        if pool_bytes:
            units = pool_bytes / unit_bytes
            distinct = units * -np.expm1(-draws / units)
            curve[1:] += np.maximum(distinct, draws * np.exp(-1.5 * AGES[1:] * draws / units)) - draws
        room = span_bytes / unit_bytes + 1
        if curve[-1] > room:  # the rest come round again at even intervals
            curve -= (curve[-1] - room) * (1 - older_than(room / curve[-1]))


def _describe(log: Log, stream: _Stream, shared: Sharing, uncached: np.ndarray) -> dict[str, float | np.ndarray]:
    """A stream's fields."""
    weight, rules, curves = log.rows.weight, log.rules, stream.curves
    is_store = log.rows.kind[stream.rows] >= STORE
    loads, stores = stream.rows[~is_store], stream.rows[is_store]
    step_bytes = abs(stream.shift[0]) if stream.shift else 0
    lone_pieces, lone_lines, paged_bytes = 0.0, 0.0, 0.0
    if shared.pool_bytes:  # only what one burst asks for comes together
        lone_pieces = np.clip(2 - curves[LOAD_PIECES, 1] / max(curves[LOAD_LINES, 1], 1e-9), 0, 1)
        paged_bytes = _paged_bytes(list(stream.footprints.values()))
    elif stream.footprints and not 0 < step_bytes <= LINE_BYTES:
        lone_lines = _lone_lines(list(stream.footprints.values()))
        if shared.irregular:  # blocks that share no sectors are unlikely to complete each other's lines
            _, pieces, lines = stream.first_touches()
            lone_pieces = lone_lines * shared.new[0, NEAR_KNOT] * np.clip(2 - pieces / lines, 0, 1)
    written_bytes = SECTOR_BYTES * curves[STORE_SECTORS, -1] * shared.new[0, NEAR_KNOT]
    loaded_sectors, stored_sectors = (weight[some] * rules.sectors[some] for some in (loads, stores))
    filled_share = total(weight[stores], rules.useful_bytes[stores]) / max(written_bytes, 1e-9)
    sector_bytes = max(SECTOR_BYTES * (curves[LOAD_SECTORS, 0] + curves[STORE_SECTORS, 0]), 1e-9)
    return {
        "strict_waste": total(weight[stream.rows], rules.strict_bytes[stream.rows]) / sector_bytes,
        "segment_waste": total(weight[stream.rows], rules.segment_bytes[stream.rows]) / sector_bytes,
        "uniform": total(weight[loads], rules.addresses[loads] == 1) / max(weight[loads].sum(), 1e-9),
        "scattered": lone_pieces,
        "lone_lines": lone_lines,
        "paged_bytes": paged_bytes,
        "split": max(0, 1 - step_bytes / LINE_BYTES) if step_bytes else 0,
        "draws_from": FROM_POOL if shared.pool_bytes else FROM_WINDOW * (shared.irregular or shared.in_laps),
        "set_depth": _set_depth(log.rows, rules.lines, loads),
        "uncached": total(loaded_sectors, uncached[loads]) / max(loaded_sectors.sum(), 1e-9),
        "rewritten": curves[REWRITTEN, 0] / max(curves[LOAD_SECTORS, 0], 1e-9),
        "meeting_lanes": total(stored_sectors, rules.most_lanes[stores]) / max(stored_sectors.sum(), 1e-9),
        "request_lines": curves[LOAD_LINES, 0] / max(weight[loads].sum(), 1e-9),
        "following": curves[FOLLOWING, 0] / max(curves[FETCHING, 0], 1e-9),
        "missing_passes": 0.0 if uncached[loads].all() else _missing_passes(log, loads),
        "store_requests": weight[stores].sum(),
        "partial": total(weight[stores], rules.partial_sectors[stores]),
        "adjoining": min(curves[ADJOINING, 0], total(weight[stores], rules.partial_sectors[stores])),
        "interrupted": min(1, curves[INTERRUPTED, 0] / max(curves[STORE_SECTORS, 0] - curves[STORE_SECTORS, -1], 1e-9)),
        "unfilled": 0.0 if curves[LOAD_SECTORS, 0] else _unfilled_share(log, stores, filled_share),
        "load_sectors": curves[LOAD_SECTORS],
        "load_pieces": curves[LOAD_PIECES],
        "load_lines": curves[LOAD_LINES],
        "store_sectors": curves[STORE_SECTORS],
        "store_lines": curves[STORE_LINES],
        **dict(zip(("new_sectors", "new_pieces", "new_lines"), shared.new, strict=True)),
    }


def _unfilled_share(log: Log, stores: np.ndarray, filled_share: float) -> float:
    """Of the written sectors. Other blocks may fill what one leaves, so its holes count only if bytes are missing."""
    share, rows = float(np.interp(filled_share, [0.5, 0.75], [1, 0])), log.rows
    if not 0.5 < filled_share < NEARLY_FILLED:
        return share
    own = stores[log.sample[stores] == log.sample[stores[0]]]
    row, lane = np.nonzero(active_lanes(rows.mask[own]))
    sector, offset = np.divmod(rows.addresses[own[row], lane], SECTOR_BYTES)
    sectors, which = np.unique(sector, return_inverse=True)
    written = np.zeros(len(sectors), np.int64)
    np.bitwise_or.at(written, which, (1 << rows.word_bytes[own[row]].astype(np.int64)) - 1 << offset)
    return max(share, float(np.mean(np.bitwise_count(written) < SECTOR_BYTES)))


def _missing_passes(log: Log, loads: np.ndarray) -> float:
    rows, plain = log.rows, loads[log.rows.space[loads] != TEXTURE_SPACE]
    further = missing_passes(rows.addresses[plain], rows.mask[plain], rows.word_bytes[plain], log.rules.lines[plain])
    return total(rows.weight[plain], further)


def _set_depth(rows: Accesses, lines: np.ndarray, loads: np.ndarray) -> float:
    """The mean, over the lines of a few of these loads, of how many of the same load's lines are in its set."""
    loads = loads[:: 1 + len(loads) // 32]
    if not len(loads) or lines[loads].max() < 2:
        return 1.0
    row, lane = np.nonzero(active_lanes(rows.mask[loads]))
    distinct = np.unique(row << BUFFER_SHIFT | rows.addresses[loads[row], lane] % 2**BUFFER_SHIFT // LINE_BYTES)
    depths = np.bincount((distinct >> BUFFER_SHIFT) * L1_SETS + distinct % L1_SETS)
    return total(depths, depths) / depths.sum()


def _lone_lines(footprints: list[Footprint]) -> float:
    """The share of the blocks' lines with no neighbour in their own block."""
    lines = (np.unique(footprint.sectors // (LINE_BYTES // SECTOR_BYTES)) for footprint in footprints)
    touching = [np.diff(own, prepend=-2, append=-2) == 1 for own in lines]
    return 1 - float(np.concatenate([own[1:] | own[:-1] for own in touching]).mean())


def _paged_bytes(footprints: list[Footprint]) -> float:
    sectors = np.concatenate([footprint.sectors for footprint in footprints])
    chances = np.unique(sectors // (PAGE_BYTES // SECTOR_BYTES), return_counts=True)[1] / len(sectors)
    return PAGE_BYTES / total(chances, chances)
