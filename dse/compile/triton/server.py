"""The process that holds Triton. It answers requests, which are lines of JSON, until its input ends.

The calls into Triton are private ones, which is why its version is pinned.
"""

import ast
import functools
import gc
import itertools
import json
import math
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton._C.libtriton import ir, llvm
from triton.compiler import ASTSource, CompilationError, make_backend
from triton.runtime.autotuner import Heuristics
from triton.runtime.jit import JITFunction, create_function_from_signature
from triton.tools.tensor_descriptor import TensorDescriptor

from dse.cache import digest
from dse.compile import toolchain
from dse.compile.triton import files, libdevice, stand_ins
from dse.compile.triton.client import OPTIONS
from dse.compile.triton.loader import Loader
from dse.errors import CompileError, InputError
from dse.spec.suggest import unknown

_LIBRARY = str(Path(triton.__file__).parent)
_FILE = re.compile(r'^(\s*\.file\s+(\d+)\s+)"(.*)".*', re.MULTILINE)
_LOCATION = re.compile(r"^\s*\.loc\s+(\d+) .*//(.*)", re.MULTILINE)
_SHARE_A_CONTEXT = 64  # kernels. It keeps the layouts that they have in common, and frees nothing.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000  # about those of a kernel
_TRANSLATIONS = itertools.count()


def serve() -> None:
    gc.freeze()  # the imports
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    llvm.link_extern_libs = libdevice.link
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever Triton or the user's code prints is no answer
    for line in sys.stdin:
        request = json.loads(line)
        triton.runtime.driver.set_active(stand_ins.Driver(request["cc"]))
        try:
            answer = (_evaluate if request["task"] == "evaluate" else _compile)(request)
        except (InputError, CompileError) as error:
            answer = {"bad input" if isinstance(error, InputError) else "failure": str(error)}
        print(json.dumps(answer), file=answers, flush=True)


@functools.lru_cache(maxsize=16)
def _loader(source: str, _contents: str, cc: int) -> Loader:
    return Loader(Path(source), cc)


def _kernel(loader: Loader, entry: str) -> tuple[JITFunction, dict[str, Any]]:
    """With its heuristics, in the order in which they apply."""
    module, name = loader.module(loader.source), loader.source.name
    module.need([entry])
    if entry not in module.names:
        defined = [node.name for node in ast.walk(files.read_module(loader.source)) if files.is_kernel(node)]  # type: ignore[attr-defined]
        raise InputError(loader.failures.get(entry) or f"{name}: {unknown('kernel', entry, defined)}")
    function, heuristics = module.names[entry], dict[str, Any]()
    while not isinstance(function, JITFunction):
        heuristics |= function.values if isinstance(function, Heuristics) else {}
        if (function := getattr(function, "fn", None)) is None:
            raise InputError(f"{name}: {entry} is no Triton kernel; `entry` names a function under @triton.jit")
    return function, heuristics


def _evaluate(request: dict[str, Any]) -> dict[str, Any]:
    """An expression as a line of the file would see it, such as an autotuner's configurations."""
    loader = Loader(Path(request["source"]), request["cc"], request["sms"])

    def plain(value: Any) -> Any:
        if isinstance(value, triton.Config):
            return value.all_kwargs()
        return (
            f"tl.{value.codegen_name()}" if isinstance(value, tl.dtype) else getattr(value, "value", None) or [*value]
        )

    try:
        expression = ast.parse(request["text"], mode="eval").body
        value = loader.module(loader.source).value(expression, request["line"])
        return {"value": json.loads(json.dumps(value, default=plain))}
    except Exception as error:
        raise CompileError(_cause(error, loader)) from None


def _compile(request: dict[str, Any]) -> dict[str, Any]:
    loader = _loader(request["source"], request["files"], request["cc"])
    function, heuristics = _kernel(loader, request["entry"])
    given = _bound(function, heuristics, request, f"{loader.source.name}: {request['entry']}")
    backend = make_backend(triton.runtime.driver.active.get_current_target())
    try:
        binder = create_function_from_signature(function.signature, function.params, backend)
        values, specialisation, options = binder(**given)
        options, signature, constants, attributes = function._pack_args(backend, given, values, specialisation, options)
        source = _source_class(function)(function, signature, constants, attributes)
        # Launches that Triton would not tell apart share their code.
        same = repr((request["entry"], request["cc"], specialisation, [given.get(name) for name in OPTIONS]))
        origin, folder = digest(request["files"], request["version"]), loader.source.parent
        key = digest(origin, same)
        code = toolchain.remembered("triton", key, lambda: _translate(source, backend, options, folder, origin))
    except OSError:
        raise
    except Exception as error:
        raise CompileError(_cause(error, loader)) from None
    maps = iter(code["tensordesc_meta"] or ())
    parameters = [(name, one) for name, kind in signature.items() for one in _parameters(values[name], kind, maps)]
    return {"code": key, "parameters": parameters}


def _source_class(function: JITFunction) -> Any:
    return sys.modules[type(function).__module__].GluonASTSource if function.is_gluon() else ASTSource


def _bound(function: JITFunction, heuristics: dict[str, Any], request: dict[str, Any], place: str) -> dict[str, Any]:
    """Every argument and option by its name."""
    given = {name: _constant(text) for name, text in request["defines"]}
    known = [*function.arg_names, *OPTIONS]
    if strange := [name for name in given if name not in known]:
        raise InputError(f"{place}: defines: {unknown('argument', strange[0], known)}; other axes go under `params`")
    left = [one for one in function.params if one.name not in given and one.name not in heuristics]
    names = [one.name for one in left if not one.is_constexpr]
    required = sum(not one.is_constexpr and not one.has_default for one in left)
    if not required <= len(request["args"]) <= len(names):
        raise InputError(
            f"{place} takes {len(names)} arguments ({', '.join(names)}), but args has {len(request['args'])}"
        )
    if missing := [one.name for one in left if one.is_constexpr and not one.has_default]:
        raise InputError(f"{place} needs {', '.join(missing)} under `defines`")
    given |= zip(names, map(_argument, request["args"]), strict=False)
    for name in (name for name in heuristics if name not in given):
        try:
            given[name] = heuristics[name]({one.name: one.default for one in left if one.has_default} | given)
        except Exception as error:
            raise InputError(f"{place}: the heuristic for {name} fails ({error!r}); give it under `defines`") from None
    return given


