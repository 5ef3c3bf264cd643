"""A Python source as text: the names that its statements bind and read, and the user's modules that it imports."""

import ast
import functools
import tokenize
from collections.abc import Iterator
from pathlib import Path

from dse.compile.sources import read_source
from dse.errors import InputError

Import = ast.Import | ast.ImportFrom
Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def read_module(path: Path) -> ast.Module:
    read_source(path)  # refuses what is missing or too large
    try:
        with tokenize.open(path) as file:
            return _parsed(file.read())
    except (SyntaxError, ValueError, RecursionError) as error:
        line = f":{error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        raise InputError(f"{path.name}{line}: not Python: {getattr(error, 'msg', error)}") from None


_parsed = functools.lru_cache(maxsize=32)(ast.parse)


def called(node: ast.expr) -> str:
    """`jit` from `triton.jit`, and from `triton.jit(debug=True)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", "")


def is_kernel(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and "jit" in map(called, node.decorator_list)


def at_top_level(node: ast.AST) -> Iterator[ast.AST]:
    """A statement and all that it holds, but for the insides of functions and classes."""
    yield node
    if not isinstance(node, Scope | ast.Lambda | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from at_top_level(child)


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def binds(statement: ast.stmt) -> set[str]:
    """The names that it sets, and those whose lists or dictionaries it fills."""
    names = set()
    for node in at_top_level(statement):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                names.add(name)
            case ast.Subscript(ast.Name(name), _, ast.Store()):
                names.add(name)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend" | "update"))):
                names.add(name)
            case ast.alias():
                names.add(bound_by(node))
    return names


def reads(node: ast.AST) -> set[str]:
    """The names that it may look up in its module."""
    inner = set().union(*map(reads, ast.iter_child_nodes(node)))
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        return {node.id}
    if not isinstance(node, ast.FunctionDef | ast.Lambda):
        return inner
    body = node.body if isinstance(node.body, list) else []
    own = {name.id for line in body for name in ast.walk(line) if isinstance(name, ast.Name) and _is_set(name)}
    own |= {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}
    return (inner - own).union(reads(node.args), *map(reads, getattr(node, "decorator_list", ())))


def _is_set(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Store)


def find_module(importer: Path, source: Path, name: str | None, level: int = 0) -> Path | None:
    """The user's file or folder that an import names; None for an installed module."""
    parts = name.split(".") if name else []
    if level:
        folders = importer.parents[level - 1 : level]
    elif parts[0] == "triton":  # a folder of kernels often has that name
        return None
    else:
        folders = (source.parent, *(folder.parent for folder in source.parents if folder.name == parts[0]))
    for path in (folder.joinpath(*parts) for folder in folders):
        files = [path / "__init__.py", *[path.with_name(f"{path.name}.py")] * bool(parts)]
        if found := next((file for file in files if file.is_file()), None):
            return found
        if path.is_dir() and (level or len(parts) > 1):
            return path / "__init__.py"  # a package need not have one
    return None


def imported_files(source: Path) -> tuple[list[Path], list[Path]]:
    """The source and the user's modules that it leads to; and the folders above the packages that it names."""
    files, tops = [source], list[Path]()
    for file in files:
        nodes = (node for line in read_module(file).body for node in at_top_level(line) if isinstance(node, Import))
        for name, level in (named for node in nodes for named in _named_modules(node)):
            found = find_module(file, source, name, level)
            if found and found.is_file() and found not in files:
                files.append(found)
            if found and name and not level:
                tops += (folder.parent for folder in source.parents if folder.name == name.partition(".")[0])
    return files, list(dict.fromkeys(tops))


def _named_modules(node: Import) -> Iterator[tuple[str | None, int]]:
    if isinstance(node, ast.Import):
        yield from ((alias.name, 0) for alias in node.names)
    else:
        yield node.module, node.level
        yield from ((".".join(filter(None, (node.module, alias.name))), node.level) for alias in node.names)
