"""A device for tests, and the means to launch kernels on it with NumPy's arrays as arguments."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from dse.cache import digest
from dse.capture.execute import Device, Kernel, initial_bytes
from dse.capture.execute.device import sparse
from dse.compile import toolchain
from dse.ptx import parse
from dse.ptx.lowering.context import align

KERNELS = Path(__file__).parent / "kernels"
SIZE = 1 << 30


@functools.cache
def compiled(file, *options):
    source = (KERNELS / file).read_text()

    def make():
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "out.ptx"
            command = [toolchain.locate("nvcc"), "-ptx", "-arch=compute_90", "-lineinfo", *options]
            subprocess.run([*command, KERNELS / file, "-o", output], check=True)
            return output.read_text()

    return parse(toolchain.remembered("test-ptx", digest(toolchain.fingerprint(), source, *options), make))


class Card:
    def __init__(self, module):
        self.module, self.memory, self.used = module, sparse(SIZE), 512
        self.device = Device(self.memory.ctypes.data, SIZE)
        self.device.heap, self.device.sms = (self.array(np.zeros(1 << 20, "u1")).ctypes.data, 1 << 20), 4
        held = {name: each for name, each in module.variables.items() if each.space in ("global", "const")}
        self.variables = {name: self.array(np.zeros(each.bytes, "u1")) for name, each in held.items()}
        self.addresses = {name: array.ctypes.data for name, array in self.variables.items()}
        for name, array in self.variables.items():
            array[:] = np.frombuffer(initial_bytes(module, name, self.addresses), "u1")
        self.kernel = functools.cache(lambda entry: Kernel(module, entry, self.addresses))

    def array(self, values, type=None):
        """A copy in device memory."""
        values = np.asarray(values, type)
        array = self.memory[self.used : self.used + values.nbytes].view(values.dtype).reshape(values.shape)
        array[...] = values
        self.device.allocate(array.ctypes.data, array.nbytes)
        self.used = align(self.used + values.nbytes, 512) + 512
        return array

    def launch(self, entry, grid, block, *arguments, shared=0, budget=10**11, cooperative=False):
        packed = b""
        for parameter, argument in zip(self.module.functions[entry].parameters, arguments, strict=True):
            argument = argument.ctypes.data if isinstance(argument, np.ndarray) else argument
            if not isinstance(argument, bytes):
                argument = np.array(argument, f"{'f' if isinstance(argument, float) else 'i'}{parameter.bytes}")
            packed = packed.ljust(align(len(packed), parameter.alignment), b"\0") + bytes(memoryview(argument))
        grid, block = np.atleast_1d(grid), np.atleast_1d(block)
        return self.kernel(entry).run(self.device, grid, block, shared, packed, budget, cooperative)

    def run(self, *arguments, **options):
        """For a launch that must go well."""
        outcome = self.launch(*arguments, **options)
        assert (outcome.finished, outcome.stray, outcome.trapped, outcome.stray_load) == (True, None, None, None)
        return outcome
