"""What a worker is asked to do. A task names the run folder and a part of it, and needs nothing else."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dse.engine.building import build_batches
from dse.engine.chunks import compute_chunk
from dse.engine.inputs import code_digests
from dse.errors import DseError
from dse.store.folder import Chunk, RunFolder, replaced


class Handle(NamedTuple):
    path: Path
    identity: str | None  # of the run that the sweep made or found there
    visit: str  # tells this sweep from an earlier one in the same folder, which a lasting worker may have opened
    nvcc: Path | None
    remote: bool  # whether workers may have another installation and other files


@lru_cache(maxsize=2)
def opened(handle: Handle) -> RunFolder:
    if handle.remote and not handle.path.is_dir():
        raise DseError(f"a worker cannot see {handle.path}; --out must be on a file system that all workers share")
    run = RunFolder(handle.path)
    if run.identity != handle.identity:
        raise replaced(handle.path)
    for name, code in code_digests(traced=bool(run.batches())).items():
        if handle.remote and run.manifest.inputs[name] != code:
            raise DseError(f"a worker differs from the run in {name}; install the same version everywhere")
    return run


def build(handle: Handle, batches: list[range]) -> int:
    """They are of one kernel."""
    build_batches(opened(handle), batches, handle.nvcc)
    return len(batches)


def compute(handle: Handle, chunks: list[Chunk]) -> int:
    for chunk in chunks:
        compute_chunk(opened(handle), chunk)
    return len(chunks)
