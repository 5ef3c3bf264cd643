"""A first sweep file, from whatever the user already has."""

import logging
import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from dse.arch import catalog
from dse.compile.sources import is_python
from dse.compile.variants import compile_variant
from dse.errors import CompileError, InputError
from dse.formats.draft import USUAL_GPUS, KernelDraft, bare, relative, sweep_text
from dse.formats.nsys import NSYS
from dse.formats.profile import Profiled, Profiler, merge, numbered
from dse.formats.profiled_card import profiled_card, warn_of_clock
from dse.formats.profilers import read_profile
from dse.formats.source_draft import source_drafts
from dse.formats.t1 import t1_draft
from dse.formats.text import in_file, parse_json, read_text
from dse.formats.triton_draft import TRITON_GPUS, triton_drafts
from dse.spec.space import spaces
from dse.spec.sweep import Sweep

SOURCE_SUFFIXES = (".cu", ".cuh", ".ptx", ".cpp", ".cc", ".c", ".h", ".hpp")
MAX_KERNELS = 2000
MAX_UNDEFINED = 24

_UNDEFINED_MACRO = re.compile(r'identifier "((?!CU)[A-Z][A-Z\d_]*)" is undefined')


def first_sweep(
    files: Sequence[Path],
    folder: Path,
    arch: str | None = None,
    includes: Sequence[Path] = (),
    nvcc: Path | None = None,
) -> str:
    """The text of a sweep file that will lie in `folder`."""
    if arch:
        gpu = catalog.find(arch)
        arch = relative(Path(arch), folder) if catalog.is_file(arch) else gpu.id
    gpus = [arch] if arch else []
    kernels: list[KernelDraft] = []
    profiles: dict[Profiler, dict[Path, list[Profiled]]] = defaultdict(dict)
    for path in files:
        with in_file(path):
            text = read_text(path)
            if path.suffix.lower() in SOURCE_SUFFIXES:
                kernels += _compiling_drafts(path, folder, includes, nvcc)
            elif is_python(path):
                kernels += triton_drafts(path, folder)
            elif text.lstrip().startswith("{") and "ConfigurationSpace" in text:
                kernels.append(t1_draft(parse_json(text), path, folder))
            elif profile := read_profile(text):
                profiles[profile[0]][path] = profile[1]
            else:
                raise InputError(_unknown(text))
    for profiler, launches in profiles.items():
        with in_file(", ".join(map(str, launches))):
            drafts, cards = _profile_drafts(profiler, merge(list(launches.values())), arch, folder)
        kernels += drafts
        gpus += cards

    _name_apart(kernels)
    usual = TRITON_GPUS if all(map(is_python, files)) else USUAL_GPUS
    own_ids = {catalog.find(name, folder).id for name in gpus}
    text = sweep_text(files, [*dict.fromkeys(gpus), *(id for id in usual if id not in own_ids)], kernels)
    Sweep.from_data(tomllib.loads(text), folder, ", ".join(map(str, files)))
    return text


def _unknown(text: str) -> str:
    if "CUDA Capability" in text:
        return "it is deviceQuery's output, which `dse arch import` turns into a GPU file"
    if "NVSMI LOG" in text:
        return "it is nvidia-smi's output, which `dse arch import` turns into a GPU file"
    if '"cache"' in text or '"results"' in text.lower():
        return "it holds a tuner's results, which `dse validate` takes; `dse init` takes the T1 file or the source"
    return (
        "it is not CUDA source (.cu), PTX (.ptx), Triton (.py), a T1 file, or the output of ncu, nvprof or CUDA_PROFILE"
    )


def _profile_drafts(
    profiler: Profiler, launches: list[Profiled], arch: str | None, folder: Path
) -> tuple[list[KernelDraft], list[str]]:
    """The kernels, and the cards that they were measured on."""
    from dse.formats.profile_draft import kernel_draft, lacking  # only profiles need the model, and so Numba

    if profiler is NSYS:
        raise InputError(
            f"an Nsight Systems report has only times, for `dse validate`. Collect counters: {NSYS.command}"
        )
    if not launches:
        raise InputError("it holds no kernel's launch")
    if len(launches) > MAX_KERNELS:
        raise InputError(f"{len(launches):,} launches pass the limit of {MAX_KERNELS:,}; profile fewer kernels")
    named = catalog.find(arch, folder) if arch else None
    cards = {}
    drafts, lacks = [], {}
    for name, launch in zip(numbered(launches), launches, strict=True):
        device = launch.device[:3]
        if device not in cards:
            try:
                cards[device] = named or profiled_card(launch.device)
            except InputError as error:
                raise InputError(f"{error}. The profile must come from: {profiler.command}") from None
            warn_of_clock(launch.device, cards[device])
        totals = profiler.totals(launch, cards[device])
        if missing := lacking(launch, totals):
            lacks[name] = " and ".join(missing)
        else:
            drafts.append(kernel_draft(name, launch, totals, cards[device], arch or cards[device].id))
    if not drafts:
        raise InputError(
            f"this {profiler.name} profile lacks {next(iter(lacks.values()))}. Collect it with: {profiler.command}"
        )
    for name, missing_text in lacks.items():
        logging.getLogger("dse").warning(f"{name} is left out, since its profile lacks {missing_text}")
    if any(not launch.grid for launch in launches):
        logging.getLogger("dse").warning(
            f"the profile has no grid or block, so they are guessed. This gives them: {profiler.command}"
        )
    return drafts, [arch or card.id for card in cards.values()]


def _name_apart(kernels: Sequence[KernelDraft]) -> None:
    taken = set()
    for kernel in kernels:
        name, copies = kernel.name, 1
        while kernel.name in taken:
            copies += 1
            kernel.name = f"{name}_{copies}"
        taken.add(kernel.name)
        if kernel.keys.get("entry") == kernel.name:
            del kernel.keys["entry"]


def _compiling_drafts(source: Path, folder: Path, includes: Sequence[Path], nvcc: Path | None) -> list[KernelDraft]:
    """Macros that the compiler misses become defines. Any other error is a warning: the file is still worth having."""
    undefined: set[str] = set()
    while True:
        drafts = source_drafts(source, folder, includes, undefined)
        error = next(filter(None, (_compile_error(draft, folder, nvcc) for draft in drafts)), "")
        missed = set(_UNDEFINED_MACRO.findall(error)) - undefined
        if not missed or len(undefined) > MAX_UNDEFINED:
            break
        undefined |= missed
    if error:
        logging.getLogger("dse").warning(error)
    return drafts


def _compile_error(draft: KernelDraft, folder: Path, nvcc: Path | None) -> str:
    sweep = Sweep.from_data({"arch": USUAL_GPUS[:1], "kernels": {draft.name: bare(draft.given())}}, folder, "its sweep")
    try:
        space = spaces(sweep)[draft.name]
        compile_variant(space.variant(space.row(0)), nvcc=nvcc)
    except (CompileError, InputError) as error:
        return f"{draft.name} does not compile yet: {error}"
    return ""
