"""The time that one block keeps each of an SM's pipes busy."""

from typing import NamedTuple

from dse.arch.fields import HALFWARP_SEGMENTS, HALFWARP_STRICT
from dse.model.banks import bank_passes
from dse.model.ops import equation, f32, maximum, minimum, sqrt, where
from dse.workload.record import Mix, Path, Requests, Values

WARP, LINE_BYTES = f32(32), f32(128)
ZERO, ONE, TINY = f32(0), f32(1), f32(1e-9)
LEAST_FP64_PER_CLK = f32(0.25)  # keeps times finite where there is no such pipe; those points are `unsupported`


class Pipes(NamedTuple):
    sms: Values
    tensor_clock_share: Values
    schedulers: Values
    issue_per_clk: Values
    dispatch_per_scheduler: Values
    fp32_per_clk: Values
    fp16_per_clk: Values
    fp64_per_clk: Values
    int32_add_per_clk: Values
    int32_mul_per_clk: Values
    sfu_per_clk: Values
    convert_per_clk: Values
    tensor_per_clk: Values
    tensor_narrow_gain: Values
    tensor_sparse_gain: Values
    tensor_fp64_gain: Values
    tensor_least_macs: Values
    tensor_least_sparse_macs: Values
    tensor_least_fp64_macs: Values
    lsu_per_clk: Values
    reissue_slots: Values
    texture_per_clk: Values
    coalescing: Values
    shared_banks: Values
    shared_bank_bytes: Values
    shared_bytes_per_clk: Values
    l1_bytes_per_clk: Values
    l1_sector_bytes: Values
    l1_pool_includes_shared: Values
    port_bytes_per_clk: Values
    port_request_cycles: Values
    const_cache_kib: Values
    tex_cache_kib: Values
    l2_write_share: Values
    dram_read_share: Values
    dram_copy_share: Values
    dram_scatter_cost: Values
    memory_queueing: Values
    lat_alu: Values
    lat_fp64: Values
    lat_sfu: Values
    lat_branch: Values
    lat_barrier: Values
    lat_shared: Values
    lat_reissue: Values
    lat_const: Values
    lat_texture: Values
    lat_l1: Values
    lat_l2: Values
    shared_atomic_cycles: Values
    # The model's constants
    tensor_async_gain: Values
    arriving_clash_share: Values
    register_clash_share: Values
    stage_cycles_per_kib: Values
    copy_wait_spread: Values
    stage_dram_latencies: Values
    convoy_exponent: Values
    drain_cycles_per_kib: Values
    warpgroup_step_share: Values
    beside_copies_share: Values
    bulk_copy_cycles: Values
    cluster_warp_cycles: Values
    cluster_lost_share: Values
    remote_bytes_per_clk: Values
    uniform_miss_cycles: Values
    uniform_cache_bytes: Values
    uniform_places: Values
    uniform_gap_instructions: Values
    uniform_spreading: Values
    first_wave_lost_share: Values
    atomic_request_sectors: Values
    atomic_carrying_cost: Values
    hot_store_cost: Values
    store_merging_cycles: Values
    loaded_dram_latencies: Values
    wave_drift_share: Values
    drifted_constant_miss_cycles: Values
    store_l1_passes: Values
    store_line_passes: Values
    barrier_block_passes: Values
    memory_slots: Values
    sfu_slots: Values
    product_slots: Values
    rounds_in_step: Values
    loosening_share: Values
    integer_pipe_cost: Values
    real_atomic_cost: Values
    shared_swap_passes: Values
    shared_long_swap_passes: Values
    shared_swap_latencies: Values
    shared_swap_words: Values
    reduction_passes: Values
    counting_barrier_passes: Values
    match_passes: Values
    group_turn_passes: Values
    group_turn_cycles: Values
    wide_multiply_slots: Values
    register_stall_share: Values
    pipe_contention: Values
    wide_converter_fp64: Values
    narrow_fp64_cost: Values
    warp_l1_passes: Values
    linear_fetch_saving: Values
    texture_store_cycles: Values
    texture_miss_cycles: Values
    constant_pass_cycles: Values
    constant_miss_cycles: Values
    in_step_share: Values
    replay_cycles: Values
    constant_miss_latencies: Values
    warp_start_cycles: Values
    divergence_cycles: Values
    barrier_cycles_per_warp: Values
    near_code_bytes: Values
    near_fetch_cycles: Values
    far_code_bytes: Values
    far_fetch_cycles: Values
    near_refill_cycles: Values
    far_refill_cycles: Values
    parting_gain: Values
    jump_parted_instructions: Values
    indirect_jump_passes: Values
    indirect_jump_cycles: Values
    cold_fetch_cycles: Values
    cold_instructions: Values
    fence_latencies: Values
    system_fence_latencies: Values
    system_fence_atomics: Values
    heap_call_atomics: Values
    heap_unshared_share: Values
    heap_latencies: Values
    heap_pool_atomics: Values
    heap_new_pool_bytes: Values
    heap_own_pool_bytes: Values
    heap_unpooled_bytes: Values
    handover_latencies: Values
    look_back_latencies: Values
    first_look_back_latencies: Values
    polled_atomic_cost: Values
    lockstep_queueing: Values
    tlb_miss_cycles: Values
    atomic_fetch_cost: Values
    flush_share: Values
    swap_latencies: Values
    lock_latencies: Values
    swap_tries: Values
    lock_tries: Values
    queue_deviations: Values
    sm_queueing: Values
    dram_write_queueing: Values
    few_blocks_turns: Values
    drain_share: Values
    memory_drain_share: Values
    memory_ramp_latencies: Values
    pipes_ramp_share: Values
    held_share: Values
    held_blocks: Values
    tail_deviations: Values
    tail_share: Values
    sm_deviations: Values
    scheduler_unevenness: Values
    light_together_share: Values
    straggler_delay_share: Values


