"""How many of the bits of a launch's data change from one value to the next, since only those take energy.

What is loaded is judged by a sample of each buffer. What is computed and stored is judged by running one block with
every value, which also shows where zeros are divided.
"""

import functools

import numpy as np

from dse.errors import InputError
from dse.ptx import codes as c
from dse.ptx.lowering.emitter import TYPES, width
from dse.spec.fill import converted
from dse.spec.launch import Buffer
from dse.trace.filling import reader
from dse.trace.interpreter import state as s
from dse.trace.records import BUFFER_SHIFT, GLOBAL_SPACE, TEXTURE_SPACE, Accesses, BlockSample, SlowPath
from dse.trace.runner import Runner
from dse.workload.record import RANDOM_TOGGLES, SECTOR_BYTES, Shape

_RUNS, _RUN = 16, 128  # of a buffer's elements
_REALS, _INTEGERS, _STORES = range(3)
_NO_ARITHMETIC = (c.MOVE, c.LESS, c.EQUAL, c.GAP, c.REAL_COMPARE)
_SIZES = s.UNITS // 3  # values of 1, 2, 4 and 8 bytes are each compared with their like
_BITS = np.zeros(max(TYPES.values()) + 1, np.int64)
_BITS[c.F16 :] = [width(type) for type in range(c.F16, len(_BITS))]


def follow(runner: Runner, sample: BlockSample, counts: np.ndarray) -> tuple[dict[str, float], tuple[SlowPath, ...]]:
    """Fields of the shape, and the slow paths that zeros take. `counts` has a row for each basic block."""
    usual, program = Shape(), runner.program.whole
    loaded, load_share = _loaded(runner, sample.accesses)
    if program is None:
        return {"data_activity": loaded}, ()
    kind, bits = _watched(program.operations)
    tallies = np.zeros(len(kind), s.TOGGLES)
    tallies["mask"] = np.where(bits < 64, (1 << bits) - 1, -1)
    tallies["unit"] = _SIZES * kind + np.log2(bits.clip(8) // 8)
    runner.follow(sample.index, tallies)

    counts = np.repeat(counts, program.blocks["end_operation"] - program.blocks["first_operation"], axis=0)
    runs = counts[:, s.LANES]
    seen = tallies["bits"] / np.maximum(tallies["runs"] * bits * RANDOM_TOGGLES, 1e-30)
    is_doubtful = tallies["origins"] & _doubtful_origins(runner) != 0

    def mean(wanted: int, default: float) -> float:
        """A value that was not computed is taken to be as lively as what the kernel loads."""
        weights = runs * bits * (kind == wanted)
        own = np.where(tallies["runs"] > 0, np.maximum(seen, is_doubtful * default * loaded), default)
        return float((weights * own).sum() / weights.sum()) if weights.any() else default * loaded

    activities = {
        "real_activity": mean(_REALS, usual.real_activity),
        "integer_activity": mean(_INTEGERS, usual.integer_activity),
        "data_activity": load_share * loaded + (1 - load_share) * mean(_STORES, usual.data_activity),
    }
    # Local memory holds what the thread itself has computed.
    is_sure = tallies["origins"] & _doubtful_origins(runner) & ~(1 << c.LOCAL) == 0
    shares = is_sure * tallies["zero_warps"] / np.maximum(tallies["warps"], 1e-30)
    slow = np.flatnonzero(shares)
    slow_runs = shares[slow, np.newaxis] * counts[slow][:, [s.WARPS, s.PATH]]
    return activities, tuple(
        SlowPath(operation["code"] == c.SQRT, operation["type"] == c.F64, *taken)
        for operation, taken in zip(program.operations[slow], slow_runs.tolist(), strict=True)
    )


def _watched(operations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each operation's kind, and the bits of its value: none if it does not count."""
    code = operations["code"]
    is_store = (code == c.STORE_VALUE) & (operations["window"] == c.NOWHERE)
    is_arithmetic = (code < c.FIRST_IMPURE) & ~np.isin(code, _NO_ARITHMETIC)
    is_real = is_arithmetic & (code >= c.FIRST_REAL)
    # An integer operation does not know its width, and what lies above that is junk.
    bits = np.select([is_store, is_real, is_arithmetic], [8 * operations["bytes"], _BITS[operations["type"]], 32])
    return np.select([is_store, is_real], [_STORES, _REALS], _INTEGERS), bits.astype(np.int64)


def _is_given(buffer: Buffer | None) -> bool:
    return bool(buffer and (buffer.fill or buffer.file))


def _doubtful_origins(runner: Runner) -> int:
    """Results that are not computed, memory that they may have filled, and zeros that nobody asked for."""
    regions = enumerate(runner.regions.all)
    blank = (at for at, one in regions if one.default and not (one.buffer and one.buffer.type[0] not in "iu"))
    return s.GUESSED | sum({1 << number % s.ORIGIN_BITS for number in (c.NOWHERE, c.SHARED, c.LOCAL, c.HEAP, *blank)})


def _loaded(runner: Runner, rows: Accesses) -> tuple[float, float]:
    """The activity of what a block loads from its buffers, and the share of loads in the bytes that it moves."""
    is_far = (rows.space == GLOBAL_SPACE) | (rows.space == TEXTURE_SPACE)
    moved = is_far * rows.weight * rows.word_bytes * np.bitwise_count(rows.mask)
    loads = np.flatnonzero((moved > 0) & (rows.kind < c.STORE))
    buffers = [runner.regions.all[number].buffer for number in runner.buffers]
    if not len(loads):
        return 1.0, 0.0
    load_share = float(moved[loads].sum() / moved.sum())
    if not any(map(_is_given, buffers)):
        return 1.0, load_share
    places = ((rows.addresses[loads].max(axis=1) >> BUFFER_SHIFT) - 1).clip(0, len(buffers) - 1)
    shares = np.bincount(places, moved[loads], len(buffers)) / moved[loads].sum()
    return float(sum(share * _of_buffer(one) for share, one in zip(shares, buffers, strict=True) if share)), load_share


def _of_buffer(buffer: Buffer | None) -> float:
    """Contents that are not given are taken to be random, though integers among them are traced as zeros."""
    return _sampled(buffer, buffer.file and buffer.file.stat().st_mtime_ns) if buffer and _is_given(buffer) else 1.0


@functools.lru_cache(maxsize=256)
def _sampled(buffer: Buffer, _modified_ns: int | None) -> float:
    """A wire carries the same bit of one sector after another."""
    if buffer.bytes < 2 * SECTOR_BYTES:
        return 1.0
    length = min(_RUN, buffer.count)
    indices = np.random.default_rng(0).integers(0, buffer.count - length + 1, (_RUNS, 1)) + np.arange(length)
    try:
        with np.errstate(all="ignore"):
            runs = converted(reader(buffer)(indices.ravel()), buffer.type).view(np.uint8).reshape(_RUNS, -1)
    except InputError:  # such as a division by zero, in an element that the kernel may never read
        return 1.0
    return float(np.bitwise_count(runs[:, SECTOR_BYTES:] ^ runs[:, :-SECTOR_BYTES]).mean() / (8 * RANDOM_TOGGLES))
