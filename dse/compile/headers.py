"""The compiler's output, kept for as long as the compiler would read the same files again."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from dse.cache import digest
from dse.compile import frontends, series, toolchain
from dse.compile.frontends import Output, Unit
from dse.compile.sources import read_source

_ASKED_FOR = re.compile(r'__has_include\s*\(\s*["<]([^">\n]+)')


def translated(unit: Unit, nvcc: Path | None, list_only: bool = False) -> Output:
    """The files that the same unit read last time say where in the cache to look."""
    options = unit.options
    texts = unit.source.name, read_source(unit.source), unit.above, unit.below
    start = digest(frontends.version(nvcc), *texts, repr((unit.folders, options.nvcc, unit.target, list_only)))
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        lists = toolchain.recall("headers", start)
        if lists and (kept := toolchain.recall("ptx", _key(start, unit, *lists))):
            return Output(*kept)
    output = series.translate(unit, nvcc, list_only)
    # A header may decide the code by being there, and then a run needs its copy too.
    asked = [name for name in _found(unit, output.files, _asked_for(unit, output.files)) if name not in output.files]
    output = output._replace(files=output.files + asked)
    if not frontends.NO_HEADER.search(output.log):  # no list tells when a missing header has come
        toolchain.keep("ptx", _key(start, unit, output.files, output.system_files), output)
        toolchain.keep("headers", start, [output.files, output.system_files])
    return output


def _key(start: str, unit: Unit, files: list[str], system_files: list[str]) -> str:
    """Of the files' contents, and of any namesake in a folder that is searched, since it may take a file's place."""
    read = [*files, *system_files]
    contents = [toolchain.file_digest(unit.path(name)) for name in read]
    return digest(start, *read, *contents, *_found(unit, files, read + _asked_for(unit, files)))


def _asked_for(unit: Unit, files: list[str]) -> list[str]:
    return [name for file in files for name in _ASKED_FOR.findall(read_source(unit.path(file)))]


def _found(unit: Unit, files: list[str], paths: list[str]) -> Iterator[str]:
    """The files in the user's folders that an `#include` of one of these paths, or of its last parts, could find."""
    beside = (str(Path(name).parent) for name in files)
    split = [path.split("/") for path in paths]
    for folder in dict.fromkeys([*beside, *unit.links, *frontends.environment_folders()]):
        place = unit.path(folder)
        entries = {entry.name for entry in place.iterdir()} | {".."} if place.is_dir() else set()
        names = {"/".join(parts[at:]) for parts in split for at, part in enumerate(parts) if part in entries}
        yield from (str(Path(folder, name)) for name in sorted(names) if (place / name).is_file())
