"""The way of each stream through the SM's caches, L2 and DRAM."""

from typing import NamedTuple

import numpy as np

from dse.arch.fields import HALFWARP_SEGMENTS, HALFWARP_STRICT, L1_BY_DEFAULT, L1_NEVER
from dse.model import arrivals
from dse.model.arrivals import TINY, total
from dse.model.occupancy import Residency
from dse.model.retention import (
    LINES,
    OCTAVES,
    PIECES,
    SECTORS,
    STORES,
    WAITS,
    Room,
    Users,
    footprint_lines,
    misses,
    tabulate,
)
from dse.model.traffic import Caches, Traffic
from dse.workload.coalescing import SERIAL_BYTES
from dse.workload.record import (
    ATOMICS,
    CURVES,
    DEFAULT,
    FROM_POOL,
    IN_ORDER,
    KNOTS,
    LINE_BYTES,
    LOCAL,
    PIECE_BYTES,
    READ_ONLY,
    SECTOR_BYTES,
    TEXTURE,
    WARP_THREADS,
    Streams,
    Values,
    Workload,
    block_footprint,
)

LINES_PER_KIB = 1024 / LINE_BYTES

PRIVATE_COPIES = 1.5  # in a divided L2, of what one SM reads: the other part is the home of half of it

NEIGHBOURS_KNOT = 4  # of DISTANCES: 8 to 16 blocks; L2 answers none together that are further apart

RESIDENT_KNOT = 9  # 256 to 512 blocks, which mostly run at the same time

SWEEP_FOOTPRINTS = 8  # atomics sweep through a buffer if the grid's footprint is so many blocks'


class BeyondSm(NamedTuple):
    missed: np.ndarray  # sectors, lines and waits
    read_sectors: np.ndarray
    read_requests: np.ndarray
    whole_lines: np.ndarray  # share of the misses that fetch all of a line
    texture_hit_rounds: np.ndarray


class BeyondL2(NamedTuple):
    read_bytes: np.ndarray
    write_bytes: np.ndarray
    awaited: np.ndarray  # the sectors and lines of the rounds that wait for DRAM, and those rounds
    far_share: np.ndarray  # of the reads, those that one part of L2 lacks


