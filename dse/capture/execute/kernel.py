"""Runs a launch: shares its blocks among the cores, keeps it to its budget, and says how it went."""

import ctypes
import functools
import math
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from dse.capture.execute import scheduling
from dse.capture.execute import state as s
from dse.capture.execute.device import Device
from dse.capture.execute.host import Host
from dse.capture.execute.image import LINE_BYTES, Image
from dse.capture.execute.native import WARP, address_of
from dse.capture.execute.plan import Plan
from dse.capture.execute.textures import descriptors
from dse.errors import InputError
from dse.ptx import Module
from dse.ptx import codes as c
from dse.ptx.lowering.context import align
from dse.ptx.lowering.functions import describe

_ROUTINE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
# Efforts, in thread-instructions
_ALONE = 2_000_000  # a launch this short is not worth waking other cores for
_IN_ORDER = 1_000_000_000  # nor one this short, if its results depend on the order of its atomics
_BETWEEN_CHECKS = 50_000_000
_TELLING_BLOCKS = 8  # so many blocks and a hundredth of the budget show what the rest will take
_HOPELESS = 8  # times the budget
_RESIDENT_BLOCKS = 32  # on one SM, at most
_LARGEST_SCRATCH = 1 << 36  # of address space


@dataclass(frozen=True)
class Outcome:
    instructions: int  # thread-instructions
    finished: bool  # False if the budget stopped it
    printed: str = ""
    stray: str | None = None  # the first store outside what the kernel may write
    trapped: str | None = None
    stray_load: str | None = None  # the first load from outside all memory; it gave zero


@functools.cache
def _cores() -> int:
    return len(os.sched_getaffinity(0))


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores())


class Kernel:
    """`variables` are the device addresses of the module's global and constant variables."""

    def __init__(self, module: Module, entry: str, variables: Mapping[str, int]) -> None:
        self.module, self.entry, self.variables = module, entry, variables
        self._images: dict[tuple[int, ...], Image] = {}

    @functools.cached_property
    def _plan(self) -> Plan:
        return Plan(self.module, self.entry, self.variables)

    @functools.cached_property
    def _minds_order(self) -> bool:
        forms = (step.form for steps in self._plan.steps for step in steps)
        atomics = (form for form in forms if form.code == c.ATOMIC_VALUE and not form.window)
        return any(form.results or form.mode in (c.REAL_ADD, c.EXCHANGE, c.COMPARE_AND_SWAP) for form in atomics)

    def run(
        self, device: Device, grid: Sequence[int], block: Sequence[int], dynamic_shared: int, parameters: bytes,
        budget: int, cooperative: bool = False,
    ) -> Outcome:  # fmt: skip
        """Raises UnsupportedError if a thread comes to an instruction that cannot be executed."""
        grid, block = ((*map(int, extents), 1, 1)[:3] for extents in (grid, block))
        if min(*grid, *block) < 1 or math.prod(block) > WARP * WARP or dynamic_shared < 0:
            raise InputError(f"{self.entry} cannot be launched with the grid {grid} and blocks of {block}")
        if block not in self._images:
            self._images[block] = Image(self._plan, block)
        run = _Run(device, self._plan, self._images[block], budget)
        run.describe(grid, dynamic_shared, parameters, cooperative)
        return run.complete(_IN_ORDER if self._minds_order else _ALONE, cooperative)


