"""What one block asks of each resource, in units that no clock or bandwidth changes."""

from typing import NamedTuple

import numpy as np

from dse.model.asynchrony import apart_from_copies_share, cluster_sms, copy_waits, with_products
from dse.model.occupancy import Residency
from dse.model.ops import ceil, equation, f32, floor, maximum, minimum, sqrt, where
from dse.model.pipes import (
    ONE,
    TINY,
    ZERO,
    Busy,
    Pipes,
    busy,
    constant_misses,
    norm4,
    overflow,
    reissues,
    shared_swap_tries,
    soft_maximum,
    thrashing_cycles,
)
from dse.model.traffic import Traffic
from dse.model.unevenness import fullest_scheduler, held_share, imbalance, tail
from dse.workload.record import Mix, Path, Requests, Shape, Values

SECTOR_BYTES, INSTRUCTION_BYTES = f32(32), f32(16)


class Demand(NamedTuple):
    # The grid: `full_waves` of `sm_blocks` on each SM, then a last wave.
    full_waves: Values
    sm_blocks: Values
    wave_blocks: Values
    last_sm_blocks: Values
    last_wave_blocks: Values
    # The same with what is lost at the end: for the memory system, and for the busiest SM's link to it
    last_memory_blocks: Values
    last_port_blocks: Values
    memory_ramp_cycles: Values
    pipes_ramp_share: Values  # of a block's latency
    cold_cycles: Values  # to fetch instructions for the first time, and for the first wave to look back
    drift_share: Values  # how far the last wave costs by its size, as if it were part of a steady stream
    held_share: Values  # of a block's latency, the part for which it keeps the next one out
    longest_block: Values
    heaviest_cycles: Values  # the work of the heaviest block, or of the busiest SM
    straggler_cycles: Values
    straggler_l2_rounds: Values
    straggler_dram_rounds: Values
    straggler_idle_ns: Values
    tail: Values  # what the blocks that end last add, in latencies
    light_blocks: Values
    light_work: Values
    light_together_share: Values
    straggler_delay_share: Values
    warps: Values
    synchronize: Values
    blocks: Values
    # One block's latency
    chain_cycles: Values  # with no memory
    l1_wait_cycles: Values  # that the rounds spend in the SM
    l2_rounds: Values  # that end in L2
    dram_rounds: Values
    spun_ns: Values
    slept_ns: Values
    passing_rounds: Values  # the same rounds as if they ended in L2, which is the least that they can take
    # The time that one block keeps each resource busy
    issue_cycles: Values
    fp32_cycles: Values
    fp64_cycles: Values
    integer_cycles: Values
    sfu_cycles: Values
    tensor_cycles: Values
    texture_cycles: Values
    constant_cycles: Values
    l1_cycles: Values
    # All of those together for the blocks of a wave on one SM, beyond what one block's latency holds
    sm_cycles: Values
    last_sm_cycles: Values
    # The chain and those two, were the block's warps free to run ahead of one another
    free_chain_cycles: Values
    free_sm_cycles: Values
    free_last_sm_cycles: Values
    memory_queueing: Values
    lockstep_cycles: Values  # as a share of the latency, this adds to `memory_queueing`
    sm_queueing: Values
    phases_apart: Values
    last_phases_apart: Values
    port_cycles: Values
    l2_bytes: Values  # as dear as so many read in whole lines
    dram_bytes: Values  # as dear as so many at the pins' peak
    delaying_bytes: Values  # that hold up the others' reads
    hottest_atomics: Values
    atomic_sectors: Values
    flush_share: Values


