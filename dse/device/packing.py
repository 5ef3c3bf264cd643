"""A launch's arguments for a card, with the random numbers that the tracer draws for them."""

import itertools
import logging
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from dse.ptx import Module
from dse.ptx.lowering.program import Program, lower
from dse.spec.launch import Buffer, Launch, Pointer, TensorMap, Texture
from dse.trace.packing import Packed, Pointee, absent_variables, pack_parameters, pack_variable
from dse.trace.regions import Regions

_FIRST_SPARE_SEED = 1 << 14  # beyond the tracer's


class Arguments(NamedTuple):
    parameters: tuple[Packed, ...]
    variables: tuple[tuple[str, Buffer | Packed], ...]  # `__constant__` and `__device__`, by their mangled names
    buffers: tuple[Buffer, ...]  # those that have names


def pack(module: Module, entry: str, launch: Launch) -> Arguments:
    kernel = module.entries[entry]
    seeds, spare_seeds = {}, itertools.count(_FIRST_SPARE_SEED)
    with suppress(Exception):  # a card can time what the tracer cannot follow, whatever the cause
        seeds = Regions(_lowered(module, entry), launch).seeds

    def seeded(buffer: Buffer, name: str, offset: int = 0) -> Buffer:
        return replace(buffer, seed=seeds.get((name, offset)) or next(spare_seeds))

    def with_seeds(packed: Packed, name: str) -> Packed:
        def with_seed(to: Pointee, at: int) -> Pointee:
            if isinstance(to, Texture | TensorMap):
                return replace(to, buffer=seeded(to.buffer, name, at))
            return to if isinstance(to, Pointer) else seeded(to, name, at)

        return packed._replace(pointees=tuple((at, with_seed(to, at)) for at, to in packed.pointees))

    parameters = map(with_seeds, pack_parameters(kernel, launch), (parameter.name for parameter in kernel.parameters))
    variables = {name: one for name, one in module.variables.items() if one.space in ("const", "global")}
    for warning in absent_variables(variables, launch):
        _warn_once(f"{launch.variant.entry}: {warning}")
    given = ((name, pack_variable(variable, launch)[1]) for name, variable in variables.items())
    return Arguments(
        tuple(parameters),
        tuple(
            (name, seeded(value, name) if isinstance(value, Buffer) else with_seeds(value, name))
            for name, value in given
            if value is not None
        ),
        tuple(seeded(buffer, f"&{name}") for name, buffer in launch.buffers),
    )


@lru_cache(maxsize=16)
def _lowered(module: Module, entry: str) -> Program:
    return lower(module, module.entries[entry])


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("dse").warning(message)
