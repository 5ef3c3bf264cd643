"""The two steps: what a trace says for every target, and what one target's machine code makes of that."""

from dataclasses import dataclass, field, replace

import numpy as np

from dse.ptx.codes import ATOMIC, STORE
from dse.trace.records import CONSTANT_SPACE, LOCAL_SPACE, SHARED_SPACE, Accesses, Execution, Idle, Trace
from dse.trace.summary import rounds
from dse.trace.summary.atomics import GlobalAtomics, hot_stores, shared_atomics
from dse.trace.summary.log import make_log, select, total
from dse.trace.summary.requests import (
    constant_passes_by_line,
    constant_requests,
    crossing_passes,
    far_requests,
    heap_requests,
    refetched_sectors,
    spill_requests,
)
from dse.trace.summary.sites import find_sites
from dse.trace.summary.streams import Locality, find_streams
from dse.trace.summary.textures import texture_requests, tiled
from dse.trace.summary.waits import block_waits, polled_atomics
from dse.workload.banks import Passes, bank_passes
from dse.workload.record import (
    LONG_WAIT_CYCLES,
    SHORT_WAIT_CYCLES,
    WARP_THREADS,
    Requests,
    Shape,
    Site,
    Streams,
    Workload,
)

COMMON_SHARE = 0.5  # blocks have a stream in common if less than this of what each touches is new to the grid
KEPT_LOCAL_SHARE = 0.1  # of the traced words; merging them into wide requests leaves at least a quarter
UNSAMPLED_PASSES = np.array([1, 1, 2, 1, 1, 1])  # the `Passes` of a request with no conflict


@dataclass(frozen=True)
class Summary:
    """What a trace says, whatever the target."""

    requests: Requests
    locality: Locality
    loads_by_line: rounds.LoadsByLine
    shared: Accesses  # the plain loads and stores, weighted to add up to the mean block
    shared_lines: np.ndarray
    generic_shares: dict[int, float]  # by line of the PTX that names no space: its requests that reach shared memory
    constant_passes: dict[int, float]  # of one request, by line of the PTX
    atomics: GlobalAtomics
    collisions: dict[int, float]  # of shared atomics, by line of the PTX
    matched_values: float
    path_matched_values: float
    path: dict[str, float]  # fields that the machine code does not change
    unevenness: dict[str, float]  # fields of the shape
    sites: tuple[Site, ...]
    idle: Idle
    _passes: dict[int, dict[int, np.ndarray]] = field(default_factory=dict)

    def shared_passes(self, ptx_line: int, word_bytes: int) -> np.ndarray:
        """The mean `Passes` of a line's requests, once the assembler has merged them into words this wide."""
        if word_bytes not in self._passes:
            rows = self.shared
            wide = np.maximum(rows.word_bytes, word_bytes).astype(np.int8)
            aligned = rows.addresses & -wide.astype(np.int64)[:, None]
            lines, which = np.unique(self.shared_lines, return_inverse=True)
            passes = bank_passes(aligned, rows.mask, wide, rows.kind == STORE)
            totals = np.array([np.bincount(which, rows.weight * column, len(lines)) for column in passes])
            means = totals / np.maximum(np.bincount(which, rows.weight, len(lines)), 1e-9)
            self._passes[word_bytes] = dict(zip(lines.tolist(), means.T, strict=True))
        return self._passes[word_bytes].get(ptx_line, UNSAMPLED_PASSES)


def _all_samples(trace: Trace) -> tuple[Accesses, np.ndarray]:
    """Their requests, weighted to add up to the mean block; and the weights as traced."""
    rows = Accesses(*map(np.concatenate, zip(*(sample.accesses for sample in trace.samples), strict=True)))
    sampled = np.bincount(rows.instruction, rows.weight, len(trace.warp_counts))
    scales = trace.request_counts / np.maximum(sampled, 1e-9)
    return rows._replace(weight=rows.weight * scales[rows.instruction]), rows.weight


def _generic_shares(trace: Trace, rows: Accesses) -> dict[int, float]:
    is_generic = ~trace.matching(r"\.shared")
    shared = np.bincount(rows.instruction, rows.weight * (rows.space == SHARED_SPACE), len(is_generic))
    found = np.flatnonzero(is_generic & (shared > 0))
    return dict(zip(trace.ptx_lines[found].tolist(), shared[found] / trace.request_counts[found], strict=True))