def _constant(text: str) -> Any:
    if text.startswith("tl.") and isinstance(dtype := getattr(tl, text[3:], None), tl.dtype):
        return dtype
    try:
        return None if text == "None" else json.loads(text)
    except ValueError:
        return {"True": True, "False": False}.get(text, text)


def _argument(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(map(_argument, data))
    if not isinstance(data, dict):
        return data
    tensor = stand_ins.Tensor(data["number"], data["type"], data["count"], data.get("offset_bytes", 0))
    if "box" not in data:
        return tensor
    shape = data["shape"]
    try:
        return TensorDescriptor(tensor, shape, [math.prod(shape[at + 1 :]) for at in range(len(shape))], data["box"])
    except (AssertionError, ValueError) as error:
        raise CompileError(f"tensor_map: {error}") from None


def _parameters(value: Any, kind: Any, maps: Iterator[dict[str, Any]]) -> Iterator[Any]:
    """What Triton's launcher passes for an argument."""
    if isinstance(kind, tuple):
        for one, its_kind in zip(value, kind, strict=True):
            yield from _parameters(one, its_kind, maps)
    elif isinstance(value, TensorDescriptor):
        if layout := next(maps, None):
            yield {"number": value.base.number, "box": layout["block_size"], "swizzle": layout["swizzle"]}
        else:  # before Hopper it is a pointer, and says whether to pad with NaN
            yield from ({"number": value.base.number}, *value.shape, *value.strides, 0)
        yield from (*value.shape, *value.strides)
    elif kind != "constexpr":
        yield {"number": value.number} if isinstance(value, stand_ins.Tensor) else value


def _translate(source: ASTSource, backend: Any, options: Any, folder: Path, origin: str) -> dict[str, Any]:
    """`triton.compile` up to the PTX, without the files that it writes on the way."""
    context, stages = _context(next(_TRANSLATIONS) // _SHARE_A_CONTEXT), dict[str, Any]()
    backend.load_dialects(context)
    # Without `debug` nothing reads the checks for overflow, and the first pass would take them out again.
    options = replace(options, sanitize_overflow=options.sanitize_overflow and options.debug)
    backend.add_stages(stages, options, source.language)
    metadata = {"target": backend.target, **vars(options)}
    codegen = backend.get_codegen_implementation(options)
    module = source.make_ir(backend.target, options, codegen, backend.get_module_map(), context)
    for stage in list(stages.values())[: list(stages).index("llir")]:
        module = stage(module, metadata)

    def lowered() -> dict[str, Any]:
        ptx = stages["ptx"](stages["llir"](module, metadata), metadata)
        kept = "name num_warps num_ctas shared global_scratch_size tensordesc_meta enable_fp_fusion"
        return {name: metadata.get(name) for name in kept.split()} | {"ptx": _in_users_terms(ptx, folder)}

    # The stages have had their effect by now. In many kernels that is none, and the slow part is still to come.
    key = digest(origin, repr(replace(options, num_stages=0)), str(module))
    return toolchain.remembered("triton", key, lowered)


@functools.lru_cache(maxsize=1)
def _context(_generation: int) -> Any:
    context = ir.context()
    ir.load_dialects(context)
    return context


def _in_users_terms(ptx: str, folder: Path) -> str:
    """The same wherever the source lies. Code from Triton's own library belongs to the line that called it."""
    paths = {number: path for _, number, path in _FILE.findall(ptx)}
    own = {Path(path).name: number for number, path in paths.items() if not path.startswith(_LIBRARY)}

    def located(found: re.Match[str]) -> str:
        callers = (call for call in re.findall(r"([^\s\[]+):(\d+):(\d+)", found[2]) if call[0] in own)
        file, line, column = next(callers, ("", 0, 0))
        return f"\t.loc {own.get(file, found[1])} {line} {column}"

    def named(found: re.Match[str]) -> str:
        path = Path(found[3]).name if found[3].startswith(_LIBRARY) else os.path.relpath(found[3], folder)
        return f'{found[1]}"{path}"'

    code = re.sub(r"^\s*\.section\s+\.debug_\w+\s*\{[^}]*\}", "", ptx, flags=re.MULTILINE)
    return _FILE.sub(named, _LOCATION.sub(located, code))


def _cause(error: BaseException, loader: Loader) -> str:
    """One line. Triton nests an error in one for each call that led to it."""
    places = []
    while isinstance(error, CompilationError):
        lines = (error.src or "").splitlines()
        if 0 < getattr(error.node, "lineno", 0) <= len(lines):
            places.append(f" in `{lines[error.node.lineno - 1].strip()}`")
        if not error.__cause__:
            break
        error = error.__cause__
    message = error.error_message if isinstance(error, CompilationError) else error
    text = " ".join(str(message or "").split())[:300] or type(error).__name__
    undefined = (cause for name, cause in loader.failures.items() if re.search(rf"\b{name}'? is not defined", text))
    return text + ",".join(dict.fromkeys(places[-1:] + places[:1])) + "".join(f" ({cause})" for cause in undefined)


if __name__ == "__main__":
    serve()
