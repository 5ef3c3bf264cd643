import re

from dse.compile import toolchain
from dse.compile.code import CodeMaker, prepare_together
from dse.compile.listing import disassemble
from dse.spec.launch import Variant

SOURCE = """__constant__ float weights[8];
__device__ int calls;
__shared__ float tile[TILE];
__device__ __noinline__ float twice(float x) { return atomicAdd(&calls, 1) + 2 * x; }
extern "C" __global__ void k(float* x, int n) {
    tile[threadIdx.x] = twice(x[0]);
    __syncthreads();
    for (int i = 0; i < TILE / 16; i++) x[i * n] += tile[i] * weights[i % 8] / n;
}"""


def results(makers):
    """But for the numbers of labels and of the words that hold variables' addresses."""
    made = [maker.code_for(90)[1] for maker in makers]
    code = [re.sub(r"\.L_\w+|c\[0x4\]\[\w+\]|internal_\d+", "", str(disassemble(one, "k"))) for one in made]
    return [one.resources("k") for one in made], code


def test_variants_get_together_what_each_gets_alone(tmp_path, monkeypatch):
    (tmp_path / "k.cu").write_text(SOURCE)
    makers = [CodeMaker(Variant(tmp_path / "k.cu", "k", (("TILE", size),)), None) for size in ("32", "256")]
    alone = results(makers)
    assert [used.static_shared for used in alone[0]] == [128, 1024]

    monkeypatch.setenv("DSE_CACHE", str(tmp_path / "empty"))
    tools, run = [], toolchain.run
    monkeypatch.setattr(toolchain, "run", lambda command, *rest: tools.append(command[0].name) or run(command, *rest))
    prepare_together(makers, [90])
    assert results(makers) == alone
    assert tools == ["ptxas", "nvdisasm"]
