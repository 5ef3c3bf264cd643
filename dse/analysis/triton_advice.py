"""Advice in Triton's terms. Its compiler lays out threads and shared memory; people choose stages, warps and tiles."""

from collections.abc import Iterator

import numpy as np

from dse.analysis import changes
from dse.analysis.case import Case, Option, places
from dse.analysis.changes import TINY, scaled
from dse.workload.record import CURVES, WARP_THREADS, Workload

_MOST_REGISTERS = 255
_OWN_REGISTERS = 16  # of a thread, that hold no part of a tile
_FEWEST_WARPS_IN_A_PRODUCT = 4
_OF_A_TILE = ("issues", "alu_waits", "fp64_waits", "sfu_waits", "fixed_cycles")  # a warp's part of the arithmetic
_LOADS = tuple(name for name in CURVES if name.startswith("load_"))


def coalescing(case: Case) -> Iterator[Option]:
    yield Option(
        changes.coalesced(case.work, case.needed_sectors()),
        f"Coalesce the accesses{places(case.worst('stride', 'misalignment', 'scatter'))}: make the tile longer along "
        "the contiguous dimension, and its strides multiples of 16.",
    )


def atomics(case: Case) -> Iterator[Option]:
    at = places([site for site in case.sites if site.kind == "global atomic"])
    yield Option(changes.privatised(case.work), f"Reduce within the program before the atomics{at}.")


def precision(case: Case) -> Iterator[Option]:
    yield Option(changes.in_single_precision(case.work), "Compute in tl.float32 where it is enough.")


def stages(case: Case) -> Iterator[Option]:
    work, path = case.work, case.first.path
    if not path.copy_rounds:
        if case.first.mix.tensor_macs and path.rounds >= 4:
            text = "The loop waits for each tile that it loads: raise num_stages to 2 or more, so that loads run ahead."
            yield Option(changes.twice_as_independent(work), text)
        return
    in_flight = float(path.copy_stages)
    stage_bytes = float(case.first.requests.copied_bytes / (path.copy_rounds * in_flight))
    for more, verb in ((1, "Raise"), (-1, "Lower"), (2, "Raise")):
        shared = case.shape.dynamic_shared + more * stage_bytes
        if in_flight + more >= 1 and shared >= stage_bytes:
            blocks = case.resident_blocks(dynamic_shared=shared)
            yield Option(
                _deepened(case.reshaped(dynamic_shared=shared), (in_flight + more) / in_flight),
                f"{verb} num_stages by {abs(more)}: with about {shared / 1024:.0f} KiB of shared memory, "
                f"an SM holds {blocks} of the programs.",
            )


def warps(case: Case) -> Iterator[Option]:
    now = int(case.shape.threads) // WARP_THREADS
    if case.first.requests.spills:
        return
    for count in (now * 2, now // 2):
        # A warp's part of a product has a least size, which the workload does not tell.
        if 1 <= count <= 32 and not (case.first.mix.tensor_macs and count != _FEWEST_WARPS_IN_A_PRODUCT):
            work = _among(case.work, count / now)
            if np.all(work.shape.registers <= _MOST_REGISTERS):
                yield Option(work, f"Try num_warps={count}, not {now}.")


def spills(case: Case) -> Iterator[Option]:
    if case.first.requests.spills:
        yield Option(
            changes.without_spills(case.work, case.shape.registers),
            "The tile does not fit in registers, and spills to local memory: raise num_warps, or make it smaller.",
        )


def tile(case: Case) -> Iterator[Option]:
    shape, sms = case.shape, case.gpu["sms"]
    has_products = bool(case.first.mix.tensor_macs)
    # Of a product's two factors, only one changes with a side of the tile.
    if shape.blocks < case.active_blocks * sms and shape.threads > WARP_THREADS:
        work = changes.divided(case.work, 2)
        yield Option(
            _loading(work, 1.5) if has_products else work,
            f"The grid has {shape.blocks:,.0f} programs for {sms:.0f} SMs: halve the tile, for twice as many.",
        )
    if has_products and shape.blocks >= 2 * sms:
        work = _loading(changes.regrouped(case.work, 2 * shape.threads), 0.75)
        yield Option(
            work._replace(shape=scaled(work.shape, 0.75, ("dynamic_shared",))),
            "Double the tile's shorter side, and num_warps with it, so that each loaded value serves more products.",
        )


def _deepened(work: Workload, factor: float) -> Workload:
    """That many times the stages are in flight, so each wait brings as many more, and has more work to hide behind."""
    path = scaled(work.path, 1 / factor, ("copy_rounds",))
    path = path._replace(copy_stages=factor * path.copy_stages, copy_slack_cycles=factor * path.copy_slack_cycles)
    rounds = work.path.rounds + path.copy_rounds - work.path.copy_rounds
    streams = scaled(work.streams, rounds / np.maximum(work.path.rounds, TINY), ("waits",))
    return work._replace(path=path._replace(rounds=rounds), streams=streams)


def _among(work: Workload, factor: float) -> Workload:
    """The same tile among that many times the warps."""
    registers = np.ceil(_OWN_REGISTERS + np.maximum(0, work.shape.registers - _OWN_REGISTERS) / factor)
    shape = work.shape._replace(threads=work.shape.threads * factor, registers=registers)
    return work._replace(shape=shape, path=scaled(work.path, 1 / factor, _OF_A_TILE))


def _loading(work: Workload, factor: float) -> Workload:
    """A block loads that many times as much, and the whole grid's footprint stays."""
    streams = scaled(work.streams, factor, _LOADS)
    fresh = {name: getattr(streams, name).copy() for name in ("new_sectors", "new_pieces", "new_lines")}
    for curve in fresh.values():
        curve[..., 1:] = np.minimum(1, curve[..., 1:] / factor)
    requests = scaled(work.requests, factor, ("copied_bytes", "bulk_bytes", "global_loads", "l1_passes"))
    mix = scaled(work.mix, factor, ("operand_bytes",))
    return work._replace(mix=mix, streams=streams._replace(**fresh), requests=requests)
