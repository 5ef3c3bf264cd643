import os
import signal
import threading
from pathlib import Path

import pytest

from dse.compile import frontends, series, toolchain
from dse.compile.code import CodeMaker, prepare_together
from dse.compile.variants import compile_variant
from dse.errors import CompileError
from dse.spec.launch import Variant

SOURCE = """#include <cuda_fp16.h>
#define JOINED(a, b) a##b
__device__ float __fadd_rd(int a, int b) { return 7; }
extern "C" __global__ void k(half* x, float* y) {
    y[threadIdx.x] = __shfl_xor_sync(~0u, __half2float(x[threadIdx.x] * x[0]), 1) + TERM;
}"""


def test_later_variants_get_the_same_ptx_from_trimmed_headers_or_else_the_whole_ones(tmp_path, monkeypatch):
    source = tmp_path / "k.cu"
    source.write_text(SOURCE)
    trimmed, translate = [], frontends.translate
    monkeypatch.setattr(
        frontends, "translate", lambda unit, *rest: trimmed.append(unit.toolkit) or translate(unit, *rest)
    )

    def compiled(term):
        trimmed.clear()
        return compile_variant(Variant(source, "k", (("TERM", term),))).ptx, list(map(bool, trimmed))

    terms = ["1", "__fadd_rd(y[1], y[2])", "__ldcs(y)", "JOINED(__ld, cg)(y)"]
    monkeypatch.setenv("DSE_CACHE", str(tmp_path / "alone"))
    alone = [compiled(term)[0] for term in terms]
    monkeypatch.setenv("DSE_CACHE", str(tmp_path / "series"))
    series.expect_many(source)
    ptx, used = zip(*map(compiled, terms), strict=True)
    assert list(ptx) == alone
    assert used == ([False], [True, True], [True, False], [True, False])
    assert "__ldcs" not in (trimmed[0] / "sm_32_intrinsics.hpp").read_text()
    with pytest.raises(CompileError, match='"missing" is undefined'):
        compiled("missing")


def test_variants_compile_side_by_side(tmp_path, monkeypatch):
    (source := tmp_path / "k.cu").write_text("__global__ void k(int* x) { *x = N; }")
    monkeypatch.setenv("DSE_CACHE", str(tmp_path / "cache"))
    both, met, translate = threading.Barrier(2, timeout=30), [], frontends.translate
    monkeypatch.setattr(frontends, "translate", lambda *arguments: met.append(both.wait()) or translate(*arguments))
    with toolchain.on_cores(2):
        prepare_together([CodeMaker(Variant(source, "k", (("N", n),)), None) for n in "12"], [90])
    assert sorted(met) == [0, 1]


def test_an_interrupt_stops_the_tools_of_all_threads(tmp_path, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))

    def wait_in_a_tool(name):
        toolchain.run(["sh", "-c", f"echo $$ > {name}; mv {name} {name}.pid; exec sleep 60"], tmp_path)

    def interrupt():
        while len(list(tmp_path.glob("*.pid"))) < 2:
            threading.Event().wait(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt), toolchain.on_cores(2):
        toolchain.map_on_spare_cores(wait_in_a_tool, "abc")
    assert [Path("/proc", file.read_text().strip()).exists() for file in tmp_path.glob("*.pid")] == [False, False]
