"""Calls each function that Numba compiles, so that its code is in the cache. setup.py runs this at installation."""

from pathlib import Path

import numpy as np

from dse.arch import catalog
from dse.engine import vector
from dse.engine.models import EXTENDED, ModelJob, evaluate
from dse.ptx import parse
from dse.spec.launch import Buffer, Launch, Variant
from dse.store.columns import OK
from dse.store.workloads import Batch
from dse.trace.launches import trace_launch
from dse.trace.summary import summarise
from dse.workload.record import ATOMICS, Mix, Requests, Shape, Workload, empty_streams, stack
from dse.workload.record import Path as WarpPath

# Blocks that overlap, a strided load, a gather, shared memory, an atomic, a store and a copy
_PTX = """.version 8.0
.target sm_90
.entry k(.param .u64 data) {
    .reg .u64 %a<4>; .reg .u32 %r<4>; .shared .u32 tile[64];
    ld.param.u64 %a0, [data]; mov.u32 %r0, %tid.x; mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 48, %r0;
    mad.wide.u32 %a1, %r1, 4, %a0; ld.global.u32 %r2, [%a1];
    mad.wide.u32 %a2, %r1, 256, %a0; ld.global.u32 %r3, [%a2];
    mad.wide.u32 %a3, %r2, 4, %a0; red.global.add.u32 [%a3], 1;
    shl.b32 %r0, %r0, 2; st.shared.u32 [%r0], %r3; st.global.u32 [%a1], %r3;
    cp.async.ca.shared.global [%r0], [%a2], 4; cp.async.wait_all;
    ret;
}"""


def precompile() -> None:
    launch = Launch(Variant(Path(), "k"), (64, 1, 1), (64, 1, 1), (Buffer("i32", 1 << 20, "randint(0, 1000)"),))
    summarise(trace_launch(parse(_PTX), "k", launch))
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
