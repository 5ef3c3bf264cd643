"""Source text, the macros that a variant puts above it, and which of those can change the headers that it reads."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from dse.compile.options import parse_options
from dse.errors import InputError
from dse.spec.launch import Variant

SIZE_LIMIT_BYTES = 64 << 20

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)(.*)", re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.DOTALL)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_TUNER_UNROLL = "loop_unroll_factor"


def read_source(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such source file")
    if path.stat().st_size > SIZE_LIMIT_BYTES:
        raise InputError(f"{path}: larger than the limit of {SIZE_LIMIT_BYTES >> 20} MiB for a source file")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def is_ptx(path: Path) -> bool:
    return path.suffix.lower() == ".ptx"


def sources_beside(ptx: Path) -> list[Path]:
    """The files in or below its folder that its line information names."""
    named = (
        ptx.parent / name for name in re.findall(r'^\s*\.file\s+\d+\s+"([^"\n\0]*)"', read_source(ptx), re.MULTILINE)
    )
    return [file for file in named if file.is_file() and file.resolve().is_relative_to(ptx.parent.resolve())]


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def without_comments(text: str) -> str:
    """The same lines, with each comment blanked."""
    return _COMMENT_OR_STRING.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


def words_in(*texts: str) -> set[str]:
    return set().union(*map(_WORD.findall, texts))


def _directives(text: str) -> Iterator[tuple[str, str]]:
    return (found.groups() for found in _DIRECTIVE.finditer(without_comments(text.replace("\\\n", ""))))  # type: ignore[misc]


def conditions(text: str) -> set[str]:
    """The words that an `#if` or one of its relatives tests."""
    return words_in(*(rest for name, rest in _directives(text) if name.startswith(("if", "elif")))) - {"defined"}


def steering_macros(texts: Iterable[str], acts: tuple[str, ...] = ("include",)) -> set[str] | None:
    """The macros that decide whether these directives are reached, and with which operand. None if any macro may.

    Variants that agree on them read the same files, so the compiler is asked about only one of those.
    """
    needs: dict[str, list[str]] = {"": []}  # the text on which each macro depends; under "", that of the directives
    for text in texts:
        open_ifs: list[str] = []
        for name, rest in _directives(text):
            if name.startswith("if"):
                open_ifs.append(rest)
            elif name.startswith("elif") and open_ifs:
                open_ifs[-1] += f" {rest}"
            elif name == "endif":
                del open_ifs[-1:]
            elif name in ("define", "undef") and (macro := re.match(r"\s*(\w+)(.*)", rest)):
                needs.setdefault(macro[1], []).extend([*open_ifs, macro[2]])
            elif name.startswith(acts):
                needs[""].extend([*open_ifs, "" if rest.lstrip().startswith(('"', "<")) else rest])
    steering = [""]
    for word in steering:
        if any("##" in text for text in needs.get(word, ())):  # pasting can spell any name
            return None
        steering.extend(words_in(*needs.get(word, ())).difference(steering))
    return set(steering[1:])


def named_files(source: Path, folders: Sequence[Path]) -> list[Path]:
    """The source and the headers that it names, whichever way an `#if` goes: for reading code that may not compile."""
    files = {source.resolve(): source}
    for file in (queue := [source]):
        for name in re.findall(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]{1,200})', read_source(file), re.MULTILINE):
            candidates = (folder / name for folder in (file.parent, source.parent, *folders))
            header = next((path for path in candidates if path.is_file()), None)
            if header and files.setdefault(header.resolve(), header) is header:
                queue.append(header)
    return queue


def definitions(variant: Variant) -> dict[str, str]:
    """The macros of `options` and `defines`, and the one by which Kernel Tuner's kernels know that they are tuned."""
    macros = parse_options(variant.options).defines | dict(variant.defines)
    if any(name.startswith(("block_size_", _TUNER_UNROLL)) for name in macros):
        macros.setdefault("kernel_tuner", "1")
    for name, value in macros.items():
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, ]*\))?", name) or re.search(r"[\r\n\0]|\\$", value):
            raise InputError(f"{variant.source.name}: the define {name!r} must be a C name with a value of one line")
    return macros


def macro_lines(macros: Mapping[str, str]) -> str:
    """They are written above the source, so that none of the user's text reaches a command line."""
    # Kernel Tuner makes its unroll factors constants.
    return "".join(
        f"constexpr int {macro} = {value};\n#define {macro} {macro}\n"
        if _TUNER_UNROLL in macro
        else f"#define {macro} {value}\n"
        for macro, value in macros.items()
    )
