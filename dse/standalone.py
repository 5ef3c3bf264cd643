"""Functions that Numba compiles once, and that then run without it, since importing it is a third of a small command.

Such a function allocates nothing and returns nothing: it fills arrays that it is given. Its arguments are integers,
contiguous arrays and tuples of them. Other threads run meanwhile.
"""

import ctypes
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dse.cache import cache_folder, digest, write_atomically
from dse.jit import PRECOMPILED

Function = TypeVar("Function", bound=Callable[..., Any])

INLINE: Any = {"error_model": "numpy", "forceinline": True}
_ENTRY = "entry"
_RETURNED = (0, -2)  # Numba's statuses for a value and for None
_lock = threading.Lock()


class Unit:
    """Functions whose code and constants all come from `source_files`.

    `prepare` is called before the first is compiled, for whatever else they need of Numba.
    """

    def __init__(self, *source_files: str | Path, prepare: Callable[[], None] | None = None, interleave: int = 0):
        self._sources = digest(*(Path(file).read_bytes() for file in (__file__, *source_files)))
        self._prepare, self._interleave = prepare, interleave
        self._inlined: list[Callable[..., Any]] = []

    def inlined(self, function: Function) -> Function:
        self._inlined.append(function)
        return function

    def compiled(self, function: Callable[..., None]) -> Callable[..., None]:
        loaded: dict[str, tuple[Any, Callable[..., int]]] = {}

        @functools.wraps(function)
        def call(*arguments: Any) -> None:
            kinds = _kinds(arguments)
            with _lock:
                if kinds not in loaded:
                    loaded[kinds] = _load(self._object_code(function, kinds, arguments))
            # As Numba's functions call each other: a place for the result, one for an exception, then the arguments.
            result, exception = np.zeros((2, 1), np.int64)
            words = (result.ctypes.data, exception.ctypes.data, *_words(arguments))
            if loaded[kinds][1](*map(ctypes.c_int64, words)) not in _RETURNED:
                raise RuntimeError(f"{function.__name__} failed")

        return call

    def _object_code(self, function: Callable[..., None], kinds: str, arguments: tuple[Any, ...]) -> bytes:
        name = f"{function.__module__}.{function.__name__}-{digest(self._sources, kinds, *_processor().values())}.o"
        file, installed = cache_folder("numba") / name, PRECOMPILED / name
        if not file.exists() and installed.exists():
            write_atomically(file, installed.read_bytes())
        elif not file.exists():
            write_atomically(file, target_machine().emit_object(self.module(function, *arguments)))
        return file.read_bytes()

    def module(self, function: Callable[..., None], *arguments: Any) -> Any:
        """LLVM's, optimised, for arguments like these."""
        import numba
        from llvmlite import binding
        from numba.extending import register_jitable

        if self._prepare:
            self._prepare()
            self._prepare = None
        while self._inlined:
            register_jitable(**INLINE)(self._inlined.pop())
        options: Any = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        signature = tuple(map(numba.typeof, arguments))
        binding.set_option("", f"-force-vector-interleave={self._interleave}")
        try:
            result: Any = numba.njit(signature, **options)(function).overloads[signature]
        finally:
            binding.set_option("", "-force-vector-interleave=0")
        module = binding.parse_assembly(result.library.get_llvm_str())
        module.get_function(result.fndesc.mangled_name).name = _ENTRY
        called = (each.name for each in module.functions if each.is_declaration and not each.name.startswith("llvm."))
        if needed := [name for name in called if not hasattr(ctypes.CDLL(None), name)]:
            raise TypeError(f"{function.__name__} cannot run without Numba: it calls {needed[0]}")
        return module


def _kinds(argument: Any) -> str:
    if isinstance(argument, tuple):
        return f"({','.join(map(_kinds, argument))})"
    if isinstance(argument, np.ndarray) and argument.flags.c_contiguous:
        return f"{argument.dtype.str}[{argument.ndim}]"
    if type(argument) is int:
        return "int"
    raise TypeError(f"neither an int nor a contiguous array: {argument!r}")


def _words(argument: Any) -> Iterator[int]:
    if isinstance(argument, tuple):
        for item in argument:
            yield from _words(item)
    elif isinstance(argument, np.ndarray):  # with no owner and no Python object
        yield from (0, 0, argument.size, argument.itemsize, argument.ctypes.data, *argument.shape, *argument.strides)
    else:
        yield argument


@functools.cache
def _processor() -> dict[str, str]:
    from llvmlite import binding

    return {"cpu": binding.get_host_cpu_name(), "features": binding.get_host_cpu_features().flatten()}


def target_machine() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_default_triple().create_target_machine(**_processor(), opt=3, jit=True)


def _load(code: bytes) -> tuple[Any, Callable[..., int]]:
    """The function, after the engine that owns its memory."""
    from llvmlite import binding

    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, ctypes.CFUNCTYPE(ctypes.c_int32)(engine.get_function_address(_ENTRY))
