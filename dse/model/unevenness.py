"""Blocks and warps that differ in their work."""

from dse.model.occupancy import Residency
from dse.model.ops import equation, maximum, minimum, sqrt, where
from dse.model.pipes import ONE, TINY, ZERO, Pipes
from dse.workload.record import Shape, Values


@equation
def held_share(shape: Shape, residency: Residency, gpu: Pipes) -> Values:
    """A new block can start in the room of warps that have exited, if the SM can hold one more."""
    blocks = maximum(ONE, residency.active_blocks)
    freed_share = shape.exited_share * maximum(ZERO, ONE - gpu.held_share - gpu.held_blocks / blocks)
    return maximum(ONE - freed_share, blocks / maximum(ONE, residency.begun_blocks))


@equation
def fullest_scheduler(shape: Shape, gpu: Pipes) -> Values:
    """Its work over the mean one's. A warp stays with its scheduler, so warps that differ load them unevenly."""
    return ONE + gpu.scheduler_unevenness * sqrt(maximum(ZERO, shape.exited_share))


@equation
def tail(shape: Shape, gpu: Pipes) -> Values:
    """In latencies of the mean block."""
    return gpu.tail_share * minimum(shape.longest_block - ONE, gpu.tail_deviations * shape.block_spread)


@equation
def imbalance(shape: Shape, sm_blocks: Values, gpu: Pipes) -> Values:
    """The work of a wave on the busiest SM, beyond the mean and over it. Each has a few random draws.

    Blocks that are all but empty are no draws: they leave at once, and others take their places.
    """
    empty_share = where(shape.light_blocks > ZERO, ONE - shape.light_work / maximum(shape.light_blocks, TINY), ZERO)
    drawn_share = ONE - (empty_share * empty_share) * (empty_share * empty_share)
    return drawn_share * minimum(shape.heaviest_block - ONE, gpu.sm_deviations * shape.block_spread / sqrt(sm_blocks))