class Busy(NamedTuple):
    """In cycles."""

    issue: Values
    fp32: Values
    fp64: Values
    integer: Values
    sfu: Values
    tensor: Values
    texture: Values
    constant: Values
    l1: Values
    math: Values  # issue and the arithmetic pipes together
    loads: Values  # the busiest of L1, the texture unit and the constant cache
    replays: Values  # L1's, beyond one for each request


@equation
def norm4(a: Values, b: Values) -> Values:
    """A maximum with a rounded corner: two busy resources sometimes wait for each other."""
    larger = maximum(maximum(a, b), TINY)
    ratio = minimum(a, b) / larger
    return larger * sqrt(sqrt(ONE + (ratio * ratio) * (ratio * ratio)))


@equation
def soft_maximum(a: Values, b: Values, clash: Values) -> Values:
    """The same where only the share `clash` of the lesser meets the greater."""
    return norm4(maximum(a, b), clash * minimum(a, b))


@equation
def _contended(pipe_cycles: Values, pipe_instructions: Values, issue_cycles: Values, mix: Mix, gpu: Pipes) -> Values:
    """A pipe sometimes stands idle while instructions for the others are issued."""
    others_cycles = maximum(ZERO, mix.instructions - pipe_instructions) / gpu.issue_per_clk
    return norm4(maximum(issue_cycles, pipe_cycles), gpu.pipe_contention * minimum(pipe_cycles, others_cycles))


@equation
def _crossbar_passes(mix: Mix, gpu: Pipes) -> Values:
    voting_passes = gpu.reduction_passes * mix.warp_reductions + gpu.counting_barrier_passes * mix.counting_barriers
    return (
        mix.shuffles + voting_passes + gpu.match_passes * mix.matched_values + gpu.group_turn_passes * mix.group_turns
    )


@equation
def shared_swap_tries(requests: Requests, gpu: Pipes) -> Values:
    """For each lane on the busiest bank. Other warps undo a try the more often, the fewer the words."""
    other_warps = maximum(ZERO, sqrt(requests.shared_swap_warps) - ONE)
    return ONE + other_warps / (ONE + requests.shared_swap_words / gpu.shared_swap_words)


@equation
def _further_swap_passes(requests: Requests, gpu: Pipes) -> Values:
    short_depth = requests.shared_swap_depth - requests.shared_long_swap_depth
    one_try = gpu.shared_swap_passes * short_depth + gpu.shared_long_swap_passes * requests.shared_long_swap_depth
    return maximum(ZERO, one_try * shared_swap_tries(requests, gpu) - requests.shared_swap_passes)


