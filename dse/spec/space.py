"""A kernel's launches: as columns, a range of rows at a time, and one by one as `Launch` records."""

import copy
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dse.errors import InputError
from dse.spec.arguments import in_c, placeholders, substitute, whole
from dse.spec.axis import names_in, uniform
from dse.spec.expression import Expression, gpu_scope
from dse.spec.groups import Groups
from dse.spec.kernel import Listing
from dse.spec.launch import Launch, Variant
from dse.spec.loop import sample_indices
from dse.spec.product import MAX_LAUNCHES, Dimension, Product
from dse.spec.sweep import Sweep
from dse.spec.table import at

Columns = Mapping[str, Any]  # arrays of one length, or the scalars of one row
GpuValues = Mapping[str, Any] | None

MAX_SAMPLE = 10**7
_CHUNK = 1 << 18
_LARGEST = 2**62
_INCLUDE = re.compile(r"(-I|-isystem|--include-path|--system-include)[\s=]*(.*)", re.DOTALL)


class _Bounds(NamedTuple):
    least: float = 0
    most: float = _LARGEST
    whole: bool = True


_KEY_BOUNDS = {
    "max_registers": _Bounds(1, 255),
    "carveout": _Bounds(0, 100, whole=False),
    "l1_loads": _Bounds(0, 1),
    "work": _Bounds(1e-30, 1e30, whole=False),  # a rate of zero could not be ranked
}


class Step(NamedTuple):
    launch: Launch
    weight: float  # how many launches it stands for


def spaces(sweep: Sweep) -> dict[str, "Space"]:
    """Each kernel's launches, in the file's order."""
    every = {name: Space(sweep, name) for name in sweep.kernels}
    counts = np.array([space.count for space in every.values()])
    if counts.sum() > MAX_LAUNCHES:
        raise InputError(f"{sweep.label}: the launches pass the limit of {MAX_LAUNCHES:,}")
    if sweep.sample is None or sweep.sample >= counts.sum():
        return every
    if sweep.sample > MAX_SAMPLE:
        raise InputError(f"{sweep.label}: the sample passes the limit of {MAX_SAMPLE:,} launches")
    random = np.random.default_rng(0)
    # Every kernel keeps a launch if the sample has room, so that programs stay whole.
    kept = int(sweep.sample >= len(counts))
    drawn = random.choice(int((counts - kept).sum()), sweep.sample - kept * len(counts), replace=False)
    shares = kept + np.bincount(np.searchsorted(np.cumsum(counts - kept), drawn, "right"), minlength=len(counts))
    for space, share in zip(every.values(), shares, strict=True):
        space.keep_rows(np.sort(random.choice(space.count, share, replace=False)))
    return {name: space for name, space in every.items() if space.count}


