"""The time of a program whose kernels and copies are on several streams."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from dse.analysis.jobs import Program
from dse.analysis.selection import located, variations
from dse.arch.fields import FIELDS
from dse.arch.gpu import select
from dse.engine import points as engine
from dse.engine.batches import space_of
from dse.engine.gpus import gpu_figures
from dse.model import extended, streams
from dse.store.folder import RunFolder
from dse.workload.record import LINE_BYTES, Values, Workload

_OF_EACH_SM = ("issue", "fp32", "fp64", "integer", "sfu", "tensor", "l1", "texture", "constant")
_OF_THE_GPU = ("l2", "dram", "atomics", "dispatch", "launch")

Figures = Mapping[str, np.ndarray]  # of the GPU in each row


class _Group(NamedTuple):
    """Rows in which a kernel has the same workload."""

    rows: list[int]
    terms: engine.Terms
    copies: extended.Copies


def overlapped_s(
    run: RunFolder,
    program: Program,
    launches: Sequence[np.ndarray],
    times_s: Sequence[np.ndarray],
    gpus: np.ndarray,
    values: Figures | None = None,
) -> np.ndarray:
    """`launches` and `times_s` have an array for each kernel, as long as `gpus`. `values` replace those GPUs' own."""
    tasks, serial_s = issued(run, program, launches, times_s, gpus, values)
    # Kernels on one stream are each taken to have L2 to themselves, so sharing it is not held against streams.
    return np.minimum(streams.elapsed_s(list(tasks.values())), serial_s)


def issued(
    run: RunFolder,
    program: Program,
    launches: Sequence[np.ndarray],
    times_s: Sequence[np.ndarray],
    gpus: np.ndarray,
    values: Figures | None = None,
) -> tuple[dict[tuple[str, str], streams.Task], Values]:
    """The tasks by their kernel and part, and the time that they would take on one stream."""
    values = values or gpu_figures(run, gpus, FIELDS)
    engines = select(streams.Engines, values)
    specs = [run.sweep.kernels[kernel.name] for kernel in program.kernels]
    groups = [_groups(run, kernel.name, own, gpus) for kernel, own in zip(program.kernels, launches, strict=True)]

    footprints_kib = {spec.stream or 0: np.zeros(len(gpus)) for spec in specs}  # of each stream's largest kernel
    for spec, own_groups in zip(specs, groups, strict=True):
        for group in own_groups:
            np.maximum.at(footprints_kib[spec.stream or 0], group.rows, _footprint_kib(group.terms.work))

    from dse.spec.kernel import ITS_COPIES  # a table of stored points never loads the sweep

    tasks: dict[tuple[str, str], streams.Task] = {}
    serial_s = 0.0
    for entry, spec, own_groups, time_s in zip(program.kernels, specs, groups, times_s, strict=True):
        stream = spec.stream or 0
        others_kib = [kib for other, kib in footprints_kib.items() if other != stream]
        l2_kib = streams.l2_left_kib(values["l2_kib"], others_kib, engines)
        to_device_s, to_host_s, stretch, fill, *busy = _demands(own_groups, values, l2_kib)
        # A host that waits for each launch issues nothing beside it.
        kernel = streams.kernel_task(stream, time_s * stretch, 1.0 if spec.synchronize else fill, busy, engines)
        if spec.to_device or spec.on_device or spec.copies:
            tasks[entry.name, "copies in"] = streams.copy_task(stream, to_device_s, False, engines)
        names = (name + {"launches": "", "copies in": ITS_COPIES}.get(part, "\0") for name, part in tasks)
        awaited = [at for at, name in enumerate(names) if name in spec.after]
        tasks[entry.name, "launches"] = kernel._replace(after=awaited)
        if spec.to_host:
            tasks[entry.name, "copies out"] = streams.copy_task(stream, to_host_s, True, engines)
        serial_s = serial_s + to_device_s + time_s + to_host_s
    return tasks, serial_s


def _groups(run: RunFolder, kernel: str, launches: np.ndarray, gpus: np.ndarray) -> list[_Group]:
    sharing = gpus if run.sweep.kernels[kernel].gpu_fields else gpus // variations(run)
    pairs = pl.DataFrame({"launch": launches, "sharing": sharing}).with_row_index()
    space, groups = space_of(run, kernel), []
    for launch, _, rows in pairs.group_by("launch", "sharing").agg("index").iter_rows():
        terms = engine.terms(run, launch, *located(run, gpus[rows[0]]))
        axes = space.row(launch - run.kernels[kernel].launches.start)
        copies = extended.Copies(*(space.value(key, axes, terms.values) or 0 for key in extended.Copies._fields))
        groups.append(_Group(rows, terms, copies))
    return groups


def _footprint_kib(work: Workload) -> float:
    """The lines that a launch touches; of a host loop, its largest launch."""
    first_touches = (work.streams.load_lines + work.streams.store_lines)[..., -1]
    blocks_worth = np.maximum(1, work.shape.blocks[:, None] * work.streams.new_lines[..., -1])
    return (first_touches * blocks_worth).sum(axis=1).max() * LINE_BYTES / 1024


def _demands(groups: Sequence[_Group], values: Figures, l2_kib: np.ndarray) -> np.ndarray:
    """For each row: the times of the two copies, how much longer the kernel takes with `l2_kib`, and its shares."""
    demands = np.empty((4 + len(_OF_EACH_SM) + len(_OF_THE_GPU), len(l2_kib)))
    for rows, terms, copies in groups:
        own = {name: column[rows] for name, column in values.items()}
        alone_cycles, fill, *_ = _use_of_the_gpu(terms, own)
        # Nothing runs beside a kernel that fills the GPU, so it keeps all of L2.
        cycles, *shares = _use_of_the_gpu(terms, own | {"l2_kib": np.where(fill < 1, l2_kib[rows], own["l2_kib"])})
        copies_s = extended.copy_times_s(copies, own)
        demands[:, rows] = [*copies_s, np.maximum(1, cycles / alone_cycles), *shares]
    return demands


def _use_of_the_gpu(terms: engine.Terms, values: Figures) -> list[np.ndarray]:
    """A launch's mean cycles, its share of the places for blocks, and of each resource the share that it keeps busy."""
    steps = np.arange(len(terms.weights))[:, None]  # of a host loop
    prediction = extended.predict(terms.work, steps, values)
    timing, blocks, sms = prediction.timing, terms.work.shape.blocks[steps], values["sms"]
    cycles = timing.cycles + timing.launch
    # The timing step gives the busiest SM's cycles; another kernel's blocks go to the SMs that have less to do.
    mean_over_busiest = blocks / sms / np.ceil(blocks / sms)
    shares = [
        np.minimum(1, blocks / (prediction.residency.active_blocks * sms)),
        *(mean_over_busiest * getattr(timing, name) / cycles for name in _OF_EACH_SM),
        *(getattr(timing, name) / cycles for name in _OF_THE_GPU),
    ]
    weights = terms.weights if terms.weights.any() else np.ones(len(steps))  # `repeat` may be 0
    mean_cycles = np.average(cycles, axis=0, weights=weights)
    return [mean_cycles, *(np.average(share, axis=0, weights=weights[steps] * cycles) for share in shares)]
