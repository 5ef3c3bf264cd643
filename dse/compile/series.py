"""Compiling many variants of one source: the first with the toolkit's headers, and the others with trimmed ones."""

import functools
import threading
from pathlib import Path

from dse.compile import frontends
from dse.compile.frontends import OWN_HEADERS, TOOLKIT_LINK, Output, Unit
from dse.compile.sources import read_source, words_in
from dse.compile.trimming import Trimmed, trim


class _Series:
    """Variants that differ only in the text above and below the source."""

    def __init__(self) -> None:
        self._first: tuple[Unit, Output] | None = None
        self._lock = threading.Lock()

    def translate(self, unit: Unit) -> Output:
        with self._lock:
            trimmed = self._first and self._trimmed
        if trimmed and (output := self._with(trimmed, unit)):
            return output
        output = frontends.translate(unit, None)
        if output.ptx and not self._first:
            self._first = unit, output
        return output

    @functools.cached_property
    def _trimmed(self) -> Trimmed | None:
        """Only if they give the first variant the same PTX, letter for letter."""
        assert self._first
        unit, output = self._first
        if not all(unit.path(name).is_file() for name in output.files):  # it was of an earlier sweep
            return None
        headers = [name for name in output.system_files if name.startswith(TOOLKIT_LINK)]
        others = [*OWN_HEADERS.iterdir(), *(unit.path(name) for name in output.system_files if name not in headers)]
        named = _users_words(unit, output) | words_in(*map(read_source, others))
        trimmed = trim([name.removeprefix(TOOLKIT_LINK) for name in headers], named)
        again = self._with(trimmed, unit)
        return trimmed if again and again.ptx == output.ptx else None

    def _with(self, trimmed: Trimmed, unit: Unit) -> Output | None:
        """None if the variant fails, names what was dropped or reads other files than the first."""
        assert self._first
        output = frontends.translate(unit._replace(toolkit=trimmed.folder), None)
        is_alike = output._replace(ptx="", log="") == self._first[1]._replace(ptx="", log="")
        return output if output.ptx and is_alike and trimmed.dropped.isdisjoint(_users_words(unit, output)) else None


def expect_many(source: Path) -> None:
    """Trimming takes as long as it saves on a few variants, so only a source that is named here gets it."""
    global _latest
    if _latest[0] != source:
        _latest = source, {}


_latest: tuple[Path | None, dict[str, _Series]] = None, {}


def translate(unit: Unit, nvcc: Path | None, list_only: bool) -> Output:
    source, series = _latest
    if nvcc or list_only or unit.source != source:
        return frontends.translate(unit, nvcc, list_only)
    return series.setdefault(repr((unit.options, unit.target)), _Series()).translate(unit)


def _users_words(unit: Unit, output: Output) -> set[str]:
    return words_in(unit.above, unit.below, *(read_source(unit.path(name)) for name in output.files))