@equation
def _chain_cycles(mix: Mix, path: Path, requests: Requests, pipes: Busy, warps: Values, gpu: Pipes) -> Values:
    """The slowest warp alone on its SM, but for its waits for global memory."""
    cycles_per_issue = maximum(ONE, gpu.schedulers / gpu.issue_per_clk)
    fetch_cycles = gpu.near_fetch_cycles * overflow(path.code_bytes, gpu.near_code_bytes)
    fetch_cycles = fetch_cycles + gpu.far_fetch_cycles * overflow(path.code_bytes, gpu.far_code_bytes)
    swap_tries = requests.shared_swap_depth * shared_swap_tries(requests, gpu) - f32(0.5) * requests.shared_swaps
    return (
        gpu.warp_start_cycles * warps
        + path.issues * (cycles_per_issue + fetch_cycles)
        + path.alu_waits * maximum(ZERO, gpu.lat_alu - cycles_per_issue)
        + path.fp64_waits * gpu.lat_fp64
        + path.sfu_waits * gpu.lat_sfu
        + (path.shared_waits + gpu.shared_swap_latencies * swap_tries / warps) * gpu.lat_shared
        + gpu.match_passes * path.matched_values
        + gpu.group_turn_cycles * path.group_turns
        + path.fixed_cycles
        + gpu.wide_multiply_slots * mix.wide_multiplies / warps
        + path.taken_branches * gpu.lat_branch
        + (gpu.divergence_cycles * mix.divergent_branches + gpu.indirect_jump_cycles * mix.indirect_jumps) / warps
        + path.barriers * maximum(ONE, gpu.lat_barrier + gpu.barrier_cycles_per_warp * (warps - f32(4)))
        + constant_misses(requests, gpu) / warps * gpu.constant_miss_latencies * gpu.lat_const
        + gpu.replay_cycles * pipes.replays / warps
        + gpu.cluster_warp_cycles * warps * path.cluster_barriers
        + gpu.lat_reissue * reissues(requests, gpu) / warps
    )


@equation
def _beyond(own_share: Values) -> Values:
    """What is left of a bound once a share of it, which the latency already holds, is taken out of its norm."""
    return sqrt(sqrt(maximum(ZERO, ONE - (own_share * own_share) * (own_share * own_share))))


@equation
def _sm_cycles(blocks: Values, warps: Values, own_warps: Values, pipes: Busy, gpu: Pipes) -> Values:
    """The time that so many blocks keep an SM busy, beyond that of `own_warps` of their warps.

    A scheduler serves only its own warps, so the fullest counts.
    """
    scheduler_warps, own_scheduler_warps = ceil(blocks * warps / gpu.schedulers), ceil(own_warps / gpu.schedulers)
    math_cycles = scheduler_warps * gpu.schedulers / warps * pipes.math * _beyond(own_scheduler_warps / scheduler_warps)
    others = _beyond(own_warps / (blocks * warps))
    in_step_cycles = gpu.in_step_share * minimum(pipes.math, pipes.loads) * others
    # A warp with a scheduler to itself has no other's arithmetic to hide its loads behind.
    clash = where(blocks * warps > gpu.schedulers, ZERO, ONE)
    return soft_maximum(math_cycles, blocks * pipes.loads * others, clash) + in_step_cycles


@equation
def _with_others(chain_cycles: Values, others_cycles: Values) -> Values:
    """A warp's chain, stretched by the other warps that use the same pipes at the same time."""
    return norm4(norm4(chain_cycles, others_cycles), sqrt(chain_cycles) * sqrt(others_cycles))


@equation
def _port_cycles(traffic: Traffic, requests: Requests, gpu: Pipes) -> Values:
    """Requests and written data go up an SM's link to L2, a sector's room at a time, and read data comes down."""
    sent_sectors = traffic.l2_write_sectors + traffic.l2_write_headers + requests.atomic_headers
    sent_cycles = sent_sectors * maximum(ONE, SECTOR_BYTES / gpu.port_bytes_per_clk)
    # A request takes one cycle of the link, and data can go while an SM that is slower than that makes the next.
    request_cycles = (traffic.l2_write_lines + traffic.l2_read_lines) * gpu.port_request_cycles
    up_cycles = maximum(sent_cycles + traffic.l2_read_lines * minimum(ONE, gpu.port_request_cycles), request_cycles)
    # Copies also bring what other blocks multicast.
    down_cycles = (
        maximum(SECTOR_BYTES * traffic.l2_read_sectors, minimum(requests.copied_bytes, requests.bulk_bytes))
        / gpu.port_bytes_per_clk
    )
    link_cycles = maximum(up_cycles, down_cycles) + requests.remote_bytes / gpu.remote_bytes_per_clk
    link_cycles = maximum(link_cycles, gpu.tlb_miss_cycles * traffic.tlb_misses)
    return maximum(link_cycles, gpu.bulk_copy_cycles * requests.bulk_copies)


