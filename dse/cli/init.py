"""`dse init`."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from dse.cli.commands import Argument, Option
from dse.cli.saving import OverwriteOption, check_replaceable, save


def init(
    files: Annotated[list[Path], Argument(help="CUDA source, PTX, Triton kernels, a T1 file or a profiler's output.")],
    out: Annotated[Path | None, Option(help="The sweep file to write; by default it is printed.")] = None,
    arch: Annotated[str | None, Option(help="The card that was profiled: a catalog id or a GPU file.")] = None,
    include: Annotated[list[Path] | None, Option("-I", "--include", help="A folder of headers.")] = None,
    nvcc: Annotated[Path | None, Option(help="The compiler to try the source with.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write a first sweep file from what you already have. A source that has a `main` is built and run."""
    from dse.capture.first import captured_sweep, is_program
    from dse.formats.draft import sealed
    from dse.formats.init import first_sweep

    folder, inputs = out.parent if out else Path(), [*files, *map(Path, filter(None, [arch]))]
    if out:
        check_replaceable(out, "a sweep file", inputs, overwrite)
    folder.mkdir(parents=True, exist_ok=True)  # the sweep's paths start there
    text = None
    if not nvcc and is_program(files):
        home = folder / re.sub(r"[^\w.-]", "_", f"{(out or files[0]).stem}.files")
        text = captured_sweep(files, home, arch, include or [])
    text = text or first_sweep(files, folder, arch, include or [], nvcc)
    save(sealed(text), out, inputs, overwrite)
    if out:
        command = shlex.join(["dse", "sweep", str(out), *(["--nvcc", str(nvcc)] if nvcc else [])])
        print(f"Wrote {out}. Look at the lines marked CHECK, if any, then run: {command}", file=sys.stderr)
