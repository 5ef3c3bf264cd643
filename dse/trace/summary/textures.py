"""What a block asks of the texture unit, and where a texture's texels lie. The rules are those measured on Hopper."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from dse.trace.records import BUFFER_SHIFT, TEXTURE_SPACE, Accesses, BlockSample, Crowd, Trace
from dse.trace.summary.log import active_lanes, first_lanes, select, total
from dse.workload.texels import least_passes, texture_passes

TILE_BYTES, TILE_ROWS = 16, 4  # of the 64 B that DRAM moves together; a sector is two of its rows


def texture_requests(trace: Trace, rows: Accesses) -> dict[str, float]:
    """From requests whose texels still lie in rows."""
    replays = linear = 0.0
    for buffer, shape in trace.texture_shapes.items():
        mine = select(rows, _of_texture(rows, buffer))
        texel_bytes = int(mine.word_bytes.max(initial=0))
        passes = texture_passes(_places(mine, shape), active_lanes(mine.mask), texel_bytes, len(shape))
        replays += total(mine.weight, passes / least_passes(len(shape)) - 1)
        linear += mine.weight.sum() * (len(shape) == 1)
    return {"texture_replays": replays, "linear_fetches": linear}


Logged = TypeVar("Logged", BlockSample, Crowd)


def tiled(trace: Trace) -> Trace:
    """The trace with its textures in tiles.

    A texture stays in rows if neighbouring blocks share tiles' rows between them, since its addresses would then not
    move by the same step from each block to the next.
    """
    shapes = {buffer: shape for buffer, shape in trace.texture_shapes.items() if _moves_by_tiles(trace, buffer, shape)}

    def in_tiles(sample: Logged) -> Logged:
        rows, addresses = sample.accesses, sample.accesses.addresses.copy()
        for buffer, shape in shapes.items():
            chosen = _of_texture(rows, buffer)
            mine = select(rows, chosen)
            across, down, deep = _places(mine, shape)
            strip, row = np.divmod(down + shape[1] * deep, TILE_ROWS)
            tile, byte = np.divmod(across, TILE_BYTES)
            strip_tiles = -(-shape[0] * mine.word_bytes.astype(np.int64)[:, None] // TILE_BYTES)
            offset = ((strip * strip_tiles + tile) * TILE_ROWS + row) * TILE_BYTES + byte
            addresses[chosen] = active_lanes(mine.mask) * ((buffer + 1 << BUFFER_SHIFT) + offset)
        return replace(sample, accesses=rows._replace(addresses=addresses))

    if not shapes:
        return trace
    logged = trace.samples, trace.neighbours, trace.companions
    samples, neighbours, companions = (tuple(map(in_tiles, blocks)) for blocks in logged)
    crowds = tuple(map(in_tiles, trace.crowds))
    return replace(trace, samples=samples, neighbours=neighbours, companions=companions, crowds=crowds)


def _of_texture(rows: Accesses, buffer: int) -> np.ndarray:
    return (rows.space == TEXTURE_SPACE) & (first_lanes(rows) >> BUFFER_SHIFT == buffer + 1)


def _places(rows: Accesses, shape: tuple[int, ...]) -> np.ndarray:
    """Each lane's byte in its row, its row and its slice."""
    width, height, *_ = (*shape, 1)
    row, byte = np.divmod(rows.addresses % 2**BUFFER_SHIFT, width * rows.word_bytes.astype(np.int64)[:, None])
    return np.array([byte, row % height, row // height])


def _moves_by_tiles(trace: Trace, buffer: int, shape: tuple[int, ...]) -> bool:
    def first_fetch(sample: BlockSample) -> np.ndarray:
        return _places(select(sample.accesses, _of_texture(sample.accesses, buffer)), shape)[:, :1]

    if len(shape) == 1:
        return False
    home = first_fetch(trace.samples[0])
    for there in map(first_fetch, trace.neighbours):
        if home.size and there.size:
            across, down, _ = moves = (there - home)[:, 0]
            if (moves == moves[:, :1]).all() and (across[0] % TILE_BYTES or down[0] % TILE_ROWS):
                return False
    return True
