"""`results.zarr`: an array for each stored column, all with the same dimensions and chunks.

It is Zarr's format 3. The library takes longer to import than a small command may take in all, and milliseconds for
each call, so only the search for damage uses it. A chunk is one call of its codec.
"""

import itertools
import json
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import google_crc32c
import numpy as np

from dse.cache import write_atomically
from dse.store.columns import COLUMNS
from dse.store.folder import CHECKSUM_BYTES, Chunk, chunk_name
from dse.store.manifest import FORMAT, Manifest, damaged

DESCRIPTION = "zarr.json"
COMPRESSED_FROM = 1 << 14  # values of a column; on fewer, importing the codec would be most of the work
BYTES_AT_HAND = 40 << 20  # of decoded chunks, for readers whose pieces are smaller than a chunk

_UNREADABLE = (OSError, ValueError, RuntimeError, KeyError, TypeError, AttributeError)
_LITTLE_ENDIAN = {"name": "bytes", "configuration": {"endian": "little"}}
# Writing costs as much as the model, and this codec is several times faster than Zarr's default.
# It would read garbage from a file that was cut short, which the checksum catches.
_BLOSC = {"cname": "lz4", "clevel": 1, "blocksize": 0}


@cache
def _blosc() -> Any:
    import numcodecs.blosc as blosc  # which leaves the other codecs unloaded, in a command

    blosc.use_threads = False  # as Zarr sets it: the workers have the cores
    return blosc.Blosc(**_BLOSC, shuffle=blosc.SHUFFLE)


def create_results(path: Path, manifest: Manifest) -> None:
    arrays = {name: _column_description(name, manifest) for name in manifest.stored}
    coordinates = {"arch": _vlen_utf8([gpu["id"].encode() for gpu in manifest.gpus])}
    arrays["arch"] = _axis_description("arch", len(manifest.gpus), "string", "", {"name": "vlen-utf8"})
    for field, values in manifest.vary.items():
        axis = np.array(values)
        axis = axis.astype("<i8" if (axis % 1 == 0).all() else "<f8")
        coordinates[field] = axis.tobytes()
        arrays[field] = _axis_description(field, len(axis), axis.dtype.name, 0, _LITTLE_ENDIAN)
    for name, description in arrays.items():
        (path / name).mkdir(parents=True)
        (path / name / DESCRIPTION).write_text(json.dumps(description))
    for name, content in coordinates.items():
        (path / name / "c").mkdir()
        (path / name / "c" / "0").write_bytes(content)
    group = {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": {"format": FORMAT, "model": manifest.model},
        "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": arrays},  # xarray wants it
    }
    (path / DESCRIPTION).write_text(json.dumps(group))


def _vlen_utf8(texts: Sequence[bytes]) -> bytes:
    """Their number, then each one after its length."""
    return len(texts).to_bytes(4, "little") + b"".join(len(text).to_bytes(4, "little") + text for text in texts)


def _array_description(shape: Sequence[int], chunk_shape: Sequence[int], separator: str) -> dict[str, Any]:
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": separator}},
    }


def _axis_description(name: str, size: int, data_type: str, empty: Any, codec: dict[str, Any]) -> dict[str, Any]:
    return _array_description([size], [size], "/") | {
        "data_type": data_type,
        "fill_value": empty,
        "codecs": [{"configuration": {}} | codec],
        "dimension_names": [name],
    }


def _column_description(name: str, manifest: Manifest) -> dict[str, Any]:
    column = COLUMNS[name]
    meanings = {"meanings": manifest.words[name]} if name in manifest.words else {}
    compressor = {"name": "blosc", "configuration": {"typesize": column.empty.itemsize, "shuffle": "shuffle", **_BLOSC}}
    compressors = [compressor] if math.prod(manifest.shape) >= COMPRESSED_FROM else []
    return _array_description(manifest.shape, manifest.chunk_shape, ".") | {
        "data_type": column.dtype,
        "fill_value": "NaN" if np.isnan(column.empty) else column.empty.item(),
        "codecs": [_LITTLE_ENDIAN, *compressors, {"name": "crc32c"}],
        "dimension_names": manifest.dimensions,
        "attributes": {"long_name": column.meaning, "units": column.unit, **meanings},
    }


def unreadable_parts(path: Path, manifest: Manifest) -> list[Path]:
    """The group's `zarr.json`, and the folders of arrays whose description or coordinates are damaged."""
    import zarr

    coordinates = {"arch": [gpu["id"] for gpu in manifest.gpus], **manifest.vary}

    def is_whole(name: str) -> bool:
        try:
            if name == DESCRIPTION:
                return zarr.open_group(path, mode="r", zarr_format=3).attrs["model"] == manifest.model
            array: Any = zarr.open_array(path / name, mode="r", zarr_format=3)
            if name in coordinates:
                return array[:].tolist() == coordinates[name]
            return (array.shape, array.chunks) == (manifest.shape, manifest.chunk_shape)
        except _UNREADABLE:
            return False

    return [path / name for name in (DESCRIPTION, *coordinates, *manifest.stored) if not is_whole(name)]


def checked(content: bytes) -> tuple[np.ndarray, int]:
    """A chunk's file without its checksum, and that checksum."""
    body = np.frombuffer(content, np.uint8)[:-CHECKSUM_BYTES]  # not a copy
    stated = int.from_bytes(content[-CHECKSUM_BYTES:], "little")
    if not len(body) or google_crc32c.value(body) != stated:
        raise ValueError("its checksum does not match")
    return body, stated


class _Array(NamedTuple):
    dtype: np.dtype
    chunk_shape: tuple[int, ...]
    is_compressed: bool