class Space:
    """Rows follow the file: defines, then params, with the last axis changing fastest."""

    def __init__(self, sweep: Sweep, name: str) -> None:
        self.name, self.kernel, self.axes = name, sweep.kernels[name], sweep.kernels[name].axes
        self._folder, self._place = sweep.folder, f"{sweep.label}: kernels.{name}"
        self._derived = self.kernel.derived()
        self._sampled: np.ndarray | None = None
        with at(self._place):
            free = [Dimension(key, axis) for key, axis in self.kernel.axis_table.items() if not axis.expression]
            self.product = Product(free, [condition.inline(self._derived) for condition in self.kernel.where])
            if not self.product.count:
                raise InputError(f"`where` leaves no launch: {' and '.join(map(str, self.kernel.where))}")
        self.dimensions, self.count = self.product.dimensions, self.product.count

    def keep_rows(self, rows: np.ndarray) -> None:
        parts = np.split(rows, np.flatnonzero(np.diff(rows // 4096)) + 1) if len(rows) else []
        codes = [self.codes(part[0], part[-1] + 1)[part - part[0]] for part in parts]
        self._sampled, self.count = np.concatenate([rows[:0], *codes]), len(rows)

    def codes(self, start: int, stop: int) -> np.ndarray:
        return self.product.codes(start, stop) if self._sampled is None else self._sampled[start:stop]

    def dimensions_behind(self, names: Iterable[str]) -> list[int]:
        """The dimensions that decide these axes."""
        free = (self._derived[name].names if name in self._derived else {name} for name in names)
        return self.product.dimensions_of(set().union(*free))

    @cached_property
    def dtypes(self) -> dict[str, np.dtype]:
        free = {
            name: values.dtype for one in self.dimensions for name, values in zip(one.names, one.values, strict=True)
        }
        for name in self._derived:
            chunks = (self.codes(start, start + _CHUNK) for start in range(0, self.count, _CHUNK))
            numbers = self.dimensions_behind([name])
            met = {self._derive(name, self.product.columns(codes, numbers), len(codes)).dtype for codes in chunks}
            free[name] = np.result_type(*met)
        return {name: free[name] for name in self.axes}

    def _derive(self, name: str, columns: Columns, rows: int) -> np.ndarray:
        with at(f"{self._place}: axis {name}"):
            return uniform(self._derived[name].column(columns, rows))

    def columns_of(self, codes: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
        free = self.product.columns(codes, self.dimensions_behind(names))
        return {
            name: free[name] if name in free else self._derive(name, free, len(codes)).astype(self.dtypes[name])
            for name in names
        }

    def columns(self, start: int, stop: int) -> dict[str, np.ndarray]:
        return self.columns_of(self.codes(start, stop), self.axes)

    def chunks(self, size: int = _CHUNK) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        return ((start, self.columns(start, start + size)) for start in range(0, self.count, size))

    def positions(self, start: int, stop: int) -> list[np.ndarray]:
        codes = self.codes(start, stop)
        return [self.product.positions(codes, number) for number in range(len(self.dimensions))]

    def row(self, number: int) -> dict[str, Any]:
        return {name: column.tolist()[0] for name, column in self.columns(number, number + 1).items()}

    def groups(self, names: Sequence[str]) -> Groups:
        return Groups(self, names)

    @cached_property
    def problems(self) -> Groups:
        return self.groups(self.kernel.problem)

    def evaluate(self, expression: Expression, place: str, columns: Columns, gpu_values: GpuValues = None) -> Any:
        """A column, or a scalar where the expression reads none."""
        with at(f"{self._place}.{place}"):
            return expression.evaluate(_scope(columns, expression.gpu_fields, gpu_values))

    def value(self, key: str, columns: Columns, gpu_values: GpuValues = None) -> Any:
        """One of the kernel's keys, checked: an array for columns, a number for a row, and None if it is not set."""
        expression = getattr(self.kernel, key)
        place = "repeat" if key == "trips" else key
        return expression and self._number(expression, place, columns, gpu_values, _KEY_BOUNDS.get(key, _Bounds()))

    def geometry(self, columns: Columns, gpu_values: GpuValues = None) -> tuple[np.ndarray, np.ndarray]:
        """Grid and block, each with x, y and z along its first axis."""
        sizes = np.array(
            np.broadcast_arrays(*self._extent("grid", columns, gpu_values), *self._extent("block", columns, gpu_values))
        )
        return sizes[:3], sizes[3:]

    def _extent(self, key: str, columns: Columns, gpu_values: GpuValues) -> tuple[Any, Any, Any]:
        x, y, z, *_ = [
            self._number(size, f"{key}[{axis}]", columns, gpu_values, _Bounds(least=-_LARGEST))
            for axis, size in enumerate(getattr(self.kernel, key) or ())
        ] + [1, 1, 1]
        return x, y, z

    def _number(self, expression: Expression, place: str, columns: Columns, gpu: GpuValues, bounds: _Bounds) -> Any:
        value = self.evaluate(expression, place, columns, gpu)
        with at(f"{self._place}.{place}: in `{expression.text[:80]}`"):
            value = _within(value, bounds)
        shapes = [column.shape for column in columns.values() if isinstance(column, np.ndarray)]
        return np.full(shapes[0], value) if shapes and not isinstance(value, np.ndarray) else value

    @property
    def variant_axes(self) -> list[str]:
        """The axes that decide what is compiled."""
        kernel = self.kernel
        read = placeholders(kernel.entry or "") | (kernel.max_registers.names if kernel.max_registers else set())
        return [name for name in self.axes if name in read or name in self.defines or name in kernel.source_axes]

    @property
    def source_folder(self) -> Path:
        """The nearest that no axis changes."""
        folders = Path(self.kernel.source or "").parent.parts
        return self._folder.joinpath(*takewhile(lambda name: placeholders(name).isdisjoint(self.axes), folders))

    def source(self, row: Columns) -> Path:
        """Braces that name no axis are part of the file's name."""
        name = self.kernel.source or ""
        for axis in self.kernel.source_axes:
            if (value := in_c(row[axis])).startswith("/") or ".." in value.split("/") or "\0" in value:
                raise InputError(f"{self._place}.source: {axis} = {value!r} leaves its folder; write that in `source`")
        kept = {word: f"{{{word}}}" for word in placeholders(name).difference(self.axes)}
        return self._folder / substitute(name, {**row, **kept})

    @property
    def defines(self) -> list[str]:
        return [name for key in self.kernel.defines for name in names_in(key)]

    def variant(self, row: Columns, gpu_values: GpuValues = None) -> Variant:
        kernel = self.kernel
        return Variant(
            source=self.source(row),
            entry=substitute(kernel.entry, row) if kernel.entry else self.name,
            defines=tuple((name, in_c(row[name])) for name in self.defines),
            options=tuple(_with_absolute_includes(kernel.options, self._folder)),
            max_registers=self.value("max_registers", row, gpu_values),
            retarget=kernel.retarget,
        )

    def steps(self, row: Columns, gpu_values: GpuValues = None) -> list[Step]:
        """The launches to trace for one row. As on a real host, a loop's launches with an empty grid do nothing."""
        if self.kernel.launches:
            return self._listed_steps(row, gpu_values)
        trips, index = self.value("trips", row, gpu_values), self.kernel.loop_index
        if index is None:
            return [Step(self._launch(row, gpu_values), float(trips))]
        weights: dict[Launch, float] = defaultdict(float)
        for at_index, weight in zip(*sample_indices(trips), strict=True):
            if weight and min(self._extent("grid", scope := {**row, index: int(at_index)}, gpu_values)) > 0:
                weights[self._launch(scope, gpu_values)] += float(weight)
        return [Step(*step) for step in weights.items()] or [Step(self._launch({**row, index: 0}, gpu_values), 0.0)]

    @cached_property
    def _listed(self) -> list[tuple[Listing, "Space"]]:
        listed = []
        for number, (listing, kernel) in enumerate(self.kernel.listed):
            listed.append((listing, part := copy.copy(self)))
            part.kernel, part._place = kernel, f"{self._place}.launches[{number}]"
            vars(part).pop("_launch_gpu_fields", None)
        return listed

    def _listed_steps(self, row: Columns, gpu_values: GpuValues) -> list[Step]:
        weights: dict[Launch, float] = defaultdict(float)
        for listing, part in self._listed:
            if listing.when is None or part.evaluate(listing.when, "when", row, gpu_values):
                for launch, weight in part.steps(row, gpu_values):
                    weights[replace(launch, failure=listing.failure)] += weight
        if not weights:
            return [self._listed[0][1].steps(row, gpu_values)[0]._replace(weight=0.0)]
        return [Step(*step) for step in weights.items()]

    def _launch(self, row: Columns, gpu_values: GpuValues) -> Launch:
        scope = _scope(row, self._launch_gpu_fields, gpu_values)

        def resolve(place: str, argument: Any) -> Any:
            with at(f"{self._place}.{place}"):
                return argument.resolve(scope, self._folder, list(self.kernel.buffers))

        return Launch(
            variant=self.variant(row, gpu_values),
            grid=self._extent("grid", row, gpu_values),
            block=self._extent("block", row, gpu_values),
            args=tuple(resolve(f"args[{number}]", argument) for number, argument in enumerate(self.kernel.args)),
            constants=tuple((name, resolve(f"constants.{name}", one)) for name, one in self.kernel.constants.items()),
            dynamic_shared=self.value("dynamic_shared", row, gpu_values) or 0,
            buffers=tuple((name, resolve(f"buffers.{name}", one)) for name, one in self.kernel.buffers.items()),
            cluster=self._extent("cluster", row, gpu_values),
        )

    @cached_property
    def _launch_gpu_fields(self) -> frozenset[str]:
        return self.kernel.launch_gpu_fields

    def warn_if_sizes_differ(self, gpu_values: GpuValues = None) -> None:
        """Without `problem`, "best" would pick the smallest size."""
        if "problem" in self.kernel.model_fields_set or self.kernel.work:
            return
        sizes = [(place, size) for place, part in self.kernel.arguments() for size in part.shape if size.names]
        first = {**self.row(0), **({self.kernel.loop_index: 0} if self.kernel.loop_index else {})}
        for _, columns in self.chunks() if sizes else ():
            for place, size in sizes:
                values = self.evaluate(size, place, {**first, **columns}, gpu_values)
                if np.any(values != self.evaluate(size, place, first, gpu_values)):
                    axes = [name for name in size.names & set(columns) if np.any(columns[name] != first[name])]
                    logging.getLogger("dse").warning(
                        f"{self._place}: all launches count as one problem, but their buffers differ in size; "
                        f"if they do different work, list the axes that decide it, as in problem = {sorted(axes)}"
                    )
                    return


def _scope(columns: Columns, fields: Iterable[str], gpu_values: GpuValues) -> Columns:
    return {**columns, **gpu_scope({name: gpu_values[name] for name in fields})} if gpu_values else columns


def _within(value: Any, bounds: _Bounds) -> Any:
    if isinstance(value, np.ndarray):
        numbers = value.dtype != object
        for one in (value.min().item(), value.max().item()) if numbers and value.size else value:
            _within(one, bounds)
        if bounds.whole and value.dtype.kind == "f" and (value % 1).any():
            whole(value[value % 1 != 0][0].item())
        return value.astype(np.int64 if bounds.whole else np.float64, copy=False)
    if isinstance(value, str):
        raise InputError(f"must be a number, not {value!r}")
    if value < bounds.least:
        raise InputError(f"must be at least {bounds.least}, not {value}")
    if value > bounds.most:
        raise InputError(f"{value} passes the limit of {bounds.most}")
    return whole(value) if bounds.whole else float(value)


def _with_absolute_includes(options: Sequence[str], folder: Path) -> Iterator[str]:
    remaining = iter(options)
    for option in remaining:
        include = _INCLUDE.fullmatch(option)
        yield f"-I{folder / (include[2] or next(remaining, ''))}" if include else option
