"""Writes small functions of machine code, compiles each once, and keeps it in the cache."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding, ir

from dse.cache import cache_folder, code_digest, digest, write_atomically
from dse.ptx.meaning.symbols import BIT, I32, I64, Value, alike, trailing_zeros

WARP = 32
EVERY_LANE = (1 << WARP) - 1
# As they are imported, since they may change while the process runs
_SOURCES = code_digest("capture/execute/*.py", "ptx/meaning/*.py", "ptx/lowering/emitter.py", "ptx/codes.py")


class Routine:
    """A function of two 64-bit integers that gives one. Addresses are integers too."""

    def __init__(self, name: str) -> None:
        self.module = ir.Module()
        function = ir.Function(self.module, ir.FunctionType(I64, [I64, I64]), name)
        function.attributes.add("nounwind")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.arguments = [Value(self.builder, argument) for argument in function.args]
        self.constant = self.arguments[0].constant

    def value(self, item: Any) -> Value:
        return item if isinstance(item, Value) else self.constant(item)

    def pointer(self, address: Value, type: Any) -> Any:
        return self.builder.inttoptr(address.ir, type.as_pointer())

    def load(self, address: Value, bits: int = 64, lanes: int = 0) -> Value:
        """A vector keeps its width, and one number is filled with zeros to 64 bits."""
        type = ir.VectorType(ir.IntType(bits), lanes) if lanes else ir.IntType(bits)
        loaded = Value(self.builder, self.builder.load(self.pointer(address, type), align=1))
        return loaded if lanes else loaded.resized(64)

    def store(self, address: Value, value: Any, bits: int = 64) -> None:
        stored = self.value(value).resized(bits).ir
        self.builder.store(stored, self.pointer(address, stored.type), align=1)

    def variable(self, initial: Any) -> "Variable":
        return Variable(self, self.value(initial))

    def array(self, initial: Value) -> "Array":
        return Array(self, initial)

    def call(self, function: str | Value, *arguments: Any) -> Value:
        """Of the C library by its name, or any other by its address."""
        type = ir.FunctionType(I64, [I64] * len(arguments))
        if isinstance(function, str):
            callee = self.module.globals.get(function) or ir.Function(self.module, type, function)
        else:
            callee = self.pointer(function, type)
        return Value(self.builder, self.builder.call(callee, [self.value(argument).ir for argument in arguments]))

    def give(self, value: Any) -> None:
        self.builder.ret(self.value(value).ir)

    def when(self, condition: Value) -> Any:
        return self.builder.if_then(condition.ir)

    def either(self, condition: Value) -> Any:
        """Gives a context for each outcome, true first."""
        return self.builder.if_else(condition.ir)

    @contextmanager
    def loop(self) -> Iterator[Callable[[Value], None]]:
        """Gives a function that leaves the loop if a condition holds."""
        builder = self.builder
        head, after = builder.append_basic_block(), builder.append_basic_block()

        def leave_if(condition: Value) -> None:
            onward = builder.append_basic_block()
            builder.cbranch(condition.ir, after, onward)
            builder.position_at_end(onward)

        builder.branch(head)
        builder.position_at_end(head)
        yield leave_if
        builder.branch(head)
        builder.position_at_end(after)

    @contextmanager
    def each_bit(self, mask: Any) -> Iterator[Value]:
        """The place of each one, from the lowest."""
        left = self.variable(mask)
        with self.loop() as leave_if:
            bits = left.value
            leave_if(bits == 0)
            left.value = bits & bits - 1
            yield trailing_zeros(bits)

    def lane_numbers(self, bits: int = 64) -> Value:
        return self.constant([*range(WARP)], ir.IntType(bits))


class Variable:
    def __init__(self, routine: Routine, initial: Value) -> None:
        self.routine, self.builder, self.initial = routine, routine.builder, initial
        with self.builder.goto_entry_block():
            self.place = self.builder.alloca(initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self.builder, self.builder.load(self.place))

    @value.setter
    def value(self, value: Any) -> None:
        self.builder.store(alike(value, self.initial)[0].ir, self.place)


class Array(Variable):
    """A vector in memory, so that a lane can be chosen as the code runs."""

    def address(self, lane: Any) -> Value:
        return Value(self.builder, self.builder.ptrtoint(self.place, I64)) + lane * (self.initial.element.width // 8)

    def __getitem__(self, lane: Any) -> Value:
        return self.routine.load(self.address(lane), self.initial.element.width)

    def __setitem__(self, lane: Any, value: Value) -> None:
        self.routine.store(self.address(lane), value, self.initial.element.width)


class Record:
    """A NumPy record at an address. Its fields are 64-bit integers, and an array among them reads as its address."""

    def __init__(self, routine: Routine, address: Value, type: np.dtype) -> None:
        vars(self).update(routine=routine, address=address, fields=type.fields)

    def place(self, name: str) -> Value:
        return self.address + self.fields[name][1]

    def __getattr__(self, name: str) -> Any:
        return self.place(name) if self.fields[name][0].shape else self.routine.load(self.place(name))

    def __setattr__(self, name: str, value: Any) -> None:
        self.routine.store(self.place(name), value)


def ballot(conditions: Value) -> Value:
    """A bit for each lane."""
    return conditions.apply("bitcast", I32).resized(64)


def lanes_of(mask: Value) -> Value:
    return mask.resized(WARP).apply("bitcast", ir.VectorType(BIT, WARP))


class _Library:
    def __init__(self) -> None:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        self.cpu = {"cpu": binding.get_host_cpu_name(), "features": binding.get_host_cpu_features().flatten()}
        self.machine = self._machine()
        self.engine = binding.create_mcjit_compiler(binding.parse_assembly(""), self._machine())
        self.version = digest(_SOURCES, llvmlite.__version__, *self.cpu.values())

    def _machine(self) -> Any:
        return binding.Target.from_default_triple().create_target_machine(**self.cpu, opt=2, jit=True)

    def compile(self, routine: Routine) -> bytes:
        module = binding.parse_assembly(str(routine.module))
        module.triple, module.data_layout = self.machine.triple, str(self.machine.target_data)
        module.verify()
        options = binding.create_pipeline_tuning_options(speed_level=1)
        options.loop_unrolling = options.loop_vectorization = False
        passes = binding.create_pass_builder(self.machine, options)
        passes.getModulePassManager().run(module, passes)
        return self.machine.emit_object(module)


_library = functools.cache(_Library)


@functools.cache
def address_of(write: Callable[..., None], *details: Hashable) -> int:
    """Of the machine code for what `write(routine, *details)` writes."""
    library = _library()
    name = f"dse_{digest(write.__module__, write.__name__, repr(details))}"
    file = cache_folder("routines", library.version) / f"{name}.o"
    if not file.exists():
        routine = Routine(name)
        write(routine, *details)
        write_atomically(file, library.compile(routine))
    library.engine.add_object_file(binding.ObjectFileRef.from_data(file.read_bytes()))
    library.engine.finalize_object()
    return library.engine.get_function_address(name)
