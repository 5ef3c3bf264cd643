"""The best launch of each problem on each GPU, from launches that come a piece at a time."""

from collections.abc import Iterable

import numpy as np

from dse.engine.models import Columns
from dse.model import energy
from dse.store.columns import COLUMNS


def ranked_by(objective: str) -> tuple[str, ...]:
    """The columns that `loss` reads, as far as a run has them."""
    return ("time_s", "work_per_s", *("energy_j", "sustained_s") * (objective != "time"))


@np.errstate(all="ignore")
def loss(columns: Columns, objective: str = "time") -> np.ndarray:
    """Lower is better: less of the objective, or more work for it where the kernel says what its work is."""
    losses = time_s = columns["time_s"]
    if objective != "time":
        work = columns["work_per_s"] * time_s if "work_per_s" in columns else energy.NO_VALUE
        spent = energy.loss(columns["energy_j"], columns["sustained_s"], work, objective == "edp")
        losses = np.where(np.isnan(time_s), time_s, spent)
    elif "work_per_s" in columns:
        losses = np.where(np.isnan(columns["work_per_s"]), losses, -columns["work_per_s"])
    return np.fmin(losses, np.float32(np.inf))  # no time is the worst


def blank_columns(names: Iterable[str], shape: tuple[int, ...]) -> Columns:
    return {name: np.full(shape, COLUMNS[name].empty) for name in names}


class Winners:
    """Launches are added in order, so that the first wins a tie. A problem with none that is ok keeps its first."""

    def __init__(
        self, problems: range, gpu_shape: tuple[int, ...], names: Iterable[str], objective: str = "time"
    ) -> None:
        self._first, self._objective = problems.start, objective
        self._gpu_shape = gpu_shape
        self._seen = np.zeros(len(problems), bool)
        self.columns = blank_columns([*names, "best_launch"], (len(problems), *gpu_shape))

    def add(self, launches: np.ndarray, problems: np.ndarray, columns: Columns) -> None:
        shape = (len(launches), *self._gpu_shape)
        order = np.argsort(problems, kind="stable")
        distinct, starts, counts = np.unique(problems[order], return_index=True, return_counts=True)
        losses = np.broadcast_to(loss(columns, self._objective), shape)[order]
        lowest = np.minimum.reduceat(losses, starts).repeat(counts, axis=0)
        rows = np.where(losses == lowest, order.reshape(-1, *[1] * len(self._gpu_shape)), len(launches))
        winner = np.minimum.reduceat(rows, starts)
        names = self.columns.keys() & columns.keys()
        best = {name: np.take_along_axis(np.broadcast_to(columns[name], shape), winner, axis=0) for name in names}
        self.add_best(distinct, best | {"best_launch": launches[winner]})

    def add_best(self, problems: np.ndarray, best: Columns) -> None:
        """`best` has a row for each of these distinct problems."""
        rows = problems - self._first
        names = self.columns.keys() & best.keys()
        if self._seen[rows].any():
            held = {name: self.columns[name][rows] for name in names}
            better = loss(best, self._objective) < loss(held, self._objective)
            better = better | ~self._seen[rows].reshape(-1, *[1] * len(self._gpu_shape))
            best = {name: np.where(better, best[name], held[name]) for name in names}
        for name in names:
            self.columns[name][rows] = best[name]
        self._seen[rows] = True
