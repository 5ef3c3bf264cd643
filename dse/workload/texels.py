"""How many passes the texture unit needs for a warp's texels. The rules are those measured on an H100."""

import numpy as np

from dse.workload.record import WARP_THREADS

QUAD = 4  # lanes that are served together; twice as many from a texture of one dimension
WORD_BYTES = 8  # of each of the 16 data banks; wider texels take two passes
# A texel's place is its byte in the row, its row and its slice, at these bits of one number.
X, Y, Z = 1, 1 << 32, 1 << 48
# By the texture's dimensions: the bits that vary within a line, and those whose parities choose its tag and data banks
IN_LINE = {1: 127 * X, 2: 31 * X | 3 * Y, 3: 31 * X | 3 * Y}
TAG_BANKS = {1: (128 * X, 256 * X), 2: (4 * Y, 32 * X | 8 * Y), 3: (32 * X | 4 * Y, 32 * X | Z)}
DATA_BANKS = {
    1: (8 * X, 16 * X, 32 * X, 64 * X),
    2: (8 * X, 16 * X | 4 * Y, Y, 2 * Y),
    3: (8 * X, 16 * X | Z, Y, 2 * Y | Z),
}


def least_passes(dimensions: int) -> int:
    """Of a fetch, however few of its lanes take part."""
    return WARP_THREADS // QUAD // (2 if dimensions == 1 else 1)


def texture_passes(places: np.ndarray, active: np.ndarray, texel_bytes: int, dimensions: int) -> np.ndarray:
    """`places` has the bytes in the row, the rows and the slices, each by request and lane."""
    is_wide = texel_bytes > WORD_BYTES
    lanes = 2 * QUAD if dimensions == 1 and not is_wide else QUAD
    texels = (X * places[0] + Y * places[1] + Z * places[2]).reshape(-1, lanes)
    active = active.reshape(-1, lanes)
    passes = np.maximum(
        _deepest_bank(texels & ~IN_LINE[dimensions], active, TAG_BANKS[dimensions]),
        _deepest_bank(texels & -WORD_BYTES, active, DATA_BANKS[dimensions]),
    )
    passes = np.maximum(passes, (1 + (is_wide and dimensions > 1)) * active.any(axis=1))
    return np.maximum(least_passes(dimensions), passes.reshape(-1, WARP_THREADS // lanes).sum(axis=1))


def _deepest_bank(units: np.ndarray, active: np.ndarray, parities: tuple[int, ...]) -> np.ndarray:
    """For each group of lanes, the most distinct units in one bank."""
    banks = sum((np.bitwise_count(units & bits) & 1) << at for at, bits in enumerate(parities))
    is_earlier = np.tri(units.shape[1], k=-1, dtype=bool)
    is_first = active & ~((units[:, :, None] == units[:, None]) & active[:, None] & is_earlier).any(axis=2)
    return (np.equal(np.expand_dims(banks, 2), np.expand_dims(banks, 1)) & is_first[:, None]).sum(axis=2).max(axis=1)
