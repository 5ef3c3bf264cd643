"""Dask workers on this machine. Each runs this module.

They are plain child processes. Dask's own come from `multiprocessing`, which would run the user's script again in each.
"""

import importlib
import logging
import os
import subprocess
import sys
import threading

from dse.engine.startup import collect_seldom, keep_freed_memory
from dse.errors import DseError

# A scheduler runs whatever it is sent, so nothing here listens anywhere else.
HOST, ANY_PORT = "127.0.0.1", "127.0.0.1:0"
DEATHS_IN_A_ROW = 3  # of each worker, with no task done between them

_ENVIRONMENT = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class LocalWorkers:
    """A scheduler in this process, and `count` workers for it."""

    def __init__(self, count: int) -> None:
        from distributed import LocalCluster

        self.cluster = LocalCluster(
            n_workers=0,
            host=HOST,
            dashboard_address=ANY_PORT,
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        self._count, self._deaths = count, 0
        self._processes: list[subprocess.Popen[bytes]] = []

    def keep_up(self) -> None:
        """Starts those that are missing."""
        for process in [process for process in self._processes if process.poll() is not None]:
            process.communicate()
            self._processes.remove(process)
            self._deaths += 1
        if self._deaths >= DEATHS_IN_A_ROW * self._count:
            raise DseError("workers keep dying; they may need more memory")
        while len(self._processes) < self._count:
            self._processes.append(self._start())

    def note_progress(self) -> None:
        self._deaths = 0

    def _start(self) -> subprocess.Popen[bytes]:
        import dask

        inherited = {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "DASK_INTERNAL_INHERIT_CONFIG": dask.config.serialize(dask.config.config),
        }
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self.cluster.scheduler_address],
            stdin=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | inherited,
            start_new_session=True,  # Ctrl-C reaches every process of the job, and only this one should answer
        )

    def close(self) -> None:
        """Every file of a run appears whole or not at all, so a worker needs no warning."""
        for process in self._processes:
            process.kill()
            process.communicate()
        self.cluster.close()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the pipe closes, however the parent ended
    os._exit(1)


async def _work(scheduler: str) -> None:
    from distributed import Worker

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    for module in ("dse.engine.tasks", "dse.store.results"):  # before any task is sent here to wait
        importlib.import_module(module)
    async with Worker(scheduler, nthreads=1, host=HOST, dashboard_address=ANY_PORT, memory_limit=0) as worker:
        await worker.finished()


if __name__ == "__main__":
    import asyncio

    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_seldom()
    keep_freed_memory()
    asyncio.run(_work(sys.argv[1]))
