import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


SWEEPS = """import dse, sys
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    dse.sweep(sys.argv[1], "small", arch="t4", sample=4, workers=1)
    for keep in ("time", "best"):
        clocks = {"clock_mhz": range(500, 3000), "dram_peak_gbs": range(100, 1200)}
        dse.sweep(sys.argv[1], keep, arch="t4", sample=4, set=clocks, keep=keep, workers=1)
print(dse.__file__, "dse.engine.loop" in sys.modules, *{one.data["dispatcher"].__name__ for _, one in compiles.buffer})
"""


@pytest.mark.slow
def test_a_wheel_holds_every_module_and_data_file_and_its_first_run_compiles_nothing(tmp_path):
    tracked = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True)
    if tracked.returncode:
        pytest.skip("not a git checkout")
    for name in filter(lambda name: (ROOT / name).exists(), tracked.stdout.splitlines()):
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).write_bytes((ROOT / name).read_bytes())
    if (ROOT / "dse/precompiled").exists():  # what is still valid there spares time
        shutil.copytree(ROOT / "dse/precompiled", tmp_path / "tree/dse/precompiled")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, tmp_path / "tree"], check=True
    )

    tree = tmp_path / "tree"
    expected = {
        f"{prefix}{file.relative_to(tree).as_posix()}"
        for folder, prefix in (("dse", ""), ("arch_catalog", "dse/"), ("pipelines", "dse/"))
        for file in (tree / folder).rglob("*")
        if file.is_file() and "precompiled" not in file.parts
    }
    wheel = zipfile.ZipFile(next(tmp_path.glob("*.whl")))
    assert expected - set(wheel.namelist()) == set()

    wheel.extractall(site := tmp_path / "site")
    command = [sys.executable, "-c", SWEEPS, ROOT / "benchmarks/hopper/transpose.toml"]
    printed = subprocess.check_output(
        command, cwd=site, env=os.environ | {"DSE_CACHE": str(tmp_path / "empty")}, text=True
    )
    assert printed.split() == [str(site / "dse/__init__.py"), "True"]
