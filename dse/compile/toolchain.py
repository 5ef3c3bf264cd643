"""NVIDIA's compilers, as their wheels install them. A system toolkit is used only where the user names its nvcc."""

import contextlib
import functools
import hashlib
import importlib.metadata
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from dse.cache import cache_folder, digest, write_atomically
from dse.errors import CompileError, DseError, InputError

TIME_LIMIT_S = 300
STOPPING_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
_SETTLED_NS = 2 * 10**9  # until then, a file can change again within one tick of its clock
_POLL_S = 0.05
# Compilers free small objects by the thousand, of which glibc would keep seven. Their heaps get huge pages, and stay.
_TUNABLES = {
    "tcache_count": 2000,
    "hugetlb": 1,
    "top_pad": 16 << 20,
    "mmap_threshold": 32 << 20,
    "trim_threshold": 256 << 20,
}
MALLOC = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in _TUNABLES.items())}

Result = TypeVar("Result")
_cores: ContextVar[int] = ContextVar("cores", default=1)
_tools: ContextVar[set[int]] = ContextVar("tools")  # the process ids of those that a pool's threads are running

_PARTS = {
    "nvcc": ("nvidia-cuda-nvcc", "nvidia/cu13/bin/nvcc"),
    "ptxas": ("nvidia-cuda-nvcc", "nvidia/cu13/bin/ptxas"),
    "old ptxas": ("nvidia-cuda-nvcc-cu11", "nvidia/cuda_nvcc/bin/ptxas"),
    "nvdisasm": ("nvidia-cuda-nvdisasm", "nvidia/cu13/bin/nvdisasm"),
    "cicc": ("nvidia-nvvm", "nvidia/cu13/nvvm/bin/cicc"),
    "libdevice": ("nvidia-nvvm", "nvidia/cu13/nvvm/libdevice"),
    "headers": ("nvidia-cuda-runtime", "nvidia/cu13/include"),
}
_TRITON_PARTS = {
    "triton ptxas": ("triton", "triton/backends/nvidia/bin/ptxas"),
    "triton new ptxas": ("triton", "triton/backends/nvidia/bin/ptxas-blackwell"),
}


@functools.cache
def _wheel(name: str) -> importlib.metadata.Distribution:
    try:
        return importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        raise DseError(f"kernels with source need the package {name}, which NVIDIA does not make for macOS") from None


@functools.cache
def locate(part: str) -> Path:
    wheel, path = (_PARTS | _TRITON_PARTS)[part]
    return Path(str(_wheel(wheel).locate_file(path)))


@functools.cache
def fingerprint(nvcc: Path | None = None) -> str:
    """Changes when any of the compilers does."""
    versions = [_wheel(wheel).version for wheel, _ in _PARTS.values()]
    return digest(*versions, *([_banner(nvcc)] if nvcc else []))


@functools.cache
def release(nvcc: Path | None = None) -> str:
    """As in 13.0.88."""
    if nvcc is None:
        return _wheel(_PARTS["nvcc"][0]).version
    return next(iter(re.findall(r"\bV(\d[\d.]*)", _banner(nvcc))), "of no known version")


@functools.cache
def _banner(nvcc: Path) -> str:
    if not (nvcc.is_file() and os.access(nvcc, os.X_OK)):
        raise InputError(f"--nvcc: {nvcc} is not a program")
    return run([nvcc.absolute(), "--version"], nvcc.parent).stdout


@functools.cache
def architectures(nvcc: Path) -> tuple[int, ...]:
    """The compute capabilities that this nvcc knows."""
    listing = run([nvcc.absolute(), "--list-gpu-arch"], nvcc.parent).stdout
    return tuple(sorted(map(int, re.findall(r"compute_(\d+)", listing))))


def run(
    command: Sequence[str | Path],
    folder: Path,
    environment: Mapping[str, str] | None = None,
    output: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    """Run a tool in `folder`. What it says is its two outputs as one, or only its errors if a file takes the other."""
    with (
        output.open("wb") if output else contextlib.nullcontext() as file,
        subprocess.Popen(
            command,
            cwd=folder,
            env={**MALLOC, **os.environ, "LC_ALL": "C", **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=file or subprocess.PIPE,
            stderr=subprocess.PIPE if file else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as tool,
    ):
        try:
            with stoppable(tool.pid):
                said = "".join(filter(None, tool.communicate(timeout=TIME_LIMIT_S)))
        except subprocess.TimeoutExpired:
            raise CompileError(f"compiling passed the time limit of {TIME_LIMIT_S} s") from None
        finally:
            if tool.returncode is None:
                _stop(tool.pid)
    if -tool.returncode in STOPPING_SIGNALS or "No space left on device" in said:
        # This says nothing about the source, so it must not be remembered as the source's fault.
        raise DseError(f"{Path(command[0]).name} was stopped, or ran out of memory or disk")
    return subprocess.CompletedProcess(command, tool.returncode, said)


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Lets this thread run so many tools at once."""
    token = _cores.set(count)
    try:
        yield
    finally:
        _cores.reset(token)


def cores() -> int:
    return _cores.get()


@contextlib.contextmanager
def stoppable(tool: int) -> Iterator[None]:
    """While a thread on a spare core waits for this process, so that an interrupt can end both."""
    running = _tools.get(set())
    running.add(tool)
    try:
        yield
    finally:
        running.discard(tool)


def map_on_spare_cores(function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    """For work that mostly waits for tools."""
    return list(each_on_spare_cores(function, items))


def each_on_spare_cores(function: Callable[[Any], Result], items: Sequence[Any]) -> Generator[Result, None, None]:
    yield from map(function, items) if cores() == 1 else on_threads(function, items, cores())


def on_threads(function: Callable[[Any], Result], items: Sequence[Any], threads: int) -> Generator[Result, None, None]:
    """In the order of the items."""
    tools: set[int] = set()
    pool = ThreadPoolExecutor(threads, initializer=_tools.set, initargs=(tools,))
    results = []
    try:
        for item in items:
            results.append(pool.submit(function, item))
        for result in results:
            while wait([result], _POLL_S).not_done:  # under Polars's handler, Ctrl-C ends no wait
                pass
            yield result.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while not all(result.done() for result in results):  # after Ctrl-C, which reaches only this thread
            for tool in list(tools):
                _stop(tool)
            wait(results, _POLL_S)


def _stop(tool: int) -> None:
    """With its children, as nvcc has."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(tool, signal.SIGKILL)


def file_digest(file: Path) -> str:
    status = file.stat()
    if time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return _digest_of.__wrapped__(file)
    return _digest_of(file, status.st_ino, status.st_size, status.st_ctime_ns)


@functools.lru_cache(maxsize=8192)
def _digest_of(file: Path, *_state: int) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def recall(kind: str, key: str) -> Any:
    """What `keep` stored, or None."""
    try:
        return json.loads((cache_folder(kind) / f"{key}.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def keep(kind: str, key: str, value: Any) -> None:
    write_atomically(cache_folder(kind) / f"{key}.json", json.dumps(value).encode())


def remembered(kind: str, key: str, make: Callable[[], Any]) -> Any:
    """The JSON value that `make` returns, made once for each key."""
    value = recall(kind, key)
    if value is None:
        value = make()
        keep(kind, key, value)
    return value
