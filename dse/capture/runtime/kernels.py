"""Registering code, asking about it, and launching it."""

import math
import struct
from typing import NamedTuple

from dse.arch.gpu import select
from dse.capture.card import Launch
from dse.capture.code import Code, Function, images_at
from dse.capture.memory import Allocation
from dse.capture.order import Stream
from dse.capture.runtime.device import asked
from dse.capture.runtime.process import CudaError, Process, Task, answers, signed
from dse.errors import DseError
from dse.model.occupancy import KIB, MAX_STATIC_SHARED_BYTES, Limits, residency
from dse.workload.record import DEFAULT, Shape

Extent = tuple[int, ...]


class Symbol(NamedTuple):
    code: Code
    name: str


@answers("__cudaRegisterFatBinary")
def register_code(process: Process, wrapper: int) -> int:
    card = process.card
    return process.new(0, Code(images_at(process.caller, wrapper), card.gpu.cc_number, card.memory))


@answers("__cudaRegisterFunction")
def register_function(process: Process, code: int, host: int, _: int, name: int) -> None:
    process.things.setdefault(host, Function(process.get(code, Code), process.caller.text(name)))


@answers("__cudaRegisterVar")
def register_variable(process: Process, code: int, host: int, _: int, name: int) -> None:
    process.things[host] = Symbol(process.get(code, Code), process.caller.text(name))


@answers("__cudaRegisterManagedVar")
def register_managed(process: Process, code: int, out: int, _: int, name: int) -> None:
    symbol = Symbol(process.get(code, Code), process.caller.text(name))
    allocation = symbol.code.variables[symbol.name]
    allocation.host_sees = True
    process.card.demand.hand_over(allocation)
    process.things[allocation.address] = symbol
    process.caller.set(out, allocation.address)


def variable_at(process: Process, host: int) -> Allocation:
    symbol = process.things.get(host)
    if not isinstance(symbol, Symbol):
        raise CudaError("InvalidSymbol")
    if symbol.name not in symbol.code.variables:  # no kernel uses it, so the compiler left it out
        symbol.code.variables[symbol.name] = process.card.memory.allocate(64 * KIB)
    return symbol.code.variables[symbol.name]


@answers("cudaGetSymbolAddress")
def symbol_address(process: Process, out: int, host: int) -> None:
    process.caller.set(out, variable_at(process, host).address)


@answers("cudaGetSymbolSize")
def symbol_size(process: Process, out: int, host: int) -> None:
    process.caller.set(out, variable_at(process, host).bytes)


def _function(process: Process, host: int) -> Function:
    if not isinstance(function := process.things.get(host), Function):
        process.card.faults["unknown"] = "a call named a kernel that its process had not registered, as after a fork"
        raise CudaError("InvalidDeviceFunction")
    if function.entry not in function.code.module.functions:
        raise DseError(f"{function.name} was compiled outside the capture; let the command build it afresh")
    return function


def _active_blocks(process: Process, function: Function, threads: int, dynamic_shared: int) -> int:
    used, carveout = function.resources, DEFAULT if function.carveout is None else function.carveout
    shape = Shape(1, threads, used.registers, used.static_shared, dynamic_shared, max(1, used.barriers), carveout)
    return int(residency(shape, select(Limits, asked(process).values)).active_blocks)