def summarise(trace: Trace) -> Summary:
    fetches = texture_requests(trace, _all_samples(trace)[0]) if trace.texture_shapes else {}
    trace = tiled(trace)
    rows, repeats = _all_samples(trace)
    sample = np.repeat(np.arange(len(trace.samples)), [len(s.accesses.mask) for s in trace.samples])

    far = (rows.space != SHARED_SPACE) & (rows.space != CONSTANT_SPACE)
    log = make_log(select(rows, far), sample[far], repeats[far])
    locality = find_streams(trace, log)
    shared, constant = (select(rows, rows.space == space) for space in (SHARED_SPACE, CONSTANT_SPACE))
    passes = bank_passes(shared.addresses, shared.mask, shared.word_bytes, shared.kind >= STORE)
    atomic, far_atomic = shared.kind == ATOMIC, log.rows.kind == ATOMIC
    plain = select(shared, ~atomic)
    collisions, swaps = shared_atomics(trace, select(shared, atomic), passes.passes[atomic])
    is_common = locality.streams.new_lines[locality.stream_of_site[log.site], -1] < COMMON_SHARE
    common_stores = is_common & (log.rows.kind == STORE)
    requests = far_requests(trace, log)._replace(
        polled_atomics=polled_atomics(trace, log),
        refetched_sectors=refetched_sectors(trace, shared),
        shared_atomics=shared.weight[atomic].sum(),
        **Passes._make(total(shared.weight[atomic], column[atomic]) for column in passes).as_requests(),
        **constant_requests(constant),
        **hot_stores(select(log.rows, common_stores), log.sample[common_stores]),
        **heap_requests(trace),
        **fetches,
        **swaps,
    )
    requests = requests._replace(shared_passes=requests.shared_passes + crossing_passes(trace, rows))
    matches = trace.matching(r"^match\.any")
    generic_shares = _generic_shares(trace, rows)
    return Summary(
        requests=requests,
        locality=locality,
        loads_by_line={line: [] for line in generic_shares} | rounds.loads_by_line(trace, log, locality),
        shared=plain,
        shared_lines=trace.ptx_lines[plain.instruction],
        generic_shares=generic_shares,
        constant_passes=constant_passes_by_line(trace, constant),
        atomics=GlobalAtomics(trace, select(log.rows, far_atomic), log.sample[far_atomic]),
        collisions=collisions,
        matched_values=trace.match_values * trace.warp_counts[matches].sum(),
        path_matched_values=trace.match_values * trace.path_counts[matches].sum(),
        path={"heap_calls": trace.path_counts[trace.heap_calls].sum(), **block_waits(trace, log)},
        unevenness=_unevenness(trace),
        sites=find_sites(trace, log, locality, shared, passes),
        idle=trace.idle,
    )


def as_assembled(summary: Summary, trace: Trace, execution: Execution) -> Summary:
    """The assembler may keep a small local array in registers, and pick its elements by comparing their index."""
    if execution.local_requests >= KEPT_LOCAL_SHARE * (summary.requests.local_loads + summary.requests.local_stores):
        return summary
    samples = (
        replace(each, accesses=select(each.accesses, each.accesses.space != LOCAL_SPACE)) for each in trace.samples
    )
    return summarise(replace(trace, samples=tuple(samples)))