@equation
def _pass_cycles(mix: Mix, requests: Requests, gpu: Pipes) -> tuple[Values, Values, Values, Values]:
    """Passes through the data path: shared memory's and L1's, the time to return L1's data, and whether the two
    go on side by side.
    """
    _, passes = bank_passes(requests, gpu.shared_banks, gpu.shared_bank_bytes)
    cycles_per_pass = maximum(ONE, gpu.shared_bank_bytes * gpu.shared_banks / gpu.shared_bytes_per_clk)
    shared_cycles = (passes + requests.idle + _crossbar_passes(mix, gpu)) * cycles_per_pass
    collision_cycles = (
        requests.shared_atomic_collisions + _further_swap_passes(requests, gpu)
    ) * gpu.shared_atomic_cycles

    transactions = requests.line_transactions
    transactions = where(gpu.coalescing == f32(HALFWARP_SEGMENTS), requests.segment_transactions, transactions)
    transactions = where(gpu.coalescing == f32(HALFWARP_STRICT), requests.strict_transactions, transactions)
    whole_line_cycles = transactions * maximum(ONE, LINE_BYTES / gpu.l1_bytes_per_clk)
    # An L1 of sectors lies in shared memory's banks. A pass returns only the words asked for, so a narrow way back to
    # the registers does not slow a strided load.
    returning_cycles = minimum(requests.useful_bytes, LINE_BYTES * requests.l1_passes) / gpu.l1_bytes_per_clk
    sectored = (gpu.l1_sector_bytes < LINE_BYTES) & (gpu.coalescing > f32(HALFWARP_SEGMENTS))
    global_cycles = where(sectored, requests.l1_passes * cycles_per_pass, whole_line_cycles)
    # Maxwell and Pascal cache global memory in the texture unit, which works beside shared memory.
    apart = (gpu.l1_pool_includes_shared == ZERO) & (gpu.coalescing > f32(HALFWARP_SEGMENTS))
    returning_cycles = where(
        apart, requests.useful_bytes / gpu.l1_bytes_per_clk, where(sectored, returning_cycles, ZERO)
    )
    shared_cycles = shared_cycles + collision_cycles
    return shared_cycles, where(apart, requests.line_transactions, global_cycles), returning_cycles, apart


@equation
def _together(a_cycles: Values, b_cycles: Values, side_by_side: Values) -> Values:
    return where(side_by_side, maximum(a_cycles, b_cycles), a_cycles + b_cycles)


@equation
def reissues(requests: Requests, gpu: Pipes) -> Values:
    """Fermi and Kepler issue a load or a store again for each further line, and for each conflict in the banks."""
    ideal_passes, passes = bank_passes(requests, gpu.shared_banks, gpu.shared_bank_bytes)
    global_requests = requests.global_loads + requests.global_stores + requests.global_atomics
    first_lines = global_requests + requests.local_loads + requests.local_stores
    return maximum(ZERO, requests.line_transactions - first_lines) + (passes - ideal_passes)


@equation
def fp64_instructions(mix: Mix, gpu: Pipes) -> Values:
    return mix.fp64 + where(gpu.fp64_per_clk < gpu.wide_converter_fp64, mix.wide_converts, ZERO)


@equation
def async_tensor_cycles(mix: Mix, gpu: Pipes) -> Values:
    return mix.async_macs / (gpu.tensor_async_gain * maximum(gpu.tensor_per_clk, gpu.fp32_per_clk))


@equation
def clashing_cycles(mix: Mix, gpu: Pipes) -> Values:
    """What all of a block's arithmetic would take from its products, if it ran beside them."""
    arithmetic = mix.fp32 + mix.fp16 + mix.fp64 + mix.integer + mix.multiply + mix.sfu + mix.convert
    return gpu.register_clash_share * arithmetic / gpu.issue_per_clk


@equation
def tensor_cycles(mix: Mix, gpu: Pipes) -> Values:
    dense_macs = maximum(mix.tensor_macs - mix.async_macs - mix.sparse_macs, gpu.tensor_least_macs * mix.dense_products)
    sparse_macs = maximum(mix.sparse_macs, gpu.tensor_least_sparse_macs * mix.sparse_products)
    narrow_share = mix.narrow_macs / maximum(mix.tensor_macs, TINY)
    macs = (dense_macs + sparse_macs / gpu.tensor_sparse_gain) * (
        ONE - narrow_share + narrow_share / gpu.tensor_narrow_gain
    )
    fp64_macs = maximum(mix.fp64_tensor_macs, gpu.tensor_least_fp64_macs * mix.fp64_products)
    fp64_macs_per_clk = maximum(gpu.fp64_per_clk, LEAST_FP64_PER_CLK) * gpu.tensor_fp64_gain
    waited_cycles = macs / maximum(gpu.tensor_per_clk, gpu.fp32_per_clk) + fp64_macs / fp64_macs_per_clk
    return waited_cycles + async_tensor_cycles(mix, gpu)


