"""What a run is made from: a digest of each input, so that a change can be named, and the files to keep with it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dse.arch.gpu import Gpu
from dse.cache import code_digest, digest
from dse.engine.models import MODEL_CODE, model_digest
from dse.errors import InputError
from dse.spec.space import Space
from dse.spec.sweep import Sweep
from dse.spec.table import at

if TYPE_CHECKING:
    from dse.compile.variants import Listing

TRACER_CODE = "the compiler or the tracer (dse itself)"

_LISTERS = 4  # preprocessors that run at once
_DATA_FILE = re.compile(r"""((?:file|pointers|thinned)\s*\(\s*(["']))(.+?)(\2\s*\))""")


class Sources(NamedTuple):
    sweep: dict[str, Any]  # with every path relative to the folder of copies
    files: dict[str, Path]  # by the name of the copy
    digests: dict[str, str]


_TRACER = ("ptx/**/*.py", "compile/**/*.py", "compile/include/*.h", "trace/**/*.py")


def code_digests(traced: bool) -> dict[str, str]:
    return {MODEL_CODE: model_digest()} | ({TRACER_CODE: code_digest(*_TRACER)} if traced else {})


def input_digests(
    sweep: Sweep, gpus: Sequence[Gpu], profiled: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, str]:
    data = sweep.to_data()
    inputs = {f"--{name}": value for name, value in options.items()}
    inputs |= {"--sample": sweep.sample, "the list of GPUs": [gpu.id for gpu in gpus]}
    inputs |= {f"the GPU {gpu.id} (catalog or file)": [gpu.cc, sorted(gpu.values.items())] for gpu in gpus}
    inputs |= {f"the profiled GPU {name}": sorted(gpu["values"].items()) for name, gpu in profiled.items()}
    inputs |= {f"[{table}] in the sweep": data.get(table) for table in ("vary", "programs", "summary")}
    inputs["the list of kernels"] = list(sweep.kernels)
    for name, kernel in data["kernels"].items():
        inputs |= {f"kernels.{name}.{key} in the sweep": value for key, value in kernel.items()}
    digests = {name: digest(json.dumps(value)) for name, value in inputs.items()}
    return digests | code_digests(traced=any(kernel.source for kernel in sweep.kernels.values()))


def gather_sources(sweep: Sweep, spaces: Mapping[str, Space], gpus: Sequence[Gpu], nvcc: Path | None) -> Sources:
    """The copies keep their places relative to each other, so that `#include "../common.h"` still works."""
    compiled = [space for space in spaces.values() if space.kernel.source]
    variants = {space.name: space.variant(space.row(0), gpus[0].values) for space in compiled}
    listings = _listings(sweep, compiled, gpus, nvcc)
    detours = {folder: file for listing in listings for folder, file in listing.detours.items()}
    read = [file for listing in listings for file in listing.files] + sweep.files()
    read += [sweep.folder / sweep.summary.reference] if sweep.summary.reference else []
    # Through a link, `..` leads elsewhere than it reads. The copy goes where it reads, since copies have no links.
    files = {Path(os.path.normpath(file)): file for file in read}
    folders = [file.parent for file in files] + [space.source_folder for space in compiled] + list(detours)
    folders += [Path(option[2:]) for one in variants.values() for option in one.options if option.startswith("-I")]
    root = os.path.commonpath([os.path.normpath(folder) for folder in folders or [sweep.folder]])

    def copy_of(path: str | Path) -> str:
        return os.path.relpath(sweep.folder / path, root)

    def in_arguments(value: Any) -> Any:
        if isinstance(value, str):
            return _DATA_FILE.sub(lambda call: call[1] + copy_of(call[3]) + call[4], value)
        if isinstance(value, dict):
            return {name: in_arguments(item) for name, item in value.items()}
        return list(map(in_arguments, value)) if isinstance(value, list) else value

    data = sweep.to_data()
    for name, variant in variants.items():
        kernel = data["kernels"][name]
        for keys in (kernel, *kernel.get("launches", ())):
            keys |= {key: in_arguments(keys[key]) for key in ("args", "constants", "buffers") if key in keys}
            keys |= {"source": copy_of(keys["source"])} if "source" in keys else {}
        kernel["options"] = [f"-I{copy_of(o[2:])}" if o.startswith("-I") else o for o in variant.options]
    if sweep.summary.reference:
        data["summary"]["reference"] = copy_of(sweep.summary.reference)
    digests = {f"the file {os.path.relpath(name, sweep.folder)}": _file_digest(sweep, files[name]) for name in files}
    copies = {copy_of(name): file for name, file in files.items()}
    # Copying a file by its detour makes the folders on the way, which may hold nothing that is read.
    copies |= {f"{copy_of(folder)}/{os.path.relpath(file, folder)}": file for folder, file in detours.items()}
    return Sources(data, copies, digests)


def _listings(sweep: Sweep, spaces: Sequence[Space], gpus: Sequence[Gpu], nvcc: Path | None) -> list["Listing"]:
    """What the compiler reads, in any variant and for any GPU."""
    from dse.compile.code import all_targets
    from dse.compile.targets import Target
    from dse.compile.variants import USUAL, list_files

    ccs = [gpu.cc_number for gpu in gpus]
    steering: dict[Space, set[str]] = {space: set() for space in spaces}
    asked: set[tuple[Space, int, Target]] = set()

    def questions(space: Space) -> Iterator[tuple[Space, int, Target]]:
        """One launch for each combination of the values that can change what is read."""
        axes = dict.fromkeys([*space.kernel.source_axes, *(name for name in space.defines if name in steering[space])])
        by_gpu = any(macro.startswith("__CUDA_ARCH") for macro in steering[space])
        targets = all_targets(space.variant(space.row(0), gpus[0].values), ccs) if by_gpu else [USUAL]
        return ((space, row, target) for row in space.groups(list(axes)).first.tolist() for target in targets)

    def answer(question: tuple[Space, int, Target]) -> "Listing":
        space, row, target = question
        variant = space.variant(space.row(row), gpus[0].values)
        with at(f"{sweep.label}: kernels.{space.name}"):
            return list_files(variant, target, nvcc)

    listings = []
    with ThreadPoolExecutor(_LISTERS) as pool:
        # A header that one variant reads may show that more defines steer.
        while new := [question for space in spaces for question in questions(space) if question not in asked]:
            asked.update(new)
            for (space, *_), listing in zip(new, pool.map(answer, new), strict=True):
                listings.append(listing)
                steering[space] |= {*space.defines, "__CUDA_ARCH__"} if listing.steering is None else listing.steering
    return listings


def _file_digest(sweep: Sweep, path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{sweep.label}: {path}: no such file")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
