"""One process of the program, as seen down the line to its stand-in runtime. native/stand_in.c is the other end."""

import socket
import struct
from collections.abc import Sequence
from typing import NamedTuple

RETURN, READ, WRITE, GATHER, COPY, HASH, LENGTH, CALL, PRINT = range(9)
_COMMAND, _HEAD = struct.Struct("7Q"), struct.Struct("2I")


class Rows(NamedTuple):
    """`height` runs of `width` bytes, `pitch` apart."""

    address: int
    width: int
    pitch: int = 0
    height: int = 1

    @property
    def bytes(self) -> int:
        return self.width * self.height

    @property
    def span(self) -> int:
        return self.pitch * (self.height - 1) + self.width


class Caller:
    """Raises ConnectionError once the process is gone."""

    def __init__(self, line: socket.socket) -> None:
        self.line = line
        self._unsent = b""  # commands that need no answer go with the next that does

    def next_call(self) -> tuple[int, bytes]:
        function, size = _HEAD.unpack(self._receive(_HEAD.size))
        return function, bytes(self._receive(size))

    def answer(self, result: int | bytes, error: int = 0) -> None:
        value = result if isinstance(result, bytes) else result.to_bytes(8, "little")
        self._ask(struct.pack("2Q40s", RETURN, error, value), 0)

    def read(self, address: int, size: int) -> bytearray:
        return self._ask(_command(READ, address, size), size)

    def words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{count}Q", self.read(address, 8 * count))

    def text(self, address: int) -> str:
        return self.read(address, self._number(LENGTH, address)).decode(errors="replace")

    def write(self, address: int, data: bytes) -> None:
        if address:  # an output that the program does not want
            self._unsent += _command(WRITE, address, len(data)) + data

    def set(self, address: int, value: int, size: int = 8) -> None:
        self.write(address, (value % 256**size).to_bytes(size, "little"))

    def gather(self, addresses: int, places: Sequence[int], size: int) -> bytes:
        """What an array of addresses points to. `places` has an offset in the result and a size for each."""
        command = _command(GATHER, addresses, len(places) // 2, size) + struct.pack(f"{len(places)}Q", *places)
        return bytes(self._ask(command, size))

    def copy(self, to: Rows, source: Rows) -> None:
        self._number(COPY, to.address, to.pitch, source.address, source.pitch, to.width, to.height)

    def hash(self, address: int, size: int) -> int:
        return self._number(HASH, address, size)

    def call(self, function: int, *arguments: int) -> None:
        self._number(CALL, function, *arguments)

    def print(self, text: str) -> None:
        data = text.encode(errors="surrogateescape")
        self._unsent += _command(PRINT, 0, len(data)) + data

    def _number(self, *words: int) -> int:
        return int.from_bytes(self._ask(_command(*words), 8), "little")

    def _ask(self, command: bytes, size: int) -> bytearray:
        whole, self._unsent = self._unsent + command, b""
        self.line.sendall(whole)
        return self._receive(size)

    def _receive(self, size: int) -> bytearray:
        data, got = bytearray(size), 0
        while got < size:
            if not (more := self.line.recv_into(memoryview(data)[got:], 0, socket.MSG_WAITALL)):
                raise ConnectionError
            got += more
        return data


def _command(*words: int) -> bytes:
    return _COMMAND.pack(*words, *[0] * (7 - len(words)))
