"""A run folder, opened.

    run.json          the manifest
    sources/          copies of the files that the sweep reads
    launches.parquet  each launch's kernel, problem and axes
    workloads/        a file for each traced batch of launches
    results.zarr/     the points
    done/             a receipt for each chunk of the results, written after the chunk
    shards/           a note from each shard that has left chunks to the others

Every file appears whole or not at all, and any writer would give it the same content. So writers never wait
for each other; a lock on `run.json` only keeps the run from being replaced under them.
"""

import itertools
import json
import math
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dse.arch import stored
from dse.arch.gpu import Gpu
from dse.cache import digest, kept_as_json, write_atomically
from dse.errors import DseError
from dse.store.manifest import MANIFEST, KernelEntry, damaged, read_manifest

if TYPE_CHECKING:
    import polars as pl

    from dse.spec.sweep import Sweep
    from dse.store.results import Results

SOURCES, LAUNCHES, WORKLOADS, RESULTS = "sources", "launches.parquet", "workloads", "results.zarr"
DONE, SHARDS = "done", "shards"
LAUNCHES_AT_HAND = 1 << 16
FEW_LAUNCHES = 1 << 12  # for which what Polars would write or read is cached
CHECKSUM_BYTES = 4  # Zarr's CRC-32C, which ends each file of a chunk

Chunk = tuple[int, ...]  # a position in the grid of chunks
Tally = Counter[tuple[int, str]]  # points, by status and reason


class Leader(NamedTuple):
    """The best point of one problem on one GPU, over all its variations."""

    problem: int
    arch: int
    loss: float  # lower is better
    launch: int
    variation: tuple[int, ...]
    time_s: float
    bottleneck: int


class Receipt(NamedTuple):
    """What a summary needs, so that it never reads the points."""

    tally: Tally
    leaders: list[Leader]  # of the first few problems only


class Progress(NamedTuple):
    built: int
    builds: int
    computed: int
    chunks: int

    @property
    def finished(self) -> bool:
        return self.built == self.builds and self.computed == self.chunks

    def __str__(self) -> str:
        traced = f"{self.built} of {self.builds} batches of launches are traced, and " if self.builds else ""
        return f"{traced}{self.computed} of {self.chunks} chunks of results are computed"


