"""Running a sweep: make or find its folder, then do whatever is not done."""

import logging
import math
import re
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dse.compile import toolchain
from dse.engine import tasks
from dse.engine.chunks import overlap
from dse.engine.feasibility import design_warnings
from dse.engine.inputs import gather_sources, input_digests
from dse.engine.plan import Plan, check_room, make_plan
from dse.engine.workers import Placement, Workers
from dse.errors import DseError, InputError
from dse.progress import watched
from dse.spec.sweep import Sweep
from dse.store.create import create_run, existing_run, remove_leftovers, taking_turns, writing
from dse.store.damage import discard_damaged, mend_layout, mend_sources
from dse.store.folder import SHARDS, Chunk, RunFolder

TASK_S = 0.2  # a task costs Dask a few milliseconds
MOST_JOINED = 8  # batches of a Triton kernel that this process builds at once

Item = TypeVar("Item")
Shard = tuple[int, int]  # its number from 0, and how many there are
Report = Callable[[str, int, int], None]  # a stage, and how much of it is done out of how much


def run_sweep(
    sweep: Sweep,
    out: Path,
    *,
    model: str | None = None,
    keep: str = "all",
    objective: str = "time",
    workers: int | None = None,
    scheduler: str | None = None,
    cluster: str | None = None,
    client: Any = None,
    shard: Shard | None = None,
    nvcc: Path | None = None,
    overwrite: bool = False,
    progress: Report | None = None,
) -> RunFolder:
    placement = Placement(workers, scheduler, cluster, client)
    placement.check()
    if shard and not 0 <= shard[0] < shard[1]:
        raise InputError(f"--shard {shard[0]}/{shard[1]}: in I/N, I goes from 0 to N - 1")
    if nvcc and not Path(nvcc).is_file():
        raise InputError(f"--nvcc {nvcc}: no such file")
    nvcc = nvcc and Path(nvcc).absolute()
    plan = make_plan(sweep, model, keep, objective)
    for space in plan.spaces.values():
        space.warn_if_sizes_differ(plan.gpus[0].values)

    # Shards of one array job all carry --overwrite, and must not replace each other's work.
    with _folder(plan, Path(out), nvcc, overwrite, keep_same=shard is not None) as run:
        handle = tasks.Handle(run.path, run.identity, uuid.uuid4().hex, nvcc, remote=not placement.local)
        try:
            with Workers(placement, run.path) as pool:
                _Driver(plan, handle, pool, progress or (lambda *_: None)).run(shard or (0, 1))
        except OSError as error:
            raise DseError(
                f"{error}; what was finished is kept in {out}, and the same command goes on from there"
            ) from error
        finally:
            run.require_unchanged()  # which then is the cause of whatever else went wrong
    if shard is None:
        remove_leftovers(run)
    for warning in [*run.warnings(), *design_warnings(run)]:
        logging.getLogger("dse").warning("%s", warning)
    return run


@contextmanager
def _folder(plan: Plan, out: Path, nvcc: Path | None, overwrite: bool, keep_same: bool) -> Iterator[RunFolder]:
    """The run, made or found, which no other sweep can replace meanwhile."""
    sources = gather_sources(plan.sweep, plan.spaces, plan.gpus, nvcc)
    options = {"model": plan.manifest.model, "keep": plan.manifest.keep, "nvcc": nvcc and str(nvcc)}
    options["objective"] = plan.manifest.objective
    inputs = input_digests(plan.sweep, plan.gpus, plan.manifest.profiled_gpus, options)
    if plan.compilations:
        inputs["the version of the CUDA compiler"] = toolchain.fingerprint(nvcc)
    data = sources.sweep | {"arch": [gpu.id for gpu in plan.gpus]}
    manifest = plan.manifest._replace(inputs=sources.digests | inputs, sweep=data)
    with ExitStack() as held:
        with taking_turns(out):
            if run := existing_run(out, manifest, overwrite, keep_same):
                held.enter_context(writing(out))
                _note_mending(mend_layout(run, plan.spaces) + mend_sources(run, sources.files))
            else:
                check_room(plan, out)
                create_run(out, manifest, sources.files, plan.spaces, overwrite, keep_same)
                held.enter_context(writing(out))
                run = existing_run(out, manifest, overwrite=False, keep_same=True)
        assert run
        yield run


def _note_mending(files: list[Path]) -> None:
    if files:
        others = f", with {len(files) - 1:,} more" * (len(files) > 1)
        logging.getLogger("dse").warning("%s", f"{files[0]} was damaged, and is made again{others}")


