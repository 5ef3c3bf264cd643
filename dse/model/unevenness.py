"""Blocks and warps that differ in their work. docs/model.md gives each constant's source."""

from dse.model.occupancy import Residency
from dse.model.ops import equation, f32, maximum, minimum, sqrt
from dse.model.pipes import ONE, ZERO
from dse.workload.record import Shape, Values

# Fitted to kernels on Hopper
HELD_SHARE = f32(0.099)  # of the places that warps have left, those that no new block can take:
HELD_BLOCKS = f32(1.67)  # this share, and the places of so many blocks
TAIL_DEVIATIONS = f32(2.37)  # by which the blocks that end last outlast the mean
SM_DEVIATIONS = f32(1.51)  # by which the busiest SM exceeds the mean
SCHEDULER_DEVIATIONS = f32(0.95)  # and its busiest scheduler


@equation
def held_share(shape: Shape, residency: Residency) -> Values:
    """A new block can start in the room of warps that have exited, if the SM can hold one more."""
    blocks = maximum(ONE, residency.active_blocks)
    freed_share = shape.exited_share * maximum(ZERO, ONE - HELD_SHARE - HELD_BLOCKS / blocks)
    return maximum(ONE - freed_share, blocks / maximum(ONE, residency.begun_blocks))


@equation
def tail(shape: Shape) -> Values:
    """In latencies of the mean block."""
    return minimum(shape.longest_block - ONE, TAIL_DEVIATIONS * shape.block_spread)


@equation
def imbalance(shape: Shape, sm_blocks: Values, scheduler_warps: Values) -> Values:
    """The work of a wave on the busiest scheduler, beyond the mean and over it. Each has a few random draws."""
    by_blocks = minimum(shape.heaviest_block - ONE, SM_DEVIATIONS * shape.block_spread / sqrt(sm_blocks))
    return by_blocks + SCHEDULER_DEVIATIONS * shape.warp_spread / sqrt(maximum(ONE, sm_blocks * scheduler_warps))
