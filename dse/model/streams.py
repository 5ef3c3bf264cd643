"""How the kernels and copies of a program overlap when they are on different streams.

Each stream runs its tasks one after another. Among the tasks at the heads of the streams, the one issued first takes
the room that it wants and the next takes what is left; all of them then share the pipes and the memory. A task that
gets part of what it wants advances at that part of its own speed.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from dse.workload.record import Values

_DONE = 1e-9  # of a task's time; what is left below this is rounding


class Engines(NamedTuple):
    concurrent_kernels: Values
    copy_engines: Values


class Room(NamedTuple):
    """What a task holds while it runs, each as a share of all that the GPU has."""

    blocks: Values = 0.0  # of the places for resident blocks
    kernels: Values = 0.0  # of the kernels that can run at once
    first_engine: Values = 0.0
    second_engine: Values = 0.0


class Task(NamedTuple):
    stream: int
    time_s: Values  # with the GPU to itself
    room: Room
    busy: Sequence[Values] = ()  # the share of that time for which it keeps each resource of the whole GPU busy
    gives_way: bool = False  # to tasks that were issued later
    after: Sequence[int] = ()  # the places of the tasks of other streams that it waits for


def kernel_task(stream: int, time_s: Values, fill: Values, busy: Sequence[Values], gpu: Engines) -> Task:
    """`fill` is the kernel's blocks over those that the GPU holds at once."""
    return Task(stream, time_s, Room(blocks=np.minimum(fill, 1), kernels=1 / gpu.concurrent_kernels), busy)


def copy_task(stream: int, time_s: Values, to_host: bool, gpu: Engines) -> Task:
    """With no copy engine a copy stops all kernels. With two, each direction has its own.

    On one engine, copies to the device go first, since kernels wait for them.
    """
    stops_kernels = np.less(gpu.copy_engines, 1)
    on_second = np.greater_equal(gpu.copy_engines, 2) & to_host
    room = Room(kernels=1.0 * stops_kernels, first_engine=1.0 - on_second, second_engine=1.0 * on_second)
    return Task(stream, time_s, room, gives_way=to_host)


def l2_left_kib(l2_kib: Values, others_kib: Sequence[Values], gpu: Engines) -> Values:
    """A kernel has the L2 that the footprints on the other streams leave, and at least an equal part."""
    together = np.minimum(1 + len(others_kib), gpu.concurrent_kernels)
    return np.maximum(l2_kib - sum(others_kib), l2_kib / together)


def elapsed_s(tasks: Sequence[Task]) -> np.ndarray:
    """The time until all tasks, given in the order of issue, have ended. Their figures broadcast together."""
    return sum((step_s for step_s, _ in turns(tasks)), np.zeros(()))


def turns(tasks: Sequence[Task]) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The length of each stretch of time in which the same tasks run, and their speeds then."""
    left_s = [np.asarray(task.time_s, np.float64) for task in tasks]
    for _ in tasks:  # each turn ends at least one task
        speeds = _speeds(tasks, left_s)
        ends_s = [_ratio(left, speed) for left, speed in zip(left_s, speeds, strict=True)]
        step_s = np.nan_to_num(np.min(np.broadcast_arrays(*ends_s), axis=0), posinf=0)
        yield step_s, speeds
        left_s = [left - speed * step_s for left, speed in zip(left_s, speeds, strict=True)]


def _at_the_heads(tasks: Sequence[Task], left_s: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Whether each task is the first of its stream that has not ended."""
    stream_is_busy: dict[int, Values] = {}
    heads, is_open = [], list[Values]()
    for task, left in zip(tasks, left_s, strict=True):
        unfinished = left > _DONE * task.time_s
        waits = reduce(np.logical_or, (is_open[at] for at in task.after), stream_is_busy.get(task.stream, np.False_))
        heads.append(unfinished & ~waits)
        stream_is_busy[task.stream] = unfinished | waits
        is_open.append(unfinished | waits)
    return heads


def _speeds(tasks: Sequence[Task], left_s: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each task's speed now, over its speed with the GPU to itself."""
    speeds = [1.0 * head for head in _at_the_heads(tasks, left_s)]
    free: list[Values] = [1.0] * len(Room._fields)
    load: dict[int, Values] = {}
    for at, task in sorted(enumerate(tasks), key=lambda pair: pair[1].gives_way):
        for there, wanted in zip(free, task.room, strict=True):
            speeds[at] = np.minimum(speeds[at], _ratio(there, wanted))
        free = [np.maximum(there - speeds[at] * wanted, 0) for there, wanted in zip(free, task.room, strict=True)]
        for resource, share in enumerate(task.busy):
            load[resource] = load.get(resource, 0) + speeds[at] * np.minimum(share, 1)
    overload = np.max(np.broadcast_arrays(1.0, *load.values()), axis=0)
    return [speed / overload if len(task.busy) else speed for task, speed in zip(tasks, speeds, strict=True)]


def _ratio(amount: Values, divisor: Values) -> np.ndarray:
    """Infinite where the divisor is zero."""
    positive = np.greater(divisor, 0)
    return np.where(positive, amount / np.where(positive, divisor, 1), np.inf)
