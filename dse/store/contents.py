"""Which folders are runs, and which files in a run are the product's. All others are the user's, wherever they lie."""

import contextlib
import hashlib
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from dse.errors import InputError
from dse.store.columns import COLUMNS
from dse.store.folder import DONE, LAUNCHES, RESULTS, SHARDS, SOURCES, WORKLOADS
from dse.store.manifest import MANIFEST, Manifest, read_manifest

PARTS = (MANIFEST, SOURCES, LAUNCHES, WORKLOADS, RESULTS, DONE, SHARDS)
BEING_REPLACED = b"dse is replacing this run\n"  # in the place of the manifest

_CHUNK, _NOTE, _HEX = r"c(\.\d+)+", r"\d+-of-\d+", r"[0-9a-f]{32}"
_SOURCE_INPUT = "the file "


def is_run(folder: Path) -> bool:
    """Damaged or not. Other tools write a `run.json` too, so it takes more than that name."""
    if not (folder / MANIFEST).is_file():
        return False
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((folder / RESULTS / "zarr.json").read_bytes())["attributes"].keys() >= {"format", "model"}:
            return True
    return manifest_of(folder) is not None or (folder / MANIFEST).read_bytes() == BEING_REPLACED


def manifest_of(folder: Path) -> Manifest | None:
    with contextlib.suppress(InputError):
        return read_manifest(folder)
    return None


def refuse_part_of_a_run(out: Path) -> None:
    """Of any run, whether `out` is named through a link or the part is one."""
    for path in {Path(os.path.normpath(out.absolute())), Path(os.path.realpath(out))}:
        for part in (path, *path.parents):
            if part.name in PARTS and is_run(part.parent):
                raise InputError(f"--out {out}: {part.name} is part of the run in {part.parent}")


def work_files(folder: Path, manifest: Manifest | None) -> Iterator[Path]:
    """The receipts, then all else that workers write. Without a manifest, only their names tell."""
    yield from _named(folder / DONE, _CHUNK)
    yield from leftovers(folder, manifest)
    starts = manifest and {str(batch.start) for kernel in manifest.kernels for batch in kernel.batches}
    batches = _named(folder / WORKLOADS, r"\d+\.(npz|json)")
    yield from (file for file in batches if starts is None or file.stem in starts)
    for array in _arrays(folder, manifest):
        yield from _named(array, _CHUNK)


def layout_files(folder: Path, manifest: Manifest | None) -> Iterator[Path]:
    """What is written with the manifest, other than the sources."""
    for array in _arrays(folder, manifest):
        yield from (*_named(array, r"zarr\.json"), *_named(array / "c", r"\d+"))
    yield from (folder / RESULTS / "zarr.json", folder / LAUNCHES)


def leftovers(folder: Path, manifest: Manifest | None) -> Iterator[Path]:
    """The shards' notes, and the half-written files that a killed writer leaves."""
    yield from _named(folder / SHARDS, _NOTE)
    yield from _named(folder / DONE, rf"\.{_CHUNK}\.{_HEX}")
    yield from _named(folder / WORKLOADS, rf"\.\d+\.(npz|json)\.{_HEX}")
    for array in _arrays(folder, manifest):
        yield from _named(array, rf"\.{_CHUNK}\.{_HEX}|c(\.\d+)*\.{_HEX}\.partial")  # the second is Zarr's own


def source_copies(folder: Path, manifest: Manifest | None) -> Iterator[Path]:
    """Those that still have the name and the content that the manifest gives.

    An edited copy is the user's work, and so is whatever a link leads to.
    """
    inputs = manifest.inputs.items() if manifest else ()
    copied = Counter(
        (Path(name.removeprefix(_SOURCE_INPUT)).name, digest)
        for name, digest in inputs
        if name.startswith(_SOURCE_INPUT)
    )
    names, found = {name for name, _ in copied}, defaultdict(list)
    for file in (folder / SOURCES).rglob("*"):
        if file.name in names and file.is_file() and file.resolve() == folder.resolve() / file.relative_to(folder):
            with file.open("rb") as content:
                found[file.name, hashlib.file_digest(content, "sha256").hexdigest()[:32]].append(file)
    for key, files in found.items():
        if len(files) <= copied[key]:  # otherwise the user has made a copy too, and nothing tells which is which
            yield from files


def _arrays(folder: Path, manifest: Manifest | None) -> list[Path]:
    names = [*manifest.stored, *manifest.vary] if manifest else list(COLUMNS)
    return [folder / RESULTS / name for name in ("arch", *names)]


def _named(folder: Path, pattern: str) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return [file for file in files if re.fullmatch(pattern, file.name) and not file.is_dir()]
