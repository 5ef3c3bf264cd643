"""The sweep: which kernels to try, on which GPUs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, PrivateAttr, ValidationError, model_validator

from dse.errors import InputError
from dse.spec import narrow
from dse.spec.axis import Axis, field_values
from dse.spec.given import as_written
from dse.spec.kernel import ITS_COPIES, Kernel, Listed, Text
from dse.spec.suggest import unknown
from dse.spec.table import Table, at, describe

FORMAT = 1


class Program(Table):
    tied: Listed[str] = Field(default=[])
    weight: PositiveFloat = 1.0
    variant_of: str | None = None
    caveats: Listed[str] = Field(default=[])  # what its time lacks, or rests on
    asked: Listed[str] = Field(default=[])  # the GPUs whose answers it saw, if its launches may follow from them


class Summary(Table):
    """What `dse sweep` prints at its end, in place of each problem's best launch."""

    columns: Listed[str] = Field(default=[])
    across: str | None = None  # the last of `columns` is spread over a column for each value of this axis
    by: Literal["program"] | None = None
    compare: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    reference: Text | None = None
    note: str = ""


class Sweep(Table):
    """The contents of a sweep file. In code, give its tables as dictionaries; paths start at the current folder."""

    format: int = FORMAT
    description: str = ""
    model: Literal["extended", "hong-kim", "roofline"] | None = None
    arch: Listed[Text] = Field(default=[])
    vary: dict[str, Axis] = Field(default={})
    kernels: Annotated[dict[str, Kernel], Field(min_length=1)]
    programs: dict[str, Program] = Field(default={})
    summary: Summary = Summary()
    sample: PositiveInt | None = None

    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _label: str = PrivateAttr(default="sweep")

    def __init__(self, /, **tables: Any) -> None:
        # A newer format may have keys that this version doesn't know, so it is checked before them.
        version = tables.get("format", FORMAT)
        if version != FORMAT:
            newer = isinstance(version, int) and version > FORMAT
            advice = "needs a newer version of dse" if newer else "is unknown"
            raise InputError(f"format {version!r} {advice}; this one reads format = {FORMAT}")
        if isinstance(kernels := tables.get("kernels"), Mapping):
            tables["kernels"] = {name: as_written(name, kernel) for name, kernel in kernels.items()}
        try:
            super().__init__(**tables)
        except ValidationError as error:
            raise InputError(describe(error)) from None

    @classmethod
    def from_data(cls, data: Mapping[str, Any], folder: Path, label: str = "sweep") -> Self:
        """Paths in `data` start at `folder`; messages start with `label`."""
        with at(label):
            sweep = cls(**data)
        sweep._folder, sweep._label = Path(folder).absolute(), label
        return sweep

    def to_data(self) -> dict[str, Any]:
        """What a sweep file would hold."""
        data = {"format": FORMAT, **self.model_dump(exclude_defaults=True, by_alias=True)}
        for name, kernel in self.kernels.items():
            if "problem" in kernel.model_fields_set:  # even an empty list says something
                data["kernels"][name]["problem"] = list(kernel.problem)
        return data

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def label(self) -> str:
        return self._label

    @property
    def name(self) -> str:
        return Path(self._label).stem

    def variations(self) -> dict[str, np.ndarray]:
        return {name: field_values(name, axis) for name, axis in self.vary.items()}

    def program_of(self, kernel: str) -> str:
        return self.kernels[kernel].program or kernel

    def program_kernels(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for kernel in self.kernels:
            members.setdefault(self.program_of(kernel), []).append(kernel)
        return members

    def program(self, name: str) -> Program:
        return self.programs.get(name, Program())

    def caveats(self, name: str, gpus: Iterable[str]) -> list[str]:
        """What to know of a program's time on these GPUs."""
        program = self.program(name)
        others = [gpu for gpu in gpus if program.asked and gpu not in program.asked]
        unasked = (
            f"it asks about the device and was captured on {', '.join(program.asked)}, so it may launch otherwise on "
            f"{', '.join(others)}; `dse capture` takes several --arch"
        )
        return program.caveats + [unasked] * bool(others)

    def files(self) -> list[Path]:
        """The sources and the data files that the kernels name, but for sources that an axis chooses."""
        kernels = [one for kernel in self.kernels.values() for one in (kernel, *(own for _, own in kernel.listed))]
        names = [kernel.source for kernel in kernels if not kernel.source_axes]
        names += [part.file for kernel in kernels for _, part in kernel.arguments()]
        return [self.folder / name for name in dict.fromkeys(names) if name]

    def narrowed(
        self,
        arch: Iterable[str] = (),
        only: Iterable[str] = (),
        settings: Iterable[str | tuple[str, Any]] = (),
        sample: int | None = None,
    ) -> Self:
        """The sweep after `--arch`, `--only`, `--set` and `--sample`."""
        data = self.to_data()
        if names := [narrow.from_here(str(name)) for name in arch]:
            data["arch"] = names
        if kernels := list(only):
            narrow.keep_only(data, kernels)
        for setting in settings:
            narrow.set_axis(data, setting)
        if sample is not None:
            data["sample"] = sample
        return self.from_data(data, self.folder, self.label)

    @model_validator(mode="after")
    def _check_vary(self) -> Self:
        for name, axis in self.vary.items():
            with at(f"vary.{name}"):
                field_values(name, axis)
                for kernel_name, kernel in self.kernels.items():
                    if name in kernel.axes:
                        raise InputError(f"kernel {kernel_name!r} has an axis of the same name; rename that axis")
        return self

    @model_validator(mode="after")
    def _check_programs(self) -> Self:
        members = self.program_kernels()
        for names in members.values():
            for place, name in enumerate(names):
                for other in {one.removesuffix(ITS_COPIES) for one in self.kernels[name].after}.difference(
                    names[:place]
                ):
                    raise InputError(f"kernels.{name}.after: {other!r} is not an earlier kernel of its program")
        for name, program in self.programs.items():
            if name not in members:
                raise InputError(f"programs: {unknown('program', name, members)}")
            axes = {axis: None for kernel in members[name] for axis in self.kernels[kernel].axes}
            for axis in program.tied:
                if axis not in axes:
                    raise InputError(f"programs.{name}.tied: {unknown('axis', axis, axes)}")
        return self
