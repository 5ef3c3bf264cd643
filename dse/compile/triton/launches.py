"""A launch of a Triton kernel as the launch of PTX that Triton would make of it."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from dse.compile import targets, toolchain
from dse.compile.assemble import Assembly
from dse.compile.triton import client
from dse.compile.variants import Compiled
from dse.errors import InputError, UnsupportedError
from dse.ptx.tensor_maps import SWIZZLE_BYTES
from dse.spec.launch import NOTHING, Argument, Buffer, Launch, Pointer, Scalar, Struct, TensorMap
from dse.workload.record import WARP_THREADS

OLDEST_CC = 50
_TARGETS = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 120, 121)  # of Triton's own ptxas
_THOR = 110  # which that knows only under an older name

Pointee = Buffer | TensorMap | Pointer


class Specialised(NamedTuple):
    launch: Launch  # with the block, the shared memory and the parameters of the PTX
    compiled: Compiled
    assembly: Assembly
    names: tuple[str, ...]  # of the arguments that the parameters come from


def specialise(launch: Launch, cc: int) -> Specialised:
    """Raises CompileError or UnsupportedError for this launch alone, and InputError for a fault in the sweep."""
    if cc < OLDEST_CC or cc == _THOR:
        raise UnsupportedError(f"Triton {client.VERSION} does not compile for {targets.spelled(cc)}")
    variant, target, pointees = launch.variant, targets.at_or_below(cc, _TARGETS), list[Pointee]()
    defines = dict(variant.defines) | ({"maxnreg": str(variant.max_registers)} if variant.max_registers else {})
    args = [_described(argument, launch, pointees) for argument in launch.args]
    request: dict[str, Any] = {"task": "compile", "entry": variant.entry, "defines": [*defines.items()], "args": args}
    answer = client.ask(variant.source, target, **request)
    code = toolchain.recall("triton", answer["code"]) or toolchain.recall(
        "triton", client.ask(variant.source, target, afresh=True, **request)["code"]
    )

    ctas = code["num_ctas"]
    grid = launch.grid[0] * ctas, *launch.grid[1:]
    scratch_bytes = math.prod(grid) * (code["global_scratch_size"] or 0)  # for descriptors that the kernel makes
    hidden = Buffer("u8", scratch_bytes, fill="0") if scratch_bytes > 0 else Scalar(0), Scalar(0)
    own = replace(
        launch,
        grid=grid,
        block=(WARP_THREADS * code["num_warps"], 1, 1),
        cluster=(ctas, 1, 1),
        dynamic_shared=code["shared"],
        args=(*(_parameter(one, pointees) for _, one in answer["parameters"]), *hidden),
    )
    compiled = Compiled(code["ptx"], code["name"], f"Triton {client.VERSION} for sm_{target}", ())
    flags = () if code["enable_fp_fusion"] else ("--fmad=false",)
    names = (*(name for name, _ in answer["parameters"]), "of scratch memory", "for the profiler")
    return Specialised(own, compiled, assembly_for(code["ptx"], target, flags), names)


def assembly_for(ptx: str, target: int, flags: tuple[str, ...]) -> Assembly:
    """By Triton's own ptxas, since registers change with its version."""
    ptxas = "triton ptxas" if target < targets.FIRST_BLACKWELL else "triton new ptxas"
    return Assembly(ptx, target, flags, as_written=True, ptxas=ptxas)


def _described(argument: Argument, launch: Launch, pointees: list[Pointee]) -> Any:
    """As JSON. Buffers are numbered as they turn up."""
    match argument:
        case _ if argument == NOTHING:
            return None
        case Scalar(value, "u8"):  # as `bool(x)` gives it
            return bool(value)
        case Scalar(value, type):
            return float(value) if type and "f" in type else value
        case Struct(fields):
            return [_described(field, launch, pointees) for field in fields]
        case Buffer(type, count):
            pointees.append(argument)
            return {"number": len(pointees) - 1, "type": type, "count": count}
        case Pointer(place, offset_bytes):
            described = _described(launch.buffers[place][1], launch, pointees) | {"offset_bytes": offset_bytes}
            pointees[-1] = argument
            return described
        case TensorMap(buffer, shape, box):
            described = _described(buffer, launch, pointees) | {"shape": shape, "box": box}
            pointees[-1] = argument
            return described
    raise InputError("a Triton kernel takes no texture")


def _parameter(data: Any, pointees: list[Pointee]) -> Argument:
    if not isinstance(data, dict):
        return Scalar(int(data) if isinstance(data, bool) else data)
    pointee = pointees[data["number"]]
    if not isinstance(pointee, TensorMap):
        return pointee
    if "box" not in data:
        return pointee.buffer
    return replace(pointee, box=tuple(data["box"]), swizzle_bytes=SWIZZLE_BYTES[data["swizzle"]])
