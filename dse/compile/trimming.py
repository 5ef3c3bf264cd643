"""Copies of the toolkit's headers without the functions that a source never names.

Parsing those is most of the time that a small kernel takes to compile. A function goes only if its name stands nowhere
in what is left of the files that the compiler reads, whichever way an `#if` goes. Lines and columns stay as they are.
"""

import contextlib
import functools
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dse.cache import cache_folder, code_digest, digest
from dse.compile import toolchain
from dse.compile.sources import words_in

_PLAIN = re.compile(r"(crt/)?\w+\.(h|hpp)")  # the libraries in other folders are written in macros
_CALLED_UNNAMED = ("__cuda", "cudaLaunch")  # by the compiler, for `<<<...>>>`

_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_DIRECTIVE = r"#[ \t]*(?P<directive>\w*)(?:.*\\\n)*+.*"
_COMMENT = re.compile(rf"//.*|/\*[^*]*+\*++(?:[^/*][^*]*+\*++)*+/(?:[ \t]*\n)?|{_STRING}")
_MARK = re.compile(rf"{_DIRECTIVE}|{_STRING}|\{{|\}}|;|__DEF_IF_HOST\b")  # the last is a semicolon or an empty body
_LINE = re.compile(rf"^([ \t]*{_DIRECTIVE})|.+", re.MULTILINE)
_OPENS_SCOPE = re.compile(r'(?:\bnamespace\s*\w*|\bextern\s*"C(?:\+\+)?")\s*$')
_ATTRIBUTE = re.compile(r'__attribute__\s*\(\([^()]*\)\)|__\w*DEPRECATED\w*\((?:"[^"]*"|\w+\(\w+\))\)')
_HEAD = re.compile(
    r'(?:[\w\s*&<>,:]|"C")+[\s*&](\w+)\s*\((?:[^()]|\([^()]*\))*+\)\s*(?:__THROW|throw\(\)|\w*NOEXCEPT)?\s*'
)
_NO_PLAIN_FUNCTION = re.compile(r"\b(?:typedef|using|operator)\b")


class _Piece(NamedTuple):
    function: str  # that it declares or defines; empty for any other text
    text: str


class Trimmed(NamedTuple):
    folder: Path  # in place of the toolkit's `include`
    dropped: frozenset[str]


def trim(headers: Sequence[str], named: set[str]) -> Trimmed:
    """`headers` are those of the toolkit that are read, and `named` has each word of all else that is."""
    toolkit = toolchain.locate("headers")
    pieces = {name: _pieces(toolkit, name) for name in headers}
    texts = defaultdict(list)
    for function, text in (piece for file in pieces.values() for piece in file):
        texts[function].append(text)
        if function and "#" in text:
            texts[""].append(_blanked(text))
    needed = {"", *named, *(function for function in texts if function.startswith(_CALLED_UNNAMED))}
    while needed := needed & texts.keys():
        needed = words_in("\n".join(text for function in needed for text in texts.pop(function)))
    dropped = frozenset(texts)

    key = digest(code_digest("compile/trimming.py"), toolchain.fingerprint(), str(toolkit), *headers, *sorted(dropped))
    folder = cache_folder("trimmed") / key
    if not folder.exists():
        draft = folder.with_name(f".{uuid.uuid4().hex}")
        (draft / "crt").mkdir(parents=True)
        for name in filter(_PLAIN.fullmatch, headers):
            kept = (_blanked(text) if function in dropped else text for function, text in pieces[name])
            (draft / name).write_text("".join(kept), encoding="utf-8")
        for entry in (*toolkit.iterdir(), *(toolkit / "crt").iterdir()):
            with contextlib.suppress(FileExistsError):
                (draft / entry.relative_to(toolkit)).symlink_to(entry)
        with contextlib.suppress(OSError):  # another process was first
            draft.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    return Trimmed(folder, dropped)


def _blanked(text: str) -> str:
    """But for its directives."""
    return _LINE.sub(r"\1", text) if "#" in text else "\n" * text.count("\n")


@functools.lru_cache(maxsize=256)
def _pieces(toolkit: Path, name: str) -> list[_Piece]:
    """Of the header, without its comments."""
    text = _COMMENT.sub(_blank_comment, (toolkit / name).read_text(encoding="utf-8", errors="replace"))
    pieces, done = [], 0
    for function, start, end in _functions(text) if _PLAIN.fullmatch(name) else ():
        pieces += [_Piece("", text[done:start]), _Piece(function, text[start:end])]
        done = end
    return [*pieces, _Piece("", text[done:])]


def _blank_comment(found: re.Match[str]) -> str:
    text = found[0]
    if text[0] != "/":
        return text
    return "" if text[1] == "/" else "\n" * text.count("\n") + " " * len(text.rpartition("\n")[2])


def _functions(text: str) -> Iterator[tuple[str, int, int]]:
    """The name, start and end of each function outside a class that no `#if` cuts in two."""
    start = depth = open_ifs = 0
    head, is_whole = "", True
    for mark in _MARK.finditer(text):
        directive, sign = mark["directive"], mark[0][0]
        if directive is not None and depth:
            open_ifs += directive.startswith("if") - (directive == "endif")
            is_whole = is_whole and open_ifs >= directive.startswith("el")
        elif directive is not None:
            is_whole, start = is_whole and not text[start : mark.start()].strip(), mark.end()
        elif sign not in "\"'":
            head = head if depth else text[start : mark.start()]
            if sign == "{" and (depth or not _OPENS_SCOPE.search(head[-80:])):
                depth += 1
            elif sign == "}" and depth:
                depth -= 1
            if not depth:
                function = is_whole and not open_ifs and _HEAD.fullmatch(_ATTRIBUTE.sub("", head))
                if function and not _NO_PLAIN_FUNCTION.search(head):
                    yield function[1], start, mark.end()
                start, open_ifs, is_whole = mark.end(), 0, True
