"""From a Python file with Triton kernels to the kernels of a first sweep file."""

import ast
import logging
import math
from pathlib import Path
from typing import Any

from dse.compile.triton import client, files
from dse.compile.triton.launches import specialise
from dse.errors import CompileError, InputError
from dse.formats.draft import KernelDraft, Noted, bare, relative
from dse.formats.triton_arguments import Arguments
from dse.spec.space import spaces
from dse.spec.sweep import Sweep

TRITON_GPUS = ("a100-sxm-80gb", "rtx-4090", "h100-sxm", "b200")
_CC, _SMS = 90, 132  # of the GPU whose configurations are taken, where a file chooses them by the GPU
_GUESS = "CHECK: a guess"
_OPTIONS_UNSET = {"num_ctas": 1}


def triton_drafts(source: Path, folder: Path) -> list[KernelDraft]:
    """`folder` is where the sweep file will be."""
    module = files.read_module(source)
    functions: list[Any] = [node for line in module.body for node in files.at_top_level(line) if files.is_kernel(node)]
    helpers = {files.called(node) for one in functions for node in ast.walk(one) if isinstance(node, ast.Call)}
    helpers |= {node.id for one in functions for node in ast.walk(one) if isinstance(node, ast.Name)}
    kernels = [one for one in functions if _launch_of(module, one.name) or one.name not in helpers]
    if not kernels:
        raise InputError("it has no kernel; `dse init` looks for functions under @triton.jit")
    drafts = []
    for kernel in kernels:
        keys = {"source": relative(source, folder), "entry": kernel.name, **_keys(source, module, kernel)}
        drafts.append(KernelDraft(kernel.name, f"{kernel.name}, a Triton kernel.", keys))
        _warn_if_broken(drafts[-1], folder)
    return drafts


def _launch_of(module: ast.Module, name: str) -> tuple[ast.Call, ast.AST] | None:
    """The first `name[grid](...)`, and the function or the module that it lies in."""
    for scope in (*(node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)), module):
        for node in ast.walk(scope):
            if (
                isinstance(node, ast.Call)
                and isinstance(node.func, ast.Subscript)
                and files.called(node.func.value) == name
            ):
                return node, scope
    return None


def _decorator_argument(kernel: ast.FunctionDef, decorator: str, position: int, name: str) -> ast.expr | None:
    for call in kernel.decorator_list:
        if isinstance(call, ast.Call) and files.called(call) == decorator:
            given = [*call.args[position : position + 1], *(word.value for word in call.keywords if word.arg == name)]
            return next(iter(given), None)
    return None


def _evaluated(source: Path, kernel: ast.FunctionDef, expression: ast.expr | None) -> Any:
    """An empty list if it is absent, or cannot be worked out without a GPU."""
    if expression is None:
        return []
    try:
        return client.ask(source, _CC, task="evaluate", text=ast.unparse(expression), line=expression.lineno, sms=_SMS)[
            "value"
        ]
    except CompileError as error:
        what = f"{source.name}:{expression.lineno}: `{ast.unparse(expression)[:60]}` of {kernel.name}"
        logging.getLogger("dse").warning(f"{what} is left out: {error}")
        return []


def _keys(source: Path, module: ast.Module, kernel: ast.FunctionDef) -> dict[str, Any]:
    configurations = _evaluated(source, kernel, _decorator_argument(kernel, "autotune", 0, "configs"))
    key = _evaluated(source, kernel, _decorator_argument(kernel, "autotune", 1, "key"))
    rules = _decorator_argument(kernel, "heuristics", 0, "values")
    followed = _evaluated(source, kernel, rules and ast.copy_location(ast.List([ast.Starred(rules)]), rules))
    tuned = _tuned(configurations)
    tuned_names = [name.strip() for names in tuned for name in names.split(",")]
    arguments = Arguments(kernel, module, _launch_of(module, kernel.name), tuned_names, followed, rules)
    grid, args = arguments.grid(), arguments.listed()
    defines = tuned | arguments.constants()
    if not tuned and "num_warps" not in defines:
        defines["num_warps"] = [2, 4, 8]
    sizes = {name: Noted(value, _GUESS) for name, value in arguments.sizes().items()}
    fixed = [name for name, value in defines.items() if name not in tuned and not isinstance(bare(value), list | dict)]
    problem = [name for name in (*sizes, *fixed) if name in key or (name in sizes and not key)]
    note = "the autotuner's key" if key else "launches that agree on these do the same work"
    return {"defines": defines, "params": sizes, "problem": Noted(problem, note), "grid": grid, "args": args}


def _tuned(configurations: list[dict[str, Any]]) -> dict[str, Any]:
    """Axes of their own if the configurations are a whole product, and else one axis of tuples."""
    if not configurations:
        return {}
    names = list(dict.fromkeys(name for one in configurations for name in one))
    rows = list(dict.fromkeys(tuple(_written(one.get(name)) for name in names) for one in configurations))
    values = {name: list(dict.fromkeys(row[at] for row in rows)) for at, name in enumerate(names)}
    varied = [name for name in names if len(values[name]) > 1]
    axes = {name: own[0] for name, own in values.items() if name not in varied and own != [_OPTIONS_UNSET.get(name)]}
    if math.prod(len(values[name]) for name in varied) == len(rows):
        return {name: values[name] for name in varied} | axes
    return {", ".join(varied): [[row[names.index(name)] for name in varied] for row in rows]} | axes


def _written(value: Any) -> Any:
    return value if isinstance(value, bool | int | float | str) else str(value)


def _warn_if_broken(draft: KernelDraft, folder: Path) -> None:
    """The file is still worth having."""
    try:
        data = {"arch": TRITON_GPUS[:1], "kernels": {draft.name: bare(draft.given())}}
        space = spaces(Sweep.from_data(data, folder, "its sweep"))[draft.name]
        specialise(space.steps(space.row(0), {"sms": _SMS})[0].launch, _CC)
    except (CompileError, InputError) as error:
        logging.getLogger("dse").warning(f"{draft.name} does not compile yet: {error}")