@equation
def overflow(size_bytes: Values, cache_bytes: Values) -> Values:
    """From 0 while it fits to 1 once it takes twice the room."""
    return minimum(ONE, maximum(ZERO, size_bytes / cache_bytes - ONE))


@equation
def constant_misses(requests: Requests, gpu: Pipes) -> Values:
    """At most one for each line that a warp moves on to."""
    return requests.constant_lines * overflow(requests.constant_bytes, f32(1024) * gpu.const_cache_kib)


@equation
def _ramp(value: Values, start: Values, span: Values) -> Values:
    """From 0 at `start` to 1 at `span` times as much again."""
    return minimum(ONE, maximum(ZERO, (value / start - ONE) / span))


@equation
def thrashing_cycles(
    mix: Mix, requests: Requests, warps: Values, sm_blocks: Values, full_waves: Values, gpu: Pipes
) -> Values:
    """Blocks of later waves walk through the constants out of step, and take each other's from their scheduler.

    A miss stops the whole scheduler, and once they miss the warps take strict turns, so that every load misses.
    """
    # In a table that the constant cache cannot hold, the warps of one block drift apart too.
    spread_share = _ramp(requests.constant_bytes, f32(1024) * gpu.const_cache_kib, f32(4))
    places = sm_blocks * minimum(ONE, warps / gpu.schedulers) * (ONE + gpu.uniform_spreading * spread_share)
    # A fetch from a texture holds a warp back for about as long as an instruction for each lane.
    gap_instructions = maximum(mix.instructions, WARP * requests.texture_fetches) / maximum(
        requests.constant_uniform_loads, TINY
    )
    first_wave_share = gpu.first_wave_lost_share * gap_instructions / gpu.uniform_gap_instructions
    lost_share = (
        _ramp(requests.constant_bytes, gpu.uniform_cache_bytes, f32(1 / 3))
        * _ramp(places, gpu.uniform_places, f32(0.5))
        * (ONE - _ramp(gap_instructions, gpu.uniform_gap_instructions, f32(0.5)))
        * minimum(ONE, full_waves / f32(3) + first_wave_share)
    )
    return lost_share * requests.constant_uniform_loads * gpu.uniform_miss_cycles


@equation
def _refill_cycles(mix: Mix, path: Path, warps: Values, gpu: Pipes) -> Values:
    """Warps that take the same way through long code form a convoy, and share each fetch. Others need their own."""
    parted = gpu.parting_gain * mix.unshared_instructions + gpu.jump_parted_instructions * path.taken_branches * warps
    near_share = _ramp(path.code_bytes, f32(0.75) * gpu.near_code_bytes, f32(0.5))
    far_share = _ramp(path.code_bytes, gpu.far_code_bytes, f32(1 / 6))
    near_cycles = near_share * gpu.near_refill_cycles * minimum(mix.instructions, parted)
    return near_cycles + far_share * gpu.far_refill_cycles * mix.unshared_instructions