@equation
def _dram_bytes(traffic: Traffic, gpu: Pipes) -> Values:
    moved_bytes = traffic.dram_read_bytes + traffic.dram_write_bytes
    scatter_bytes = maximum(ZERO, gpu.dram_scatter_cost - ONE) * traffic.dram_scattered_bytes
    scatter_bytes = scatter_bytes + gpu.dram_scatter_cost * traffic.dram_half_piece_bytes
    # Turning the bus round between reads and writes is what makes a copy slower than a stream of reads.
    mixed_bytes = f32(2) * minimum(traffic.dram_read_bytes, traffic.dram_write_bytes)
    turning_cost = maximum(ZERO, ONE / gpu.dram_copy_share - ONE / gpu.dram_read_share)
    return (moved_bytes + scatter_bytes) / gpu.dram_read_share + mixed_bytes * turning_cost


@equation
def _heap_atomics(path: Path, requests: Requests, gpu: Pipes) -> Values:
    """What a block's calls of `malloc` and `free` cost, in atomics on one word."""
    # Threads that call together share some of the search, but no more of it beyond a few warps.
    served_calls = sqrt(requests.heap_calls) * sqrt(sqrt(requests.heap_calls * path.heap_calls))
    served_calls = maximum(served_calls, gpu.heap_unshared_share * requests.heap_calls)
    # Small sizes have their pools already. For others a block's threads race to make them, up to sizes that need none.
    new_share = minimum(ONE, requests.heap_call_bytes / gpu.heap_new_pool_bytes)
    size = where(requests.heap_call_bytes < gpu.heap_unpooled_bytes, requests.heap_call_bytes, ZERO)
    size = minimum(size, f32(0.5) * gpu.heap_unpooled_bytes) / gpu.heap_own_pool_bytes  # the last class is an octave
    pools = new_share * new_share + maximum(ZERO, requests.growing_heap_calls - ONE) * size * size * size
    return gpu.heap_call_atomics * served_calls + gpu.heap_pool_atomics * pools


@equation
def _unmerged_stores(requests: Requests, sm_warps: Values, block_interval_cycles: Values, gpu: Pipes) -> Values:
    """Stores to one line leave the SM as one if other warps make them within a few cycles."""
    by_others = requests.hot_line_stores * (ONE - ONE / sm_warps)
    in_window = gpu.store_merging_cycles * by_others / maximum(block_interval_cycles, ONE)
    return requests.hottest_stores / (ONE + in_window * in_window * in_window)


@equation
def _without_units(
    pipes: Busy, mix: Mix, path: Path, requests: Requests, warps: Values, drift: Values, slowing: Values, gpu: Pipes
) -> Busy:
    """What the warps do themselves."""
    if not np.any(mix.async_macs + requests.bulk_bytes):
        return pipes
    own_mix = mix._replace(tensor_macs=mix.tensor_macs - mix.async_macs, async_macs=ZERO, operand_bytes=ZERO)
    own = busy(own_mix, path, requests._replace(bulk_bytes=ZERO), warps, drift, gpu)
    return pipes._replace(math=slowing * own.math, loads=maximum(slowing * own.loads, pipes.constant))


