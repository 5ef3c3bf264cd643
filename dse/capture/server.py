"""Runs the user's command, and answers its processes' calls until it ends."""

import contextlib
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dse.capture.caller import Caller
from dse.capture.card import Card
from dse.capture.memory import mapped_file
from dse.capture.runtime import Process
from dse.capture.toolkit import toolkit
from dse.errors import DseError, InputError

_KEPT_BYTES = 1 << 16
_GRACE_S = 5


class Ending(NamedTuple):
    status: int
    errors: str  # the end of its standard error
    builds: list[str]  # a word for each call of nvcc
    stopped: str  # why, if the capture had to stop it


def run_command(command: Sequence[str], card: Card, ccs: Sequence[int], output: int | None = None) -> Ending:
    """`output` is the file that takes its standard output, if not ours."""
    with tempfile.TemporaryDirectory(prefix="dse-") as scratch, socket.socket(socket.AF_UNIX) as door:
        log = Path(scratch, "builds")
        log.touch()
        door.bind(f"{scratch}/socket")
        door.listen()
        environment = toolkit().environment(os.environ) | {
            "DSE_CAPTURE_SOCKET": door.getsockname(),
            "DSE_CAPTURE_MEMORY": f"/proc/{os.getpid()}/fd/{mapped_file()}",
            "DSE_CAPTURE_CCS": " ".join(map(str, ccs)),
            "DSE_CAPTURE_LOG": str(log),
        }
        try:
            child = subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.PIPE)
        except OSError as error:
            advice = '; for a shell\'s command line write -- sh -c "..."' * (" " in command[0])
            raise InputError(f"{command[0]}: {error.strerror}{advice}") from None
        try:
            errors, stopped = _serve(door, child, card)
        finally:
            _end(child)
        return Ending(child.returncode, errors.decode(errors="replace"), log.read_text().split(), stopped)


def _serve(door: socket.socket, child: subprocess.Popen[bytes], card: Card) -> tuple[bytes, str]:
    assert child.stderr
    errors, processes = b"", dict[socket.socket, Process]()
    with selectors.DefaultSelector() as selector:
        selector.register(door, selectors.EVENT_READ)
        selector.register(child.stderr, selectors.EVENT_READ)
        try:
            while (ready := selector.select(0.02)) or processes or child.poll() is None:
                for source in (key.fileobj for key, _ in ready):
                    if source is door:
                        line = door.accept()[0]
                        processes[line], card.was_reached = Process(Caller(line), card), True
                        selector.register(line, selectors.EVENT_READ)
                    elif isinstance(source, socket.socket):
                        try:
                            processes[source].serve()
                        except ConnectionError:
                            selector.unregister(source)
                            processes.pop(source).caller.line.close()
                    elif text := os.read(child.stderr.fileno(), _KEPT_BYTES):
                        errors = (errors + text)[-_KEPT_BYTES:]
                        sys.stderr.write(text.decode(errors="replace"))
                    else:
                        selector.unregister(source)
        except DseError as error:
            return errors, str(error)
        finally:
            for line in processes:  # which ends them
                line.close()
    return errors, ""


def _end(child: subprocess.Popen[bytes]) -> None:
    for number in (0, signal.SIGTERM, signal.SIGKILL):
        child.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=_GRACE_S if number else 0.5)
            return
