"""Joins the PTX of separately compiled files into one module."""

import re
from collections.abc import Sequence

_HEADER = re.compile(r"^\s*\.(?:version|target|address_size)\b.*", re.MULTILINE)
_FILE = re.compile(r"^\s*\.file\b.*", re.MULTILINE)
_FILE_NUMBER = re.compile(r"(\.file|\.loc|inlined_at)(\s+)(\d+)")
_FUNCTION = re.compile(r"\.(entry|func)\s+(?:\.attribute\s*\(.*?\)\s*\)\s*)?(?:\([^()]*\)\s*)?([\w$]+)")
_VARIABLE = re.compile(r"([\w$]+)\s*(?:\[\d*\]\s*)*[=;]")
_FILES_EACH = 1000


def linked(modules: Sequence[str]) -> str:
    if len(modules) == 1:
        return modules[0]
    prototypes, variables, bodies = dict[str, str](), dict[str, str](), dict[str, str]()
    trailers: list[str] = []
    for number, text in enumerate(modules):
        text = _renamed(_HEADER.sub("", text), number, {*prototypes, *variables})
        trailers += _FILE.findall(text)
        for statement in _statements(_FILE.sub("", text)):
            name, is_external = _name_of(statement), statement.startswith(".extern")
            if name is None:
                trailers.append(statement)
                continue
            function = _FUNCTION.search(statement.partition("{")[0])
            table = prototypes if function else variables
            if function and "{" in statement:
                bodies.setdefault(name, statement)
                statement = statement.partition("{")[0].partition(".maxntid")[0] + ";" if function[1] == "func" else ""
            if name not in table or (table[name].startswith(".extern") and not is_external):
                table[name] = statement
    parts = (*_HEADER.findall(modules[0]), *prototypes.values(), *variables.values(), *bodies.values(), *trailers)
    return "\n".join(parts) + "\n"


def _renamed(text: str, number: int, taken: set[str]) -> str:
    """Each module has its own files, labels of debugging strings, and private names."""
    private = (one for one in _statements(_FILE.sub("", text)) if not one.startswith((".visible", ".weak", ".extern")))
    for name in taken.intersection(map(_name_of, private)):
        text = re.sub(rf"(?<![\w$.%]){re.escape(name)}(?![\w$])", f"{name}${number}", text)
    text = text.replace("$L__info_string", f"$L__info_string{number}_")
    return _FILE_NUMBER.sub(lambda found: f"{found[1]}{found[2]}{int(found[3]) + number * _FILES_EACH}", text)


def _statements(text: str) -> list[str]:
    statements, start, depth = [], 0, 0
    for mark in re.finditer(r"[{};]", text):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth and not (mark[0] == "}" and text[mark.end() : mark.end() + 1] == ";"):
            statements.append(text[start : mark.end()].strip())
            start = mark.end()
    return statements


def _name_of(statement: str) -> str | None:
    if statement.startswith((".section", ".pragma", ".alias")):
        return None
    if function := _FUNCTION.search(statement.partition("{")[0]):
        return function[2]
    variable = _VARIABLE.search(statement)
    return variable[1] if variable else None
