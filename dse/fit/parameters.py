"""The figures that the catalog marks as fitted: where each is written, which GPUs take it, and how far it may go."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from dse.arch import catalog, constants
from dse.arch.constants import CONSTANTS
from dse.arch.files import GpuFile, read_gpu_file

# What is plausible for a GPU's own figures, on any generation
_BOUNDS = {
    "lat_dram": (350, 900), "lat_barrier": (15, 100), "lat_branch": (5, 32), "l2_write_share": (0.2, 1),
    "dram_copy_share": (0.6, 0.92), "memory_queueing": (0, 4), "port_request_cycles": (1, 6),
    "shared_bytes_per_clk": (64, 256), "l1_bytes_per_clk": (32, 128), "l1_refetch_share": (0, 1),
    "logic_energy_scale": (0, 100),
}  # fmt: skip


class Parameter(NamedTuple):
    field: str
    file: Path
    source: str  # such as "hopper", which names the times that it rests on
    value: float
    bounds: tuple[float, float]
    gpus: frozenset[str]

    @property
    def is_constant(self) -> bool:
        return self.file in (constants.FILE, constants.ENERGY_FILE)

    @property
    def label(self) -> str:
        return self.field if self.is_constant else f"{self.field} ({self.file.stem})"


def fitted(gpus: Sequence[str]) -> list[Parameter]:
    """Those that reach any of these GPUs."""
    found: dict[tuple[str, Path], Parameter] = {}
    for gpu in gpus:
        own: dict[str, Parameter | None] = {}
        for file in _lineage(gpu):
            for field, origin in file.origins.items():
                bounds = CONSTANTS[field].bounds if field in CONSTANTS else _BOUNDS.get(field, (0, 0))
                parameter = Parameter(field, file.path, origin.source, file.figures[field], bounds, frozenset())
                own.setdefault(field, parameter if origin.kind == "fitted" else None)
        for field, constant in CONSTANTS.items():
            own.setdefault(field, _constant(field) if constant.origin.startswith("fitted") else None)
        for parameter in filter(None, own.values()):
            known = found.get((parameter.field, parameter.file), parameter)
            found[parameter.field, parameter.file] = known._replace(gpus=known.gpus | {gpu})
    return list(found.values())


def of_constants(values: Mapping[str, float]) -> dict[Parameter, float]:
    return {_constant(field): value for field, value in values.items()}


def _constant(field: str) -> Parameter:
    value, _, bounds, origin, _ = CONSTANTS[field]
    file = constants.ENERGY_FILE if field in constants.OF_ENERGY else constants.FILE
    return Parameter(field, file, origin.partition(".")[2], value, bounds, frozenset())


def _lineage(gpu: str) -> Iterator[GpuFile]:
    """The files that give a card's figures, its own first."""
    file = read_gpu_file(catalog.FOLDER / "gpus" / f"{gpu}.toml")
    yield file
    base = file.header.get("cc")
    while base:
        yield (file := read_gpu_file(catalog.FOLDER / "cc" / f"{base}.toml"))
        base = file.header.get("base")


def write(values: Mapping[Parameter, float]) -> None:
    """Into the catalog's files, to three digits."""
    for file in {parameter.file for parameter in values}:
        document: Any = tomlkit.parse(file.read_text(encoding="utf-8"))
        for parameter in (parameter for parameter in values if parameter.file == file):
            low, high = parameter.bounds
            value = float(f"{low + round((values[parameter] - low) / (high - low), 4) * (high - low):.3g}")
            table, key = (
                (document[parameter.field], "value")
                if parameter.is_constant
                else (document["fitted"][parameter.source], parameter.field)
            )
            table[key] = int(value) if value.is_integer() else value
        file.write_text(tomlkit.dumps(document), encoding="utf-8")
