"""Laying out broadcast arrays for the vector loop, and its results back again."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dse.engine import energy_loop, loop
from dse.engine.gpus import GpuValues
from dse.engine.models import Columns, ModelJob, Outcome, Prepared, energy_columns, finish, prepare
from dse.engine.tiles import TILE
from dse.model.energy import OF_THE_SIZE, Supply
from dse.model.timing import Speeds
from dse.store.columns import OK


class _Layout:
    """Splits a region's dimensions into those that tell cells apart, and the inner ones that the loop runs along."""

    def __init__(self, by_cell: Sequence[Any], speeds: Sequence[Any]) -> None:
        self.shape = np.broadcast_shapes(*map(np.shape, by_cell))  # [step, launch, ...]
        cell_shape = self.shape[2:]
        speeds_shape = np.broadcast_shapes((1, *[1] * len(cell_shape)), *map(np.shape, speeds))[1:]
        outer = [at for at, size in enumerate(cell_shape) if size > 1]
        self._order = outer + [at for at in range(len(cell_shape)) if at not in outer]
        self._sizes = [max(cell_shape[at], speeds_shape[at]) for at in self._order]
        self._outer = len(outer)
        self.cells, self.gpus = math.prod(self._sizes[: len(outer)]), math.prod(self._sizes[len(outer) :])

    def table(self, fields: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """As [row, field, GPU], and each cell's row. Cells that these fields don't tell apart share one."""
        outer, shape = self._outer, np.broadcast_shapes((1,) * (1 + len(self._order)), *map(np.shape, fields))
        rows = [shape[1 + at] for at in self._order[:outer]]
        table = np.empty((*rows, len(fields), *self._sizes[outer:]), np.float32)
        for target, field in zip(np.moveaxis(table, outer, 0), fields, strict=True):
            target[...] = np.broadcast_to(field, shape)[0].transpose(self._order)
        table = table.reshape(int(np.prod(rows)), len(fields), -1)
        return table, np.broadcast_to(np.arange(len(table)).reshape(rows), self._sizes[:outer]).flatten()

    def tables(self, speeds: Speeds, supply: Supply) -> tuple[np.ndarray, ...]:
        """Two, since only a few of these fields need a row for each cell."""
        return *self.table([*speeds, *supply[:OF_THE_SIZE]]), *self.table(supply[OF_THE_SIZE:])

    def by_cell(self, values: Any, launches: Any = slice(None)) -> np.ndarray:
        """As [cell, launch, step]."""
        return np.broadcast_to(values, self.shape).reshape(*self.shape[:2], -1).T[:, launches].copy()

    def demand(self, demand: Sequence[Any], launches: Any = slice(None)) -> np.ndarray:
        return np.stack([self.by_cell(field, launches) for field in demand], axis=-1, dtype=np.float32)

    def restore(self, results: np.ndarray) -> np.ndarray:
        """From [row, cell, GPU] to the region's own order."""
        return results.reshape(len(results), *self._sizes).transpose(0, *(1 + np.argsort(self._order)))


def _fields(prepared: Prepared) -> tuple[list[Any], list[Any]]:
    """What the loop reads for each step, and for each GPU."""
    return [*prepared.demand, *(prepared.charge or ())], [*prepared.speeds, *(prepared.supply or ())]


def all_points(prepared: Prepared, weights: np.ndarray) -> Columns:
    demand, speeds = _fields(prepared)
    layout = _Layout([*demand, weights], speeds)
    arguments = layout.demand(demand), layout.by_cell(weights)
    shape = (layout.shape[1], layout.cells, layout.gpus)
    timed = np.empty((len(loop.OUTPUTS), *shape), np.float32)
    loop.all_points(*arguments, *layout.table(prepared.speeds), timed)
    columns = dict(zip(loop.OUTPUTS, map(layout.restore, timed), strict=True))
    if prepared.supply:
        spent = np.empty((2, *shape), np.float32)
        energy_loop.all_energies(*arguments, *layout.tables(prepared.speeds, prepared.supply), spent)
        columns |= energy_columns(layout.restore(spent[0]), layout.restore(spent[1]), prepared.supply)
    return columns


def best_points(
    job: ModelJob, values: GpuValues, launches: np.ndarray, problems: np.ndarray, objective: str = "time"
) -> tuple[Outcome, Columns]:
    """Every point's status, and what `--keep best` stores for each distinct problem, in their order."""
    prepared = prepare(job, values, with_energy=objective != "time")
    outcome, (demand, speeds) = prepared.outcome, _fields(prepared)
    status, weights = outcome.columns["status"], job.batch.weights * job.scale
    work = np.float32(np.nan) if job.work is None else job.work
    layout = _Layout([*demand, weights, status, work], speeds)
    order = np.argsort(problems, kind="stable")
    starts = np.unique(problems[order], return_index=True)[1]
    ok, works = (layout.by_cell(field, order)[..., 0].copy() for field in (status == OK, work))
    arguments = layout.demand(demand, order), layout.by_cell(weights, order)
    entrants = ok, works, np.append(starts, len(order)), launches[order].astype(np.int32)
    shape = (len(starts), layout.cells, layout.gpus)
    kept = np.empty((3 if prepared.supply else 1, *shape), np.float32)
    found = np.empty(shape, np.int32), np.empty(shape, np.uint8)
    if prepared.supply:
        tables = layout.tables(prepared.speeds, prepared.supply)
        energy_loop.thriftiest_points(
            *arguments, *tables, *entrants, int(objective == "edp"), starts.copy(), kept, *found
        )
    else:
        table, rows = layout.table(prepared.speeds)
        corners = loop.corners(table)
        bounds = np.empty((len(order), min(TILE, corners.shape[2])), np.float32)
        loop.best_points(*arguments, table, rows, corners, *entrants, bounds, kept[0], *found)
    winner, bottleneck, time_s, *spent = map(layout.restore, (*found, *kept))

    def of_winner(field: np.ndarray) -> np.ndarray:
        field = np.broadcast_to(field, (len(launches), *time_s.shape[1:]))
        return np.take_along_axis(field, np.searchsorted(launches, winner), axis=0)

    status = np.broadcast_to(status, layout.shape[1:])[order]
    status = np.where(np.logical_or.reduceat(status == OK, starts), np.uint8(OK), status[starts])
    best = {"status": status, "time_s": time_s, "bottleneck": bottleneck, "best_launch": winner}
    if prepared.supply:
        best |= energy_columns(spent[0], spent[1], prepared.supply)
    if "transfer_s" in outcome.columns:
        best["transfer_s"] = of_winner(outcome.columns["transfer_s"])
    return outcome, finish(Outcome(best, {}), None if job.work is None else of_winner(job.work)).columns
