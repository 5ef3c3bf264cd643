"""`dse sweep` and `dse status`."""

import contextlib
import re
import shlex
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from dse.cli.commands import Argument, Option
from dse.cli.output import Format, FormatOption, as_text, print_rows
from dse.cli.streams import until_the_reader_leaves
from dse.errors import DseError, InputError

if TYPE_CHECKING:
    from dse.engine.plan import Plan


def sweep(
    file: Annotated[str | None, Argument(metavar="[FILE]", help="A sweep file, or a pipeline's name.")] = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="The run folder. [default: runs/NAME]")] = None,
    arch: Annotated[list[str] | None, Option(metavar="ID", help="Replaces the file's GPUs; repeatable.")] = None,
    model: Annotated[str | None, Option(metavar="extended|hong-kim|roofline", help="[default: extended]")] = None,
    keep: Annotated[str, Option(metavar="all|time|best", help="What to store; the rest is recomputed.")] = "all",
    objective: Annotated[str, Option(metavar="time|energy|edp", help="What the best launch has least of.")] = "time",
    workers: Annotated[int | None, Option(metavar="N", help="[default: the cores that this job has]")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")] = None,
    cluster: Annotated[str | None, Option(metavar="slurm|pbs|lsf|sge", help="Submit workers as batch jobs.")] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Do part I (from 0) of N, as in an array job.")] = None,
    only: Annotated[list[str] | None, Option(metavar="KERNEL", help="Leave out the others; repeatable.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="AXIS=VALUES", help="As in n=512,1024.")] = None,
    sample: Annotated[int | None, Option(metavar="N", min=1, help="Only N launches, drawn with a fixed seed.")] = None,
    nvcc: Annotated[Path | None, Option(metavar="PATH", help="Compile with this nvcc.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how large the run would be.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run that is there.")] = False,
    form: Annotated[Format, Option("--format", help="Of --dry-run and the list of pipelines.")] = Format.TEXT,
) -> None:
    """Predict every launch of a sweep on every GPU. The same command again resumes. With no FILE, list pipelines."""
    from dse.spec.load import load, pipelines

    if file is None:
        rows = [{"pipeline": name, "description": description} for name, description in pipelines().items()]
        print_rows(["pipeline", "description"], rows, form)
        return
    with _stopping_cleanly():
        from dse.engine.plan import make_plan

        spec = load(file).narrowed(arch or (), only or (), settings or (), sample)
        out = out or Path("runs", spec.name)
        if dry_run:
            _print_size(make_plan(spec, model, keep, objective), out, form)
            return
        from dse.cli.progress import progress_report
        from dse.engine.sweep import run_sweep

        with progress_report() as report:
            run = run_sweep(
                spec,
                out,
                model=model,
                keep=keep,
                objective=objective,
                workers=workers,
                scheduler=scheduler,
                cluster=cluster,
                shard=None if shard is None else _parse_shard(shard),
                nvcc=nvcc,
                overwrite=overwrite,
                progress=report,
            )
    if shard and not (progress := run.progress()).finished:
        print(f"Shard {shard} has done its part. So far {progress}.")
        return
    from dse.cli.summary import print_summary
    from dse.store.columns import INTERNAL_ERROR, OK

    with until_the_reader_leaves():
        print_summary(run)
    if any(status == INTERNAL_ERROR for status, _ in run.receipt.tally):
        raise DseError(f"some points met a fault in dse itself; please report it. The others are in {out}")
    if not run.receipt.tally[OK, ""]:
        raise DseError("no point is ok")
    folder = as_text(shlex.quote(str(out)))
    print(f"The run is in {folder}. Next: `dse table {folder}`, `dse explain {folder}` or `dse report {folder}`.")


def status(run: Annotated[Path, Argument(metavar="RUN")], form: FormatOption = Format.TEXT) -> None:
    """Say how much of a run is done, and check every file of its results. Exits 0 only when all is whole."""
    from dse.store.damage import damaged_batches, damaged_chunks, damaged_layout
    from dse.store.folder import RunFolder

    folder = RunFolder(run)
    batches, chunks = damaged_batches(folder, folder.batches()), damaged_chunks(folder, folder.chunks())
    damaged = [*damaged_layout(folder), *batches.values(), *chunks.values()]
    progress = folder.progress()
    progress = progress._replace(built=progress.built - len(batches), computed=progress.computed - len(chunks))
    finished = progress.finished and not damaged
    with until_the_reader_leaves():
        if form != Format.TEXT:
            row = {"finished": finished, "points": folder.points, **progress._asdict(), "damaged": len(damaged)}
            print_rows(list(row), [row], form)
        elif damaged:
            files = str(damaged[0].relative_to(folder.path)) + f" and {len(damaged) - 1:,} more" * (len(damaged) > 1)
            print(as_text(f"{run} is damaged, in {files}. The same `dse sweep` mends it."))
        elif finished:
            print(f"{as_text(run)} is finished: 100% of {folder.points:,} points are done.")
        else:
            print(f"{as_text(run)} is unfinished ({100 * progress.computed // progress.chunks}%): {progress}.")
    if not finished:
        raise SystemExit(1)


def _parse_shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)):
        raise InputError(f"--shard takes I/N, such as 0/4, not {text!r}")
    return int(match[1]), int(match[2])


def _print_size(plan: "Plan", out: Path, form: Format) -> None:
    from dse.engine.plan import check_room, in_bytes

    launches, points = plan.manifest.kernels[-1].launches.stop, plan.manifest.points
    counts = {"launches": launches, "gpus": points // launches, "points": points, "compilations": plan.compilations}
    core_hours = (plan.build_s + plan.model_s) / 3600
    if form == Format.TEXT:
        for name, count in counts.items():
            print(f"{name:14}{count:,}")
        print(f"{'size on disk':14}about {in_bytes(plan.disk_bytes)}, with --keep {plan.manifest.keep}")
        print(f"{'core-hours':14}about {as_text(float(f'{core_hours:.2g}'))}, if nothing is cached")
    else:
        row = counts | {"disk_bytes": plan.disk_bytes, "core_hours": core_hours}
        print_rows(list(row), [row], form)
    try:
        check_room(plan, out)
    except InputError as error:
        print(f"warning: {error}", file=sys.stderr)


@contextlib.contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """A batch queue's SIGTERM unwinds like Ctrl-C, so that workers and their jobs end too."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    handled = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is threading.main_thread() else []
    before = {number: signal.signal(number, interrupt) for number in handled}
    try:
        yield
    except BaseException:
        if not received:  # otherwise it is the interrupt, in whatever form compiled code or Dask gave it
            raise
        print("Stopped. What was finished is kept; the same command, without --overwrite, resumes.", file=sys.stderr)
        raise SystemExit(128 + received[0]) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