class _Driver:
    def __init__(self, plan: Plan, handle: tasks.Handle, pool: Workers, report: Report) -> None:
        self._plan, self._handle, self._pool, self._report = plan, handle, pool, report
        self._run = tasks.opened(handle)
        self._chunks = math.prod(self._run.manifest.chunk_grid)

    def run(self, shard: Shard) -> None:
        """A shard takes its share of the batches and of the chunks, and never waits for another.

        A chunk may need batches that are another shard's. Where modelling is the greater part of the work, the shard
        traces those too. Otherwise it leaves a note, and whichever shard finishes the batches computes the chunk.
        """
        run, (number, shards) = self._run, shard
        batches = run.batches()
        batches = [batch for at, batch in enumerate(batches) if at * shards // len(batches) == number]
        _note_mending(discard_damaged(run, batches, self._owned(list(run.chunks()), shards, {number})))
        chunks = self._owned(run.missing_chunks(), shards, {number})
        self._pool.expect(self._plan.model_s * len(chunks) / self._chunks, threaded=True)
        missing = set(run.missing_batches())
        self._build([batch for batch in batches if batch in missing])
        if self._plan.model_s > self._plan.build_s:
            lacking = run.missing_batches()
            needed = {batch for chunk in chunks for batch in self._needs(chunk, lacking)}
            self._build([batch for batch in lacking if batch in needed])
        notes = run.path / SHARDS
        if len(self._ready(chunks)) < len(chunks):
            (notes / f"{number}-of-{shards}").touch()
        gone = {int(match[1]) for note in notes.iterdir() if (match := re.fullmatch(rf"(\d+)-of-{shards}", note.name))}
        self._compute(self._ready(self._owned(run.missing_chunks(), shards, gone | {number})))

    def _owned(self, chunks: list[Chunk], shards: int, owners: set[int]) -> list[Chunk]:
        numbers = np.ravel_multi_index(np.transpose(chunks), self._run.manifest.chunk_grid) if chunks else ()
        return [chunk for chunk, at in zip(chunks, numbers, strict=True) if at * shards // self._chunks in owners]

    def _needs(self, chunk: Chunk, batches: list[range]) -> list[range]:
        """Those of these sorted batches that the chunk is computed from."""
        run = self._run
        launches = rows = range(run.manifest.shape[0])[run.chunk_slices(chunk)[0]]
        if run.keep == "best":
            kernels = [kernel for kernel in run.kernels.values() if overlap(kernel.problems, rows)]
            launches = range(kernels[0].launches.start, kernels[-1].launches.stop)
        first = bisect_right(batches, launches.start, key=lambda batch: batch.stop)
        return batches[first : bisect_left(batches, launches.stop, key=lambda batch: batch.start)]

    def _ready(self, chunks: list[Chunk]) -> list[Chunk]:
        missing = self._run.missing_batches()
        return [chunk for chunk in chunks if not (missing and self._needs(chunk, missing))]

    def _build(self, batches: list[range]) -> None:
        joined, alone = list[list[range]](), list[list[range]]()
        for kernel, own in ((kernel, list(own)) for kernel, own in groupby(batches, self._kernel_of)):
            count = math.ceil(len(own) / MOST_JOINED)
            if self._plan.spaces[kernel].kernel.is_triton and self._pool.is_enough_alone(count):
                joined += _parts(own, math.ceil(len(own) / count))
            else:
                alone += _parts(own, 1)
        stage = _Stage("compiling and tracing", len(batches), self._report)
        for part in joined:
            with watched(partial(stage.foresee, len(part))):
                stage.add(self._pool.run_here(partial(tasks.build, self._handle, part)))
        with watched(lambda *_: None):
            for units in self._pool.run([partial(tasks.build, self._handle, part) for part in alone]):
                stage.add(units)

    def _kernel_of(self, batch: range) -> str:
        return self._run.kernel_of(batch.start).name

    def _compute(self, chunks: list[Chunk]) -> None:
        together = math.ceil(TASK_S * self._chunks / self._plan.model_s)
        parts = _parts(chunks, min(together, max(1, len(chunks) // 32)))
        stage = _Stage("modelling", len(chunks), self._report)
        for units in self._pool.run([partial(tasks.compute, self._handle, part) for part in parts], threaded=True):
            stage.add(units)


def _parts(items: list[Item], each: int) -> list[list[Item]]:
    return [items[start : start + each] for start in range(0, len(items), each)]


class _Stage:
    """Reports its progress, if it has work."""

    def __init__(self, name: str, total: int, report: Report) -> None:
        self._name, self._total, self._report = name, total, report
        self._done = self._shown = 0
        if total:
            self.add(0)

    def add(self, units: int) -> None:
        self._done = self._shown = self._done + units
        self._report(self._name, self._done, self._total)

    def foresee(self, units: int, _loop: str, share: float) -> None:
        """Watches a task of so many units."""
        if self._shown < (reached := self._done + min(int(share * units), units - 1)):
            self._shown = reached
            self._report(self._name, reached, self._total)
