"""What only the Python interface has."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import dse
from dse.arch import catalog

GATHER = """
extern "C" __global__ void gather(const float *from, const int *at, float *to) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[at[i]];
}
"""
SKETCH = {"block": 64, "grid": 64, "counts": {"compute": 10}}


def gather(at, **keys):
    kernel = {"code": GATHER, "block": 256, "grid": 4, "args": ["f32[8192]", at, np.zeros(1024, np.float32)]}
    return dse.Sweep(arch="h100-sxm", kernels={"gather": kernel | keys})


@pytest.mark.parametrize(
    ("at", "sectors"),
    [
        (np.arange(1024, dtype=np.int32), 128),
        (np.arange(8192, dtype=">i4")[::8], 1024),
        (np.arange(1024, dtype=np.int32).reshape(32, 32).T, 128),  # its memory is in order
    ],
)
def test_code_is_a_string_and_an_array_steers_it(at, sectors, tmp_path):
    explanation = dse.sweep(gather(at), out=tmp_path / "run", workers=1).explain()
    assert explanation.counters["load_sectors_32b"] == 128 + sectors
    assert "to[i] = from[at[i]];" in [site.text for site in explanation.sites]


def test_other_contents_are_another_run(tmp_path):
    dse.sweep(gather(np.zeros(1024, np.int32)), out=tmp_path / "run", workers=1)
    with pytest.raises(dse.InputError, match="overwrite=True replaces it"):
        dse.sweep(gather(np.ones(1024, np.int32)), out=tmp_path / "run", workers=1)


@pytest.mark.parametrize(
    ("at", "keys", "message"),
    [
        (np.array(["a"]), {}, "kernels.gather.args: an array of <U1"),
        ("i32[4]", {"source": "gather.cu"}, "kernels.gather.code: stands in place"),
        ("i32[4]", {"code": b""}, "must be a string"),
    ],
)
def test_bad_code_and_arrays_are_named(at, keys, message):
    with pytest.raises(dse.InputError, match=message):
        gather(at, **keys)


def test_errors_name_keywords_and_leave_the_user_s_words(tmp_path):
    run = dse.sweep(dse.Sweep(arch="k20", kernels={"sketch": SKETCH}), out=tmp_path / "run", workers=1)
    with pytest.raises(dse.InputError, match=r"^`k` must be 1 or more"):
        run.best(0)
    with pytest.raises(dse.InputError, match=r"^`kernel`: .*'--arch'"):
        run.explain(kernel="--arch")


@pytest.mark.slow
def test_the_manual_s_example_draws(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    example, last = re.search(r"```python\n(import numpy.*?)\n([^\n]*)\n```", page, re.DOTALL).groups()
    (tmp_path / "example.py").write_text(f"import dse\n{example}\nchart = {last}")
    monkeypatch.chdir(tmp_path)
    (rows,) = runpy.run_path("example.py")["chart"].to_dict()["datasets"].values()
    assert "h100-sxm" in [row["arch"] for row in rows if row["time_s"] > 0]


def test_the_catalog_is_a_frame():
    gpus = dse.gpus()
    assert gpus["id"].to_list() == list(catalog.ids())
    assert gpus.filter(id="h100-sxm").select("cc", "sms").row(0) == ("9.0", 132)
