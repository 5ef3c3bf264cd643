"""Mock commands in the place of a batch queue. Jobs seldom start, and everything listens on loopback."""

import os
import signal
import time
from pathlib import Path

import dask
import pytest

from dse.engine import jobs, workers

TIMED_OUT = "slurm_load_jobs error: Socket timed out on send/recv operation"
ACCEPT = 'echo "Submitted batch job $$"'
jobs.jobqueue()  # loads the settings that the tests change


def test_ctrl_c_is_still_an_interrupt_once_the_queues_are_loaded():
    assert "dask_jobqueue" not in getattr(signal.getsignal(signal.SIGINT), "__module__", "")


@pytest.fixture
def mock(tmp_path, monkeypatch):
    """Makes commands from shell text, in which $call counts the command's own calls. Gives the log of all calls."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(jobs, "ASK_EVERY_S", 0.0)
    monkeypatch.setattr(workers, "POLL_S", 0.01)

    def make(**commands):
        for name, text in commands.items():
            Path(name).write_text(f"#!/bin/sh\necho {name} >> calls\ncall=$(grep -c {name} calls)\n{text}\n")
            Path(name).chmod(0o755)
        return lambda: Path("calls").read_text().split()

    return make


@pytest.fixture
def sweep(cli, mixed):
    with dask.config.set({"jobqueue.slurm.scheduler-options": {"host": "127.0.0.1"}}):
        yield lambda: cli("sweep", mixed, "--out", "run", "--cluster", "slurm", "--workers", 1)


def test_jobs_that_keep_ending_end_the_sweep_in_one_line(mock, sweep):
    calls = mock(sbatch=ACCEPT, squeue="", scancel="")
    ended = sweep()
    assert ended.code == 1 and calls().count("sbatch") == 3
    assert ended.err.splitlines()[-1].startswith("error: worker jobs keep ending before they reach the scheduler")


def test_a_job_is_kept_until_the_queue_says_that_it_is_gone(mock, sweep):
    calls = mock(sbatch=ACCEPT, squeue=f"[ $call -gt 5 ] || {{ echo '{TIMED_OUT}' >&2; exit 1; }}", scancel="")
    assert sweep().err.count(TIMED_OUT) == 1
    assert calls()[:9] == ["sbatch", *["squeue"] * 6, "scancel", "sbatch"]


@pytest.mark.slow
def test_a_job_whose_worker_vanishes_without_hanging_up_is_replaced(mock, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(jobs, "SILENT_S", 2.0)
    start = 'cp "$1" job$call.sh; setsid sh job$call.sh > log 2>&1 & echo "Submitted batch job $!"'
    calls = mock(sbatch=start, squeue='[ -e "ended-$3" ] || echo R', scancel='kill -9 "-$1"')
    with dask.config.set({"jobqueue.slurm.interface": "lo"}):
        kept = jobs.Jobs("slurm", 1, None)
    with kept.cluster, Client(kept.cluster) as client:

        def listed_once(wanted):
            deadline = time.monotonic() + 60
            while not wanted(listed := client.scheduler_info(n_workers=-1)["workers"]):
                assert time.monotonic() < deadline
                kept.keep_up(listed)
                time.sleep(0.1)
            return listed

        (first,) = listed_once(bool)
        (job,) = kept.cluster.workers.values()
        os.killpg(int(job.job_id), signal.SIGSTOP)
        monkeypatch.setattr(job, "cancel_command", "true")  # a node that is gone answers nothing
        try:
            Path(f"ended-{job.job_id}").touch()
            listed_once(lambda listed: listed and first not in listed)
        finally:
            os.killpg(int(job.job_id), signal.SIGKILL)
        assert client.submit(abs, -3).result() == 3 and calls().count("sbatch") == 2


def test_a_busy_queue_is_asked_again_and_a_refusal_is_one_line(mock, sweep):
    causes = "[ $call -gt 2 ] && cause='Invalid partition name' || cause='Socket timed out on send/recv operation'"
    calls = mock(sbatch=f'{causes}; echo "sbatch: error: $cause" >&2; exit 1', scancel="")
    ended = sweep()
    assert ended.code == 1 and calls() == ["sbatch"] * 3
    assert ended.err.splitlines()[-1] == "error: the queue refused a worker job: sbatch: error: Invalid partition name"


@pytest.mark.parametrize(
    ("queue", "answer", "ended"),
    [
        ("slurm", "echo '7 all dask me PD 0:00 1 (Priority)'", False),
        ("slurm", "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1", True),
        ("slurm", "exec sleep 30", False),
        ("pbs", "echo '7.server dask-worker me 0 Q workq'", False),
        ("pbs", "echo '7.server dask-worker me 00:00:01 C batch'", True),
        ("pbs", "echo 'qstat: 7.server Job has finished, use -x or -H' >&2; exit 35", True),
        ("pbs", "echo 'qstat: cannot connect to server' >&2; exit 1", False),
        ("lsf", "echo PEND", False),
        ("lsf", "echo EXIT", True),
        ("lsf", "echo 'Job <7> is not found' >&2; exit 255", True),
        ("lsf", "echo 'LSF daemon (LIM) not responding ... still trying' >&2", False),
        ("sge", "echo 'Following jobs do not exist: 7' >&2; exit 1", True),
        ("sge", "echo 'error: failed receiving gdi request' >&2; exit 1", False),
    ],
)
def test_each_queues_answers_are_understood(mock, monkeypatch, queue, answer, ended):
    monkeypatch.setattr(jobs, "ANSWER_WITHIN_S", 0.1 if "sleep" in answer else 60)
    mock(**{jobs.QUEUES[queue].ask[0]: answer})
    with dask.config.set({f"jobqueue.{queue}.scheduler-options": {"host": "127.0.0.1"}}):
        kept = jobs.Jobs(queue, 1, None)
    with kept.cluster:
        assert kept._has_ended("7") == ended