class Hierarchy:
    """Arrays are by stream and point, and each is only as broad as what it depends on.

    `which` has as many dimensions as the points. Those of the launch or the GPU have none for the stream.
    """

    def __init__(self, work: Workload, which: np.ndarray, residency: Residency) -> None:
        used, which_used = np.unique(which, return_inverse=True)
        streams = work.streams if len(used) == len(work.shape.blocks) else Streams(*(f[used] for f in work.streams))
        self.tables = tabulate(streams, work.shape.blocks[used])
        self.work, self.which, self.which_used = work, which, which_used.reshape(which.shape)
        self.residency = Residency(*map(_float32, residency))
        # Of a curve, only the last knot: first touches, or what is new to the whole grid.
        fields = work.streams._asdict().items()
        self.last = Streams(*(self._each(field[..., -1] if name in CURVES else field) for name, field in fields))
        self.asked = self.tables.older[..., 0].T.take(self.which_used, axis=-1)
        self.store_lines = self._each(work.streams.store_lines[..., 0])
        self.blocks = self._each(work.shape.blocks)
        s = self.last
        self.footprint = block_footprint(s.load_sectors, s.load_pieces, s.load_lines, s.store_sectors, s.store_lines)

    def traffic(self, caches: Caches) -> Traffic:
        self.gpu = Caches(*map(_float32, caches))
        has_l2 = self.gpu.l2_kib > 0
        self.has_l2 = np.True_ if has_l2.all() else has_l2
        self.room_share = arrivals.room_share(self.last, self.asked, self.gpu)
        self.sm_blocks = np.clip(self.residency.active_blocks, 1, np.ceil(self.blocks / self.gpu.sms))
        self.wave_blocks = np.minimum(self.blocks, self.sm_blocks * self.gpu.sms)
        gpu, s, asked, requests, path = self.gpu, self.last, self.asked, self.work.requests, self.work.path
        sm = self._through_sm()
        l2 = self._through_l2(sm)
        has_l2 = self.has_l2
        plain = has_l2 & (s.route != ATOMICS)  # atomics have a rate of their own
        store_lines = self.store_lines
        read_slots = np.maximum(sm.read_sectors, gpu.l2_request_sectors * sm.read_requests)
        new_share = self._each(self.work.streams.new_sectors[..., NEIGHBOURS_KNOT])
        line_share = sm.read_sectors * SECTOR_BYTES / np.maximum(sm.read_requests * LINE_BYTES, TINY)
        apart_share = 1 - arrivals.merged_read_share(s, new_share, line_share, self.sm_blocks, gpu)
        warps, instructions = self.residency.warps, self._each(self.work.mix.instructions)
        unmerged, still_partial = arrivals.unmerged_shares(s, asked, store_lines, warps, instructions, gpu)
        partial_lines = still_partial * np.minimum(s.partial, store_lines)
        write_slots = unmerged * np.maximum(asked[STORES] + partial_lines, gpu.l2_request_sectors * store_lines)
        write_slots = write_slots + gpu.partial_write_slots * unmerged * still_partial * s.partial
        # A line that resident blocks all read is in each part of L2, and a write has to reach those copies.
        shared_share = 1 - self._each(self.work.streams.new_lines[..., RESIDENT_KNOT])
        copies = (asked[SECTORS] > 0) * shared_share * (gpu.l2_partitions - 1)
        write_slots = write_slots + gpu.copy_update_slots * unmerged * store_lines * copies
        write_slots = write_slots + gpu.early_fill_slots * self._early_fills(l2)
        # Requests for reads take the same way to L2.
        write_slots = write_slots + gpu.read_request_slots * apart_share * sm.read_requests
        # A write is looked up in each part of L2.
        lookups = (
            apart_share * sm.read_requests * (1 + self.gpu.far_request_cost * l2.far_share)
            + unmerged * store_lines * gpu.l2_partitions
        )
        # More loads miss than sectors do, but far fewer than if each sector missed by itself.
        missing_share = np.sqrt(np.minimum(1, sm.missed[SECTORS] / np.maximum(asked[SECTORS], TINY)))
        refetched = self._each(requests.refetched_sectors)
        l1_misses = total(sm.missed[SECTORS])
        loads = self._each(requests.global_loads + requests.local_loads + requests.texture_fetches)
        rounds, barriers = self._each(path.rounds), self._each(path.barriers)
        l2_rounds, dram_rounds = (np.minimum(rounds, total(each)) for each in (sm.missed[WAITS], l2.awaited[WAITS]))
        loads_in_round = loads / (warps * np.maximum(1, rounds))
        awaited = total(l2.awaited[SECTORS]), total(l2.awaited[LINES])
        scattered_bytes, half_piece_bytes = self._scattered_bytes(sm, l2)
        totals = {
            "load_sectors": total(asked[SECTORS]),
            "missing_passes": total((1 - s.uncached) * s.missing_passes * missing_share),
            "l2_read_sectors": total(has_l2 * sm.read_sectors) + refetched,
            "l2_write_sectors": total(has_l2 * asked[STORES]),
            "l2_read_lines": total(has_l2 * sm.read_requests),
            "l2_write_lines": total(has_l2 * store_lines),
            "l2_write_headers": total(plain * unmerged * partial_lines),
            "l2_read_slots": total(plain * apart_share * read_slots) + refetched,
            "l2_write_slots": total(plain * write_slots),
            "l2_request_slots": total(plain * gpu.l2_request_sectors * lookups),
            "hot_slice_cycles": self._hot_slice_cycles(plain * apart_share * sm.read_requests),
            "tlb_misses": self._tlb_misses(sm.read_requests + store_lines),
            "dram_read_bytes": total(l2.read_bytes),
            "dram_write_bytes": total(l2.write_bytes),
            "dram_scattered_bytes": total(scattered_bytes),
            "dram_half_piece_bytes": total(half_piece_bytes),
            "texture_hit_rounds": total(sm.texture_hit_rounds),
            "texture_miss_rounds": total((s.route == TEXTURE) * sm.missed[WAITS]),
            "l2_rounds": l2_rounds,
            "dram_rounds": dram_rounds,
            "l2_latencies": arrivals.l2_latencies(l2_rounds, l1_misses, warps, barriers, gpu),
            "dram_latencies": arrivals.dram_latencies(dram_rounds, *awaited, warps, loads_in_round, gpu),
            "new_dram_share": np.minimum(1, total(l2.awaited[WAITS]) / np.maximum(total(s.waits), TINY)),
            "crowded_share": self._crowded_share(),
            "l1_hit_rate": _hit_rate(l1_misses, total(asked[SECTORS])),
            "l2_hit_rate": _hit_rate(total(l2.awaited[SECTORS]), l1_misses),
        }
        return Traffic(**{name: _float32(values) for name, values in totals.items()})

    def _each(self, by_workload: np.ndarray) -> np.ndarray:
        return by_workload.T.take(self.which, axis=-1)

    def _misses(self, copies: np.ndarray, kib: Values, in_each_sm: bool, counted: int = WAITS + 1) -> np.ndarray:
        gpu, shape = self.gpu, self.work.shape
        if in_each_sm:
            at_once, caches = self.sm_blocks, np.minimum(gpu.sms, self.blocks)
            room = Room(kib * LINES_PER_KIB, 0, gpu.l1_unevenness, 0, 0)
            # The last invalidation is on average half an interval ago.
            longest_retention = 0.5 / np.maximum(self._each(self.work.path.invalidations), 2.0 ** -(OCTAVES + 1))
            pinned_retention = gpu.pinned_round_share / np.maximum(1, self._each(self.work.path.rounds))
        else:
            at_once, caches, longest_retention, pinned_retention = self.wave_blocks, 1, np.inf, 0
            taken_share = self._each(shape.intervening_bytes) / np.maximum(kib * 1024, 1)
            taken_share = np.minimum(taken_share, gpu.warm_lost_share)
            shares = gpu.warm_kept_share - taken_share, gpu.warm_lost_share - taken_share
            room = Room(kib * LINES_PER_KIB, 1 - self._each(shape.cold), gpu.l2_unevenness, *shares)
        users = Users(at_once, np.maximum(self.blocks / caches, at_once), caches, longest_retention, pinned_retention)
        return misses(self.tables, self.which_used, copies * self.room_share, users, room, counted)

    def _through_sm(self) -> BeyondSm:
        gpu, s, asked = self.gpu, self.last, self.asked[: WAITS + 1]
        wish = self._each(self.work.shape.l1_loads)
        l1_enabled = np.where(wish == DEFAULT, gpu.l1_caches_global == L1_BY_DEFAULT, wish > 0)
        l1_enabled = l1_enabled & (gpu.l1_caches_global != L1_NEVER)
        read_only = (s.route == TEXTURE) | ((s.route == READ_ONLY) & (gpu.readonly_loads > 0))
        by_texture_cache = read_only & (gpu.tex_cache_kib > 0)
        by_l1 = ~by_texture_cache & (l1_enabled | read_only | (s.route == LOCAL)) & (s.route != ATOMICS)
        by_l1 = by_l1 & (gpu.l1_pool_kib > 0)
        evicts = (gpu.l1_write_policy == 0) & (s.route != LOCAL)

        carved_kib = gpu.l1_pool_includes_shared * self.residency.shared_carved_bytes / 1024
        l1_kib = np.maximum(0, gpu.l1_pool_kib - carved_kib)
        held = by_l1 & ((asked[SECTORS] > 0) | ~evicts)
        missed = self._misses(held * (1 - s.uncached), l1_kib, in_each_sm=True)
        caught_up = arrivals.caught_up_rounds(s, missed[SECTORS], self.sm_blocks)
        missed = _with_waits(missed, np.maximum(missed[WAITS], caught_up))
        if gpu.l1_refetch_share.any():
            # Where warps keep in step, the hits of a round that waits for new data are on lines still on their way.
            fetching_share = np.minimum(1, np.minimum(s.waits, missed[WAITS]) / np.maximum(asked[WAITS], TINY))
            in_flight = by_l1 * (s.draws_from == IN_ORDER) * fetching_share
            missed = _with_waits(missed + gpu.l1_refetch_share * in_flight * (asked - missed), missed[WAITS])
        if by_texture_cache.any():
            # A texture cache holds sectors, not whole lines.
            filled = s.load_sectors * SECTOR_BYTES / np.maximum(s.load_lines * LINE_BYTES, TINY)
            missed = missed + self._misses(by_texture_cache * filled, gpu.tex_cache_kib, in_each_sm=True)
        conflicting = by_l1 * (gpu.l1_ways > 0) * np.maximum(0, 1 - gpu.l1_ways / np.maximum(s.set_depth, 1))
        bypassing = np.where(by_l1 | by_texture_cache, np.maximum(s.uncached, evicts * s.rewritten), 1)
        missed = missed + np.maximum(bypassing, conflicting) * (asked - missed)
        # Fermi's constant cache takes the read-only loads of one address, whatever the other loads do.
        by_constant_cache = gpu.uniform_loads * (s.route == READ_ONLY) * s.uniform
        if by_constant_cache.any():
            missed_there = self._misses(by_constant_cache, gpu.const_cache_kib, in_each_sm=True)
            missed = missed + by_constant_cache * (missed_there - missed)

        whole_lines = by_l1 * (1 - s.uncached) * (gpu.l1_sector_bytes == LINE_BYTES) * (1 - by_constant_cache)
        read_sectors = missed[SECTORS] + whole_lines * (missed[LINES] * (LINE_BYTES / SECTOR_BYTES) - missed[SECTORS])
        texture_hit_rounds = (by_texture_cache | (s.route == TEXTURE)) * (asked[WAITS] - missed[WAITS])
        # A line that is there but lacks a sector takes a request too.
        lacking = (1 - whole_lines) * missed[SECTORS] * asked[LINES] / np.maximum(asked[SECTORS], TINY)
        lacking = lacking * (1 - arrivals.joined_read_share(s, gpu))
        return BeyondSm(missed, read_sectors, np.maximum(missed[LINES], lacking), whole_lines, texture_hit_rounds)

    def _l2_misses(self, copies: np.ndarray, counted: int) -> np.ndarray:
        missed = self._misses(copies, self.gpu.l2_usable_share * self.gpu.l2_kib, False, counted)
        return missed * (1 - self.last.l2_hits) if self.last.l2_hits.any() else missed

    def _through_l2(self, sm: BeyondSm) -> BeyondL2:
        gpu, s, asked = self.gpu, self.last, self.asked
        used, further_parts = asked[SECTORS] + asked[STORES] > 0, gpu.l2_partitions - 1
        copied = (asked[STORES] > 0) & (s.route != LOCAL)
        missed = self._l2_misses(used * (1 + further_parts * self.gpu.written_copy_share * copied), STORES + 1)
        # A part drops its copies of the other's data first, so they are lost sooner than the data itself.
        widely_read = np.maximum(s.draws_from == FROM_POOL, 1 - s.new_sectors) * (asked[SECTORS] > 0)
        near_copies = PRIVATE_COPIES + (gpu.l2_partitions - PRIVATE_COPIES) * widely_read
        far = self._l2_misses(used * (further_parts > 0) * near_copies, LINES + 1)

        by_piece = gpu.dram_access_bytes > SECTOR_BYTES
        read_bytes = np.where(by_piece, missed[PIECES] * PIECE_BYTES, missed[SECTORS] * SECTOR_BYTES)
        read_bytes = read_bytes + sm.whole_lines * np.maximum(0, missed[LINES] * LINE_BYTES - read_bytes)
        # L2 has no time to lose a sector between the stores of one burst.
        lost_sectors = np.maximum(0, missed[STORES] - s.store_sectors)
        written_sectors = missed[STORES] - arrivals.adjoining_share(s, asked) * lost_sectors
        write_bytes = written_sectors * SECTOR_BYTES
        # A sector that is evicted before its writes have filled it has to be read first.
        unfilled = np.maximum(s.unfilled, _again(written_sectors, s.store_sectors) * self._partial_share())
        sectors_in_line = s.store_sectors / np.maximum(s.store_lines + s.load_lines, TINY)
        fill_bytes = unfilled * write_bytes * (1 + by_piece * np.clip(2 - sectors_in_line, 0, 1))  # with its piece
        read_bytes = np.minimum(read_bytes, sm.read_sectors * gpu.dram_access_bytes) + fill_bytes

        awaited = np.minimum(missed[: WAITS + 1], sm.missed)
        # By the rounds for each first touch, which no cache changes: those for each miss of L1 may rise as it grows.
        own_rounds = np.minimum(awaited[WAITS], missed[SECTORS] * s.waits / np.maximum(s.load_sectors, TINY))
        spared_rounds = (s.draws_from == IN_ORDER) * (1 - gpu.leading_share) * (awaited[WAITS] - own_rounds)
        awaited = _with_waits(awaited, awaited[WAITS] - spared_rounds)
        far_requests = np.maximum(far[LINES], far[SECTORS] * asked[LINES] / np.maximum(asked[SECTORS], TINY))
        far_share = np.minimum(1, far_requests / np.maximum(sm.read_requests, TINY))

        l2 = BeyondL2(read_bytes, write_bytes, awaited, far_share)
        if not self.has_l2.all():
            direct_bytes = sm.read_sectors * SECTOR_BYTES, asked[STORES] * SECTOR_BYTES
            direct = BeyondL2(*direct_bytes, sm.missed, 0 * far_share)
            l2 = BeyondL2(*(np.where(self.has_l2, *either) for either in zip(l2, direct, strict=True)))
        if (gpu.coalescing > HALFWARP_SEGMENTS).all():
            return l2
        waste = self._half_warp_waste()
        return l2._replace(read_bytes=waste * l2.read_bytes, write_bytes=waste * l2.write_bytes)

    def _scattered_bytes(self, sm: BeyondSm, l2: BeyondL2) -> tuple[np.ndarray, np.ndarray]:
        """As dear as so many read bytes that have no neighbour on its way at the same time; and the lone sectors."""
        s, asked = self.last, self.asked
        # What L2 has lost and fetches again comes in as many pieces as each request has.
        pieces_in_line = asked[PIECES] / np.maximum(asked[LINES], TINY)
        lone_share = self.has_l2 * np.clip(2 - pieces_in_line, 0, 1)
        read_again = _again(l2.awaited[SECTORS], s.load_sectors)
        written_again = _again(l2.write_bytes / SECTOR_BYTES, s.store_sectors)
        # L2 gathers the pieces of a line that is only written.
        alone_share = np.maximum(s.scattered, self._far_apart_share())
        scattered = np.maximum(alone_share, arrivals.split_share(s, self.gpu) * (asked[SECTORS] > 0))
        lone_reads = np.maximum(scattered, lone_share * np.maximum(read_again, written_again))
        lone_reads = np.maximum(lone_reads, arrivals.late_share(s, asked, self.gpu))
        lone_writes = np.maximum(scattered, lone_share * written_again)
        # Both sectors of a piece go out together.
        whole_sectors = (asked[STORES] - s.partial) / np.maximum(self.store_lines, TINY)
        write_cost = self.gpu.lone_write_cost / np.clip(whole_sectors, 1, PIECE_BYTES / SECTOR_BYTES)
        write_cost = write_cost + self.gpu.lone_update_cost * (asked[SECTORS] > 0)
        read_bytes = (1 - sm.whole_lines) * l2.read_bytes
        scattered_bytes = lone_reads * read_bytes + write_cost * lone_writes * l2.write_bytes
        by_sector = self.gpu.dram_access_bytes < PIECE_BYTES
        if not by_sector.any():
            return scattered_bytes, np.zeros_like(scattered_bytes[:1])
        # What limits lone accesses is how often DRAM can open a row, so a sector alone takes as long as its piece.
        sectors, pieces, _ = self.footprint
        half_share = by_sector * alone_share * np.clip(2 - sectors / pieces, 0, 1)
        return scattered_bytes, half_share * (read_bytes + l2.write_bytes)

    def _far_apart_share(self) -> np.ndarray:
        """Of a block's pieces, those whose line is completed by a block too far away to reach DRAM at the same time."""
        s, streams = self.last, self.work.streams
        if not s.lone_lines.any():
            return s.lone_lines
        knot = np.clip(np.log2(self.gpu.near_sm_blocks * self.gpu.sms / 1.5) + 1, 0, KNOTS - 2)
        below = knot.astype(int)

        def left_new(curve: np.ndarray) -> np.ndarray:
            nearer, further = (np.moveaxis(curve[self.which, :, at], -1, 0) for at in (below, below + 1))
            return nearer + knot % 1 * (further - nearer)

        _, pieces, lines = self.footprint
        pieces_in_line = pieces * left_new(streams.new_pieces) / np.maximum(lines * left_new(streams.new_lines), TINY)
        return s.lone_lines * np.clip(2 - pieces_in_line, 0, 1)

    def _tlb_misses(self, requests: np.ndarray) -> np.ndarray:
        paged_bytes = self.last.paged_bytes
        missed_share = np.maximum(0, 1 - self.gpu.tlb_reach_mib * 2**20 / np.maximum(total(paged_bytes), 1))
        return missed_share * total((paged_bytes > 0) * requests) if missed_share.any() else missed_share

    def _half_warp_waste(self) -> np.ndarray:
        """The bytes of cc 1.x's transactions over those of the sectors that they hold."""
        rule, requests, coalesced = self.gpu.coalescing, self.work.requests, self.last.route != TEXTURE
        rule_bytes = np.where(
            rule == HALFWARP_STRICT, self._each(requests.strict_bytes), self._each(requests.segment_bytes)
        )
        stated = np.select([rule == HALFWARP_STRICT], [self.last.strict_waste], self.last.segment_waste)
        own = np.where(stated > 0, stated, 1)
        # What the streams' own figures don't explain is shared out among them.
        known_bytes = SECTOR_BYTES * total(coalesced * own * (self.asked[SECTORS] + self.asked[STORES]))
        waste = np.maximum(1, own * rule_bytes / np.maximum(known_bytes, TINY))  # no transaction is less than a sector
        return np.where(coalesced & (rule <= HALFWARP_SEGMENTS), waste, 1)

    def _early_fills(self, l2: BeyondL2) -> Values:
        """Sectors that L2 completes from DRAM, since it cleans their line before their writes have filled them."""
        s, warps = self.last, self.residency.warps
        lingering = arrivals.lingering_sectors(s, self.asked, self.store_lines, warps)
        if not lingering.any():
            return np.float32(0)
        missed_share = np.minimum(1, l2.write_bytes / np.maximum(SECTOR_BYTES * s.store_sectors, TINY))
        open_kib = self.wave_blocks * warps * WARP_THREADS / LINES_PER_KIB  # a line for each lane
        cleaned_share = open_kib / np.maximum(open_kib + self.gpu.dirty_share * self.gpu.l2_kib, TINY)
        return lingering * missed_share * cleaned_share

    def _partial_share(self) -> np.ndarray:
        return self.last.partial / np.maximum(self.asked[STORES], TINY)

    def _hot_slice_cycles(self, requests: np.ndarray) -> np.ndarray:
        """Reads of a few lines that L1 may not keep queue at the slices of L2 that have them, one in each part."""
        s = self.last
        unkept_share = np.maximum(s.uncached, (self._each(self.work.path.invalidations) > 0) & (s.route != LOCAL))
        if not unkept_share.any():
            return np.zeros_like(self.blocks)
        stretches = s.load_lines * np.maximum(1, s.new_lines * self.blocks) * (LINE_BYTES / SERIAL_BYTES)
        # A hash deals the stretches out to the slices, so the fullest has more than its share.
        busiest_share = np.maximum(1, stretches) ** -0.75
        # Requests that are alike are answered together more often.
        unmerged_share = np.clip(s.request_lines / 2, 0.5, 1)
        queued = (unkept_share * requests * busiest_share * unmerged_share).max(axis=0)
        return queued * self.gpu.hot_read_cycles / self.gpu.l2_partitions

    def _crowded_share(self) -> np.ndarray:
        """Atomics that sweep through a buffer crowd into the few places where the resident blocks are."""
        s, atomic = self.last, self.last.route == ATOMICS
        ordered, footprints = atomic & (s.draws_from != FROM_POOL), np.maximum(1, s.new_lines * self.blocks)
        if not ordered.any():
            return np.zeros_like(self.blocks)
        resident_lines = footprint_lines(self.tables, self.which_used, self.wave_blocks)
        places = resident_lines * (LINE_BYTES / SERIAL_BYTES)
        # Lines that a load touched first are in its stream's footprint, so this one says nothing of them.
        own_share = np.minimum(1, (LINE_BYTES / SECTOR_BYTES) * s.load_lines / np.maximum(s.store_sectors, TINY))
        sweeping = ordered * own_share**2 * np.minimum(1, footprints / SWEEP_FOOTPRINTS)
        crowding = sweeping * np.minimum(1, self.gpu.atomic_crowding / np.maximum(places, TINY))
        # The most crowded buffer counts, with the further operations of lanes that meet: another cannot relieve it.
        operations, sectors = self._each(self.work.requests.atomic_sectors), atomic * self.asked[SECTORS]
        meeting_lanes = np.where(s.meeting_lanes > 0, s.meeting_lanes, WARP_THREADS)
        own_operations = np.minimum(meeting_lanes * sectors, sectors + np.maximum(0, operations - total(sectors)))
        return np.minimum(1, (crowding * own_operations).max(axis=0) / np.maximum(operations, TINY))


def _float32(values: Values) -> np.ndarray:
    return np.asarray(values, np.float32)


def _with_waits(counts: np.ndarray, waits: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(counts[SECTORS], counts[LINES], waits))


def _again(missed: np.ndarray, first_touches: np.ndarray) -> np.ndarray:
    """The share of misses that are not first touches."""
    return np.maximum(0, missed - first_touches) / np.maximum(missed, TINY)


def _hit_rate(missed: np.ndarray, asked: np.ndarray) -> np.ndarray:
    return np.where(asked > 0, np.clip(1 - missed / np.maximum(asked, 1e-20), 0, 1), 0)
