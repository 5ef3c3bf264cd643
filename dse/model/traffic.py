"""The traffic step: what a block's accesses become at L1, L2 and DRAM under each generation's rules."""

from typing import NamedTuple

import numpy as np

from dse.model.occupancy import Residency
from dse.workload.record import Values, Workload


class Caches(NamedTuple):
    sms: Values
    coalescing: Values
    l1_pool_kib: Values
    l1_pool_includes_shared: Values
    l1_ways: Values
    l1_refetch_share: Values
    l1_sector_bytes: Values
    l1_caches_global: Values
    l1_write_policy: Values
    tex_cache_kib: Values
    readonly_loads: Values
    uniform_loads: Values
    const_cache_kib: Values
    l2_kib: Values
    l2_partitions: Values
    l2_request_sectors: Values
    dram_access_bytes: Values
    # The model's constants
    merged_read_share: Values
    merging_exponent: Values
    narrow_read_exponent: Values
    partial_write_slots: Values
    early_fill_slots: Values
    dirty_share: Values
    copy_update_slots: Values
    warm_kept_share: Values
    warm_lost_share: Values
    l1_unevenness: Values
    l2_unevenness: Values
    l2_usable_share: Values
    written_copy_share: Values
    far_request_cost: Values
    leading_share: Values
    lone_write_cost: Values
    lone_update_cost: Values
    late_piece_share: Values
    atomic_crowding: Values
    row_drift_share: Values
    l2_spread_exponent: Values
    dram_spread_exponent: Values
    merging_lines: Values
    merging_stores_exponent: Values
    drain_instructions: Values
    pinned_round_share: Values
    read_merging_lines: Values
    read_request_slots: Values
    burst_merging_lines: Values
    apart_merging_share: Values
    split_line_cost: Values
    hot_read_cycles: Values
    near_sm_blocks: Values
    tlb_reach_mib: Values


class Traffic(NamedTuple):
    """For one block."""

    load_sectors: Values  # asked of L1
    missing_passes: Values  # through L1, beyond those of the same loads if they hit
    l2_read_sectors: Values
    l2_write_sectors: Values
    l2_read_lines: Values  # requests to L2, each for some sectors of one line
    l2_write_lines: Values
    l2_write_headers: Values  # a write that fills its sectors needs none
    l2_read_slots: Values  # as dear for L2 as so many sectors in whole lines
    l2_write_slots: Values
    l2_request_slots: Values  # of the tags, which reads and writes share
    hot_slice_cycles: Values  # for which reads keep the busiest slice of L2
    tlb_misses: Values
    dram_read_bytes: Values
    dram_write_bytes: Values
    dram_scattered_bytes: Values  # of both
    dram_half_piece_bytes: Values  # of those, the ones that are moved without the other sector of their piece
    texture_hit_rounds: Values  # rounds that end in the texture cache
    texture_miss_rounds: Values
    l2_rounds: Values  # rounds that reach L2 or beyond
    dram_rounds: Values
    l2_latencies: Values  # the same rounds in latencies of one sector
    dram_latencies: Values
    new_dram_share: Values  # of the rounds that wait for data that is new to the block, those that reach DRAM
    crowded_share: Values  # of the atomics, those that queue at the busiest slice of L2 at any one time
    l1_hit_rate: Values
    l2_hit_rate: Values


def traffic(work: Workload, which: Values, residency: Residency, gpu: Caches) -> Traffic:
    """Workloads `which` on these GPUs. All broadcast together, and no result is broader than what it depends on."""
    from dse.model.hierarchy import Hierarchy  # which needs this module's records

    dimensions = max(map(np.ndim, (which, *residency, *gpu)))
    return Hierarchy(work, np.array(which, ndmin=dimensions), residency).traffic(gpu)
