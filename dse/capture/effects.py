"""What a kernel may read and write, and which of that steers it, in terms of its parameters and variables."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from dse.errors import UnsupportedError
from dse.ptx import Address, Function, Module, Variable
from dse.ptx import codes as c
from dse.ptx.lowering.context import Linker
from dse.ptx.lowering.emitter import Operation
from dse.ptx.lowering.functions import lower_functions
from dse.ptx.lowering.layout import lay_out
from dse.ptx.lowering.slicing import READS, Dependences, pointer_sources
from dse.ptx.syntax import type_bytes
from dse.spec.launch import ELEMENT_BYTES

_CODES = {"i8": "b", "i16": "h", "i32": "i", "i64": "q", "f32": "f", "f64": "d"}
_MATHS_TABLES = ("__cudart_i2opi_f", "__cudart_i2opi_d", "__cudart_sin_cos_coeffs")
_PARAMETERS, _ON_CHIP = "(parameters)", "(on chip)"


class Loaded(NamedTuple):
    """A pointer that comes out of memory, from an address with these roots."""

    roots: frozenset["Root"]
    offset: int | None = None  # from the one root, if it is always the same


Root = int | str | Loaded  # a parameter by its offset, or a variable by its name


class Use(NamedTuple):
    roots: frozenset[Root]
    reads: bool = False
    writes: bool = False
    steers: bool = False
    type: str = ""  # of the elements
    leads: bool = False  # addresses follow from it


class Field(NamedTuple):
    """A scalar parameter, or a part of a struct."""

    parameter: int
    offset: int
    type: str
    is_read: bool
    steers: bool


class Effects(NamedTuple):
    places: tuple[int, ...]  # each parameter's offset, then its size
    bytes: int
    fields: tuple[Field, ...]
    values: struct.Struct  # of the fields that are read
    uses: frozenset[Use]
    prints: bool  # or does nothing but assert
    awaited: frozenset[Root]  # where its blocks spin on flags that other blocks set, as in a scan that looks back

    @property
    def read_fields(self) -> list[Field]:
        return [field for field in self.fields if field.is_read]


def effects_of(module: Module, name: str) -> Effects:
    entry = module.entries[name]
    linker = Linker(module, entry)
    offsets = list(linker.parameter_offsets.values())
    size = max((at + one.bytes for at, one in zip(offsets, entry.parameters, strict=True)), default=0)
    try:
        walk = _Walk(linker)
        uses, loads, awaited = frozenset(walk.uses()), walk.parameter_loads, walk.awaited()
    except UnsupportedError:  # so it may do anything
        uses, loads = frozenset([Use(frozenset([Loaded(frozenset())]), True, True)]), {None: False}
        awaited = frozenset()
    fields = tuple(field for at, one in enumerate(entry.parameters) for field in _fields(entry, at, offsets[at], loads))
    codes, end = "<", 0
    for field in (field for field in fields if field.is_read):
        codes += f"{field.offset - end}x{_CODES[field.type]}"
        end = field.offset + ELEMENT_BYTES[field.type]
    instructions = (one for function in linker.functions for one in module.functions[function].instructions)
    called = {name for one in instructions if one.base == "call" for name in one.operands}
    return Effects(
        places=tuple(part for at, one in zip(offsets, entry.parameters, strict=True) for part in (at, one.bytes)),
        bytes=size,
        fields=fields,
        values=struct.Struct(codes),
        uses=uses,
        prints="vprintf" in called or ("__assertfail" in called and not any(use.writes for use in uses)),
        awaited=awaited,
    )


def _element_type(name: str) -> str:
    return name if name in ELEMENT_BYTES and name[0] != "u" else f"i{min(64, 8 * type_bytes(name))}"


def _fields(entry: Function, number: int, start: int, loads: dict[range | None, bool]) -> Iterator[Field]:
    """`loads` are the bytes that are read, and whether they steer. None stands for any."""
    parameter: Variable = entry.parameters[number]
    reals = {
        start + address.offset + skip: one.modifiers[-1]
        for one in entry.instructions
        if one.base == "ld" and one.modifiers[-1] in ("f32", "f64")
        if isinstance(address := one.operands[1], Address) and address.base == parameter.name
        for skip in range(0, one.moved_bytes, type_bytes(one.modifiers[-1]))
    }
    at, end = start, start + parameter.bytes
    while at < end:
        size = next(size for size in (8, 4, 2, 1) if size <= min(parameter.alignment, end - at) and not at % size)
        while parameter.is_array and any(load and len(load) < size and at <= load[0] < at + size for load in loads):
            size //= 2
        type = parameter.type if not parameter.is_array else reals.get(at, "")
        type = type if type in ("f32", "f64") and type_bytes(type) == size else f"i{8 * size}"
        steers = [steers for load, steers in loads.items() if load is None or (load[0] < at + size and at <= load[-1])]
        yield Field(number, at, type, bool(steers) or not parameter.is_array, any(steers))
        at += size


class _Walk:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        loops: list = []
        blocks = [block for function in lower_functions(linker).values() for block in lay_out(function, loops)]
        for position, block in enumerate(blocks):
            block.position = position
        self._dependences = Dependences(blocks, linker.objects)
        self._dependences.mark_levels()
        self._variables = {variable.name for variable in linker.variables}
        self._roots: dict[int, frozenset[Root]] = {}
        self.parameter_loads: dict[range | None, bool] = {}

    def uses(self) -> Iterator[Use]:
        # The tables of the maths library, which any real may index, are variables and local memory.
        accesses = (one.a for one in self._dependences.block_of if one.code == c.ACCESS and one.window != c.LOCAL)
        in_tables = self._variables.intersection(_MATHS_TABLES)
        leading = self._dependences.slice(a for a in accesses if self.roots(a).isdisjoint(in_tables))
        for operation in self._dependences.block_of:
            steers = operation.level < c.UNNEEDED
            if operation.code == c.STORE_VALUE and _PARAMETERS in self.roots(operation.b):
                self.parameter_loads[None] = True
            is_note = operation.code == c.ACCESS and operation.mode == c.NOTE
            if operation.code not in (c.ACCESS, *READS) or operation.window or is_note:
                continue
            roots = self.roots(operation.a)
            if operation.code == c.ACCESS:
                function, position = self._linker.sites[operation.site]
                instruction = self._linker.module.functions[function].instructions[position]
                type = (
                    _element_type(instruction.modifiers[-1]) if instruction.base in ("ld", "st", "atom", "red") else ""
                )
                writes = operation.mode in (c.STORE, c.ATOMIC)
                yield Use(roots - {_ON_CHIP, _PARAMETERS}, operation.mode != c.STORE, writes, type=type)
            elif _PARAMETERS in roots:
                at = self._parameter_offset(operation)
                load = None if at is None else range(at, at + operation.bytes)
                self.parameter_loads[load] = self.parameter_loads.get(load, False) or steers
            elif steers:
                yield Use(roots - {_ON_CHIP}, steers=True, leads=operation in leading)

    def awaited(self) -> frozenset[Root]:
        homes, spun, updated = self._dependences.block_of, set[Root](), set[Root]()
        for operation, block in homes.items():
            if operation.code == c.ATOMIC_VALUE:
                updated |= self.roots(operation.a)
            elif operation.cooperates and block.loop and not operation.window:
                moves = any(homes[other] in block.loop for other in self._dependences.definitions[operation.a])
                spun |= frozenset() if moves else self.roots(operation.a)
        return frozenset(spun - updated)

    def _constant(self, register: int, depth: int = 0) -> int | None:
        if register == c.ZERO or register in self._linker.constants:
            return self._linker.constants.get(register, 0)
        definitions = self._dependences.definitions[register]
        if len(definitions) != 1 or definitions[0].code not in (c.MOVE, c.ADD) or depth > 8:
            return None
        a, b = (self._constant(source, depth + 1) for source in (definitions[0].a, definitions[0].b))
        return None if a is None or b is None else a + b

    def _displacement(self, load: Operation) -> int | None:
        register, offset = load.a, load.offset
        for _ in range(8):
            definitions = self._dependences.definitions[register]
            if not definitions or (len(definitions) == 1 and definitions[0].code == c.LOAD_VALUE):
                return offset
            step = self._constant(definitions[0].b)
            if len(definitions) > 1 or definitions[0].code not in (c.MOVE, c.ADD) or step is None:
                break
            register, offset = definitions[0].a, offset + step
        return None

    def _parameter_offset(self, load: Operation) -> int | None:
        base = self._constant(load.a)
        return (base & c.OFFSET_MASK) + load.offset if base and base >> c.REGION_SHIFT == c.PARAMETERS else None

    def roots(self, register: int) -> frozenset[Root]:
        """All that an address may be an offset from."""
        if register in self._roots:
            return self._roots[register]
        self._roots[register] = frozenset([Loaded(frozenset())])  # for a walk that comes round to it
        seen, unvisited, found = {c.ZERO, register}, [register] * bool(register), set[Root]()
        while unvisited:
            current = unvisited.pop()
            if (symbol := self._linker.objects.get(current)) is not None and not isinstance(symbol, int):
                name = symbol[1] if isinstance(symbol, tuple) else ""
                is_parameter = name in self._linker.parameter_offsets
                found.add(name if name in self._variables else _PARAMETERS if is_parameter else _ON_CHIP)
            for operation in self._dependences.definitions[current]:
                if operation.code == c.SHUFFLE:
                    found.add(Loaded(frozenset()))
                elif operation.code in READS and operation.bytes == 8:
                    at = self._parameter_offset(operation)
                    found.add(Loaded(self.roots(operation.a), self._displacement(operation)) if at is None else at)
                sources = set(pointer_sources(operation)) - seen
                seen |= sources
                unvisited += sources
        self._roots[register] = frozenset(found)
        return self._roots[register]
