"""The device code that a program registers: its PTX, its variables and its kernels."""

import re
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dse.capture import execute
from dse.capture.caller import Caller
from dse.capture.effects import Effects, effects_of
from dse.capture.linking import linked
from dse.capture.memory import Allocation, Memory, new_version
from dse.compile import targets
from dse.compile.assemble import Resources, assembly_for, isolated, launch_bounds
from dse.compile.kernels import plain_name
from dse.errors import DseError
from dse.ptx import Module, parse

_PTX, _COMPRESSED = 1, 0x2000 | 0x8000  # a kind of entry; and the flags of LZ4 and Zstandard
_ENTRY = struct.Struct("<HxxIQ12xI8xQ")  # the kind, the sizes of its header and its text, its target, and flags


class Image(NamedTuple):
    """One file's PTX for one target."""

    cc: int
    ptx: str
    header: str  # which holds the options for ptxas


def images_at(caller: Caller, wrapper: int) -> list[list[Image]]:
    """Those of each file. With separate compilation the wrapper leads to a list, which ends with a null."""
    magic_and_version, fatbin, others = caller.words(wrapper, 3)
    fatbins = [fatbin]
    while magic_and_version >> 32 == 2 and (fatbin := caller.words(others, 1)[0]):
        fatbins.append(fatbin)
        others += 8
    return [images for fatbin in fatbins if (images := list(_images(caller, fatbin)))]


def _images(caller: Caller, fatbin: int) -> Iterator[Image]:
    head, size = caller.words(fatbin, 2)
    at = fatbin + (head >> 48)
    end = at + size
    while at < end:
        kind, header_bytes, text_bytes, cc, flags = _ENTRY.unpack(caller.read(at, _ENTRY.size))
        if kind == _PTX and not flags & _COMPRESSED:
            entry = caller.read(at, header_bytes + text_bytes).decode("latin-1")
            yield Image(cc, entry[header_bytes:].rstrip("\0"), entry[:header_bytes])
        at += header_bytes + text_bytes


class Code:
    def __init__(self, files: list[list[Image]], cc: int, memory: Memory) -> None:
        self._files, self.cc, self._memory = files, cc, memory
        by_target = [{image.cc: image for image in images} for images in files]
        self.images = [own[targets.at_or_below(cc, tuple(sorted(own)))] for own in by_target]

    @cached_property
    def tells_cards_apart(self) -> bool:
        return any(len({re.sub(r"\.target.*", "", image.ptx) for image in images}) > 1 for images in self._files)

    @cached_property
    def ptx(self) -> str:
        if not self.images:
            raise DseError(
                "a kernel was compiled outside the capture; let the command build it afresh, as `make -B` does"
            )
        return linked([image.ptx for image in self.images])

    @cached_property
    def module(self) -> Module:
        return parse(self.ptx)

    @cached_property
    def variables(self) -> dict[str, Allocation]:
        declared = {name: one for name, one in self.module.variables.items() if one.space in ("global", "const")}
        variables = {name: self._memory.allocate(one.bytes) for name, one in declared.items()}
        addresses = {name: allocation.address for name, allocation in variables.items()}
        for name, allocation in variables.items():
            if declared[name].initial:
                initial = np.frombuffer(execute.initial_bytes(self.module, name, addresses), np.uint8)
                allocation.array[: len(initial)], allocation.version = initial, new_version()
        return variables


class Function:
    """A kernel."""

    def __init__(self, code: Code, entry: str) -> None:
        self.code, self.entry = code, entry
        self.name = plain_name(entry).rpartition("::")[2]
        self.most_dynamic_shared: int | None = None  # if the program has asked for more than the usual
        self.carveout: int | None = None

    @cached_property
    def effects(self) -> Effects:
        return effects_of(self.code.module, self.entry)

    @cached_property
    def kernel(self) -> execute.Kernel:
        addresses = {name: allocation.address for name, allocation in self.code.variables.items()}
        return execute.Kernel(self.code.module, self.entry, addresses)

    @cached_property
    def ptx(self) -> str:
        return re.sub(r"\n{3,}", "\n\n", isolated(self.code.ptx, self.entry)).lstrip()

    @cached_property
    def bounds(self) -> dict[str, tuple[int, ...]]:
        return launch_bounds(self.ptx, self.entry)

    @cached_property
    def _header(self) -> str:
        return next((image.header for image in self.code.images if self.entry in image.ptx), "")

    @property
    def max_registers(self) -> int | None:
        cap = re.search(r"maxrregcount[= ](\d+)", self._header)
        return min(int(cap[1]), targets.MOST_REGISTERS) if cap and int(cap[1]) else None

    @property
    def options(self) -> list[str]:
        return [f"-Xptxas={flag}" for flag in re.findall(r"-dlcm=c[ag]|-O[0-2]\b", self._header)]

    @cached_property
    def resources(self) -> Resources:
        return assembly_for(self.ptx, self.entry, self.code.cc, self.max_registers, self.options).resources(self.entry)
