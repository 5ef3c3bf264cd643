"""`dse capture`: the command, once for each value of its knobs and each card that it tells apart."""

import itertools
import logging
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dse.arch import catalog
from dse.arch.gpu import Gpu
from dse.cache import write_atomically
from dse.capture.card import Card
from dse.capture.cases import Case, case_of
from dse.capture.demand import DEFAULT_BUDGET
from dse.capture.files import CodeFiles
from dse.capture.folder import LAUNCHES, SWEEP, check_folder, move_files, staging
from dse.capture.server import run_command
from dse.capture.writing import launches_text, sweep_text
from dse.compile import targets
from dse.errors import DseError, InputError
from dse.formats.draft import relative, sealed
from dse.spec.arguments import in_c
from dse.spec.sweep import Sweep

MOST_CASES = 1000


class Capture(NamedTuple):
    path: Path  # of its sweep file
    launches: int
    kernels: int


def capture(
    command: Sequence[str],
    out: Path,
    arch: Sequence[str],
    settings: Sequence[str | tuple[str, Any]] = (),
    problem: Sequence[str] = (),
    budget: float | None = None,
    overwrite: bool = False,
) -> Capture:
    """Raises DseError if nothing was launched; and, after writing the capture, if its list is likely to be wrong."""
    if not command:
        raise InputError('give the command after `--`, as in: -- sh -c "make && ./a.out"')
    if not arch:
        raise InputError("--arch: name the card that the program should see, such as h100-sxm")
    budget = DEFAULT_BUDGET if budget is None else budget
    if not 0 <= budget < 2**62:
        raise InputError(f"--budget must lie between 0 and {2**62:.1g}, not {budget:g}")
    gpus, axes = catalog.resolve(arch), _axes(command, settings, problem)
    check_folder(out, overwrite)
    with staging() as staged:
        cases = run_cases(command, gpus, axes, int(budget), staged)
        if out.is_file():  # the build has taken the name
            check_folder(out := out.with_name(f"{out.name}.capture"), overwrite)
            logging.getLogger("dse").warning(
                f"the command made a file of the name that --out gives, so the capture is in {out}"
            )
        names = [relative(Path(name), out) if catalog.is_file(name) else name for name in arch]
        heading = f"Captured by `dse capture` from: {_without_folders(shlex.join(command))}"
        text = sweep_text(
            heading, program_name(out.resolve().name.removesuffix(".capture")), names, axes, problem, cases
        )
        move_files(staged, out, text)
    write_atomically(out / LAUNCHES, launches_text(cases).encode())
    write_atomically(out / SWEEP, sealed(text).encode())
    if errors := [_labelled(case, case.error) for case in cases if case.error and not case.failure]:
        raise DseError(f"{out / SWEEP} is written, but its launches may not be the card's: {errors[0]}")
    kernels = {name for case in cases for name in case.parts}
    return Capture(out / SWEEP, sum(case.shapes.total() for case in cases), len(kernels))


def program_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII) or "program"


def _without_folders(text: str) -> str:
    return re.sub(r"(?<![\w.])/(?:[^\s/]+/)+", ".../", text)


def _axes(
    command: Sequence[str], settings: Sequence[str | tuple[str, Any]], problem: Sequence[str]
) -> dict[str, list[Any]]:
    """They are read, and their names are checked, as a sweep's are."""
    names = [(setting.partition("=")[0] if isinstance(setting, str) else setting[0]).strip() for setting in settings]
    kernel = {"source": "k.ptx", "grid": 1, "block": 1, "params": dict.fromkeys(names, 0), "problem": list(problem)}
    try:
        sweep = Sweep(kernels={"k": kernel}).narrowed(settings=settings)
    except InputError as error:
        raise InputError(
            re.sub(r"^(sweep: )?kernels\.k: (problem)?", lambda f: "--problem" if f[2] else "--set: ", str(error))
        ) from None
    axes = {name: axis.columns()[0].tolist() for name, axis in sweep.kernels["k"].params.items()}
    for name in axes:
        if not any(f"{{{name}}}" in word for word in command):
            raise InputError(f"--set {name}: the command has no {{{name}}} to take its values")
    if len(list(itertools.islice(itertools.product(*axes.values()), MOST_CASES + 1))) > MOST_CASES:
        raise InputError(f"--set: the combinations pass the limit of {MOST_CASES:,}")
    return axes


def run_cases(
    command: Sequence[str], gpus: Sequence[Gpu], axes: Mapping[str, list[Any]], budget: int, staged: Path,
    output: int | None = None,
) -> list[Case]:  # fmt: skip
    ccs = sorted({targets.at_or_below(gpu.cc_number, targets.TARGETS) for gpu in gpus})
    files, cases = CodeFiles(staged), list[Case]()
    for combination in itertools.product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        words = [re.sub(r"\{(\w+)\}", lambda f, v=values: in_c(v.get(f[1], f[0])), word) for word in command]  # type: ignore[misc]
        own: list[Case] = []
        for gpu in gpus:
            if own and not own[0].was_asked:
                own[0].gpus.append(gpu)
                continue
            card = Card(gpu, budget, staged, files)
            try:
                ending = run_command(words, card, ccs, output)
            finally:
                card.finish()
            case = case_of(values, card, ending, files)
            if same := next((one for one in own if (one.parts, one.failure) == (case.parts, case.failure)), None):
                same.gpus.append(gpu)
            else:
                own.append(case)
                _warn(case, cases)
        cases += own
    if all(case.failure for case in cases):
        raise DseError(_labelled(cases[0], cases[0].failure[1]))  # type: ignore[index]
    return cases


def _warn(case: Case, earlier: Sequence[Case]) -> None:
    if earlier and earlier[0].has_built and not case.has_built and case.parts and case.parts == earlier[-1].parts:
        case.caveats.append(
            "nothing was compiled and nothing changed; if the build reads the value, force it, as `make -B` does"
        )
    failures = [case.failure[1]] if case.failure and case.values else []
    for text in (*case.warnings, *(caveat for caveat in case.caveats if caveat != case.error), *failures):
        logging.getLogger("dse").warning(_labelled(case, text))


def _labelled(case: Case, text: str) -> str:
    return " ".join(f"{name}={value}" for name, value in case.values.items()) + ": " * bool(case.values) + text
