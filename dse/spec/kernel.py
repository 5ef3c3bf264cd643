"""One `[kernels.NAME]` table."""

import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    StrictInt,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from dse.errors import InputError
from dse.spec.arguments import Argument, placeholders
from dse.spec.axis import Axis, names_in
from dse.spec.columns import RESULT_COLUMNS
from dse.spec.counts import Counts
from dse.spec.expression import Expression
from dse.spec.launch import MAX_NAMED_BUFFERS
from dse.spec.suggest import unknown
from dse.spec.table import Table, at, expressions_in, place_of
from dse.spec.written import Written

MAX_AXES = 200

Item = TypeVar("Item")
Listed = Annotated[list[Item], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
Text = Annotated[str, BeforeValidator(lambda value: fspath(value) if isinstance(value, PathLike) else value)]
Extent = Annotated[Listed[Expression], Field(min_length=1, max_length=3)]

ITS_COPIES = ".copies"  # after a kernel's name in `after`, only its copies to the device are waited for
COPY_KEYS = ("to_device", "to_host", "on_device", "copies")
_NEED_SOURCE = ("entry", "options", "args", "constants", "buffers", "max_registers", "retarget", "launches", "cluster")
_SHAPE_A_LAUNCH = ("grid", "block", "cluster", "args", "constants", "dynamic_shared", "max_registers", "repeat", "when")
_NOT_FOR_TRITON = ("block", "cluster", "dynamic_shared", "options", "constants", "retarget")
_SEE_THE_LOOP_INDEX = ("grid", "block", "cluster", "args", "constants", "dynamic_shared", "counts")


class Repeat(Written):
    """An expression, or `{ k = "n" }` for a host loop whose index the launch uses."""

    def __init__(self, written: Any) -> None:
        self.index: str | None = None
        if isinstance(written, Mapping):
            if len(written) != 1:
                raise InputError('a host loop has one index, as in { k = "n" }')
            ((self.index, written),) = written.items()
        self.trips = Expression(written)
        super().__init__({self.index: self.trips.text} if self.index else self.trips.text)


class Listing(Table):
    """One of a kernel's `launches`. Its keys replace the kernel's own."""

    when: Expression | None = None
    source: Text | None = None
    entry: str | None = None
    block: Extent | None = None
    grid: Extent | None = None
    cluster: Extent | None = None
    args: list[Argument] | None = None
    constants: dict[str, Argument] | None = None
    buffers: dict[str, Argument] | None = None
    dynamic_shared: Expression | None = None
    max_registers: Expression | None = None
    repeat: Repeat | None = None
    compile_failed: str | None = None
    unlaunchable: str | None = None

    @property
    def failure(self) -> tuple[str, str] | None:
        reasons = {"compile_failed": self.compile_failed, "unlaunchable": self.unlaunchable}
        return next(((status, reason) for status, reason in reasons.items() if reason), None)


class Kernel(Table):
    source: Text | None = None
    counts: Counts | None = None
    entry: str | None = None
    options: list[str] = Field(default=[])
    defines: dict[str, Axis] = Field(default={})
    params: dict[str, Axis] = Field(default={})
    problem: Listed[str] = Field(default=[])
    where: Listed[Expression] = Field(default=[])
    block: Extent = Field(default=None, validate_default=True)
    grid: Extent
    cluster: Extent = Field(default=[])
    args: list[Argument] = Field(default=[])
    constants: dict[str, Argument] = Field(default={})
    buffers: dict[str, Argument] = Field(default={})
    launches: list[Listing] = Field(default=[])
    retarget: bool = False
    dynamic_shared: Expression | None = None
    max_registers: Expression | None = None
    carveout: Expression | None = None
    l1_loads: Expression | None = None
    registers: Expression | None = None
    static_shared: Expression | None = None
    cache: Literal["warm", "cold"] = "warm"
    intervening_bytes: Expression | None = None
    program: str | None = None
    repeat: Repeat = Repeat(1)
    synchronize: bool = False
    to_device: Expression | None = None
    to_host: Expression | None = None
    on_device: Expression | None = None
    copies: Expression | None = None
    work: Expression | None = None
    stream: Annotated[StrictInt, Field(ge=0)] | None = None
    after: Listed[str] = Field(default=[])

    @cached_property
    def listed(self) -> list[tuple[Listing, "Kernel"]]:
        """Each of `launches`, and the kernel with its keys."""
        own: Any = {key: getattr(self, key) for key in Kernel.model_fields} | {"launches": []}
        return [
            (
                one,
                Kernel.model_construct(**own | {key: value for key, value in one if key in own and value is not None}),
            )
            for one in self.launches
        ]

    @property
    def has_copies(self) -> bool:
        return any(getattr(self, key) is not None for key in COPY_KEYS)

    @property
    def is_triton(self) -> bool:
        return _is_python(self.source)

    @property
    def trips(self) -> Expression:
        return self.repeat.trips

    @property
    def loop_index(self) -> str | None:
        return self.repeat.index

    @property
    def axis_table(self) -> dict[str, Axis]:
        """Defines, then params. A key may name several axes."""
        return {**self.defines, **self.params}

    @property
    def axes(self) -> list[str]:
        return [name for key in (*self.defines, *self.params) for name in names_in(key)]

    @property
    def source_axes(self) -> list[str]:
        """Those that choose the file, as in `k_{store}.ptx`."""
        return sorted(placeholders(self.source or "").intersection(self.axes))

    @property
    def gpu_fields(self) -> frozenset[str]:
        return self._gpu_fields("when", *type(self).model_fields)

    @property
    def launch_gpu_fields(self) -> frozenset[str]:
        """The fields by which GPUs differ in what is compiled and traced."""
        return self._gpu_fields(*_SHAPE_A_LAUNCH)

    def arguments(self) -> Iterator[tuple[str, Argument]]:
        """Every argument, constant and field of a struct, with its place."""
        for key, table in (
            ("args", dict(enumerate(self.args))),
            ("constants", self.constants),
            ("buffers", self.buffers),
        ):
            for name, argument in table.items():
                yield from ((place_of([key, name]), part) for part in argument.parts())

    def derived(self) -> dict[str, Expression]:
        """The derived axes, each in terms of the free ones alone."""
        written = {key.strip(): axis.expression for key, axis in self.axis_table.items() if axis.expression}
        needs = {name: expression.names & written.keys() for name, expression in written.items()}
        inlined: dict[str, Expression] = {}
        try:
            for name in TopologicalSorter(needs).static_order():
                inlined[name] = written[name].inline(inlined)
        except CycleError as cycle:
            raise InputError(f"axes are derived from each other: {' -> '.join(cycle.args[1])}") from None
        return inlined

    def _gpu_fields(self, *keys: str) -> frozenset[str]:
        found = (expression for key, _, expression, _ in self._expressions() if key in keys)
        own = frozenset(field for expression in found for field in expression.gpu_fields)
        return own.union(*(kernel._gpu_fields(*keys) for _, kernel in self.listed))

    def _expressions(self) -> Iterator[tuple[str, str, Expression, bool]]:
        """Each expression's key and place, itself, and whether it is a buffer's contents."""
        for key in Kernel.model_fields:
            value = None if key == "launches" else getattr(self, key)
            yield from ((key, place, expression, False) for place, expression in expressions_in(value, key))
        for number, listing in enumerate(self.launches):
            if listing.when:
                yield "when", f"launches[{number}].when", listing.when, False
        for key, table in (("defines", self.defines), ("params", self.params)):
            for name, axis in table.items():
                if axis.expression:
                    yield key, f"{key}.{name}", axis.expression, False
        yield "repeat", "repeat", self.trips, False
        for place, part in self.arguments():
            for expression in filter(None, (part.value, part.offset, *part.shape, *part.box, part.fill)):
                yield "args", place, expression, expression is part.fill

    @field_validator("block", mode="wrap")
    @classmethod
    def _require_block(cls, block: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if block is None and not _is_python(info.data.get("source")):
            raise InputError("is missing")
        return None if block is None else validate(block)

    @field_validator("options", mode="before")
    @classmethod
    def _split_options(cls, options: Any) -> Any:
        return shlex.split(options) if isinstance(options, str) else options

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if (self.source is None) == (self.counts is None):
            raise InputError("a kernel needs either `source` or `counts`, and not both")
        if self.source is not None and (not self.source.strip() or "\0" in self.source):
            raise InputError("source: must name a .cu, .ptx or .py file")
        for key in _NEED_SOURCE:
            if self.counts is not None and getattr(self, key):
                raise InputError(f"{key}: only a kernel with `source` takes it")
        for key in _NOT_FOR_TRITON:
            if self.is_triton and getattr(self, key):
                raise InputError(f"{key}: a Triton kernel takes none; `defines` has num_warps, num_stages and num_ctas")
        return self

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        self._check_axes()
        self._check_names()
        self._check_buffers()
        for number, (listing, kernel) in enumerate(self.listed):
            with at(f"launches[{number}]"):
                if listing.source is not None and (placeholders(listing.source) or not listing.source.endswith(".ptx")):
                    raise InputError("source: here it must name one .ptx file")
                kernel._check_axes()
                kernel._check_names()
                kernel._check_buffers()
        return self

    def _check_buffers(self) -> None:
        if len(self.buffers) > MAX_NAMED_BUFFERS:
            raise InputError(f"buffers: {len(self.buffers):,} pass the limit of {MAX_NAMED_BUFFERS:,}")
        for name, buffer in self.buffers.items():
            if not buffer.shape or buffer.is_texture:
                raise InputError(f"buffers.{name}: must be a buffer, such as f32[n]")
        for place, part in self.arguments():
            if part.target and part.target not in self.buffers:
                raise InputError(f"{place}: {unknown('name in `buffers`', part.target, self.buffers)}")

    def _check_axes(self) -> None:
        names = self.axes + ([self.loop_index] if self.loop_index else [])
        if len(names) > MAX_AXES:
            raise InputError(f"{len(names)} axes pass the limit of {MAX_AXES}")
        for name in names:
            if not (name.isascii() and name.isidentifier()):
                raise InputError(f"{name!r} cannot name an axis: use letters, digits and underscores")
            if name in RESULT_COLUMNS:
                raise InputError(f"the axis {name!r} is named like a result column; give it another name")
            if names.count(name) > 1:
                raise InputError(f"the axis {name!r} is given twice")
        for key, table in (("defines", self.defines), ("params", self.params)):
            for name, axis in table.items():
                with at(f"{key}.{name}"):
                    axis.check_width(len(names_in(name)))

    def _check_names(self) -> None:
        for key, place, expression, is_fill in self._expressions():
            known = self.axes + ["i"] * is_fill
            if self.loop_index and key in _SEE_THE_LOOP_INDEX:
                known.append(self.loop_index)
            with at(f"{place}: in `{expression.text[:80]}`"):
                _check_known(expression.names, known)
                if expression.gpu_fields and key in ("where", "defines", "params"):
                    raise InputError("axes and `where` cannot read the GPU, since all GPUs share the same launches")
                if expression.is_random and not is_fill:
                    raise InputError("randint is only for a buffer's contents")
        templates = [("entry", self.entry), *((place, part.type) for place, part in self.arguments())]
        for place, template in templates:
            with at(place):
                _check_known(placeholders(template or ""), self.axes)
        with at("problem"):
            _check_known(set(self.problem), self.axes)
        self.derived()


def _is_python(source: str | None) -> bool:
    return (source or "").lower().endswith(".py")


def _check_known(names: frozenset[str] | set[str], known: list[str]) -> None:
    if strange := sorted(names.difference(known)):
        raise InputError(unknown("axis", strange[0], known))
