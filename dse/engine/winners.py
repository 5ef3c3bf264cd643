"""The best launch of each problem on each GPU, from launches that come a piece at a time."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from dse.engine.models import Columns
from dse.model import energy
from dse.store.columns import COLUMNS

WIDE = 2048  # problems times GPUs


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


def _first_lowest(losses: np.ndarray, order: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each run of rows in this order, and each column, the row with the lowest loss."""
    if len(starts) * losses.shape[1] < WIDE or counts.max() > 2 * counts.mean():
        losses = losses[order]
        lowest = np.minimum.reduceat(losses, starts).repeat(counts, axis=0)
        return np.minimum.reduceat(np.where(losses == lowest, order[:, None], len(order)), starts)
    # `reduceat` goes down one column at a time, which is slow where there are many.
    lowest, rank = losses[order[starts]], np.zeros((len(starts), losses.shape[1]), np.int32)
    for place in range(1, counts.max()):
        entrants = losses[order[starts + np.minimum(place, counts - 1)]]
        np.maximum(rank, (entrants < lowest) * np.int32(place), out=rank)
        np.minimum(lowest, entrants, out=lowest)
    return order[starts[:, None] + rank]


def _whole(values: np.ndarray, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.require(values if values.shape == shape else np.broadcast_to(values, shape), dtype, ["C", "W"])


class Winners:
    """Launches are added in order, so that the first wins a tie. A problem with none that is ok keeps its first."""

    def __init__(
        self,
        problems: range,
        gpu_shape: tuple[int, ...],
        names: Iterable[str],
        objective: str = "time",
        numbered: bool = True,
    ) -> None:
        self._first, self._objective = problems.start, objective
        self._gpu_shape = gpu_shape
        self._seen = np.zeros(len(problems), bool)
        self._names, self._shape = [*names, *["best_launch"] * numbered], (len(problems), *gpu_shape)

    @cached_property
    def columns(self) -> Columns:
        return blank_columns(self._names, self._shape)

    def add(self, launches: np.ndarray, problems: np.ndarray, columns: Columns) -> None:
        shape, gpus = (len(launches), *self._gpu_shape), math.prod(self._gpu_shape)
        if self._names == ["time_s"] and gpus >= WIDE:  # the least is far quicker to find than whose it is
            for problem, times_s in zip(problems, np.broadcast_to(columns["time_s"], shape), strict=True):
                least_s = self.columns["time_s"][problem - self._first]
                np.fmin(least_s, times_s, out=least_s)
            return
        order = np.argsort(problems, kind="stable")
        distinct, starts, counts = np.unique(problems[order], return_index=True, return_counts=True)
        losses = np.broadcast_to(loss(columns, self._objective), shape).reshape(-1, gpus)
        winner = _first_lowest(losses, order, starts, counts).reshape(-1, *self._gpu_shape)
        places = winner * gpus + np.arange(gpus).reshape(self._gpu_shape)

        def won(values: np.ndarray) -> np.ndarray:
            whole = np.broadcast_to(values, shape)
            if not whole.strides[0] or (values.size < whole.size and (values == values[:1]).all()):  # whoever wins
                return np.broadcast_to(whole[:1], winner.shape)
            return whole.take(places)

        best = {name: won(columns[name]) for name in columns.keys() & self._names}
        self.add_best(distinct, best | {"best_launch": launches[winner]})

    def add_best(self, problems: np.ndarray, best: Columns) -> None:
        """`best` has a row for each of these distinct problems, in their order. It may be kept and changed."""
        rows = problems - self._first
        names = best.keys() & self._names
        if len(rows) == len(self._seen) and not self._seen.any():  # often the only ones, and then nothing is copied
            own = {name: _whole(best[name], COLUMNS[name].dtype, self._shape) for name in names}
            self.columns = blank_columns(set(self._names) - names, self._shape) | own
            self._seen[:] = True
            return
        if self._seen[rows].any():
            held = {name: self.columns[name][rows] for name in names}
            better = loss(best, self._objective) < loss(held, self._objective)
            better = better | ~self._seen[rows].reshape(-1, *[1] * len(self._gpu_shape))
            best = {name: np.where(better, best[name], held[name]) for name in names}
        for name in names:
            self.columns[name][rows] = best[name]
        self._seen[rows] = True
