"""Dask workers as the jobs of a batch queue, through dask-jobqueue and its usual configuration."""

import contextlib
import functools
import logging
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dse.errors import DseError, InputError


class Queue(NamedTuple):
    cluster: str  # dask-jobqueue's class
    submit: str
    ask: tuple[str, ...]  # with a job's id: lists that job while it waits or runs
    ended: str  # a pattern of what that prints once the job has ended, other than nothing at all


QUEUES = {
    "slurm": Queue("SLURMCluster", "sbatch", ("squeue", "--noheader", "--jobs"), "Invalid job id specified"),
    "pbs": Queue("PBSCluster", "qsub", ("qstat",), r"Unknown Job Id|Job has finished|\s[CF]\s+\S+\s*$"),
    "lsf": Queue("LSFCluster", "bsub", ("bjobs", "-noheader", "-o", "stat"), "is not found|^(DONE|EXIT)"),
    "sge": Queue("SGECluster", "qsub", ("qstat", "-j"), "Following jobs do not exist"),
}
BUSY = re.compile("timed out|temporarily|try again|unable to contact|cannot connect|not responding", re.IGNORECASE)
ASK_EVERY_S = 10.0  # about a job that has no worker, and between submissions to a busy queue
SILENT_S = 10.0  # after which a worker counts as none
ANSWER_WITHIN_S = 60.0
FAILED_STARTS = 3  # for each job, one after another
LOOPBACK = "127.0.0.1:0"


@functools.cache
def jobqueue() -> Any:
    """dask-jobqueue, with its settings. Importing it would make Ctrl-C end the process as a success."""
    handler = signal.getsignal(signal.SIGINT)
    import dask_jobqueue

    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)
    return dask_jobqueue


@contextlib.contextmanager
def tls(queue: str, shared: Path) -> Iterator[Any]:
    """The certificates that Dask is configured with, or new ones in a private folder that the jobs can reach."""
    import dask
    from distributed import Security

    jobqueue()  # for its settings
    if dask.config.get("distributed.comm.require-encryption", None):
        yield Security()
        return
    parent = dask.config.get(f"jobqueue.{queue}.shared-temp-directory", None) or shared
    with tempfile.TemporaryDirectory(prefix=".tls-", dir=Path(os.path.expandvars(parent)).expanduser()) as folder:
        made, key, certificate = Security.temporary(), Path(folder, "key.pem"), Path(folder, "certificate.pem")
        key.write_text(made.tls_worker_key)
        certificate.write_text(made.tls_worker_cert)
        parts = {"key": str(key), "cert": str(certificate)}
        files = {f"tls_{role}_{part}": parts[part] for role in ("client", "scheduler", "worker") for part in parts}
        yield Security(require_encryption=True, tls_ca_file=str(certificate), **files)


class _KnownToBeClosed:
    """dask-jobqueue 0.9 leaves a closed job's status at "running", and Dask then fails to close the cluster."""

    async def close(self) -> None:
        from distributed import Status

        await super().close()  # type: ignore[misc]
        self.status = Status.closed


class Jobs:
    """Keeps enough jobs in the queue for `workers` processes."""

    def __init__(self, queue: str, workers: int, security: Any) -> None:
        import dask

        self._queue = QUEUES[queue]
        kind = getattr(jobqueue(), self._queue.cluster)

        def configured(key: str, default: Any) -> Any:
            return dask.config.get(f"jobqueue.{queue}.{key}", None) or default

        cores = configured("cores", 1)
        processes = configured("processes", cores)  # much of a task holds Python's lock, so threads gain little
        dashboard = {"dashboard": False, "dashboard_address": LOOPBACK}
        try:
            self.cluster = kind(
                job_cls=type(kind.job_cls.__name__, (_KnownToBeClosed, kind.job_cls), {}),
                cores=cores,
                processes=processes,
                memory=configured("memory", f"{2 * cores} GiB"),
                security=security,
                scheduler_options=dashboard | configured("scheduler-options", {}),
                worker_extra_args=[
                    "--no-dashboard",
                    "--dashboard-address",
                    LOOPBACK,
                    *configured("worker-extra-args", []),
                ],
                silence_logs=logging.CRITICAL,
            )
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"--cluster {queue}: check Dask's `jobqueue.{queue}` settings: {error}") from error
        self._wanted = -(-workers // processes)
        self._heard_of: dict[str, float] = {}  # when, by a job's id
        self._joined: set[str] = set()
        self._failed_starts = 0
        self._submit_from = 0.0
        self._was_busy = False

    def keep_up(self, workers: Mapping[str, Mapping[str, Any]]) -> None:
        """Submits a job in the place of each that has ended. The scheduler's `workers` are by their addresses."""
        now = time.monotonic()
        for name, job in list(self.cluster.workers.items()):
            own = [at for at, each in workers.items() if re.fullmatch(rf"{re.escape(name)}(-\d+)?", str(each["name"]))]
            # Dask lists a worker that has vanished, and leaves its tasks with it, for five minutes.
            if any(time.time() < workers[at]["last_seen"] + SILENT_S for at in own):
                self._joined.add(job.job_id)
                self._heard_of[job.job_id], self._failed_starts = now, 0
            elif now > self._heard_of.setdefault(job.job_id, now) + ASK_EVERY_S:
                self._heard_of[job.job_id] = now
                if self._has_ended(job.job_id):
                    self._failed_starts += job.job_id not in self._joined
                    for at in own:
                        self.cluster.sync(self.cluster.scheduler.remove_worker, at, stimulus_id=f"job-ended-{now}")
                    self._drop(name)
        if self._failed_starts >= FAILED_STARTS * self._wanted:
            raise DseError("worker jobs keep ending before they reach the scheduler; their logs should say why")
        if now >= self._submit_from:
            self._submit()

    def _drop(self, name: str) -> None:
        self.cluster.sync(self.cluster.workers.pop(name).close)

    def _submit(self) -> None:
        async def submit_missing() -> None:
            await self.cluster

        # Not before now, since Dask would submit them as the cluster is entered, where no failure is handled.
        while len(self.cluster.worker_spec) < self._wanted:
            self.cluster.worker_spec.update(self.cluster.new_worker_spec())
        try:
            self.cluster.sync(submit_missing)
        except (RuntimeError, ValueError) as error:  # the command failed, or printed no job's id
            for name in [name for name, job in self.cluster.workers.items() if job.job_id is None]:
                self._drop(name)
            said = " ".join(str(error).partition("stdout:")[2].replace("stderr:", "").split() or str(error).split())
            if not BUSY.search(said):
                raise DseError(f"the queue refused a worker job: {said}") from error
            self._note_busy(said)
            self._submit_from = time.monotonic() + ASK_EVERY_S

    def _has_ended(self, job_id: str) -> bool:
        """Only the queue's word counts. One that fails to answer has said nothing of the job."""
        command = [*self._queue.ask, job_id]
        try:
            answer = subprocess.run(
                command, capture_output=True, text=True, errors="replace", timeout=ANSWER_WITHIN_S, check=False
            )
        except subprocess.TimeoutExpired as error:
            self._note_busy(str(error))
            return False
        if any(re.search(self._queue.ended, text) for text in (answer.stdout, answer.stderr)):
            return True
        if answer.returncode or BUSY.search(answer.stderr):
            self._note_busy(" ".join(answer.stderr.split()))
            return False
        return not answer.stdout.strip()

    def _note_busy(self, said: str) -> None:
        if not self._was_busy:
            logging.getLogger("dse").warning("the queue does not answer, so the sweep keeps asking: %s", said)
        self._was_busy = True
