"""`launches.parquet`: each launch's kernel, problem and axes."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from dse.errors import DseError
from dse.progress import tracked
from dse.spec.space import Space
from dse.store.manifest import KernelEntry, Manifest

ROWS_IN_A_GROUP = 1 << 16


def write_launches(path: Path, manifest: Manifest, spaces: Mapping[str, Space]) -> None:
    schema = {"launch": pl.Int64, "kernel": pl.String, "problem": pl.Int64} | _axis_types(spaces)
    frames = (frame for kernel in manifest.kernels for frame in _frames(kernel, spaces[kernel.name], schema))
    try:
        if manifest.kernels[-1].launches.stop <= ROWS_IN_A_GROUP:
            pl.concat(frames).write_parquet(path)
            return
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            parts = []
            for number, frame in enumerate(frames):
                parts.append(Path(scratch) / f"{number}.parquet")
                frame.write_parquet(parts[-1], compression="lz4")
            pl.scan_parquet(parts, glob=False).sink_parquet(path, row_group_size=ROWS_IN_A_GROUP)
    except pl.exceptions.PolarsError as error:
        raise DseError(f"cannot write {path}: {error}") from error


def _axis_types(spaces: Mapping[str, Space]) -> dict[str, type[pl.DataType]]:
    """Kernels may use one name for values of different kinds; the column takes the widest."""
    widening = {"b": pl.Boolean, "i": pl.Int64, "f": pl.Float64, "O": pl.String}
    kinds: dict[str, list[str]] = {}
    for space in spaces.values():
        for name, dtype in space.dtypes.items():
            kinds.setdefault(name, []).append(dtype.kind if dtype.kind in widening else "O")
    return {name: widening[max(found, key=list(widening).index)] for name, found in kinds.items()}


def _frames(kernel: KernelEntry, space: Space, schema: Mapping[str, type[pl.DataType]]) -> Iterator[pl.DataFrame]:
    for start in tracked(f"listing the launches of {kernel.name}", range(0, space.count, ROWS_IN_A_GROUP)):
        stop = min(start + ROWS_IN_A_GROUP, space.count)
        columns = {
            "launch": kernel.launches.start + np.arange(start, stop),
            "problem": kernel.problems.start + space.problems.of(start, stop),
        }
        columns |= {n: v.astype(str) if schema[n] == pl.String else v for n, v in space.columns(start, stop).items()}
        constants = {name: kernel.name if name == "kernel" else None for name in schema.keys() - columns.keys()}
        yield pl.DataFrame(columns).select(
            (pl.lit(constants[name]) if name in constants else pl.col(name)).cast(dtype).alias(name)
            for name, dtype in schema.items()
        )
