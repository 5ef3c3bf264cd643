"""What the vector loops stand on: the model's equations under Numba, and tiles of GPUs in the processor's L1."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import dse.model
from dse.model import ops
from dse.standalone import INLINE, Unit

TILE = 256  # GPUs whose speeds stay in the processor's L1 while every launch passes over them

_readers: dict[Callable[..., Any], tuple[Any, int]] = {}
_buffers: dict[Callable[..., Any], int] = {}


def reader(record: Any, stride: int) -> Callable[[np.ndarray, int], Any]:
    """Makes `read(array, start)`, which fills `record` from every `stride`-th number of a float32 array."""

    def read(array: np.ndarray, start: int) -> Any:
        return record(*array[start::stride][: len(record._fields)])

    _readers[read] = record, stride
    return read


def buffer(rows: int) -> Callable[[], np.ndarray]:
    """Makes a function that gives room for so many numbers of each GPU in a tile. It lies on its caller's stack."""

    def allot() -> np.ndarray:
        return np.empty(rows * TILE, np.float32)

    _buffers[allot] = rows * TILE
    return allot


def _teach_numba() -> None:
    from numba import types
    from numba.core import cgutils
    from numba.core.typing.templates import infer_global, make_concrete_template
    from numba.extending import lower_builtin, overload, register_jitable
    from numba.np.arrayobj import populate_array

    def define(function: Callable[..., Any], signature: Any, generate: Callable[..., Any]) -> None:
        template = make_concrete_template(function.__name__, function, [signature])
        infer_global(function, types.Function(template))
        lower_builtin(function, *signature.args)(generate)

    floats = types.float32[::1]

    def define_reader(function: Callable[..., Any], record: Any, stride: int) -> None:
        result = types.NamedUniTuple(types.float32, len(record._fields), record)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            first = builder.gep(context.make_array(floats)(context, builder, arguments[0]).data, [arguments[1]])
            fields = [builder.load(cgutils.gep(builder, first, at * stride)) for at in range(result.count)]
            return context.make_tuple(builder, result, fields)

        define(function, result(floats, types.intp), generate)

    def define_buffer(function: Callable[..., Any], size: int) -> None:
        def generate(context: Any, builder: Any, *_: Any) -> Any:
            data = cgutils.alloca_once(builder, context.get_data_type(types.float32), size)
            data.align = 64
            length, step = (context.get_constant(types.intp, number) for number in (size, 4))
            array = context.make_array(floats)(context, builder)
            return populate_array(array, data, [length], [step], step, meminfo=None)._getvalue()

        define(function, floats(), generate)

    for function, (record, stride) in _readers.items():
        define_reader(function, record, stride)
    for function, size in _buffers.items():
        define_buffer(function, size)
    overload(ops.where, jit_options=INLINE)(lambda condition, a, b: lambda condition, a, b: a if condition else b)
    overload(ops.minimum, jit_options=INLINE)(lambda a, b: lambda a, b: a if a < b else b)
    overload(ops.maximum, jit_options=INLINE)(lambda a, b: lambda a, b: a if a > b else b)
    for equation in ops.EQUATIONS:
        register_jitable(**INLINE)(equation)


_LOOPS = (Path(__file__).with_name(name) for name in ("loop.py", "energy_loop.py"))
_SOURCES = Path(__file__), *_LOOPS, *sorted(Path(dse.model.__file__).parent.glob("*.py"))
# A point is one long chain of roots and divisions, so four vectors take turns.
unit = Unit(*_SOURCES, prepare=_teach_numba, interleave=4)


@unit.inlined
def load_tile(tile: np.ndarray, speeds: np.ndarray, start: int, count: int) -> None:
    # Fixed distances between the fields let the compiler see that the loops' stores cannot touch them.
    for field in range(len(speeds)):
        source, target = speeds[field, start:], tile[field * TILE :]
        for gpu in range(count):
            target[gpu] = source[gpu]
