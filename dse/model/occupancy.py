"""How many blocks an SM holds: the rules of NVIDIA's occupancy calculator, for compute capability 1.0 to 12.1.

Every quantity is a whole number below 2**24, so a float32 quotient never rounds across one and the rules are exact.
"""

from typing import NamedTuple

from dse.model.ops import ceil, equation, f32, floor, maximum, minimum, where
from dse.workload.record import TENSOR_COLUMNS, WARP_THREADS, Shape, Values

KIB, GIB = 2**10, 2**30
MAX_STATIC_SHARED_BYTES = 48 * KIB
UNLIMITED = 2**30
MOST_SPARE_BYTES = 32 * KIB


class Limits(NamedTuple):
    sms: Values
    max_warps_per_sm: Values
    max_blocks_per_sm: Values
    max_threads_per_block: Values
    registers_per_sm: Values
    registers_per_block: Values
    max_registers_per_thread: Values
    register_allocation: Values
    register_unit: Values
    register_partitions: Values
    register_warp_group: Values
    shared_per_sm_kib: Values
    shared_per_block_kib: Values
    shared_unit_bytes: Values
    shared_reserved_bytes: Values
    l1_pool_includes_shared: Values
    carveout_min_kib: Values
    carveout_step_kib: Values
    barriers_per_sm: Values
    frees_warps: Values
    dram_gb: Values
    ecc: Values
    ecc_capacity_share: Values


class Allowance(NamedTuple):
    """The blocks that each resource alone would let an SM hold. The order is that of the bits of `limiter`."""

    warps: Values
    registers: Values
    shared: Values
    blocks: Values
    barriers: Values
    memory: Values  # none if the buffers don't fit in DRAM


class Residency(NamedTuple):
    warps: Values  # of one block
    active_blocks: Values  # 0 if the launch cannot run
    occupancy: Values
    limiter: Values  # a bit for each field of `Allowance` that binds
    shared_carved_bytes: Values  # what shared memory takes of the L1 pool
    begun_blocks: Values  # the most that an SM holds if their warps exit early


def limiter_name(mask: float) -> str:
    return "+".join(name for bit, name in enumerate(Allowance._fields) if int(mask) >> bit & 1)


@equation
def round_up(amount: Values, unit: Values) -> Values:
    return ceil(amount / unit) * unit


@equation
def block_warps(shape: Shape) -> Values:
    return ceil(shape.threads / f32(WARP_THREADS))


@equation
def warp_registers(shape: Shape, gpu: Limits) -> Values:
    return round_up(f32(WARP_THREADS) * shape.registers, gpu.register_unit)


@equation
def block_registers(shape: Shape, gpu: Limits) -> Values:
    """What a block is charged. cc 1.x rounds up once for the block, and later GPUs for each warp."""
    warps = round_up(block_warps(shape), gpu.register_warp_group)
    as_one = round_up(warps * f32(WARP_THREADS) * shape.registers, gpu.register_unit)
    return where(gpu.register_allocation > f32(0), as_one, warps * warp_registers(shape, gpu))


@equation
def by_registers(shape: Shape, gpu: Limits) -> Values:
    per_block = block_registers(shape, gpu)
    # A warp's registers all lie in one partition, so what is left over in each is lost.
    warps_per_partition = floor(
        floor(gpu.registers_per_sm / gpu.register_partitions) / maximum(warp_registers(shape, gpu), f32(1))
    )
    blocks = where(
        gpu.register_allocation > f32(0),
        floor(gpu.registers_per_sm / maximum(per_block, f32(1))),
        floor(warps_per_partition * gpu.register_partitions / block_warps(shape)),
    )
    too_many = (shape.registers > gpu.max_registers_per_thread) | (per_block > gpu.registers_per_block)
    return where(too_many, f32(0), where(shape.registers > f32(0), blocks, f32(UNLIMITED)))


@equation
def block_shared_bytes(shape: Shape, gpu: Limits) -> Values:
    return round_up(shape.static_shared + shape.dynamic_shared + gpu.shared_reserved_bytes, gpu.shared_unit_bytes)


@equation
def selectable_bytes(wanted_bytes: Values, gpu: Limits) -> Values:
    """The smallest carve-out that holds so much, or else the largest."""
    wanted = ceil(wanted_bytes / f32(KIB))
    step = maximum(gpu.carveout_step_kib, f32(1))
    evenly_spaced = gpu.carveout_min_kib + round_up(wanted - gpu.carveout_min_kib, step)
    # From cc 7.0 the sizes are 0, 8, 16, 32, 64, 100, 132, 164... KiB.
    small = where(wanted <= f32(16), round_up(wanted, f32(8)), round_up(wanted, f32(32)))
    large = f32(100) + round_up(maximum(wanted - f32(100), f32(0)), f32(32))
    size = where(gpu.carveout_step_kib > f32(0), evenly_spaced, where(wanted <= f32(64), small, large))
    size = minimum(maximum(size, gpu.carveout_min_kib), gpu.shared_per_sm_kib)
    return f32(KIB) * where(gpu.l1_pool_includes_shared > f32(0), size, gpu.shared_per_sm_kib)


