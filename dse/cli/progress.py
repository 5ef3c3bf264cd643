"""Progress on standard error: a bar on a terminal, and plain lines in a log. Each gives the time that is left."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from time import monotonic

LINE_EVERY_S = 5.0

Report = Callable[[str, int, int], None]


@contextlib.contextmanager
def progress_report() -> Iterator[Report]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        stages: dict[str, TaskID] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done, total=total)

        yield report


class _Clock:
    """Of one stage. Lines come ever more seldom, so that a long job's log stays short."""

    def __init__(self) -> None:
        self._start = self._last = monotonic()

    def is_due(self) -> bool:
        now = monotonic()
        return now - self._last > max(LINE_EVERY_S, (now - self._start) / 50)

    def left_s(self, share: float) -> float:
        return (monotonic() - self._start) * (1 - share) / share

    def say(self, words: str, share: float) -> None:
        self._last = monotonic()
        left = f", about {_duration(self.left_s(share))} left" if 0 < share < 1 else ""
        print(f"{words}, {_duration(self._last - self._start)}{left}", file=sys.stderr)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class _Lines:
    """One as a stage starts and ends, and some in between."""

    def __init__(self) -> None:
        self._stage, self._clock = "", _Clock()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if is_new := stage != self._stage:
            self._stage, self._clock = stage, _Clock()
        if is_new or done == total or self._clock.is_due():
            self._clock.say(f"{stage}: {done} of {total} ({done / total:.0%})", done / total)


class SlowStages:
    """Watches loops that are nearly always quick, and speaks only of one that keeps the user waiting.

    It writes lines on a terminal too, where a bar would get mixed up with the rows of a table.
    """

    def __init__(self) -> None:
        self._clock = _Clock()

    def __call__(self, stage: str, share: float) -> None:
        if not share:
            self._clock = _Clock()
        elif self._clock.is_due() and self._clock.left_s(share) > LINE_EVERY_S / 2:
            self._clock.say(f"{stage}: {share:.0%}", share)
