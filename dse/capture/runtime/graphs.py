"""Graphs, whether captured from streams or built node by node."""

import struct
from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter

from dse.capture.caller import Rows
from dse.capture.order import Stream, join
from dse.capture.runtime.copies import copying, copying_3d, filling
from dse.capture.runtime.kernels import launching
from dse.capture.runtime.process import CudaError, Graph, Node, Process, Task, answers
from dse.capture.runtime.streams import calling


class Executable(Graph):
    """The nodes of a graph as they were, in an order that they can run in."""

    def __init__(self, graph: Graph) -> None:
        try:
            self.nodes = list(TopologicalSorter({node: node.needs for node in graph.nodes}).static_order())
        except CycleError:
            raise CudaError("InvalidValue") from None
        self.tasks = {node: node.task for node in graph.nodes}

    def run(self, process: Process, stream: Stream) -> None:
        start, ends = dict(process.card.order.enter(stream)), dict[Node, Stream]()
        for node in self.nodes:
            lane = ends[node.needs[0]].lane if node.needs else stream.lane
            ends[node] = own = Stream(blocks=False, clock=dict(start), lane=lane)
            for need in node.needs:
                join(own.clock, ends[need].clock)
            if task := self.tasks[node]:
                task(own)
        for own in ends.values():
            process.card.order.follow(stream, own.clock)


@answers("cudaStreamBeginCapture")
def begin(process: Process, stream: int) -> None:
    process.capturing[process.get(stream, Stream)] = Graph(), []


@answers("cudaStreamEndCapture")
def end(process: Process, handle: int, out: int) -> None:
    if (stream := process.get(handle, Stream)) not in process.capturing:
        raise CudaError("IllegalState")
    graph = process.capturing[stream][0]
    process.capturing = {other: state for other, state in process.capturing.items() if state[0] is not graph}
    process.new(out, graph)


@answers("cudaStreamIsCapturing cudaStreamGetCaptureInfo")
def is_capturing(process: Process, stream: int, out: int) -> None:
    process.caller.set(out, process.get(stream, Stream) in process.capturing, 4)


@answers("cudaGraphCreate")
def create(process: Process, out: int) -> None:
    process.new(out, Graph())


def _nodes(process: Process, address: int, count: int) -> list[Node]:
    return [process.get(handle, Node) for handle in process.caller.words(address, count)]


@answers("cudaGraphAddEmptyNode")
def add(process: Process, out: int, graph: int, needs: int, count: int, task: Task | None = None) -> None:
    process.get(graph, Graph).nodes.append(node := Node(task, _nodes(process, needs, count)))
    process.new(out, node)


def _kernel(process: Process, address: int) -> Task:
    given = process.struct_at("cudaKernelNodeParams", address)
    grid, block = (struct.unpack("3I", given[name]) for name in ("gridDim", "blockDim"))
    return launching(process, given["func"], grid, block, given["kernelParams"], given["sharedMemBytes"])


def _memset(process: Process, address: int) -> Task:
    given = process.struct_at("cudaMemsetParams", address)
    rows = Rows(given["dst"], given["width"] * given["elementSize"], given["pitch"], given["height"])
    return filling(process, rows, given["value"], given["elementSize"])


def _host(process: Process, address: int) -> Task:
    given = process.struct_at("cudaHostNodeParams", address)
    return calling(process, given["fn"], given["userData"])


def _child(process: Process, handle: int) -> Task:
    child = Executable(process.get(handle, Graph))
    return lambda stream: child.run(process, stream)


def _take_nodes(kind: str, task_of: Callable[[Process, int], Task]) -> None:
    @answers(f"cudaGraphAdd{kind}Node")
    def add_one(process: Process, out: int, graph: int, needs: int, count: int, given: int) -> None:
        add(process, out, graph, needs, count, task_of(process, given))

    @answers(f"cudaGraph{kind}NodeSetParams")
    def change(process: Process, node: int, given: int) -> None:
        process.get(node, Node).task = task_of(process, given)

    @answers(f"cudaGraphExec{kind}NodeSetParams")
    def change_in(process: Process, executable: int, node: int, given: int) -> None:
        process.get(executable, Executable).tasks[process.get(node, Node)] = task_of(process, given)


_take_nodes("Kernel", _kernel)
_take_nodes("Memcpy", copying_3d)
_take_nodes("Memset", _memset)
_take_nodes("Host", _host)
_take_nodes("ChildGraph", _child)


@answers("cudaGraphAddMemcpyNode1D")
def add_copy(process: Process, out: int, graph: int, needs: int, count: int, to: int, source: int, size: int) -> None:
    add(process, out, graph, needs, count, copying(process, Rows(to, size), Rows(source, size)))


@answers("cudaGraphAddDependencies")
def add_edges(process: Process, _: int, sources: int, targets: int, __: int, count: int) -> None:
    for source, target in zip(_nodes(process, sources, count), _nodes(process, targets, count), strict=True):
        target.needs = [*target.needs, source]


@answers("cudaGraphGetNodes")
def get_nodes(process: Process, graph: int, out: int, count_at: int) -> None:
    nodes = process.get(graph, Graph).nodes[: process.caller.words(count_at, 1)[0] if out else None]
    for at, node in enumerate(nodes if out else ()):
        process.new(out + 8 * at, node)
    process.caller.set(count_at, len(nodes))


@answers("cudaGraphClone")
def clone(process: Process, out: int, graph: int) -> None:
    process.new(out, Graph(list(process.get(graph, Graph).nodes)))


@answers("cudaGraphInstantiate cudaGraphInstantiateWithFlags")
def instantiate(process: Process, out: int, graph: int) -> None:
    process.new(out, Executable(process.get(graph, Graph)))


@answers("cudaGraphExecUpdate")
def update(process: Process, executable: int, graph: int, outcome: int) -> None:
    process.get(executable, Executable)
    process.things[executable] = Executable(process.get(graph, Graph))
    process.caller.set(outcome, 0, 4)


@answers("cudaGraphLaunch")
def launch_graph(process: Process, handle: int, stream: int) -> None:
    executable = process.get(handle, Executable)
    process.submit(stream, lambda own: executable.run(process, own))
