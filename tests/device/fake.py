"""A GPU that runs nothing. A launch's time and fate follow from its geometry, and it records what it was given."""

import math
import os
import time

import numpy as np

from dse.device.driver import Card, Resources
from dse.device.meter import Load

H100 = Card("NVIDIA H100 80GB HBM3", "9.0", 132, 50 << 20, 80 << 30, 3352.32, True, 3, 227 << 10)

# Block sizes with a fate
FAULTS, HANGS, DIES, REFUSED = 33, 34, 35, 2048
WAIT_S, EVICTION_S = 10e-6, 70e-6


def launch_s(blocks, threads):
    """Blocks of 128 threads are the fastest."""
    return 1e-9 * blocks * threads * (1 + abs(math.log2(threads / 128)))


class FakeDevice:
    card = H100

    def __init__(self):
        self.memory, self.variables, self.args = [], {}, None
        self._faulted, self._clock_s = False, 0.0

    def compile(self, source):
        return source.encode()

    def load(self, cubin):
        return cubin.read_bytes()

    def upload(self, contents):
        self.memory.append(contents)
        return len(self.memory) << 32

    def texture(self, contents, shape):
        return self.upload(contents.reshape(*shape[:0:-1], -1))

    def address(self, resident):
        return resident

    def at(self, address):
        return self.memory[(address >> 32) - 1]

    def set_variable(self, module, name, contents):
        assert name.encode() in module
        self.variables[name] = np.array(contents)

    def prepare(self, module, name, geometry, args):
        assert name.encode() in module
        self.args, self.geometry = args, geometry
        blocks, threads = math.prod(geometry.grid), math.prod(geometry.block)

        def enqueue():
            self._faulted |= threads == FAULTS
            if self._faulted:
                raise RuntimeError("an illegal memory access was encountered")
            if threads == REFUSED:
                raise RuntimeError("invalid argument")
            if threads == HANGS:
                time.sleep(60)
            if threads == DIES:
                os._exit(1)
            self._clock_s += EVICTION_S if name == "evict" else launch_s(blocks, threads)

        return enqueue

    def resources(self, module, name, geometry):
        return Resources(16, 0, 0, 2048 // math.prod(geometry.block))

    def has_faulted(self):
        return self._faulted

    def queued_s(self, enqueue):
        self._clock_s = 0.0
        enqueue()
        return self._clock_s

    def sustained(self, enqueue):
        """Power goes with the size of a block."""
        return Load(4.0 * math.prod(self.geometry.block), self.queued_s(enqueue), 1980, False)

    def awaited_s(self, enqueue, repeats):
        return self.queued_s(enqueue) + WAIT_S
