"""A device's memory, as the kernels that run on it see it."""

import bisect
import mmap
from dataclasses import dataclass

import numpy as np

from dse.capture.execute.state import GRANULE_SHIFT
from dse.ptx.lowering.context import align

_MAP_NORESERVE = 0x4000  # Linux's; Python names it only from 3.13
_HEAP_ALIGNMENT = 16


def sparse(nbytes: int) -> np.ndarray:
    """Zeros that take up memory only where they are touched."""
    return np.frombuffer(mmap.mmap(-1, nbytes, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE), np.uint8)


@dataclass(frozen=True)
class Texture:
    """A texture object or a surface. An extent that it lacks may be 0 or 1, and a layered one has `depth` layers."""

    address: int
    width: int
    height: int = 1
    depth: int = 1
    pitch_bytes: int = 0  # from row to row; 0 if they are packed
    layered: bool = False
    type: str = "f32"  # of a channel: u8, s8, u16, s16, u32, s32, f16 or f32
    channels: int = 1
    address_modes: tuple[str, ...] = ("clamp", "clamp", "clamp")  # or wrap, mirror or border
    linear_filter: bool = False
    normalised_coordinates: bool = False
    normalised_read: bool = False


class Device:
    """`size` bytes at `base` must be mapped in this process. Allocations are aligned to 512, with gaps between."""

    def __init__(self, base: int, size: int) -> None:
        self.base, self.size = base, size
        self._heap = (0, 0)
        self.textures: dict[int, Texture] = {}
        self.sms = 1
        self.live_bytes = sparse(2 * (size >> GRANULE_SHIFT)).view(np.uint16)  # of each 512
        self._taken: list[tuple[int, int]] = []  # the start and the end of each piece of the heap, in order
        self._scratch = sparse(1)

    @property
    def heap(self) -> tuple[int, int]:
        """The address and the size of what kernels allocate from. A cooperative launch needs its first bytes."""
        return self._heap

    @heap.setter
    def heap(self, heap: tuple[int, int]) -> None:
        self._heap, self._taken = heap, []
        self.allocate(*heap)

    def allocate(self, address: int, nbytes: int) -> None:
        granules = self._granules(address, nbytes)
        granules[:] = 1 << GRANULE_SHIFT
        granules[-1:] = (nbytes - 1) % (1 << GRANULE_SHIFT) + 1

    def free(self, address: int, nbytes: int) -> None:
        self._granules(address, nbytes)[:] = 0

    def _granules(self, address: int, nbytes: int) -> np.ndarray:
        first = address - self.base >> GRANULE_SHIFT
        return self.live_bytes[first : first - (-nbytes >> GRANULE_SHIFT)]

    def take_from_heap(self, nbytes: int) -> int:
        """The address, or 0 if there is no room. The heap's first bytes are kept for grid.sync()."""
        start, end = self.heap[0] + _HEAP_ALIGNMENT, sum(self.heap)
        nbytes, taken = align(max(1, nbytes), _HEAP_ALIGNMENT), self._taken
        address = taken[-1][1] if taken else start
        if address + nbytes > end:
            gaps = zip((start, *(piece[1] for piece in taken)), (piece[0] for piece in taken), strict=False)
            address = next((low for low, high in gaps if high - low >= nbytes), 0)
        if address:
            bisect.insort(taken, (address, address + nbytes))
        return address

    def give_to_heap(self, address: int) -> bool:
        """Whether it had been taken."""
        index = bisect.bisect_left(self._taken, (address, 0))
        is_taken = index < len(self._taken) and self._taken[index][0] == address
        del self._taken[index : index + is_taken]
        return is_taken

    def scratch(self, nbytes: int) -> int:
        """The address of room for a launch's thread blocks. It is kept, as fresh pages are slow."""
        if len(self._scratch) < nbytes:
            self._scratch = sparse(2 * nbytes)
        return self._scratch.ctypes.data
