"""Finding the files of a run that are not as they were written, and clearing the way to write them again."""

import filecmp
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from dse.cache import write_atomically
from dse.errors import InputError
from dse.progress import tracked
from dse.spec.space import Space
from dse.store.folder import DONE, LAUNCHES, RESULTS, SHARDS, SOURCES, WORKLOADS, Chunk, RunFolder
from dse.store.launches import write_launches
from dse.store.results import checked, create_results, unreadable_parts


def damaged_layout(run: RunFolder) -> list[Path]:
    """Of the files that are written with the manifest."""
    return [run.path / LAUNCHES] * (not _launches_are_whole(run)) + unreadable_parts(run.results_path, run.manifest)


def damaged_batches(run: RunFolder, batches: Iterable[range]) -> dict[range, Path]:
    """Those that are there but unreadable, each with a file at fault. What their arrays mean is not looked at."""
    missing, found = set(run.missing_batches()), {}
    for batch in (batch for batch in batches if batch not in missing):
        file = run.batch_path(batch)
        try:
            with zipfile.ZipFile(file) as archive:
                if archive.testzip():
                    found[batch] = file
            if (file := file.with_suffix(".json")).exists():
                json.loads(file.read_bytes())
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            found[batch] = file
    return found


def damaged_chunks(run: RunFolder, chunks: Iterable[Chunk]) -> dict[Chunk, Path]:
    """The same for chunks of the results."""
    missing = set(run.missing_chunks())
    there = [chunk for chunk in chunks if chunk not in missing]
    return {chunk: file for chunk in tracked("checking the results", there) if (file := _damaged_file(run, chunk))}


def _damaged_file(run: RunFolder, chunk: Chunk) -> Path | None:
    try:
        _, checksums = run.read_receipt(chunk)
    except InputError:
        return run.receipt_path(chunk)
    for column in run.manifest.stored:
        file = run.chunk_path(column, chunk)
        try:
            _, stated = checked(file.read_bytes())
        except (OSError, ValueError):
            return file
        # A whole file from another chunk or run passes its own check, but not the receipt's.
        if checksums.get(column, stated) != stated:
            return file
    return None


def _launches_are_whole(run: RunFolder) -> bool:
    import polars as pl

    kernels = run.manifest.kernels
    try:
        rows = run.launches().select(pl.all().hash().max(), pl.len().alias("#rows")).collect(engine="streaming")
    except (InputError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    names = {"launch", "kernel", "problem", "#rows", *(axis for kernel in kernels for axis in kernel.axes)}
    return set(rows.columns) == names and rows["#rows"].item() == kernels[-1].launches.stop


def mend_layout(run: RunFolder, spaces: Mapping[str, Space]) -> list[Path]:
    """Gives the files that were damaged."""
    for name in (WORKLOADS, DONE, SHARDS):
        (run.path / name).mkdir(exist_ok=True)
    if damaged := damaged_layout(run):
        with tempfile.TemporaryDirectory(prefix=".dse-", dir=run.path) as draft:
            write_launches(Path(draft, LAUNCHES), run.manifest, spaces)
            create_results(Path(draft, RESULTS), run.manifest)
            for part in damaged:
                new = draft / part.relative_to(run.path)
                if new.is_dir():
                    shutil.copytree(new, part, dirs_exist_ok=True)
                else:
                    part.parent.mkdir(exist_ok=True)
                    shutil.move(new, part)
    return damaged


def mend_sources(run: RunFolder, originals: Mapping[str, Path]) -> list[Path]:
    """Copies lost sources again, and gives them. One that differs may be the user's work, so it is only refused."""
    copies = {run.path / SOURCES / name: original for name, original in originals.items()}
    lost = [copy for copy in copies if not copy.exists()]
    for copy in lost:
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(copy, copies[copy].read_bytes())
    changed = [copy for copy, original in copies.items() if not filecmp.cmp(copy, original, shallow=False)]
    if changed and (run.missing_batches() or damaged_batches(run, run.batches())):
        raise InputError(f"{changed[0]} has changed, and the rest of the run would be traced from it; move it away")
    return lost


def discard_damaged(run: RunFolder, batches: Iterable[range], chunks: Iterable[Chunk]) -> list[Path]:
    """Makes those of them that are damaged count as not done, and gives the files at fault."""
    of_batches, of_chunks = damaged_batches(run, batches), damaged_chunks(run, chunks)
    for file in (*of_batches.values(), *map(run.batch_path, of_batches), *map(run.receipt_path, of_chunks)):
        file.unlink(missing_ok=True)
    return [*of_batches.values(), *of_chunks.values()]