@answers("cudaOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def occupancy(process: Process, out: int, host: int, threads: int, dynamic_shared: int) -> None:
    process.caller.set(out, _active_blocks(process, _function(process, host), threads, dynamic_shared), 4)


@answers("cudaFuncGetAttributes")
def get_attributes(process: Process, out: int, host: int) -> None:
    function = _function(process, host)
    used, bound = function.resources, math.prod(function.bounds.get("maxntid", [1024]))
    most = next((size for size in range(1024, 0, -32) if _active_blocks(process, function, size, 0)), 0)
    members = {
        "sharedSizeBytes": used.static_shared,
        "localSizeBytes": used.stack_bytes,
        "numRegs": used.registers,
        "maxThreadsPerBlock": min(most, bound),
        "ptxVersion": function.code.images[0].cc,
        "binaryVersion": function.code.cc,
        "maxDynamicSharedSizeBytes": function.most_dynamic_shared or MAX_STATIC_SHARED_BYTES - used.static_shared,
        "preferredShmemCarveout": -1 if function.carveout is None else function.carveout,
    }
    process.caller.write(out, process.toolkit.packed("cudaFuncAttributes", members))


@answers("cudaFuncSetAttribute")
def set_attribute(process: Process, host: int, attribute: int, value: int) -> None:
    function, names = _function(process, host), process.toolkit.constants
    if attribute == names["cudaFuncAttributeMaxDynamicSharedMemorySize"]:
        if value > asked(process).values["shared_per_block_kib"] * KIB:
            raise CudaError("InvalidValue")
        function.most_dynamic_shared = value
    elif attribute == names["cudaFuncAttributePreferredSharedMemoryCarveout"]:
        function.carveout = value if 0 <= signed(value) <= 100 else None


def launching(
    process: Process,
    host: int,
    grid: Extent,
    block: Extent,
    args: int,
    shared: int,
    cooperative: bool = False,
    cluster: Extent = (),
) -> Task:
    function, card = _function(process, host), process.card
    if not math.prod(grid + block):
        raise CudaError("InvalidValue")
    parameters = process.caller.gather(args, function.effects.places, function.effects.bytes)
    launch = Launch(function, (*grid, *block, shared), parameters, cooperative, cluster)
    card.was_asked = card.was_asked or function.code.tells_cards_apart
    if refusal := card.refusal(launch):
        card.launch(launch, card.order.default, refusal)
        raise CudaError("InvalidValue")

    def task(stream: Stream) -> None:
        if not process.has_launched:
            for address, twin in process.twins.items():
                process.caller.copy(twin, twin._replace(address=address))
        process.has_launched = True
        card.launch(launch, stream)

    return task


@answers("__cudaLaunchKernel cudaLaunchKernel")
def launch(process: Process, host: int, grid: Extent, block: Extent, args: int, shared: int, stream: int) -> None:
    process.submit(stream, launching(process, host, grid, block, args, shared))


@answers("cudaLaunchCooperativeKernel")
def launch_together(
    process: Process, host: int, grid: Extent, block: Extent, args: int, shared: int, stream: int
) -> None:
    places = (
        _active_blocks(process, _function(process, host), math.prod(block), shared) * process.card.gpu.values["sms"]
    )
    if math.prod(grid) > places:
        process.card.faults["cooperative"] = (
            f"a cooperative launch failed, since the card holds only {places:.0f} of its blocks"
        )
        raise CudaError("CooperativeLaunchTooLarge")
    process.submit(stream, launching(process, host, grid, block, args, shared, cooperative=True))


@answers("cudaLaunchKernelExC")
def launch_with_attributes(process: Process, config_at: int, host: int, args: int) -> None:
    config, names = process.struct_at("cudaLaunchConfig_st", config_at), process.toolkit.constants
    step = process.toolkit.size("cudaLaunchAttribute_st")
    listed = (
        process.struct_at("cudaLaunchAttribute_st", config["attrs"] + at * step) for at in range(config["numAttrs"])
    )
    attributes = {one["id"]: one for one in listed}
    given = attributes.get(names["cudaLaunchAttributeClusterDimension"])
    cluster = struct.unpack("3I", given["val.clusterDim"]) if given else ()
    grid, block = (struct.unpack("3I", config[name]) for name in ("gridDim", "blockDim"))
    what = host, grid, block, args, config["dynamicSmemBytes"]
    if attributes.get(names["cudaLaunchAttributeCooperative"], {}).get("val.cooperative"):
        launch_together(process, *what, config["stream"])
    else:
        process.submit(config["stream"], launching(process, *what, cluster=cluster * (math.prod(cluster) > 1)))
