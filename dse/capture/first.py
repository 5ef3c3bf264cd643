"""`dse init` for a source that has a `main`: it builds the program, and captures it."""

import logging
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from dse.compile.sources import read_source, without_comments
from dse.errors import DseError, InputError
from dse.formats.draft import USUAL_GPUS, relative

_COMPILED = (".cu", ".cpp", ".cc", ".c")
_SEEN_CARD = "h100-sxm"
_STANDARD_ERROR = 2


def is_program(files: Sequence[Path]) -> bool:
    if not all(file.suffix.lower() in _COMPILED and file.is_file() for file in files):
        return False
    return any(re.search(r"^[\w \t]*\bmain\s*\(", without_comments(read_source(file)), re.MULTILINE) for file in files)


def captured_sweep(files: Sequence[Path], home: Path, arch: str | None, includes: Sequence[Path]) -> str | None:
    """The text of a sweep file that will lie beside the folder `home`. None if the program cannot run."""
    from dse.arch import catalog
    from dse.capture.capture import program_name, run_cases
    from dse.capture.demand import DEFAULT_BUDGET
    from dse.capture.files import CODE
    from dse.capture.folder import move_files, staging
    from dse.capture.snapshots import DATA
    from dse.capture.writing import sweep_text

    if home.exists() and not (home.is_dir() and {part.name for part in home.iterdir()} <= {CODE, DATA}):
        raise InputError(f"{home}: it is there, and is not what `dse init` keeps of a program; give --out another name")
    gpu, names = catalog.find(arch or _SEEN_CARD), ", ".join(file.name for file in files)
    print(
        f"{names}: this is a whole program, so it will now be built and run, with no GPU.", file=sys.stderr, flush=True
    )
    with staging() as staged:
        flags = [f"-I{folder.absolute()}" for folder in includes] + ["-rdc=true"] * (len(files) > 1)
        build = [
            "nvcc",
            "-O2",
            "-w",
            "-x",
            "cu",
            *flags,
            *(str(file.absolute()) for file in files),
            "-o",
            f"{staged}/a.out",
        ]
        command = ["sh", "-c", f"{shlex.join(build)} && {shlex.quote(build[-1])} </dev/null"]
        try:
            cases = run_cases(command, [gpu], {}, DEFAULT_BUDGET, staged, _STANDARD_ERROR)
        except DseError as error:
            logging.getLogger("dse").warning(
                f"{names} could not be captured, so its launches are guessed: {error}. "
                "`dse capture` takes a program's own build and arguments"
            )
            return None
        if cases[0].error:
            logging.getLogger("dse").warning(f"its launches may not be the card's: {cases[0].error}")
        own = [relative(Path(arch), home.parent) if catalog.is_file(arch) else gpu.id] if arch else []
        heading = f"Captured by `dse init` from {names}. `dse capture --set` tries other sizes and macros."
        text = sweep_text(heading, program_name(files[0].stem), list(dict.fromkeys([*own, *USUAL_GPUS])), {}, (), cases)
        move_files(staged, home, text)
    return re.sub(rf'"(?={CODE}/|{DATA}/)', f'"{home.name}/', text)
