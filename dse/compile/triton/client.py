"""Asking the process that holds Triton.

It is a process apart because Triton's compiler may abort, and because a notebook's own Triton must keep its own GPU.
"""

import atexit
import functools
import importlib.metadata
import json
import os
import select
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from dse.cache import code_digest, digest
from dse.compile import toolchain
from dse.compile.triton.files import imported_files
from dse.errors import CompileError, DseError, InputError

VERSION = "3.6.0"
OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion")  # the compiler's that a sweep may set

_SETTINGS = (
    "TRITON_",
    "MLIR_",
    "LLVM_",
    "PTXAS_",
    "DISABLE_",
    "NVPTX_",
)  # of the environment, which would change the code


@functools.cache
def version() -> str:
    """Changes with anything that decides the PTX, other than the user's files."""
    try:
        installed = importlib.metadata.version("triton")
    except importlib.metadata.PackageNotFoundError:
        raise DseError("Python kernels need Triton, which is missing: pip install 'gpu-dse[triton]'") from None
    if installed.partition("+")[0] != VERSION:
        raise DseError(f"Python kernels need Triton {VERSION}, and this is {installed}: pip install 'gpu-dse[triton]'")
    return digest(
        installed,
        code_digest(*(f"compile/triton/{name}.py" for name in ("server", "loader", "libdevice", "stand_ins"))),
    )


def ask(source: Path, cc: int, afresh: bool = False, **request: Any) -> dict[str, Any]:
    """The server's answer, kept by the contents of the files. Raises InputError or CompileError."""
    source = Path(os.path.normpath(source.absolute()))
    named = ((os.path.relpath(file, source.parent), toolchain.file_digest(file)) for file in imported_files(source)[0])
    request |= {"cc": cc, "files": digest(*(part for pair in named for part in pair)), "version": version()}
    key = digest(json.dumps(request))
    answer = None if afresh else toolchain.recall("triton", key)
    if answer is None:
        answer = _answer(request | {"source": str(source)})
        if "bad input" in answer:  # not kept: installing a package may mend it
            raise InputError(answer["bad input"])
        if "is not defined" not in answer.get("failure", ""):
            toolchain.keep("triton", key, answer)
    if "failure" in answer:
        raise CompileError(answer["failure"])
    return answer


class _Server:
    """Started by the first request that the cache cannot answer, and again after a crash."""

    has_started = False

    def __init__(self) -> None:
        _Server.has_started = True
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        process = self._process or self._start()
        assert process.stdin and process.stdout
        self._log.truncate(self._log.seek(0))
        line = b""
        try:
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            with toolchain.stoppable(process.pid):
                is_ready = select.select([process.stdout], [], [], toolchain.TIME_LIMIT_S)[0]
            if not is_ready:
                raise CompileError(f"compiling passed the time limit of {toolchain.TIME_LIMIT_S} s")
            if not (line := process.stdout.readline()):
                raise self._death(process.wait())
        finally:
            if not line:
                self._stop()
        answer = json.loads(line)
        if "PassManager::run failed" in answer.get("failure", ""):  # MLIR gives the cause only in its log
            answer["failure"] = self._complaint() or answer["failure"]
        return answer

    def _start(self) -> "subprocess.Popen[bytes]":
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
        environment = toolchain.MALLOC | inherited
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (it lives as long as the process)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dse.compile.triton.server"],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C is for this process to answer
        )
        return self._process

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._log.close()
            self._process = None

    def _complaint(self, otherwise_last: bool = False) -> str:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        errors = [line.partition("error: ")[2] or line for line in lines if "error: " in line or "Assertion" in line]
        return next(iter(errors or lines[-1:] * otherwise_last), "")[:300]

    def _death(self, status: int) -> DseError:
        """Only a crash says something about the source."""
        if -status in toolchain.STOPPING_SIGNALS or status > 0:
            return DseError(f"Triton was stopped, or could not run: {self._complaint(otherwise_last=True)}")
        return CompileError(f"Triton crashed: {self._complaint(otherwise_last=True)}")


_IDLE: list[_Server] = []


def has_started() -> bool:
    """Whether Triton has been needed, as it is not with warm caches."""
    return _Server.has_started


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    """Threads that ask at the same time each get a server."""
    try:
        server = _IDLE.pop()
    except IndexError:
        server = _Server()
    try:
        return server.answer(request)
    finally:
        _IDLE.append(server)
