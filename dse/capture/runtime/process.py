"""One process of the program: its handles, and the way from a call to the function that answers it."""

import itertools
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from dse.capture.caller import Caller, Rows
from dse.capture.card import Card
from dse.capture.memory import Allocation
from dse.capture.order import Clock, Stream
from dse.capture.toolkit import toolkit
from dse.errors import DseError

Handler = TypeVar("Handler", bound=Callable[..., Any])
Thing = TypeVar("Thing")
Task = Callable[[Stream], None]

HANDLERS: dict[str, Callable[..., Any]] = {}
_PER_THREAD_STREAM = 2
_handles = itertools.count(0x1000, 0x10)


class CudaError(Exception):
    """Its text is what follows `cudaError` in the name of the call's result."""


def answers(names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


def signed(value: int) -> int:
    return value - (value >> 31 << 32)


@dataclass(eq=False)
class Node:
    task: Task | None
    needs: list["Node"]


@dataclass(eq=False)
class Graph:
    nodes: list[Node] = field(default_factory=list)


class Process:
    def __init__(self, caller: Caller, card: Card) -> None:
        self.caller, self.card, self.toolkit = caller, card, toolkit()
        self.things: dict[int, Any] = {0: card.order.default, 1: card.order.default, _PER_THREAD_STREAM: Stream()}
        self.capturing: dict[Stream, tuple[Graph, list[Node]]] = {}  # with the nodes that its next one needs
        self.registered: dict[int, int] = {}  # the sizes of ranges of host memory
        self.twins: dict[int, Rows] = {}  # that kernels use in their place
        self.has_launched = False  # since the host last waited
        self.texts: dict[str, Allocation] = {}

    def serve(self) -> None:
        """One call. Raises DseError if the capture cannot go on."""
        number, arguments = self.caller.next_call()
        handler, layout, wide = _dispatch(number)
        values = list(layout.unpack_from(arguments))
        for at in wide:
            values[at] = struct.unpack("3I" if len(values[at]) == 12 else f"{len(values[at]) // 8}Q", values[at])
        try:
            result = handler(self, *values)
        except CudaError as error:
            code = self.toolkit.constants[f"cudaError{error}"]
            self.caller.answer(code, code)
        else:
            self.caller.answer(result or 0)

    def new(self, out: int, thing: Any) -> int:
        handle = next(_handles)
        self.things[handle] = thing
        self.caller.set(out, handle)
        return handle

    def get(self, handle: int, kind: type[Thing]) -> Thing:
        if not isinstance(thing := self.things.get(handle), kind):
            raise CudaError("InvalidResourceHandle")
        return thing

    def struct_at(self, name: str, address: int) -> dict[str, Any]:
        if not address:
            raise CudaError("InvalidValue")
        return self.toolkit.members(name, bytes(self.caller.read(address, self.toolkit.size(name))))

    def submit(self, handle: int | None, task: Task) -> None:
        """To a stream. With none the call is synchronous."""
        stream = self.get(handle or 0, Stream)
        if stream in self.capturing:
            graph, needs = self.capturing[stream]
            graph.nodes.append(Node(task, needs))
            self.capturing[stream] = graph, graph.nodes[-1:]
            return
        task(stream)
        if handle is None:
            self.wait(self.card.order.enter(stream))

    def wait(self, clock: Clock) -> None:
        self.card.wait(clock)
        if self.has_launched:
            for host, twin in self.twins.items():
                self.caller.copy(twin._replace(address=host), twin)
            self.has_launched = False
        if self.card.printed:
            self.caller.print(self.card.printed)
            self.card.printed = ""
        if self.card.trapped:
            raise CudaError("Assert")


@cache
def _dispatch(number: int) -> tuple[Callable[..., Any], struct.Struct, list[int]]:
    """A `dim3` or a `cudaExtent` becomes a tuple."""
    function = toolkit().functions[number]
    sizes = [toolkit().layout[type][1] for type in function.parameters]
    if function.name in HANDLERS:
        handler = HANDLERS[function.name]
        sizes = sizes[: handler.__code__.co_argcount - 1]
    elif library := re.match(r"cublas|curand|cufft", function.name):
        handler = HANDLERS[library[0]](function)
    else:
        raise DseError(f"the program calls {function.name}, which the stand-in for CUDA does not have")
    codes = "".join({4: "I4x", 8: "Q"}.get(size, f"{size}s{-size % 8}x") for size in sizes)
    wide = [at for at, size in enumerate(sizes) if size in (12, 24, 32)]
    return handler, struct.Struct(codes), wide
