"""Where a capture goes. It replaces only an earlier capture that nobody has edited."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dse.capture.files import CODE
from dse.capture.snapshots import DATA
from dse.errors import InputError
from dse.formats.draft import is_unedited
from dse.store.contents import refuse_part_of_a_run

SWEEP, LAUNCHES = "sweep.toml", "launches.csv"


def check_folder(out: Path, overwrite: bool) -> None:
    refuse_part_of_a_run(out / SWEEP)
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out}: it is a file; a capture is a folder, so choose another name")
    if not (out.is_dir() and any(out.iterdir())):
        return
    if not ((out / LAUNCHES).is_file() and (out / SWEEP).is_file()):
        raise InputError(f"--out {out}: it is there, and is not a capture; choose another name, or delete it")
    if not (overwrite or is_unedited((out / SWEEP).read_bytes())):
        raise InputError(f"--out {out}: its {SWEEP} has been edited; --overwrite replaces it")


@contextmanager
def staging() -> Iterator[Path]:
    """Away from the user's folder, which their `make clean` may sweep."""
    with tempfile.TemporaryDirectory(prefix="dse-capture-") as folder:
        yield Path(folder)


def move_files(staged: Path, out: Path, text: str) -> None:
    """The code, and the data that the sweep file's text names."""
    named = set(re.findall(rf"{DATA}/\w+\.npy", text))
    for file in staged.glob(f"{DATA}/*"):
        if f"{DATA}/{file.name}" not in named:
            file.unlink()
    out.mkdir(parents=True, exist_ok=True)
    for name in (CODE, DATA):
        shutil.rmtree(out / name, ignore_errors=True)
        if any((staged / name).glob("*")):
            shutil.move(staged / name, out / name)
