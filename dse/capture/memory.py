"""The device's memory: one sparse file, which this process and the program map at the same address."""

import bisect
import ctypes
import itertools
import mmap
import os
import weakref
from collections import defaultdict, deque
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from dse.capture.caller import Rows
from dse.capture.execute import Device
from dse.capture.toolkit import DEVICE_BASE, DEVICE_BYTES
from dse.errors import DseError

if TYPE_CHECKING:
    from dse.capture.demand import Work

_FIRST_ADDRESS = DEVICE_BASE + 0xC5E0_0000  # so that no pair of small integers looks like a pointer
_NO_RESERVE, _NO_REPLACE = 0x4000, 0x100000  # of Linux's mmap
_versions = itertools.count()


class Allocation:
    """Its bytes in the file lag behind the program's idea of them by the work that is still put off."""

    def __init__(self, address: int, size: int, host_sees: bool) -> None:
        self.address, self.bytes = address, size
        self.host_sees = host_sees  # pinned or managed
        self.version = 0 if not host_sees else new_version()  # equal versions of one size have equal contents
        self.last_key: int | None = None  # of the last work that wrote it
        self.writer: Work | None = None  # that work, while it is put off
        self.readers: deque[tuple[int, weakref.ref[Work]]] = deque()
        self.writers: deque[tuple[int, weakref.ref[Work]]] = deque()
        self.lost = ""  # why its contents are not what the card's would be
        self.texels: Allocation | None = None  # if its address is the handle of a texture
        self.was_read = False  # by the host

    @property
    def array(self) -> np.ndarray:
        return view(Rows(self.address, self.bytes))[0]


def new_version() -> int:
    return hash(("new", next(_versions)))


def view(rows: Rows) -> np.ndarray:
    whole = memoryview((ctypes.c_uint8 * rows.span).from_address(rows.address))
    return np.ndarray((rows.height, rows.width), np.uint8, whole, strides=(rows.pitch, 1))


def is_on_device(address: Any) -> Any:
    return (address >= DEVICE_BASE) & (address < DEVICE_BASE + DEVICE_BYTES)


@cache
def mapped_file() -> int:
    file = os.memfd_create("device memory")
    os.ftruncate(file, DEVICE_BYTES)
    map_at = ctypes.CDLL(None).mmap
    map_at.restype, map_at.argtypes = ctypes.c_size_t, [ctypes.c_size_t] * 6
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _NO_RESERVE | _NO_REPLACE
    if map_at(DEVICE_BASE, DEVICE_BYTES, access, flags, file, 0) != DEVICE_BASE:
        raise DseError("there is no room for the device's memory in the address space; is `ulimit -v` set?")
    return file


def _clear(address: int, size: int) -> None:
    ctypes.CDLL(None).madvise(ctypes.c_size_t(address), ctypes.c_size_t(size), mmap.MADV_REMOVE)


class Memory:
    def __init__(self) -> None:
        mapped_file()
        self.device = Device(DEVICE_BASE, DEVICE_BYTES)
        self.live: dict[int, Allocation] = {}
        self.used_bytes = 0
        self.changes = 0  # of the set of live allocations
        self._addresses: list[int] = []
        self._end = _FIRST_ADDRESS
        self._spare: dict[int, list[int]] = defaultdict(list)  # by the size of the room
        self._releases: dict[int, weakref.finalize] = {}

    def allocate(self, size: int, host_sees: bool = False) -> Allocation:
        """Raises MemoryError. The room is a quarter larger, so that a pointer a little outside finds its owner."""
        room = (size + size // 4) // mmap.PAGESIZE * mmap.PAGESIZE + 2 * mmap.PAGESIZE
        if not self._spare[room]:
            if self._end + room > DEVICE_BASE + DEVICE_BYTES:
                raise MemoryError
            self._spare[room].append(self._end)
            self._end += room
        address = self._spare[room].pop() + size // 8 // mmap.PAGESIZE * mmap.PAGESIZE + mmap.PAGESIZE
        self.live[address] = allocation = Allocation(address, size, host_sees)
        bisect.insort(self._addresses, address)
        self.device.allocate(address, size)
        self.used_bytes, self.changes = self.used_bytes + size * (not host_sees), self.changes + 1
        # Work that is put off may use it after the program has freed it.
        self._releases[address] = weakref.finalize(allocation, self._release, address, size, room)
        return allocation

    def free(self, allocation: Allocation) -> None:
        del self.live[allocation.address]
        self._addresses.remove(allocation.address)
        self.used_bytes -= allocation.bytes * (not allocation.host_sees)
        self.changes += 1
        allocation.writer = None

    def _release(self, address: int, size: int, room: int) -> None:
        start = address - size // 8 // mmap.PAGESIZE * mmap.PAGESIZE - mmap.PAGESIZE
        _clear(start, room)
        self.device.free(address, size)
        self._spare[room].append(start)
        del self._releases[address]

    def owner(self, address: int) -> Allocation | None:
        """The live allocation that a pointer is in or near."""
        if not is_on_device(address):
            return None
        at = bisect.bisect_right(self._addresses, address)
        neighbours = (self.live[start] for start in self._addresses[max(0, at - 1) : at + 1])
        gaps = ((max(one.address - address, address - one.address - one.bytes), one) for one in neighbours)
        gap, nearest = min(gaps, key=lambda pair: pair[0], default=(0, None))
        return nearest if nearest and gap < mmap.PAGESIZE + nearest.bytes // 8 else None

    def close(self) -> None:
        for release in list(self._releases.values()):
            release.detach()
        _clear(DEVICE_BASE, DEVICE_BYTES)
