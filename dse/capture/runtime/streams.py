"""Streams, events and waits. All work counts as done as soon as the host asks."""

import struct
from dataclasses import dataclass

from dse.capture.order import Stream
from dse.capture.pricing import Moment
from dse.capture.runtime.process import CudaError, Graph, Node, Process, Task, answers

_NON_BLOCKING = 1


@dataclass
class Event:
    moment: Moment | None = None
    in_graph: tuple[Graph, list[Node]] | None = None  # where it stands, if it was recorded into one


@answers("cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority")
def create_stream(process: Process, out: int, flags: int = 0) -> None:
    process.new(out, Stream(blocks=not flags & _NON_BLOCKING))


@answers("cudaStreamGetFlags")
def stream_flags(process: Process, stream: int, out: int) -> None:
    process.caller.set(out, not process.get(stream, Stream).blocks, 4)


@answers("cudaStreamGetPriority cudaStreamGetDevice")
def stream_zero(process: Process, _: int, out: int) -> None:
    process.caller.set(out, 0, 4)


@answers("cudaEventCreate cudaEventCreateWithFlags")
def create_event(process: Process, out: int) -> None:
    process.new(out, Event())


@answers("cudaStreamDestroy cudaEventDestroy cudaGraphDestroy cudaGraphExecDestroy")
def destroy(process: Process, handle: int) -> None:
    if not isinstance(process.things.get(handle), Stream | Event | Graph) or handle <= 2:
        raise CudaError("InvalidResourceHandle")
    del process.things[handle]


@answers("cudaDeviceSynchronize cudaDeviceReset cuCtxSynchronize")
def synchronize(process: Process) -> None:
    process.wait(process.card.order.issued)


@answers("cudaStreamSynchronize cudaStreamQuery")
def wait_for_stream(process: Process, stream: int) -> None:
    process.wait(process.card.order.enter(process.get(stream, Stream)))


@answers("cudaEventSynchronize cudaEventQuery")
def wait_for_event(process: Process, event: int) -> None:
    if moment := process.get(event, Event).moment:
        process.wait(moment.clock)


@answers("cudaEventRecord cudaEventRecordWithFlags")
def record(process: Process, handle: int, stream: int) -> None:
    event = process.get(handle, Event)
    process.submit(stream, lambda own: setattr(event, "moment", process.card.moment(own)))
    event.in_graph = process.capturing.get(process.get(stream, Stream))


@answers("cudaStreamWaitEvent")
def wait_in_stream(process: Process, handle: int, event_handle: int) -> None:
    stream, event = process.get(handle, Stream), process.get(event_handle, Event)
    if event.in_graph and any(graph is event.in_graph[0] for graph, _ in process.capturing.values()):
        graph, needs = event.in_graph
        process.capturing[stream] = graph, [*process.capturing.get(stream, (graph, []))[1], *needs]
    elif event.moment:
        process.card.order.follow(stream, event.moment.clock)


@answers("cudaEventElapsedTime")
def elapsed(process: Process, out: int, first: int, second: int) -> None:
    start, end = (process.get(handle, Event).moment for handle in (first, second))
    if not (start and end):
        raise CudaError("InvalidResourceHandle")
    process.caller.write(out, struct.pack("f", 1e3 * process.card.timeline.elapsed_s(start, end)))


def calling(process: Process, function: int, *arguments: int) -> Task:
    def task(stream: Stream) -> None:
        process.card.give_back()
        process.caller.call(function, *arguments)

    return task


@answers("cudaLaunchHostFunc")
def host_function(process: Process, stream: int, function: int, data: int) -> None:
    process.submit(stream, calling(process, function, data))


@answers("cudaStreamAddCallback")
def callback(process: Process, stream: int, function: int, data: int) -> None:
    process.submit(stream, calling(process, function, stream, 0, data))