def workload(summary: Summary, execution: Execution, shape: Shape) -> Workload:
    warps = -(-shape.threads // WARP_THREADS)
    path = execution.path._replace(
        matched_values=execution.path.matched_values + summary.path_matched_values,
        fixed_cycles=execution.path.fixed_cycles + summary.idle.spun_cycles,
        spun_ns=summary.idle.spun_ns,
        slept_ns=summary.idle.slept_ns,
        short_cover=rounds.cover(execution, SHORT_WAIT_CYCLES),
        long_cover=rounds.cover(execution, LONG_WAIT_CYCLES),
        barrier_spacing=execution.path.rounds / execution.path.barriers if execution.path.barriers else 0.0,
        code_bytes=execution.hot_code_bytes,
        **summary.path,
    )
    streams = summary.locality.streams
    if execution.spill_loads or execution.spill_stores:
        streams = Streams(*map(np.concatenate, zip(streams, rounds.spill_stream(execution, warps), strict=True)))
    streams = rounds.with_waits(streams, summary.locality, summary.loads_by_line, execution, warps)
    mix = execution.mix._replace(matched_values=execution.mix.matched_values + summary.matched_values)
    return Workload(shape._replace(**summary.unevenness), mix, path, _requests(summary, execution), streams)


def with_straggler(work: Workload, summary: Summary, execution: Execution, is_last: bool) -> Workload:
    """The summary and the execution are those of the longest block alone."""
    alone = workload(summary, execution, work.shape)
    misses = float(alone.streams.waits[:, -1].sum()) * (1 - alone.path.short_cover)
    shape = work.shape._replace(
        straggler_cycles=max(0.0, execution.chain_cycles - misses * execution.hit_cycles) + summary.idle.spun_cycles,
        straggler_misses=misses,
        straggler_idle_ns=summary.idle.spun_ns + summary.idle.slept_ns,
        straggler_is_last=float(is_last),
    )
    return work._replace(shape=shape)


def _requests(summary: Summary, execution: Execution) -> Requests:
    """The traced requests, as the assembler has merged, dropped and added to them."""
    traced = summary.requests
    generic = [
        access._replace(requests=access.requests * summary.generic_shares.get(access.ptx_line, 0))
        for access in execution.generic
    ]
    accesses = [access for access in (*execution.shared, *generic) if access.requests]
    global_loads = execution.global_loads - sum(access.requests for access in generic if not access.store)
    # It drops loads that repeat an earlier one. They would have hit.
    dropped = max(0.0, traced.global_loads - global_loads)
    passing = max(traced.global_loads + traced.global_stores + traced.global_atomics, 1e-9)
    kept_share = max(0.0, 1 - (dropped + execution.bypassing_loads) / passing)
    collisions = sum(passes for line, passes in summary.collisions.items() if line not in execution.merged_atomic_lines)
    unmerged_share = max(0.0, 1 - execution.shared_increments / max(traced.shared_atomics, 1e-9))
    # It may part a vector of constants into several loads, each of which takes all the passes.
    constant_loads = sum(requests for _, requests in execution.constant_loads)
    further_passes = sum(n * (summary.constant_passes.get(line, 1) - 1) for line, n in execution.constant_loads)
    kept = traced._replace(
        global_loads=traced.global_loads - dropped,
        l1_passes=traced.l1_passes * kept_share,
        line_transactions=traced.line_transactions * kept_share,
        shared_atomic_collisions=collisions * unmerged_share,
        fetching_atomics=min(execution.fetching_atomics, traced.global_atomics),
        constant_loads=constant_loads,
        argument_loads=execution.argument_loads,
        constant_uniform_loads=execution.constant_uniform_loads,
        constant_passes=constant_loads + max(further_passes, traced.constant_passes - traced.constant_loads),
        **summary.atomics.requests(execution.merged_atomic_lines),
    )
    passes = np.zeros(len(Passes._fields))
    for access in accesses:
        passes += access.requests * summary.shared_passes(access.ptx_line, access.word_bytes)
    shared = Requests(
        shared_loads=sum(access.requests for access in accesses if not access.store),
        shared_stores=sum(access.requests for access in accesses if access.store),
        idle=execution.idle_requests,
        **Passes(*passes).as_requests(),
    )
    return Requests(*np.sum([kept, shared, execution.copies, spill_requests(execution)], axis=0).tolist())


def _unevenness(trace: Trace) -> dict[str, float]:
    work = trace.block_work / max(trace.warp_counts.sum(), 1e-9)
    usual = np.ones(len(work), bool) if trace.stragglers is None else ~trace.stragglers
    inner = usual & (np.arange(len(work)) < trace.sampled_blocks)
    mean_work, mean_path = max(work[inner].mean(), 1e-9), max(trace.block_paths[inner].mean(), 1e-9)
    shortfall = trace.last_shortfalls[inner].mean()
    light = work[inner] < mean_work * (1 - 1e-9)
    return {
        "heaviest_block": max(1.0, work.max()),
        "longest_block": max(1.0, trace.block_paths[usual].max() / mean_path * mean_work),
        "block_spread": work[inner].std() / mean_work,
        "exited_share": shortfall / mean_path,
        "light_blocks": light.mean(),
        "light_work": (work[inner] * light).mean() / mean_work,
    }
