"""The steps that Python carries out: printf, malloc and free, and failures."""

import ctypes
import re
import struct
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from dse.capture.execute import operations as o
from dse.capture.execute import state as s
from dse.capture.execute.device import Device
from dse.capture.execute.image import Image
from dse.capture.execute.native import WARP
from dse.capture.execute.plan import Plan, PlannedStep, Row
from dse.errors import UnsupportedError
from dse.ptx import codes as c
from dse.ptx.lowering.context import align
from dse.ptx.lowering.functions import describe

_CALL_EFFORT = 50_000  # what the budget charges a thread for one of these
_LONGEST_TEXT = 1 << 16
_CONVERSION = re.compile(rb"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([diuoxXcspeEfFgGaA%])")
_snprintf = ctypes.CDLL(None).snprintf


def _view(address: int, type: Any, count: int = 1) -> np.ndarray:
    return np.frombuffer((ctypes.c_char * (np.dtype(type).itemsize * count)).from_address(int(address)), type)


class Host:
    """Serves one launch."""

    def __init__(self, device: Device, plan: Plan, image: Image, launch: Any) -> None:
        self.device, self.plan, self.image, self.launch = device, plan, image, launch
        self.printed: list[tuple[int, bytes]] = []  # each with its block
        self.failures: list[tuple[int, str]] = []
        self.error: BaseException | None = None
        self._lock = threading.Lock()

    def serve(self, context: int, step: int) -> int:
        with self._lock:
            try:
                self._address, self._context = context, _view(context, s.CONTEXT)[0]
                self._serve(self.image.steps[step])
            except BaseException as error:  # it cannot pass through the machine code
                self.error = self.error or error
                self.launch["stopped"] = 1
        return 0

    def _serve(self, step: PlannedStep) -> None:
        code, context = step.form.code, self._context
        instruction, reason = self.plan.linker.origins[step.site]
        results, sources = step.rows[: len(step.form.results)], step.rows[len(step.form.results) :]
        for thread in self._threads(step.guard):
            _view(context["worker"], s.WORKER)["effort"] += _CALL_EFFORT
            arguments = [int(self._lane(row, thread)[0]) for row in sources]
            result = 0
            if code == o.REFUSE:
                raise UnsupportedError(f"{reason} ({describe(instruction)})")
            if code == o.PRINT:
                text, result = self._formatted(thread, *arguments)
                self.printed.append((int(context["number"]), text))
            elif code == o.MALLOC:
                result = self.device.take_from_heap(*arguments)
            elif code == o.FREE:
                if arguments[0] and not self.device.give_to_heap(*arguments):
                    self._fail(thread, f"frees {arguments[0]:#x}, which malloc did not give ({describe(instruction)})")
            elif arguments:
                claim, file = (self._text(thread, address).decode(errors="replace") for address in arguments[:2])
                self._fail(
                    thread, f"fails the assertion `{claim}` ({file.rpartition('/')[2]}:{arguments[2] & 0xFFFFFFFF})"
                )
            else:
                self._fail(thread, reason or f"traps ({describe(instruction)})")
            if self.failures:
                return
            for row in results:
                self._lane(row, thread)[0] = result

    def _fail(self, thread: int, what: str) -> None:
        block = int(self._context["number"])
        self.failures.append((block, f"thread {thread} of block {block} {what}"))
        self.launch["stopped"] = 1

    def _threads(self, guard: Row) -> Iterator[int]:
        for warp in range(self.image.warps):
            if self._context["active_warps"] >> warp & 1:
                passing = _view(self._address + self.image.places[guard] + warp * self.image.stride(guard), "u4")[0]
                mask = int(self._context["masks"][warp] & passing)
                yield from (WARP * warp + lane for lane in range(WARP) if mask >> lane & 1)

    def _lane(self, row: Row, thread: int) -> np.ndarray:
        lane_bytes = row.bits // 8
        offset = self.image.places[row] + lane_bytes * (0 if row.is_uniform else thread)
        return _view(self._address + offset, f"u{lane_bytes}")

    def _read(self, thread: int, address: int, nbytes: int) -> bytes:
        """At a generic address; fewer bytes, or none, where memory ends."""
        context, device = self._context, self.device
        stack = self._address + context["local"] + thread * context["local_pitch"]
        for first, size, start in (
            (device.base, device.size, device.base),
            (c.LOCAL << c.REGION_SHIFT, context["local_bytes"], stack),
            (c.SHARED << c.REGION_SHIFT, context["shared_bytes"], self._address + context["shared"]),
            (c.PARAMETERS << c.REGION_SHIFT, context["parameter_bytes"], context["parameters"]),
        ):
            if 0 <= (offset := address - first) < int(size):
                return ctypes.string_at(int(start) + offset, min(nbytes, int(size) - offset))
        return b""

    def _text(self, thread: int, address: int) -> bytes:
        text = b""
        while (
            len(text) < _LONGEST_TEXT and b"\0" not in text and (more := self._read(thread, address + len(text), 256))
        ):
            text += more
        return text.partition(b"\0")[0]

    def _formatted(self, thread: int, template: int, arguments: int) -> tuple[bytes, int]:
        """The text, and the number of arguments. Each lies in a buffer at its own alignment."""
        sizes: list[int] = []
        end = 0

        def take(layout: str) -> Any:
            nonlocal end
            sizes.append(size := struct.calcsize(layout))
            end = align(end, size) + size
            return struct.unpack(layout, self._read(thread, arguments + end - size, size).ljust(size, b"\0"))[0]

        def convert(found: re.Match[bytes]) -> bytes:
            flags, width, precision, length, letter = found.groups()
            if letter == b"%":
                return letter
            width, precision = (b"%d" % take("i") if each == b"*" else each for each in (width, precision))
            value: Any
            if letter in b"eEfFgGaA":
                length, value = b"", ctypes.c_double(take("d"))
            elif letter == b"s":
                length, value = b"", self._text(thread, address) if (address := take("Q")) else b"(null)"
            elif letter == b"p" or (length not in (None, b"h", b"hh") and letter != b"c"):
                length, value = b"" if letter == b"p" else b"ll", ctypes.c_uint64(take("Q"))
            else:
                length, value = b"" if letter == b"c" else length or b"", ctypes.c_int(take("i"))
            precision = b"" if precision is None or precision.startswith(b"-") else b"." + precision
            buffer = ctypes.create_string_buffer(min(_LONGEST_TEXT, 4096 + abs(int(width or 0))))
            _snprintf(buffer, ctypes.c_size_t(len(buffer)), b"%" + flags + width + precision + length + letter, value)
            return buffer.value

        return _CONVERSION.sub(convert, self._text(thread, template)), len(sizes)
