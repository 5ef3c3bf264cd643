"""`run.json`: what a run is a run of, and how its work is cut up. It is written once and never changed."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from dse.errors import InputError

FORMAT = 1
MANIFEST = "run.json"


class KernelEntry(NamedTuple):
    name: str
    launches: range  # numbered over the whole run
    problems: range  # the same
    axes: tuple[str, ...]
    problem_axes: tuple[str, ...]
    batch: int  # launches that are traced and stored together; 0 for a kernel without source

    @property
    def batches(self) -> list[range]:
        starts = range(0, len(self.launches), self.batch) if self.batch else ()
        return [self.launches[start : start + self.batch] for start in starts]


class Manifest(NamedTuple):
    model: str
    keep: str
    inputs: dict[str, str]  # a digest of each thing that decides the results, under the words that name it
    sweep: dict[str, Any]  # with paths relative to `sources/`
    label: str  # the sweep file's name
    gpus: list[dict[str, Any]]
    profiled_gpus: dict[str, dict[str, Any]]  # by the name that the sweep gives them
    vary: dict[str, list[float]]
    kernels: list[KernelEntry]
    columns: list[str]  # of the points
    blank: list[str]  # those that are empty in every point
    stored: list[str]  # the arrays of `results.zarr`
    words: dict[str, list[str]]  # what the codes of a column stand for
    chunk_shape: tuple[int, ...]
    objective: str = "time"  # what chose the launches that it calls best; the first release knew no other

    @property
    def gpu_shape(self) -> tuple[int, ...]:
        return (len(self.gpus), *map(len, self.vary.values()))

    @property
    def points(self) -> int:
        return self.kernels[-1].launches.stop * math.prod(self.gpu_shape)

    @property
    def dimensions(self) -> tuple[str, ...]:
        return ("problem" if self.keep == "best" else "launch", "arch", *self.vary)

    @property
    def shape(self) -> tuple[int, ...]:
        last = self.kernels[-1]
        return ((last.problems if self.keep == "best" else last.launches).stop, *self.gpu_shape)

    @property
    def chunk_grid(self) -> tuple[int, ...]:
        return tuple(-(-size // step) for size, step in zip(self.shape, self.chunk_shape, strict=True))

    def to_bytes(self) -> bytes:
        kernels = [k._asdict() | {"launches": len(k.launches), "problems": len(k.problems)} for k in self.kernels]
        return json.dumps({"format": FORMAT, **self._asdict(), "kernels": kernels}, indent=1).encode()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(
            f"{folder} is not a run: " + (f"it has no {MANIFEST}" if folder.is_dir() else "no such folder")
        )
    try:
        data = json.loads(path.read_bytes())
        version = int(data["format"])
        if version <= FORMAT:
            manifest = Manifest(*((Manifest._field_defaults | data)[name] for name in Manifest._fields))
            return manifest._replace(kernels=_kernels(data["kernels"]), chunk_shape=tuple(manifest.chunk_shape))
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error
    raise InputError(f"{folder} has format {version}, which is newer than this release reads ({FORMAT}); upgrade dse")


def _kernels(entries: list[dict[str, Any]]) -> list[KernelEntry]:
    kernels, launches, problems = [], range(0), range(0)
    for entry in entries:
        launches = range(launches.stop, launches.stop + entry["launches"])
        problems = range(problems.stop, problems.stop + entry["problems"])
        axes, problem_axes = tuple(entry["axes"]), tuple(entry["problem_axes"])
        kernels.append(KernelEntry(entry["name"], launches, problems, axes, problem_axes, entry["batch"]))
    return kernels


def damaged(path: Path, cause: object) -> InputError:
    remedy = "`dse sweep --overwrite` makes it again" if path.name == MANIFEST else "the same `dse sweep` mends it"
    return InputError(f"the run is damaged: cannot read {path} ({cause}); {remedy}")