@equation
def shared_capacity_bytes(shape: Shape, gpu: Limits) -> Values:
    """An SM's shared memory under the kernel's preference, which gives way if not even one block would fit."""
    largest = f32(KIB) * gpu.shared_per_sm_kib
    preferred = selectable_bytes(floor(shape.carveout * largest / f32(100)), gpu)
    per_block = block_shared_bytes(shape, gpu)
    fallback = where(gpu.carveout_step_kib > f32(0), largest, selectable_bytes(per_block, gpu))
    return where(shape.carveout < f32(0), largest, where(per_block <= preferred, preferred, fallback))


@equation
def by_shared(shape: Shape, gpu: Limits) -> Values:
    per_block = block_shared_bytes(shape, gpu)
    blocks = floor(shared_capacity_bytes(shape, gpu) / maximum(per_block, f32(1)))
    too_much = (shape.static_shared + shape.dynamic_shared > f32(KIB) * gpu.shared_per_block_kib) | (
        shape.static_shared > f32(MAX_STATIC_SHARED_BYTES)
    )
    return where(too_much, f32(0), where(per_block > f32(0), blocks, f32(UNLIMITED)))


@equation
def usable_dram_bytes(gpu: Limits) -> Values:
    return f32(GIB) * gpu.dram_gb * (f32(1) - gpu.ecc * gpu.ecc_capacity_share)


@equation
def allowance(shape: Shape, gpu: Limits) -> Allowance:
    by_warps = floor(gpu.max_warps_per_sm / block_warps(shape))
    by_barriers = floor(gpu.barriers_per_sm / maximum(shape.named_barriers, f32(1)))
    return Allowance(
        where(shape.threads > gpu.max_threads_per_block, f32(0), by_warps),
        by_registers(shape, gpu),
        by_shared(shape, gpu),
        # A block waits for its tensor memory, which comes to the same as having no place.
        minimum(gpu.max_blocks_per_sm, floor(f32(TENSOR_COLUMNS) / maximum(shape.tensor_columns, f32(1 / KIB)))),
        where(gpu.barriers_per_sm * shape.named_barriers > f32(0), by_barriers, f32(UNLIMITED)),
        where(shape.buffer_bytes > usable_dram_bytes(gpu), f32(0), f32(UNLIMITED)),
    )


@equation
def _spare_bytes(active_blocks: Values, per_block: Values, gpu: Limits) -> Values:
    """The driver leaves room for blocks that start before others end. This is near what it chose on an H100."""
    spare_blocks = where(active_blocks > f32(2), active_blocks + f32(1), f32(1))
    spare_blocks = minimum(spare_blocks, gpu.max_blocks_per_sm - active_blocks)
    return gpu.frees_warps * minimum(spare_blocks * per_block, f32(MOST_SPARE_BYTES))


@equation
def residency(shape: Shape, gpu: Limits) -> Residency:
    by = allowance(shape, gpu)
    active_blocks = minimum(
        minimum(minimum(by.warps, by.registers), minimum(by.shared, by.blocks)), minimum(by.barriers, by.memory)
    )
    limiter = (
        where(by.warps == active_blocks, f32(1), f32(0))
        + where(by.registers == active_blocks, f32(2), f32(0))
        + where(by.shared == active_blocks, f32(4), f32(0))
        + where(by.blocks == active_blocks, f32(8), f32(0))
        + where(by.barriers == active_blocks, f32(16), f32(0))
        + where(by.memory == active_blocks, f32(32), f32(0))
    )
    # With no preference, Fermi and Kepler keep their largest carve-out. Later drivers pick one for the launch.
    per_block = block_shared_bytes(shape, gpu)
    carved_bytes = where(
        (shape.carveout < f32(0)) & (gpu.carveout_step_kib == f32(0)),
        selectable_bytes(active_blocks * per_block + _spare_bytes(active_blocks, per_block, gpu), gpu),
        shared_capacity_bytes(shape, gpu),
    )
    warps = block_warps(shape)
    occupancy = active_blocks * warps / gpu.max_warps_per_sm
    places = minimum(minimum(by.blocks, by.barriers), floor(carved_bytes / maximum(per_block, f32(1))))
    places = where(per_block > f32(0), places, by.blocks)
    begun_blocks = maximum(active_blocks, gpu.frees_warps * places)
    return Residency(warps, active_blocks, occupancy, limiter, carved_bytes, begun_blocks)
