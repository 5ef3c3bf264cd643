"""Runs that another model made. They give what they stored, and nothing of theirs is computed again.

Their workloads are never read: the record's fields may have come, gone or changed their meaning since.
"""

import logging
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from dse.arch.fields import FIELDS
from dse.engine.gpus import Positions, Region, region_shape
from dse.engine.models import MODEL_CODE, Columns, model_digest, model_of
from dse.engine.winners import blank_columns
from dse.errors import DseError
from dse.store.columns import COLUMNS
from dse.store.folder import RunFolder, reason_code


class NotStoredError(DseError):
    """The answer needs the model that made the run. Whoever can leave it empty does so."""

    def __init__(self, run: RunFolder, what: str) -> None:
        super().__init__(
            f"the model has changed since {run.path} was made, and --keep {run.keep} did not store {what}; "
            "sweep again for that"
        )


def is_outdated(run: RunFolder) -> bool:
    return run.manifest.inputs[MODEL_CODE] != model_digest() or not FIELDS.keys() <= run.gpu_fields


def has_only_winners(run: RunFolder) -> bool:
    return run.keep == "best" and is_outdated(run)


def has_bands(run: RunFolder) -> bool:
    """Only the errors of today's extended model are known."""
    return not (model_of(run).classic or is_outdated(run))


def lost_columns(run: RunFolder) -> set[str]:
    """Those that are empty in every point, though they had values."""
    return set(run.columns).difference(run.manifest.stored, run.manifest.blank) if is_outdated(run) else set()


def require_model(run: RunFolder, what: str) -> None:
    if is_outdated(run):
        raise NotStoredError(run, what)


@lru_cache(maxsize=64)
def warn_of_gap(run: RunFolder, what: str) -> None:
    """Once for each opened run."""
    logging.getLogger("dse").warning("%s", NotStoredError(run, what))


def read_rows(run: RunFolder, rows: np.ndarray, region: Region, names: Sequence[str]) -> Columns:
    """Sorted rows of the arrays, on a box of GPUs. What is not stored is blank."""
    found = blank_columns(set(names).difference(run.manifest.stored), (len(rows), *region_shape(region)))
    if "reason" in found:
        found["reason"] = _sole_reasons(run)[run.results.read("status", rows, region)]
    return {name: found[name] if name in found else run.results.read(name, rows, region) for name in names}


def read_launches(run: RunFolder, launches: np.ndarray, region: Region, names: Sequence[str]) -> Columns:
    """Sorted launches on a box of GPUs. Under `--keep best`, a point that did not win is blank."""
    if run.keep != "best":
        return read_rows(run, launches, region, names)
    problems, rows = np.unique(_problems(run, launches), return_inverse=True)
    best = read_rows(run, problems, region, [*names, "best_launch"])
    won = best["best_launch"][rows] == launches.reshape(-1, *[1] * len(region))
    return {name: np.where(won, best[name][rows], COLUMNS[name].empty) for name in names}


def read_pairs(run: RunFolder, launch: np.ndarray, where: Positions, names: Sequence[str]) -> Columns:
    """The same for launches that each have their own GPU."""
    indices = (_problems(run, launch) if run.keep == "best" else launch, *where)
    found = run.results.read_points([name for name in names if name in run.manifest.stored], indices)
    found = {name: found[name] if name in found else np.full(launch.shape, COLUMNS[name].empty) for name in names}
    if "reason" in names and "reason" not in run.manifest.stored:
        found["reason"] = _sole_reasons(run)[run.results.read_points(["status"], indices)["status"]]
    if run.keep != "best":
        return found
    won = run.results.read_points(["best_launch"], indices)["best_launch"] == launch
    return {name: np.where(won, values, COLUMNS[name].empty) for name, values in found.items()}


def _problems(run: RunFolder, launches: np.ndarray) -> np.ndarray:
    first = int(launches.min())
    return run.problems_of(range(first, int(launches.max()) + 1))[launches - first]


def _sole_reasons(run: RunFolder) -> np.ndarray:
    """By status, the code of its reason. The receipts tell it where the whole run has only one."""
    statuses = range(len(run.manifest.words["status"]))
    reasons = [[reason for code, reason in run.receipt.tally if code == status] for status in statuses]
    return np.array([reason_code(own[0]) if len(own) == 1 else 0 for own in reasons], np.uint32)