@equation
def demand(
    shape: Shape, mix: Mix, path: Path, requests: Requests, residency: Residency, traffic: Traffic, gpu: Pipes
) -> Demand:
    warps = residency.warps
    further_passes = traffic.missing_passes + gpu.store_line_passes * traffic.l2_write_lines
    requests = requests._replace(l1_passes=requests.l1_passes + further_passes)
    sms = cluster_sms(shape, residency.active_blocks, gpu)
    sm_blocks = maximum(ONE, minimum(residency.active_blocks, ceil(shape.blocks / sms)))
    wave_blocks = sm_blocks * sms
    resident_blocks = minimum(wave_blocks, shape.blocks)
    full_waves = floor((shape.blocks - ONE) / wave_blocks)
    last_wave_blocks = minimum(wave_blocks, maximum(ONE, shape.blocks - full_waves * wave_blocks))
    last_sm_blocks = ceil(last_wave_blocks / sms)
    # The first wave's blocks start together, and later ones whenever a place falls free.
    drift = full_waves / (full_waves + ONE) * (ONE - ONE / sm_blocks)

    # Cycles are those of the full clock, which some GPUs lower while their tensor cores work.
    slowing = where(mix.tensor_macs > ZERO, ONE / gpu.tensor_clock_share, ONE)
    pipes = Busy(*(slowing * cycles for cycles in busy(mix, path, requests, warps, drift, gpu)))
    thrashed_cycles = thrashing_cycles(mix, requests, warps, sm_blocks, full_waves, gpu)
    pipes = pipes._replace(
        constant=maximum(pipes.constant, thrashed_cycles),
        loads=maximum(pipes.loads, thrashed_cycles),
        math=pipes.math * fullest_scheduler(shape, gpu),
    )
    # Warps that meet at barriers wait together and then queue together, so their own work does not overlap their waits.
    own_warps = where(path.barriers + mix.async_macs > ZERO, warps, ONE)
    free_warps = where(mix.async_macs > ZERO, warps, ONE)  # a warp's chain holds the products of its whole block
    block_cycles = _sm_cycles(ONE, warps, ZERO, pipes, gpu)
    own = _without_units(pipes, mix, path, requests, warps, drift, slowing, gpu)
    warp_cycles = norm4(gpu.schedulers * own.math, own.loads) / warps
    alone_cycles = maximum(slowing * _chain_cycles(mix, path, requests, pipes, warps, gpu), warp_cycles)
    chain_cycles = _with_others(alone_cycles, where(path.barriers > ZERO, _sm_cycles(ONE, warps, ONE, own, gpu), ZERO))
    copies = copy_waits(path, requests, traffic, gpu)
    # The sums leave all at once, when the products are over.
    written_kib = traffic.l2_write_sectors * SECTOR_BYTES / f32(1024)
    drain_cycles = where(mix.async_macs > ZERO, gpu.drain_cycles_per_kib * written_kib, ZERO)
    alone_cycles = with_products(alone_cycles, slowing, shape, mix, path, requests, gpu) + drain_cycles
    chain_cycles = with_products(chain_cycles, slowing, shape, mix, path, requests, gpu) + drain_cycles

    unhidden_cycles = where(mix.async_macs > ZERO, gpu.warpgroup_step_share * minimum(own.math, own.loads), ZERO)
    pipes = pipes._replace(math=pipes.math + unhidden_cycles)
    sm_cycles = _sm_cycles(sm_blocks, warps, own_warps, pipes, gpu)
    free_sm_cycles = _sm_cycles(sm_blocks, warps, free_warps, pipes, gpu)
    # Where barriers are few, the warps drift apart between them.
    loose_share = gpu.loosening_share * maximum(ZERO, ONE - gpu.rounds_in_step / maximum(path.barrier_spacing, TINY))
    loose_share = where(mix.async_macs > ZERO, ZERO, loose_share)
    # An SM favours its oldest block, so that the last is left to finish alone.
    drained_cycles = gpu.drain_share * (sm_blocks - ONE) * pipes.math
    lost_waves = imbalance(shape, sm_blocks, gpu)
    lost_cycles = drained_cycles + lost_waves * free_sm_cycles  # which no block's latency holds
    last_sm_cycles = _sm_cycles(last_sm_blocks, warps, own_warps, pipes, gpu) + lost_cycles
    free_last_sm_cycles = _sm_cycles(last_sm_blocks, warps, free_warps, pipes, gpu) + lost_cycles
    # Waves overlap in their latencies, but not in the work that barriers have moved there.
    busiest_sm_cycles = (full_waves * sm_blocks + last_sm_blocks) * maximum(pipes.math, pipes.loads)

    # Each level takes its latencies out of those of the level before, and is no quicker, so a miss never gains.
    l2_latencies = maximum(traffic.l2_latencies, traffic.dram_latencies)
    past_l1_rounds = maximum(l2_latencies, minimum(path.rounds, traffic.l2_rounds + traffic.texture_hit_rounds))
    uncovered_share = slowing * (ONE - path.short_cover)  # of L2's latency
    l1_hit_cycles = minimum(gpu.lat_l1, uncovered_share * gpu.lat_l2)
    texture_hit_cycles = minimum(maximum(gpu.lat_texture, gpu.lat_l1), uncovered_share * gpu.lat_l2)
    l1_wait_cycles = maximum(ZERO, path.rounds - past_l1_rounds) * l1_hit_cycles
    l1_wait_cycles = l1_wait_cycles + (past_l1_rounds - l2_latencies) * texture_hit_cycles
    l1_wait_cycles = l1_wait_cycles + traffic.texture_miss_rounds * gpu.texture_miss_cycles

    apart_share = apart_from_copies_share(path, requests, gpu)
    l2_data_slots = norm4(traffic.l2_read_slots, traffic.l2_write_slots / gpu.l2_write_share)
    dram_bytes = _dram_bytes(traffic, gpu)
    # A word takes one update at a time, and each makes its contenders try again.
    contenders = requests.own_contenders + requests.contenders_per_block * (resident_blocks - ONE)
    lock_share, swap_share = requests.lock_share, ONE - requests.lock_share
    longest_queue = contenders + gpu.queue_deviations * sqrt(contenders)
    retry_rounds = (
        requests.retried_rounds * longest_queue * (swap_share * gpu.swap_latencies + lock_share * gpu.lock_latencies)
    )
    further_tries = (
        swap_share * gpu.swap_tries * sqrt(contenders * sqrt(contenders)) + lock_share * gpu.lock_tries * contenders
    )
    tries = ONE + requests.retried_share * further_tries
    # The resident blocks of a chain hand on one after another.
    links = minimum(path.chain_blocks, resident_blocks / maximum(ONE, path.awaited_distance))
    handover_rounds = links * (gpu.handover_latencies + gpu.fence_latencies * minimum(ONE, path.fences))
    # Each turn of looking back takes whole prefixes further than the last, so their front advances as its square.
    earlier_windows = (resident_blocks - ONE) / maximum(ONE, path.look_back_blocks)
    look_back_turns = where(path.look_back_blocks > ZERO, sqrt(earlier_windows), ZERO)
    sector_atomics = requests.hottest_sector_atomics * (ONE + (gpu.real_atomic_cost - ONE) * requests.real_atomic_share)
    hottest_atomics = maximum(requests.hottest_atomics, sector_atomics)
    updated_sectors = requests.atomic_sectors + gpu.atomic_request_sectors * requests.global_atomics
    carried_sectors = gpu.atomic_carrying_cost * (requests.atomic_sectors + requests.atomic_headers)
    fetching_share = minimum(ONE, requests.fetching_atomics / maximum(requests.global_atomics, TINY))
    # An SM's link also stands still while the other SMs have their turns at the slice that all of them read.
    hot_slice_cycles = minimum(sms, shape.blocks) * traffic.hot_slice_cycles
    loaded_cycles = l1_wait_cycles + (l2_latencies + gpu.loaded_dram_latencies * traffic.dram_latencies) * gpu.lat_l2
    block_interval_cycles = maximum(maximum(pipes.math, pipes.loads), (chain_cycles + loaded_cycles) / sm_blocks)
    hottest_stores = _unmerged_stores(requests, sm_blocks * warps, block_interval_cycles, gpu)
    cold_instructions = maximum(gpu.cold_instructions, path.code_bytes / INSTRUCTION_BYTES)

    return Demand(
        full_waves=full_waves,
        sm_blocks=sm_blocks,
        wave_blocks=wave_blocks,
        last_sm_blocks=last_sm_blocks,
        last_wave_blocks=last_wave_blocks,
        last_memory_blocks=last_wave_blocks + gpu.memory_drain_share * resident_blocks,
        last_port_blocks=last_sm_blocks + lost_waves * sm_blocks,
        memory_ramp_cycles=gpu.memory_ramp_latencies * gpu.lat_l2,
        pipes_ramp_share=gpu.pipes_ramp_share * (ONE - ONE / last_sm_blocks),
        cold_cycles=gpu.cold_fetch_cycles * minimum(path.issues, cold_instructions)
        + gpu.first_look_back_latencies * look_back_turns * gpu.lat_l2,
        drift_share=gpu.wave_drift_share * drift,
        held_share=held_share(shape, residency, gpu),
        longest_block=shape.longest_block,
        heaviest_cycles=maximum(shape.heaviest_block * block_cycles, busiest_sm_cycles),
        straggler_cycles=shape.straggler_cycles,
        straggler_l2_rounds=shape.straggler_misses * (ONE - traffic.new_dram_share),
        straggler_dram_rounds=shape.straggler_misses * traffic.new_dram_share,
        straggler_idle_ns=shape.straggler_idle_ns,
        tail=tail(shape, gpu),
        light_blocks=shape.light_blocks,
        light_work=shape.light_work,
        light_together_share=gpu.light_together_share,
        straggler_delay_share=maximum(gpu.straggler_delay_share, shape.straggler_is_last),
        warps=warps,
        synchronize=shape.synchronize,
        blocks=shape.blocks,
        chain_cycles=chain_cycles + loose_share * (alone_cycles - chain_cycles),
        l1_wait_cycles=l1_wait_cycles,
        l2_rounds=(l2_latencies - traffic.dram_latencies) * uncovered_share * apart_share
        + slowing * (gpu.fence_latencies * path.fences + gpu.system_fence_latencies * path.system_fences)
        + gpu.heap_latencies * sqrt(path.heap_calls * requests.heap_calls)
        + retry_rounds
        + handover_rounds
        + gpu.look_back_latencies * look_back_turns
        + slowing * copies.l2_rounds,
        dram_rounds=traffic.dram_latencies * (ONE - path.long_cover) * apart_share + copies.dram_rounds,
        spun_ns=path.spun_ns,
        slept_ns=path.slept_ns,
        passing_rounds=traffic.dram_latencies * uncovered_share * apart_share + slowing * copies.passing_rounds,
        issue_cycles=pipes.issue,
        fp32_cycles=pipes.fp32,
        fp64_cycles=pipes.fp64,
        integer_cycles=pipes.integer,
        sfu_cycles=pipes.sfu,
        tensor_cycles=pipes.tensor,
        texture_cycles=pipes.texture,
        constant_cycles=pipes.constant,
        l1_cycles=pipes.l1,
        sm_cycles=sm_cycles + loose_share * (free_sm_cycles - sm_cycles),
        last_sm_cycles=last_sm_cycles + loose_share * (free_last_sm_cycles - last_sm_cycles),
        free_chain_cycles=alone_cycles,
        free_sm_cycles=free_sm_cycles,
        free_last_sm_cycles=free_last_sm_cycles,
        memory_queueing=gpu.memory_queueing,
        lockstep_cycles=gpu.lockstep_queueing * path.polls * gpu.lat_l2,
        sm_queueing=gpu.sm_queueing,
        phases_apart=gpu.few_blocks_turns / sm_blocks,
        last_phases_apart=gpu.few_blocks_turns / last_sm_blocks,
        port_cycles=maximum(_port_cycles(traffic, requests, gpu), hot_slice_cycles),
        l2_bytes=SECTOR_BYTES * maximum(l2_data_slots, traffic.l2_request_slots),
        dram_bytes=dram_bytes,
        delaying_bytes=gpu.dram_write_queueing * traffic.dram_write_bytes,
        hottest_atomics=tries * maximum(hottest_atomics, traffic.crowded_share * requests.atomic_sectors)
        + gpu.polled_atomic_cost * requests.polled_atomics
        + gpu.hot_store_cost * hottest_stores
        + gpu.system_fence_atomics * mix.system_fences
        + _heap_atomics(path, requests, gpu),
        atomic_sectors=tries
        * maximum(updated_sectors, carried_sectors)
        * (ONE + gpu.atomic_fetch_cost * fetching_share),
        flush_share=where(requests.shared_atomics * path.barriers > ZERO, gpu.flush_share, ZERO),
    )
