"""Python's own work on spare cores. Threads would take turns, and new processes take longer to start than it lasts."""

import contextlib
import gc
import os
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeVar

from dse.compile import toolchain

WORTH_FORKS_S = 0.1  # of work so far; what the cache answers takes far less
_NUMBER_BYTES = 4

Result = TypeVar("Result")
_may_fork = False


def allow() -> None:
    """Only for dse's own process. In a user's, another thread may hold a lock that the copy would wait for."""
    global _may_fork
    _may_fork = sys.platform == "linux"


def map_cached(
    function: Callable[[Any], Result], items: Sequence[Any], is_new: bool = False
) -> Generator[Result, None, None]:
    """The results in any order, for a function that keeps its work in the cache.

    Copies of this process fill the cache and hand back nothing, so whatever stops one is met again here.
    They start at once if the work `is_new`, and otherwise when the first items show that it is.
    """
    if not _may_fork or toolchain.cores() == 1:
        yield from toolchain.each_on_spare_cores(function, items)
        return
    left, start_s = dict(enumerate(items)), time.process_time()
    while left and (len(left) == 1 or not (is_new or time.process_time() - start_s >= WORTH_FORKS_S)):
        yield function(left.pop(next(iter(left))))
    if not left:
        return
    with tempfile.TemporaryFile(buffering=0) as queue:  # the copies share its position
        queue.write(b"".join(at.to_bytes(_NUMBER_BYTES) for at in left))
        queue.seek(0)
        taken = map(int.from_bytes, iter(lambda: queue.read(_NUMBER_BYTES), b""))
        with _copies(min(toolchain.cores(), len(left)) - 1, (function(items[at]) for at in taken)):
            yield from (function(left.pop(at)) for at in taken)
    yield from map(function, left.values())


@contextlib.contextmanager
def _copies(count: int, steps: Iterator[Any]) -> Iterator[None]:
    """Waits for them after the block, or ends them if it fails."""
    copies, parent = [], os.getpid()
    gc.freeze()  # a search for garbage would write to every page, and so copy it
    try:
        with contextlib.suppress(OSError), warnings.catch_warnings(action="ignore"):  # of threads that only wait
            for _ in range(count):
                if copy := os.fork():
                    copies.append(copy)
                    continue
                try:
                    sys.stderr = None  # a progress bar's thread may hold its lock
                    for _ in steps:
                        if os.getppid() != parent:
                            break
                finally:
                    os._exit(0)
        yield
        while copies:
            os.waitpid(copies[-1], 0)
            copies.pop()
    finally:
        gc.unfreeze()
        for copy in copies:
            os.kill(copy, signal.SIGTERM)
            os.waitpid(copy, 0)
