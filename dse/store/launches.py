"""`launches.parquet`: each launch's kernel, problem and axes."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dse.cache import cache_folder, code_digest, digest, write_atomically
from dse.errors import DseError
from dse.progress import tracked
from dse.spec.space import Space
from dse.store.folder import FEW_LAUNCHES
from dse.store.manifest import Manifest

if TYPE_CHECKING:
    import polars as pl

ROWS_IN_A_GROUP = 1 << 16

_WIDENING = {"b": "Boolean", "i": "Int64", "f": "Float64", "O": "String"}  # NumPy's kinds, and Polars's types

Part = tuple[str, dict[str, np.ndarray]]  # a kernel's name, and the other columns of some of its launches


def write_launches(path: Path, manifest: Manifest, spaces: Mapping[str, Space]) -> None:
    """A small file is cached, since importing Polars to write it would be a fifth of a small sweep."""
    schema = {"launch": "Int64", "kernel": "String", "problem": "Int64"} | _axis_types(spaces)
    count, parts = manifest.kernels[-1].launches.stop, _parts(manifest, spaces, schema)
    if count > FEW_LAUNCHES:
        _write(path, count, parts, schema)
        return
    listed = list(parts)
    content = [(kernel, {name: values.tolist() for name, values in columns.items()}) for kernel, columns in listed]
    key = digest(code_digest("store/launches.py"), ascii((schema, content)))
    with contextlib.suppress(FileNotFoundError):
        path.write_bytes((cache_folder("launches") / key).read_bytes())
        return
    _write(path, count, iter(listed), schema)
    write_atomically(cache_folder("launches") / key, path.read_bytes())


def _write(path: Path, count: int, parts: Iterator[Part], schema: Mapping[str, str]) -> None:
    import polars as pl

    frames = (_frame(*part, schema) for part in parts)
    try:
        if count <= ROWS_IN_A_GROUP:
            pl.concat(frames).write_parquet(path)
            return
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            files = []
            for number, frame in enumerate(frames):
                files.append(Path(scratch) / f"{number}.parquet")
                frame.write_parquet(files[-1], compression="lz4")
            pl.scan_parquet(files, glob=False).sink_parquet(path, row_group_size=ROWS_IN_A_GROUP)
    except pl.exceptions.PolarsError as error:
        raise DseError(f"cannot write {path}: {error}") from error


def _axis_types(spaces: Mapping[str, Space]) -> dict[str, str]:
    """Kernels may use one name for values of different kinds; the column takes the widest."""
    kinds: dict[str, list[str]] = {}
    for space in spaces.values():
        for name, dtype in space.dtypes.items():
            kinds.setdefault(name, []).append(dtype.kind if dtype.kind in _WIDENING else "O")
    return {name: _WIDENING[max(found, key=list(_WIDENING).index)] for name, found in kinds.items()}


def _parts(manifest: Manifest, spaces: Mapping[str, Space], schema: Mapping[str, str]) -> Iterator[Part]:
    for kernel in manifest.kernels:
        space = spaces[kernel.name]
        for start in tracked(f"listing the launches of {kernel.name}", range(0, space.count, ROWS_IN_A_GROUP)):
            stop = min(start + ROWS_IN_A_GROUP, space.count)
            columns = {
                "launch": kernel.launches.start + np.arange(start, stop),
                "problem": kernel.problems.start + space.problems.of(start, stop),
            }
            axes = space.columns(start, stop).items()
            yield kernel.name, columns | {n: v.astype(str) if schema[n] == "String" else v for n, v in axes}


def _frame(kernel: str, columns: dict[str, np.ndarray], schema: Mapping[str, str]) -> "pl.DataFrame":
    import polars as pl

    constants = {name: kernel if name == "kernel" else None for name in schema.keys() - columns.keys()}
    return pl.DataFrame(columns).select(
        (pl.lit(constants[name]) if name in constants else pl.col(name)).cast(getattr(pl, kind)).alias(name)
        for name, kind in schema.items()
    )
