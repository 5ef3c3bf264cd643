"""The GPU is held by a process of its own. A fault spoils CUDA for the whole process, and only its end stops a hang."""

import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Self

from dse.device.driver import Card, Device, Resources
from dse.device.meter import Load
from dse.device.timer import Timer, TimingJob
from dse.errors import DseError


class Outcome(NamedTuple):
    status: str
    reason: str = ""
    time_s: float | None = None
    resources: Resources | None = None
    load: Load | None = None


class Worker:
    """Times jobs one by one, and starts afresh after one that faults or passes the time limit."""

    def __init__(self, open_device: Callable[[], Device], limit_s: float) -> None:
        self._open_device, self._limit_s = open_device, limit_s
        self._process: BaseProcess | None = None

    def __enter__(self) -> Self:
        self.card = self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def time(self, job: TimingJob) -> Outcome:
        if self._process is None:
            self._start()
        try:
            self._pipe.send(job)
            # Filling the buffers may take long. The limit starts when the worker says, by None, that they are ready.
            outcome = self._receive()
            if outcome is None:
                late = Outcome("timed_out", f"its runs passed the time limit of {self._limit_s:g} s")
                outcome = self._receive() if self._pipe.poll(self._limit_s) else late
        except (EOFError, ConnectionError):
            outcome = Outcome("faulted", "the process that held the GPU died")
        if outcome.status in ("faulted", "timed_out"):
            self._stop()
        return outcome

    def _start(self) -> Card:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._open_device, far_end), daemon=True)
        self._process.start()
        far_end.close()
        try:
            return self._receive()
        except EOFError:
            raise DseError("the process that opens the GPU died") from None

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None

    def _receive(self) -> Any:
        if isinstance(message := self._pipe.recv(), DseError):
            raise message
        return message


def _serve(open_device: Callable[[], Device], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and ends this process
    try:
        timer = Timer(open_device())
        pipe.send(timer.device.card)
        while True:
            pipe.send(_attempt(timer, pipe.recv(), pipe))
    except DseError as error:
        pipe.send(error)
    except (EOFError, ConnectionError):
        return


def _attempt(timer: Timer, job: TimingJob, pipe: Connection) -> Outcome:
    try:
        ready = timer.prepare(job)
        pipe.send(None)
        time_s = timer.time_s(job, ready)
        return Outcome("ok", "", time_s, ready.resources, timer.device.sustained(ready.enqueue) if job.power else None)
    except (RuntimeError, MemoryError, ArithmeticError, ValueError) as error:
        return Outcome("faulted" if timer.device.has_faulted() else "unlaunchable", str(error))
