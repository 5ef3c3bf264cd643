"""Calls each function that Numba compiles, so that its code is in the cache. setup.py runs this at installation."""

from pathlib import Path

import numpy as np

from dse.arch import catalog
from dse.engine import loop
from dse.model.demand import Demand
from dse.model.energy import Charge, Supply
from dse.model.extended import predict
from dse.ptx import parse
from dse.spec.launch import Buffer, Launch, Variant
from dse.trace.launches import trace_launch
from dse.trace.summary import summarise
from dse.workload.record import Mix, Requests, Shape, Workload, empty_streams, stack
from dse.workload.record import Path as WarpPath

# Blocks that overlap, a strided load, a gather, shared memory, an atomic and a store
_PTX = """.version 8.0
.target sm_90
.entry k(.param .u64 data) {
    .reg .u64 %a<4>; .reg .u32 %r<4>; .shared .u32 tile[64];
    ld.param.u64 %a0, [data]; mov.u32 %r0, %tid.x; mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 48, %r0;
    mad.wide.u32 %a1, %r1, 4, %a0; ld.global.u32 %r2, [%a1];
    mad.wide.u32 %a2, %r1, 256, %a0; ld.global.u32 %r3, [%a2];
    mad.wide.u32 %a3, %r2, 4, %a0; red.global.add.u32 [%a3], 1;
    shl.b32 %r0, %r0, 2; st.shared.u32 [%r0], %r3; st.global.u32 [%a1], %r3;
    ret;
}"""


def precompile() -> None:
    launch = Launch(Variant(Path(), "k"), (64, 1, 1), (64, 1, 1), (Buffer("i32", 1 << 20, "randint(0, 1000)"),))
    summarise(trace_launch(parse(_PTX), "k", launch))
    streams = empty_streams(1)
    streams.load_sectors[:] = streams.load_lines[:] = 1
    predict(stack([Workload(Shape(), Mix(), WarpPath(), Requests(), streams)]), 0, catalog.find("h100-sxm").values)

    demand, weights = (
        np.ones((1, 1, 1, len(Demand._fields + Charge._fields)), np.float32),
        np.ones((1, 1, 1), np.float32),
    )
    common = demand, weights, np.ones((1, loop.SPEEDS, 1), np.float32), np.zeros(1, np.int64)
    rest = np.ones((1, len(Supply._fields), 1), np.float32), np.zeros(1, np.int64)
    entrants = np.ones((1, 1), bool), weights[0], np.arange(2), np.zeros(1, np.int32)
    with loop.interleaved():
        loop.all_points(*common)
        loop.best_points(*common, *entrants)
        loop.all_energies(*common, *rest)
        loop.thriftiest_points(*common, *rest, *entrants, False)


if __name__ == "__main__":
    precompile()