def reason_code(reason: str) -> int:
    """Writers that never meet agree on it. No reason gives 0."""
    return zlib.crc32(reason.encode())


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self.identity = self._identity()  # first, so that a run that is replaced meanwhile is noticed
        self.manifest = manifest = read_manifest(Path(path))
        self.results_path = self.path / RESULTS
        self.model, self.keep, self.points = manifest.model, manifest.keep, manifest.points
        self.objective = manifest.objective  # what is best in the answers that come from this object
        self.columns = tuple(manifest.columns)
        self.kernels: dict[str, KernelEntry] = {kernel.name: kernel for kernel in manifest.kernels}
        self.vary = {field: np.array(values) for field, values in manifest.vary.items()}
        self._finished = False

    def _identity(self) -> str | None:
        try:
            return digest((self.path / MANIFEST).read_bytes())
        except OSError:
            return None

    def require_unchanged(self) -> None:
        """For writers. No lock stops a user from deleting the folder and starting another sweep there."""
        if self._identity() != self.identity:
            raise replaced(self.path)

    @cached_property
    def gpus(self) -> tuple[Gpu, ...]:
        return tuple(map(stored.from_data, self.manifest.gpus))

    @cached_property
    def gpu_fields(self) -> Set[str]:
        """Those that the run stored, which need not be today's."""
        return self.manifest.gpus[0]["values"].keys()

    @cached_property
    def sweep(self) -> "Sweep":
        """Without its [vary], whose fields may have gone since; `vary` has that."""
        from dse.spec.expression import with_gpu_fields
        from dse.spec.sweep import Sweep

        with with_gpu_fields(self.gpu_fields):
            return Sweep.from_data(self.manifest.sweep | {"vary": {}}, self.path / SOURCES, self.manifest.label)

    @cached_property
    def results(self) -> "Results":
        from dse.store.results import Results

        return Results(self.results_path)

    def launches(self) -> "pl.LazyFrame":
        import polars as pl

        launches = pl.scan_parquet(self.path / LAUNCHES, glob=False, hive_partitioning=False)
        try:
            launches.collect_schema()
        except (OSError, pl.exceptions.PolarsError) as error:
            raise damaged(self.path / LAUNCHES, error) from error
        return launches

    @cached_property
    def first_launches(self) -> "pl.DataFrame":
        """All that most runs have. A question asks for them again for each few GPUs."""
        return self.launches().head(LAUNCHES_AT_HAND).collect().rechunk()

    def launch_rows(self, launches: range, columns: list[str]) -> "pl.DataFrame":
        if launches.stop <= LAUNCHES_AT_HAND:
            return self.first_launches[columns].slice(launches.start, len(launches))
        return self.launches().slice(launches.start, len(launches)).select(columns).collect()

    def problems_of(self, launches: range) -> np.ndarray:
        kernel = self.kernel_of(launches.start) if launches else None
        if kernel and launches.stop <= kernel.launches.stop and len(kernel.problems) == 1:
            return np.full(len(launches), kernel.problems.start)  # without importing Polars
        if self.manifest.kernels[-1].launches.stop <= FEW_LAUNCHES:
            return self._problems[launches.start : launches.stop]
        return self.launch_rows(launches, ["problem"]).to_series().to_numpy()

    @cached_property
    def _problems(self) -> np.ndarray:
        """Cached, since importing Polars to read them would be a quarter of a quick question."""
        try:
            key = digest((self.path / LAUNCHES).read_bytes())
        except OSError as error:
            raise damaged(self.path / LAUNCHES, error) from error
        return np.array(kept_as_json("problems", key, lambda: self.first_launches["problem"].to_list()), np.int64)

    def unclaimed(self, columns: Iterable[str]) -> list[str]:
        """An axis keeps its name where a column of that name has been added since the first release."""
        return [name for name in columns if not any(name in kernel.axes for kernel in self.kernels.values())]

    def kernel_of(self, launch: int) -> KernelEntry:
        return next(kernel for kernel in self.kernels.values() if launch < kernel.launches.stop)

    def batch_path(self, launches: range) -> Path:
        return self.path / WORKLOADS / f"{launches.start}.npz"

    def batches(self) -> list[range]:
        return [batch for kernel in self.kernels.values() for batch in kernel.batches]

    def missing_batches(self) -> list[range]:
        names = self._names(WORKLOADS)
        return [batch for batch in self.batches() if f"{batch.start}.npz" not in names]

    def chunks(self) -> Iterator[Chunk]:
        return itertools.product(*map(range, self.manifest.chunk_grid))

    def chunk_slices(self, chunk: Chunk) -> tuple[slice, ...]:
        dimensions = zip(chunk, self.manifest.chunk_shape, self.manifest.shape, strict=True)
        return tuple(slice(at * step, min(at * step + step, size)) for at, step, size in dimensions)

    def chunk_path(self, column: str, chunk: Chunk) -> Path:
        return self.results_path / column / chunk_name(chunk)

    def receipt_path(self, chunk: Chunk) -> Path:
        return self.path / DONE / chunk_name(chunk)

    def missing_chunks(self) -> list[Chunk]:
        names = self._names(DONE)
        for column in self.manifest.stored:
            names &= self._names(RESULTS, column)
        return [chunk for chunk in self.chunks() if chunk_name(chunk) not in names]

    def _names(self, *folder: str) -> set[str]:
        try:
            return set(os.listdir(self.path.joinpath(*folder)))  # noqa: PTH208 (there may be a million)
        except FileNotFoundError:  # Git and some archives drop an empty folder
            return set()
        except OSError as error:
            raise damaged(self.path.joinpath(*folder), error.strerror) from error

    def progress(self) -> Progress:
        builds, chunks = len(self.batches()), math.prod(self.manifest.chunk_grid)
        return Progress(builds - len(self.missing_batches()), builds, chunks - len(self.missing_chunks()), chunks)

    def require_finished(self) -> None:
        if not self._finished and not (progress := self.progress()).finished:
            raise DseError(f"{self.path} is unfinished: {progress}; the same `dse sweep` goes on with it")
        self._finished = True

    def write_receipt(self, chunk: Chunk, receipt: Receipt) -> None:
        tally = sorted((*outcome, points) for outcome, points in receipt.tally.items())
        checksums = {column: _stated_checksum(self.chunk_path(column, chunk)) for column in self.manifest.stored}
        content = json.dumps({"tally": tally, "leaders": receipt.leaders, "checksums": checksums})
        self.require_unchanged()
        write_atomically(self.receipt_path(chunk), content.encode())

    def read_receipt(self, chunk: Chunk) -> tuple[Receipt, dict[str, int]]:
        """With the checksum of each column's file, which the first release did not record."""
        data = _read_json(self.receipt_path(chunk))
        try:
            tally = Counter({(status, reason): points for status, reason, points in data["tally"]})
            return Receipt(tally, [Leader(*fields) for fields in data["leaders"]]), data.get("checksums", {})
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(self.receipt_path(chunk), error) from error

    @cached_property
    def receipt(self) -> Receipt:
        """Of the whole run."""
        self.require_finished()
        tally: Tally = Counter()
        leaders: dict[tuple[int, int], Leader] = {}
        for chunk in self.chunks():
            own, _ = self.read_receipt(chunk)
            tally.update(own.tally)
            for leader in own.leaders:
                leaders[leader[:2]] = min(leader, leaders.get(leader[:2], leader))
        return Receipt(tally, sorted(leaders.values()))

    def reasons(self) -> dict[int, str]:
        return {reason_code(reason): reason for _, reason in self.receipt.tally if reason}

    def warnings(self) -> list[str]:
        """From compiling and tracing, each once."""
        names = self._names(WORKLOADS)
        files = (
            file for batch in self.batches() if (file := self.batch_path(batch).with_suffix(".json")).name in names
        )
        return list(dict.fromkeys(warning for file in files for warning in _read_json(file)))


def replaced(path: Path) -> DseError:
    return DseError(f"{path} was removed or replaced while this sweep was writing it, so the sweep has stopped")


def _stated_checksum(file: Path) -> int:
    with file.open("rb") as content:
        content.seek(-CHECKSUM_BYTES, os.SEEK_END)
        return int.from_bytes(content.read(), "little")


def chunk_name(chunk: Chunk) -> str:
    return ".".join(["c", *map(str, chunk)])


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path, error) from error
