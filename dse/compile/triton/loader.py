"""Runs only those statements of a Python file that a kernel needs: not its wrappers, tests or benchmarks."""

import ast
import builtins
import copy
import math
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from dse.compile.triton import files, stand_ins

_KEPT_DECORATORS = ("jit", "heuristics")  # the others are the host's business, such as `autotune`


class Loader:
    """A source and the user's modules that it imports, as one GPU would see them."""

    def __init__(self, source: Path, cc: int, sms: int | None = None) -> None:
        self.source, self._torch = source, stand_ins.torch(cc, sms)
        self._modules: dict[Path, _Module] = {}
        self.failures: dict[str, str] = {}  # why each name that was needed has no value

    def module(self, path: Path) -> "_Module":
        if path not in self._modules:
            self._modules[path] = _Module(self, path)
        return self._modules[path]

    def import_(self, name: str, scope: Any = None, own: Any = None, wanted: Any = (), level: int = 0) -> Any:
        """In the place of `__import__`."""
        first, *rest = name.split(".")
        if first == "torch" and not level:
            return stand_ins.member(self._torch, rest if wanted else [])
        path = files.find_module(Path(scope["__file__"]), self.source, name if wanted else first, level)
        return self.module(path).lazy if path else builtins.__import__(name, scope, own, wanted, level)


class _Module:
    def __init__(self, loader: Loader, path: Path) -> None:
        self._loader, self._path = loader, path
        body = files.read_module(path).body if path.is_file() else []
        self._statements = [part for line in body if not _is_for_scripts(line) for part in _one_name_each(line)]
        self._binds = list(map(files.binds, self._statements))
        self._begun: set[int] = set()
        self.lazy = ModuleType(path.stem)
        self.names = vars(self.lazy)
        own_builtins = vars(builtins) | {"__import__": loader.import_}
        self.names |= {"__file__": str(path), "__builtins__": own_builtins, "__getattr__": self._look_up}

    def need(self, names: Iterable[str], before_line: float = math.inf) -> None:
        """Runs what binds these names, and what that reads, in the order of the file."""
        wanted, chosen = list(names), list[int]()
        for name in wanted:
            binding = [at for at, bound in enumerate(self._binds) if name in bound]
            binding = [at for at in binding if self._statements[at].lineno < before_line]
            for at in set(binding) - self._begun:
                self._begun.add(at)
                chosen.append(at)
                wanted += files.reads(self._statements[at]).difference(wanted)
            if not binding and not hasattr(builtins, name):
                self._take_from_stars(name)
        for at in sorted(chosen):
            try:
                self._run(self._statements[at])
            except (Exception, SystemExit) as error:  # it matters only if the kernel comes to use the name
                cause = f"{self._path.name}:{self._statements[at].lineno}: {type(error).__name__}: {error}"
                self._loader.failures |= dict.fromkeys(self._binds[at], cause)

    def value(self, expression: ast.expr, line: int) -> Any:
        self.need(files.reads(expression), line)
        self._run(ast.copy_location(ast.Assign([ast.Name("__value__", ast.Store())], expression), expression))
        return self.names.pop("__value__")

    def _run(self, statement: ast.stmt) -> None:
        module = ast.fix_missing_locations(ast.Module([statement], []))
        exec(compile(module, str(self._path), "exec"), self.names)  # noqa: S102 (Triton compiles function objects)

    def _take_from_stars(self, name: str) -> None:
        for star in self._statements:
            if isinstance(star, ast.ImportFrom) and star.names[0].name == "*":
                try:
                    self._run(ast.ImportFrom(star.module, [ast.alias(name)], star.level))
                except ImportError:
                    continue

    def _look_up(self, name: str) -> Any:
        if not name.startswith("__"):
            self.need([name])
            if name in self.names:
                return self.names[name]
            if self._path.stem == "__init__" and (inner := files.find_module(self._path, self._path, name, level=1)):
                return self._loader.module(inner).lazy
        raise AttributeError(f"{self._path.name} has no {name}")


def _is_for_scripts(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in files.reads(statement.test)


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    """So that a kernel gets one name of an import without the others, and no decorator that needs a GPU."""
    statement = copy.deepcopy(statement)
    for node in files.at_top_level(statement):
        if isinstance(node, ast.FunctionDef) and files.is_kernel(node):
            node.decorator_list = [one for one in node.decorator_list if files.called(one) in _KEPT_DECORATORS]
    if not isinstance(statement, files.Import):
        return [statement]
    parts: list[Any] = [copy.copy(statement) for _ in statement.names]
    for part, alias in zip(parts, statement.names, strict=True):
        part.names = [alias]
    return parts