class _Run:
    def __init__(self, device: Device, plan: Plan, image: Image, budget: int) -> None:
        self.device, self.plan, self.image, self.budget = device, plan, image, budget
        self.launches, self.workers = np.zeros(1, s.LAUNCH), np.zeros(_cores(), s.WORKER)
        self.launch = self.launches[0]
        self.host = Host(device, plan, image, self.launch)
        self.callback = _ROUTINE(self.host.serve)
        self.work = _ROUTINE(address_of(scheduling.work))

    def describe(self, grid: tuple[int, ...], dynamic_shared: int, parameters: bytes, cooperative: bool) -> None:
        device, plan, image = self.device, self.plan, self.image
        self.blocks, self.parameters = math.prod(grid), np.frombuffer(parameters + bytes(8), np.uint8)
        held = plan.parameters.items()
        values = {
            **dict(enumerate(grid, c.BLOCKS_X)), c.DYNAMIC_SHARED: dynamic_shared, plan.linker.sms: device.sms,
            plan.linker.grid_barrier: device.heap[0] if cooperative else 0,
            **{key: int.from_bytes(parameters[at : at + size], "little") for key, (at, size) in held},
        }  # fmt: skip
        for row in image.launch_rows:
            image.fill(row, values[row.key])
        if cooperative and device.heap[1]:
            ctypes.memset(device.heap[0], 0, 8)

        self.textures = descriptors(device.textures if plan.uses_textures else {})
        shared_bytes = plan.shared_bytes + dynamic_shared
        local = align(image.end + shared_bytes, LINE_BYTES)
        # An odd number of cache lines keeps the threads' stacks out of each other's sets.
        local_pitch = plan.local_bytes if plan.local_bytes < 256 else align(plan.local_bytes, LINE_BYTES) | LINE_BYTES
        context_bytes = align(local + local_pitch * WARP * image.warps, LINE_BYTES)
        _set(
            image.context, host=ctypes.cast(self.callback, ctypes.c_void_p).value, device=device.base,
            device_bytes=device.size, live_bytes=device.live_bytes.ctypes.data, shared=image.end,
            shared_bytes=shared_bytes, local=local, local_bytes=plan.local_bytes, local_pitch=local_pitch,
            parameters=self.parameters.ctypes.data, parameter_bytes=len(parameters),
            textures=self.textures.ctypes.data, texture_count=len(self.textures),
        )  # fmt: skip
        _set(
            self.launch, blocks=self.blocks, grid_x=grid[0], grid_y=grid[1], context_bytes=context_bytes,
            basic_blocks=image.basic_blocks.ctypes.data, template=image.template.ctypes.data,
            template_bytes=len(image.template),
        )  # fmt: skip
        cores = len(self.workers)
        resident = self.blocks if cooperative else min(self.blocks, _RESIDENT_BLOCKS * device.sms)
        most = max(1, min(resident, _LARGEST_SCRATCH // (cores * context_bytes)))
        wanted = min(most, -(-self.blocks // cores)) if cooperative else 1
        contexts = device.scratch(cores * most * context_bytes) + most * context_bytes * np.arange(cores)
        _set(self.workers, contexts=contexts, most=most, wanted=wanted, used=wanted, stray_store=-1, stray_load=-1)

    def complete(self, alone: int, cooperative: bool) -> Outcome:
        """One core starts. The others join once the launch has shown that it is long."""
        is_done = not cooperative and self._advance(0, _ALONE)
        while not (is_done or cooperative) and (self._expected_effort() <= alone or self.blocks == 1):
            is_done = self._advance(0, _BETWEEN_CHECKS)
        if not is_done:
            helpers = [_pool().submit(self._finish, core) for core in range(1, len(self.workers))]
            try:
                self._finish(0)
            except BaseException:
                self.launch["stopped"] = 1
                raise
            finally:
                for helper in helpers:
                    helper.result()
        host, workers = self.host, self.workers
        if host.error:
            raise host.error
        return Outcome(
            instructions=int(workers["instructions"].sum()),
            finished=bool(host.failures) or int(workers["finished"].sum()) == self.blocks,
            printed=b"".join(text for _, text in sorted(host.printed, key=lambda line: line[0])).decode(
                errors="replace"
            ),
            stray=self._stray("stray_store", "stores to"),
            trapped=min(host.failures)[1] if host.failures else None,
            stray_load=self._stray("stray_load", "loads from"),
        )

    def _finish(self, core: int) -> None:
        while not self._advance(core, _BETWEEN_CHECKS):
            pass

    def _advance(self, core: int, effort: int) -> bool:
        """Whether the core has no more to do."""
        workers = self.workers
        left = self.budget - int(workers["effort"].sum())
        workers["quota"][core] = workers["effort"][core] + min(effort, left)
        if self.work(workers.ctypes.data + core * s.WORKER.itemsize, self.launches.ctypes.data) == scheduling.DONE:
            return True
        spent = int(workers["effort"].sum())
        is_telling = workers["finished"].sum() >= _TELLING_BLOCKS and 100 * spent >= self.budget
        if spent > self.budget or (is_telling and self._expected_effort() > _HOPELESS * self.budget):
            self.launch["stopped"] = 1
        return bool(self.launch["stopped"])

    def _expected_effort(self) -> float:
        started = int(self.workers["finished"].sum() + self.workers["running"].sum())
        return int(self.workers["effort"].sum()) * self.blocks / max(1, started)

    def _stray(self, kind: str, verb: str) -> str | None:
        found = [stray for stray in self.workers[kind].tolist() if stray[0] >= 0]
        if not found:
            return None
        block, site, address, window = min(found)
        region = window or address + (1 << c.REGION_SHIFT - 1) >> c.REGION_SHIFT
        if region in (c.SHARED, c.LOCAL):
            offset, name = (address + (1 << 31)) % (1 << 32) - (1 << 31), "shared" if region == c.SHARED else "local"
            place = f"byte {offset} of {name} memory, which has {self.image.context[f'{name}_bytes']}"
        else:
            place = f"{address % (1 << 64):#x}, outside any allocation"
        return f"block {block} {verb} {place} ({describe(self.plan.linker.origins[site][0])})"


def _set(record: Any, **fields: Any) -> None:
    for name, value in fields.items():
        record[name] = value
