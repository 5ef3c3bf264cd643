"""Calls each function that Numba compiles, so that its code is in the cache. setup.py runs this at installation."""

import numpy as np

from dse.arch import catalog
from dse.engine import vector
from dse.engine.models import EXTENDED, ModelJob, evaluate
from dse.store.columns import OK
from dse.store.workloads import Batch
from dse.trace.warm_up import warm_up
from dse.workload.record import ATOMICS, Mix, Requests, Shape, Workload, empty_streams, stack
from dse.workload.record import Path as WarpPath


def precompile() -> None:
    warm_up()
    streams = empty_streams(1)
    streams.load_sectors[:] = streams.load_lines[:] = 1
    streams.route[:] = ATOMICS
    work = stack([Workload(Shape(), Mix(), WarpPath(), Requests(), streams)])
    sizes, first = np.ones((3, 1)), np.zeros(1, np.int64)
    which, weights = np.zeros((1, 1, 1), np.int32), np.ones((1, 1, 1), np.float32)
    job = ModelJob(Batch(work, sizes, sizes, np.full(1, OK, np.uint8), first, ("",), which, weights))
    values = {name: np.full((1, 1), value) for name, value in catalog.find("h100-sxm").values.items()}
    evaluate(EXTENDED, job, values, vector.all_points, with_energy=True)
    for objective in ("time", "energy"):
        vector.best_points(job, values, first, first, objective)


if __name__ == "__main__":
    precompile()