class _Place:
    """For a decoded chunk."""

    def __init__(self, array: _Array) -> None:
        self.bytes, self.lock = array.dtype.itemsize * math.prod(array.chunk_shape), threading.Lock()
        self.values: np.ndarray | None = None


class Results:
    def __init__(self, path: Path) -> None:
        self._path, self._array = path, cache(self._described)
        self._places: dict[tuple[str, Chunk], _Place] = {}  # the latest to be used comes last
        self._bytes, self._lock = 0, threading.Lock()

    def _chunk(self, name: str, chunk: Chunk) -> np.ndarray:
        """Room is made before it is decoded, and threads that want the same one decode it once."""
        with self._lock:
            if (place := self._places.pop((name, chunk), None)) is None:
                place = _Place(self._array(name))
                self._bytes += place.bytes
            while self._places and self._bytes > BYTES_AT_HAND:
                self._bytes -= self._places.pop(next(iter(self._places))).bytes
            self._places[name, chunk] = place
        with place.lock:
            if place.values is None:
                place.values = self._decoded(name, chunk)
            return place.values

    def _described(self, name: str) -> _Array:
        try:
            description = json.loads((self._path / name / DESCRIPTION).read_bytes())
            chunk_shape = tuple(map(int, description["chunk_grid"]["configuration"]["chunk_shape"]))
            is_compressed = any(codec["name"] == "blosc" for codec in description["codecs"])
            return _Array(np.dtype(description["data_type"]), chunk_shape, is_compressed)
        except _UNREADABLE as error:
            raise damaged(self._path / name, error) from error

    def _decoded(self, name: str, chunk: Chunk) -> np.ndarray:
        dtype, chunk_shape, is_compressed = self._array(name)
        try:
            body, _ = checked((self._path / name / chunk_name(chunk)).read_bytes())
            return np.frombuffer(_blosc().decode(body) if is_compressed else body, dtype).reshape(chunk_shape)
        except _UNREADABLE as error:
            raise damaged(self._path / name, error) from error

    def write(self, chunk: Chunk, columns: Mapping[str, np.ndarray]) -> None:
        """Even an empty chunk is written, so that a missing file always means missing work."""
        for name, values in columns.items():
            dtype, chunk_shape, is_compressed = self._array(name)
            whole = values
            if values.shape != chunk_shape:  # at the array's edge
                whole = np.full(chunk_shape, COLUMNS[name].empty)
                whole[tuple(map(slice, values.shape))] = values
            whole = np.ascontiguousarray(whole, dtype)
            body = _blosc().encode(whole) if is_compressed else whole.tobytes()
            checksum = google_crc32c.value(body).to_bytes(CHECKSUM_BYTES, "little")
            write_atomically(self._path / name / chunk_name(chunk), body + checksum)

    def read(self, name: str, rows: np.ndarray, region: tuple[slice, ...]) -> np.ndarray:
        """Sorted rows on a box of GPUs."""
        dtype, (height, *steps), _ = self._array(name)
        found = np.empty((len(rows), *(part.stop - part.start for part in region)), dtype)
        for parts in itertools.product(_row_parts(rows, height), *map(_parts, region, steps)):
            chunk, inside, place = zip(*parts, strict=True)
            found[place] = self._chunk(name, chunk)[inside]
        return found

    def read_points(self, names: Sequence[str], indices: tuple[np.ndarray, ...]) -> dict[str, np.ndarray]:
        found = {name: np.empty(len(indices[0]), self._array(name).dtype) for name in names}
        for chunk, own, places in _by_chunk(indices, self._array(names[0]).chunk_shape) if names else ():
            for name, values in found.items():
                values[own] = self._chunk(name, chunk).take(places)
        return found


def _by_chunk(indices: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> Iterator[tuple[Chunk, Any, Any]]:
    """Each chunk that has some of the points, which these are, and their places in it."""
    chunks = [_chunks_along(*each) for each in zip(indices, shape, strict=True)]
    places = np.zeros(len(indices[0]), np.int64)
    for at, along, step in zip(indices, chunks, shape, strict=True):
        if step > 1:
            places *= step
            places += at - along * step
    grid = tuple(int(along.max()) + 1 for along in chunks)
    numbers = np.broadcast_to(np.ravel_multi_index(chunks, grid), places.shape)
    order = np.argsort(numbers, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        yield tuple(map(int, np.unravel_index(numbers[own[0]], grid))), own, places[own]


def _chunks_along(indices: np.ndarray, step: int) -> np.ndarray:
    """A single number where they all lie in one."""
    first = indices.min() // step
    return np.asarray(first) if first == indices.max() // step else indices // step


def _parts(wanted: slice, step: int) -> list[tuple[int, Any, slice]]:
    """Along one dimension: each chunk's number, what is wanted of it, and where that goes."""
    parts = []
    for number in range(wanted.start // step, -(-wanted.stop // step)):
        first = number * step
        start, stop = max(wanted.start, first), min(wanted.stop, first + step)
        parts.append((number, slice(start - first, stop - first), slice(start - wanted.start, stop - wanted.start)))
    return parts


def _row_parts(rows: np.ndarray, step: int) -> list[tuple[int, Any, slice]]:
    if rows[-1] - rows[0] + 1 == len(rows):
        return _parts(slice(int(rows[0]), int(rows[-1]) + 1), step)
    numbers, starts = (each.tolist() for each in np.unique(rows // step, return_index=True))
    places = map(slice, starts, [*starts[1:], len(rows)])
    return [(number, rows[place] - number * step, place) for number, place in zip(numbers, places, strict=True)]
