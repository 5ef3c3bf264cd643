"""The commands that need a real GPU."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from dse.cli.commands import Argument, Option
from dse.cli.output import Format, FormatOption, ObjectiveOption, as_text, print_rows
from dse.cli.progress import progress_report
from dse.errors import DseError, InputError
from dse.store.out_file import CALIBRATION, MEASUREMENT, replacing

if TYPE_CHECKING:
    from dse.device.measure import Measured


def calibrate(out: Annotated[Path, Option(help="The GPU file to write.")]) -> None:
    """Measure the local GPU's parameters, and write a GPU file that any --arch takes."""
    from dse.device import calibrate, driver

    if out.suffix.lower() != ".toml":
        raise InputError(f"--out {out}: a GPU file's name must end in .toml")
    with replacing(out, CALIBRATION) as draft:
        try:
            draft.write_text(calibrate.calibrate(driver.Device()), encoding="utf-8")
        except (RuntimeError, MemoryError) as error:
            raise DseError(f"a micro-benchmark failed on the GPU: {error}") from None
    print(f"Wrote {out}", file=sys.stderr)


def measure(
    target: Annotated[Path, Argument(metavar="RUN_OR_FILE", help="A run, a sweep file or a pipeline's name.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    best: Annotated[int | None, Option(min=1, help="Time only a run's K best launches of each problem.")] = None,
    arch: Annotated[str | None, Option(help="Which GPU the local one is, if its name does not tell.")] = None,
    only: Annotated[list[str] | None, Option(help="Time only this kernel; repeatable.")] = None,
    timeout: Annotated[float, Option(min=0.1, max=1e6, help="Seconds for all the runs of one launch.")] = 60,
    nvcc: Annotated[Path | None, Option(help="Compile with this nvcc.")] = None,
    power: Annotated[bool, Option("--power", help="Read the energy counter too; a second a launch.")] = False,
    objective: ObjectiveOption = None,
    form: FormatOption = Format.TEXT,
) -> None:
    """Time launches on the local GPU, and print the best of each problem."""
    from dse.device import driver, measure
    from dse.device.candidates import Target
    from dse.device.worker import Worker

    if out.suffix.lower() in (".toml", ".cu", ".ptx"):
        raise InputError(f"--out {out}: that is the name of an input; the table is a CSV file")
    wanted = Target(target, only or (), best, arch, objective)
    axes = list(dict.fromkeys(axis for space in wanted.spaces.values() for axis in space.axes))
    predicted = ["predicted_s"] if best else []
    power = power or wanted.objective != "time"
    spent = [name for name in measure.OF_POWER if power and name not in axes]
    status, time_s, *resources = measure.RESULTS
    with replacing(out, MEASUREMENT) as draft, Worker(driver.Device, timeout) as worker:
        gpu = wanted.gpu(worker.card)
        total, candidates = wanted.candidates(gpu)
        results, stop = _collect(measure.measure(worker, gpu, candidates, nvcc, power, wanted.objective), total)
        with draft.open("w", encoding="utf-8", newline="") as file:
            _print(["kernel", "arch", *axes, status, time_s, *spent, *resources, *predicted], results, Format.CSV, file)
    _report_failures(results)
    if stop:
        print(f"Stopped early; {out} has the {len(results)} launches timed so far.", file=sys.stderr)
        raise stop
    if not (winners := measure.winners(results)):
        raise DseError("no launch could be timed")
    _print(["kernel", *axes, "time_s", *spent[:2], *predicted], winners, form)


def _collect(timed: Iterator["Measured"], total: int) -> tuple[list["Measured"], BaseException | None]:
    """The results, and what ended them early. Those before an interruption or an error are worth keeping."""
    results: list[Measured] = []
    try:
        with progress_report() as report:
            for result in timed:
                results.append(result)
                report("timing launches", len(results), total)
    except (KeyboardInterrupt, DseError) as stop:
        if not results:
            raise
        return results, stop
    return results, None


def _print(columns: Sequence[str], results: Iterable["Measured"], form: Format, file: TextIO | None = None) -> None:
    print_rows(columns, (result.cells for result in results), form, file)


def _report_failures(results: Iterable["Measured"]) -> None:
    failures = Counter((one.cells["kernel"], one.cells["status"], one.cells["reason"]) for one in results)
    for (kernel, status, reason), count in failures.items():
        if status != "ok":
            logging.getLogger("dse").warning(as_text(f"{kernel}: {count} {status}: {reason}"))
