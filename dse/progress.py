"""How far long loops have come, for whoever watches. Loops inside each other add up to one share."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Watcher = Callable[[str, float], None]  # given a stage and the share of it that is done, which is 0 as it starts


@dataclass(eq=False)
class _Loop:
    stage: str
    total: int
    done: int = 0


class _Watch(threading.local):
    def __init__(self) -> None:
        self.watcher: Watcher | None = None
        self.loops: list[_Loop] = []


_watch = _Watch()


@contextlib.contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    before, _watch.watcher = _watch.watcher, watcher
    try:
        yield
    finally:
        _watch.watcher = before


def tracked(stage: str, items: Iterable[Item], total: int = 0) -> Iterator[Item]:
    """The items, each of which is taken to be as much work. The outermost loop names the stage."""
    watcher, loops = _watch.watcher, _watch.loops
    if watcher is None:
        yield from items
        return
    loops.append(loop := _Loop(stage, len(items) if isinstance(items, Sized) else total))
    try:
        if len(loops) == 1:
            watcher(stage, 0)
        for item in items:
            yield item
            loop.done += 1
            share = 0.0
            for each in reversed(loops):
                share = (each.done + share) / each.total
            watcher(loops[0].stage, share)
    finally:
        loops.remove(loop)
