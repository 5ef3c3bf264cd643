"""Splits PTX into statements, and gathers those into functions."""

import re
from collections.abc import Iterator
from dataclasses import replace

from dse.errors import UnsupportedError
from dse.ptx.operands import NAME, parse_declaration, parse_operands, rename
from dse.ptx.syntax import Function, Instruction, Module, Variable

_STRING_OR_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"([^"\n]*)"', re.MULTILINE)
_STATEMENT = re.compile(
    rf"""\s*(?:
      (?P<instruction>(?:@\s*(?P<guard>!?{NAME})\s+)?
        (?P<opcode>[a-z]\w*+(?:\s*\.\w+(?:::\w+)*)*+)(?!\s*:)(?P<operands>[^;]*);)
    | (?P<location>\.loc\s[^\n]*)
    | (?P<setting>\.(?:version|target|address_size)\s+[\w.]+(?:\s*,\s*\w+)*)
    | (?P<ignored>\.file\s[^\n]*|\.section\s[^{{]*\{{[^}}]*\}}|\.(?:pragma|alias)\s[^;]*;|;
        |{NAME}\s*:\s*\.call(?:prototype|targets)[^;]*;)
    | (?P<table>{NAME}\s*:\s*\.branchtargets[^;]*);
    | (?P<label>{NAME})\s*:
    | (?P<header>(?:\.(?:visible|extern|weak)\s+)*\.(?:entry|func)\b(?:\.pragma[^;]*;|[^{{;])*[{{;])
    | (?P<declaration>\.[^;]*);
    | (?P<open>\{{) | (?P<close>\}}) | (?P<other>\S[^\n]*))""",
    re.VERBOSE,
)
_HEADER = re.compile(
    rf"\.(entry|func)\s*(?:\.attribute\s*\(.*?\)\s*\)\s*)?(?:\(([^)]*)\))?\s*({NAME})\s*(?:\(([^)]*)\))?(.*)", re.DOTALL
)
_TOOLKIT_HEADER = re.compile(r"/(nvidia/[^/]+|cuda[^/]*)/(.*/)?include/")

Place = tuple[int, int, int]  # file, line and column


def parse(text: str) -> Module:
    """Raises UnsupportedError, with the line, on text that is not PTX."""
    return _Parser(text).parse()


class _Body:
    """A function while its statements are read."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.variables: dict[str, Variable] = {}
        self.labels: dict[str, int] = {}
        self.tables: dict[str, tuple[str, ...]] = {}
        self.registers: dict[str, str] = {}

    def absorb(self, inner: "_Body", suffix: str) -> None:
        """Takes in an inner scope, under names that cannot clash."""
        names = {name: name + suffix for name in (*inner.variables, *inner.labels, *inner.tables, *inner.registers)}
        self.variables |= {names[name]: replace(item, name=names[name]) for name, item in inner.variables.items()}
        self.registers |= {names[name]: type for name, type in inner.registers.items()}
        self.labels |= {names[name]: len(self.instructions) + at for name, at in inner.labels.items()}
        self.tables |= {names[name]: tuple(names.get(to, to) for to in table) for name, table in inner.tables.items()}
        self.instructions += (
            instruction._replace(
                operands=tuple(rename(operand, names) for operand in instruction.operands),
                guard=instruction.guard and str(rename(instruction.guard, names)),
            )
            for instruction in inner.instructions
        )


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        self.module = Module(files={int(number): name for number, name in _FILE.findall(self.text)})
        self.line = 1
        self.statement = ""
        self.statements = self._statements()
        self.source = ("", 0)
        self.inlined: dict[Place, tuple[str, int]] = {}
        self.scopes = 0

    def _statements(self) -> Iterator[tuple[str, re.Match[str]]]:
        position = 0
        for found in _STATEMENT.finditer(self.text.rstrip()):
            kind = str(found.lastgroup)
            self.line += self.text.count("\n", position, found.start(kind))
            position, self.statement = found.start(kind), found[kind]
            if kind != "ignored":
                yield kind, found

    def parse(self) -> Module:
        try:
            for kind, found in self.statements:
                self._top_level(kind, found[kind])
        except ValueError:
            statement = " ".join(self.statement.split())[:80]
            raise UnsupportedError(f"cannot read line {self.line} of the PTX: {statement}") from None
        return self.module

    def _top_level(self, kind: str, text: str) -> None:
        if kind == "setting":
            key, value = text.replace(",", " ").split()[:2]
            if key == ".version":
                self.module.version = value
            elif key == ".target":
                self.module.target = value
        elif kind == "declaration":
            self.module.variables |= {variable.name: variable for variable in parse_declaration(text)}
        elif kind != "header":
            raise ValueError(text)
        elif text.endswith("{"):
            function = self._function(text)
            self.module.functions[function.name] = function

    def _function(self, text: str) -> Function:
        header = _HEADER.search(text)
        if not header:
            raise ValueError(text)
        kind, results, name, parameters, tuning = header.groups("")
        directives = {
            key: tuple(map(int, re.findall(r"\d+", values))) for key, values in re.findall(r"\.(\w+)([\s\d,]*)", tuning)
        }
        signature = _parameters(parameters), _parameters(results)
        self.source = ("", 0)
        body = self._body(outermost=True)
        return Function(
            name, kind == "entry", *signature, directives,
            body.variables, body.labels, body.tables, tuple(body.instructions), body.registers,
        )  # fmt: skip

    def _body(self, outermost: bool) -> _Body:
        body = _Body()
        for kind, found in self.statements:
            text = found[kind]
            if kind == "instruction":
                opcode = "".join(found["opcode"].split())
                operands = parse_operands(found["operands"], is_call=opcode.startswith("call"))
                base, *modifiers = opcode.split(".")
                where = found["guard"], self.source
                body.instructions.append(Instruction(self.line, opcode, operands, *where, base, tuple(modifiers)))
            elif kind == "location":
                self._locate(text)
            elif kind == "label":
                body.labels[text] = len(body.instructions)
            elif kind == "table":
                name, _, *targets = re.findall(NAME, text)
                body.tables[name] = tuple(targets)
            elif kind == "declaration":
                # Only inner registers can hide others, so only they need listing one by one.
                variables = parse_declaration(text, expand=not (outermost and text.startswith(".reg")))
                body.registers |= {variable.name: variable.type for variable in variables if variable.space == "reg"}
                body.variables |= {variable.name: variable for variable in variables if variable.space != "reg"}
            elif kind == "open":
                inner = self._body(outermost=False)
                self.scopes += 1
                body.absorb(inner, f"@{self.scopes}")
            elif kind == "close":
                return body
            else:
                raise ValueError(text)
        raise UnsupportedError(f"the PTX ends inside a function, at line {self.line}")

    def _locate(self, text: str) -> None:
        """Follows `.loc`. Code inlined from the toolkit's headers belongs to the line that called it."""
        own, _, caller = text.partition("inlined_at")
        place = _place(own)
        source = (self.module.files.get(place[0], ""), place[1])
        if caller and _TOOLKIT_HEADER.search(source[0]):
            at = _place(caller)
            source = self.inlined.get(at) or (self.module.files.get(at[0], ""), at[1])
        self.inlined[place] = source
        if source[1]:  # line 0 marks code that the compiler moved or made
            self.source = source


def _place(text: str) -> Place:
    file, line, column = map(int, re.findall(r"\d+", text)[:3])
    return file, line, column


def _parameters(text: str) -> tuple[Variable, ...]:
    return tuple(variable for part in text.split(",") if part.strip() for variable in parse_declaration(part))
