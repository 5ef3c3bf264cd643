"""Work that goes on beside a block's warps: asynchronous products and copies, and the other blocks of a cluster."""

from typing import NamedTuple

from dse.model.ops import equation, f32, floor, maximum, minimum, sqrt, where
from dse.model.pipes import ONE, TINY, ZERO, Pipes, async_tensor_cycles, clashing_cycles
from dse.model.traffic import Traffic
from dse.workload.record import LONG_WAIT_CYCLES, SHORT_WAIT_CYCLES, Mix, Path, Requests, Shape, Values


class CopyWaits(NamedTuple):
    """As the fields of `Demand`."""

    l2_rounds: Values
    dram_rounds: Values
    passing_rounds: Values


@equation
def cluster_sms(shape: Shape, active_blocks: Values, gpu: Pipes) -> Values:
    """A cluster lies in one group of SMs, and what is left over in each group stays empty. SMs come in pairs."""
    lost_share = where(shape.cluster_blocks > f32(2), gpu.cluster_lost_share / maximum(ONE, active_blocks), ZERO)
    return gpu.sms - floor(lost_share * gpu.sms + f32(0.5) * (ONE - lost_share))


@equation
def with_products(
    own_cycles: Values, slowing: Values, shape: Shape, mix: Mix, path: Path, requests: Requests, gpu: Pipes
) -> Values:
    """A warp's chain, from that without its stalls for the tensor cores.

    It waits for what its own work leaves of its products. The block's other warpgroups multiply in the same time,
    unless barriers keep them all in step.
    """
    arriving_bytes = requests.copied_bytes * (ONE - path.between_share)  # they take the same banks
    operand_cycles = (mix.operand_bytes + gpu.arriving_clash_share * arriving_bytes) / gpu.shared_bytes_per_clk
    stages = path.copy_rounds * path.copy_stages
    # Warpgroups with roles meet at barriers of their own.
    meet_often = (shape.named_barriers < f32(3)) & (path.barriers > f32(0.5) * stages)
    apart_share = where(meet_often, ZERO, (ONE - path.own_product_share) * path.between_share)
    product_cycles = async_tensor_cycles(mix, gpu) + (path.beside_share + apart_share) * clashing_cycles(mix, gpu)
    busy_cycles = where(mix.async_macs > ZERO, slowing * maximum(product_cycles, operand_cycles), ZERO)
    beside_cycles = path.beside_share * own_cycles
    apart_cycles = apart_share * own_cycles
    stall_cycles = maximum(path.own_product_share * busy_cycles, busy_cycles - apart_cycles) - beside_cycles
    return own_cycles + maximum(ZERO, stall_cycles)


@equation
def apart_from_copies_share(path: Path, requests: Requests, gpu: Pipes) -> Values:
    """Of the waits for ordinary loads. Each stage of bulk copies overlaps one round of them at most."""
    stages = where(requests.bulk_bytes > ZERO, path.copy_rounds * path.copy_stages, ZERO)
    return ONE - gpu.beside_copies_share * minimum(ONE, stages / maximum(TINY, path.rounds - path.copy_rounds))


@equation
def _open_share(further_cycles: Values, usual_cycles: Values, path: Path, gpu: Pipes) -> Values:
    """What a pipeline's slack leaves of a wait, in usual waits. They vary, which rounds the corner."""
    wait_cycles = usual_cycles + further_cycles
    late_cycles, spread_cycles = wait_cycles - path.copy_slack_cycles, gpu.copy_wait_spread * wait_cycles
    return f32(0.5) * (late_cycles + sqrt(late_cycles * late_cycles + spread_cycles * spread_cycles)) / usual_cycles


@equation
def copy_waits(path: Path, requests: Requests, traffic: Traffic, gpu: Pipes) -> CopyWaits:
    stages = path.copy_rounds * path.copy_stages
    stage_cycles = gpu.stage_cycles_per_kib * requests.copied_bytes / (f32(1024) * maximum(stages, ONE))
    short_rounds = path.copy_rounds * _open_share(stage_cycles, f32(SHORT_WAIT_CYCLES), path, gpu)
    # A stage arrives with the slowest of its lines.
    slowest_cycles = (gpu.stage_dram_latencies - ONE) * f32(LONG_WAIT_CYCLES)
    long_rounds = path.copy_rounds * _open_share(stage_cycles + slowest_cycles, f32(LONG_WAIT_CYCLES), path, gpu)
    # So one miss holds up a stage, and the blocks that share its tile.
    hit_share = maximum(ZERO, ONE - traffic.dram_rounds / maximum(path.rounds, TINY)) ** gpu.convoy_exponent
    return CopyWaits(hit_share * short_rounds, (ONE - hit_share) * long_rounds, (ONE - hit_share) * short_rounds)