@equation
def busy(mix: Mix, path: Path, requests: Requests, warps: Values, drift: Values, gpu: Pipes) -> Busy:
    """`drift` goes from 0, while an SM's blocks are in step, to 1."""
    # Dual issue pairs an instruction with the next only if that does not need its result.
    independent_share = maximum(ZERO, ONE - path.alu_waits / maximum(path.issues, ONE))
    paired_share = (gpu.dispatch_per_scheduler - ONE) * independent_share / f32(2)
    # Only instructions pair. Were stalls and reissues to, a further independent instruction would save time.
    issue_slots = mix.instructions / (ONE + paired_share)
    issue_slots = issue_slots + gpu.wide_multiply_slots * mix.wide_multiplies
    issue_slots = issue_slots + gpu.register_stall_share * mix.register_stalls
    accesses = requests.global_loads + requests.global_stores + requests.shared_loads + requests.shared_stores
    issue_slots = issue_slots + gpu.memory_slots * accesses + gpu.sfu_slots * (mix.sfu + mix.convert)
    issue_slots = issue_slots + gpu.product_slots * (mix.dense_products + mix.sparse_products + mix.fp64_products)
    issue = (issue_slots + gpu.reissue_slots * reissues(requests, gpu)) / gpu.issue_per_clk
    issue = maximum(issue, _refill_cycles(mix, path, warps, gpu))

    fp32 = WARP * (mix.fp32 / gpu.fp32_per_clk + mix.fp16 / gpu.fp16_per_clk)
    stalled = where(gpu.fp64_per_clk < gpu.wide_converter_fp64, (gpu.narrow_fp64_cost - ONE) * mix.fp64, ZERO)
    fp64 = WARP * (fp64_instructions(mix, gpu) + stalled) / maximum(gpu.fp64_per_clk, LEAST_FP64_PER_CLK)
    additions = maximum(gpu.integer_pipe_cost * mix.integer, mix.uniform)
    integer = WARP * maximum(additions / gpu.int32_add_per_clk, mix.multiply / gpu.int32_mul_per_clk)
    sfu = WARP * (mix.sfu / gpu.sfu_per_clk + mix.convert / gpu.convert_per_clk)
    tensor = tensor_cycles(mix, gpu)
    math = maximum(
        _contended(fp32, mix.fp32 + mix.fp16, issue, mix, gpu),
        _contended(fp64, fp64_instructions(mix, gpu), issue, mix, gpu),
    )
    math = maximum(math, _contended(integer, mix.integer, issue, mix, gpu))
    math = maximum(math, _contended(sfu, mix.sfu + mix.convert, issue, mix, gpu))
    math = maximum(math, _contended(tensor - async_tensor_cycles(mix, gpu), ZERO, issue, mix, gpu))
    math = maximum(math, where(mix.async_macs > ZERO, tensor + clashing_cycles(mix, gpu), ZERO))

    global_requests = requests.global_loads + requests.global_stores + requests.global_atomics
    local_requests = requests.local_loads + requests.local_stores
    shared_requests = (
        requests.shared_loads + requests.shared_stores + requests.shared_atomics + _crossbar_passes(mix, gpu)
    )
    all_requests = global_requests + local_requests + shared_requests + requests.idle
    other_passes = gpu.store_l1_passes * requests.global_stores + gpu.barrier_block_passes * path.barriers
    shared_cycles, global_cycles, returning_cycles, apart = _pass_cycles(mix, requests, gpu)
    passes = _together(shared_cycles, maximum(global_cycles, returning_cycles), apart) + other_passes
    shared_replays = shared_cycles - shared_requests - requests.idle
    replays = _together(shared_replays, global_cycles - global_requests - local_requests, apart) + other_passes
    l1 = maximum(passes, all_requests * WARP / gpu.lsu_per_clk) + gpu.warp_l1_passes * warps
    l1 = l1 + (mix.operand_bytes + requests.bulk_bytes) / gpu.shared_bytes_per_clk
    fetches = requests.texture_fetches + requests.texture_replays
    linear_share = where(
        gpu.tex_cache_kib > ZERO, ZERO, requests.linear_fetches / maximum(requests.texture_fetches, TINY)
    )
    texture = WARP * fetches * (ONE - gpu.linear_fetch_saving * linear_share) / gpu.texture_per_clk
    store_cycles = where(gpu.tex_cache_kib > ZERO, ZERO, gpu.texture_store_cycles * requests.global_stores)
    texture = texture + minimum(texture, store_cycles)
    miss_cycles = gpu.constant_miss_cycles + gpu.drifted_constant_miss_cycles * drift
    constant = maximum(
        gpu.constant_pass_cycles * requests.constant_passes, miss_cycles * constant_misses(requests, gpu)
    )
    # The unit that serves indexed constants also reads the kernel's arguments, takes each warp to its barriers,
    # and finds where an indirect jump leads.
    uniform_passes = requests.constant_passes + requests.argument_loads + path.barriers * warps
    uniform_passes = uniform_passes + gpu.indirect_jump_passes * mix.indirect_jumps
    loads = maximum(maximum(l1, texture), maximum(constant, gpu.constant_pass_cycles * uniform_passes))
    return Busy(
        issue,
        fp32,
        fp64,
        integer,
        sfu,
        tensor,
        texture,
        constant,
        l1,
        math,
        loads,
        maximum(ZERO, replays),
    )
