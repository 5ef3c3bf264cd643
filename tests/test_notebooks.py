from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_draws(path, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    if "gpu-dse[triton]" in path.read_text(encoding="utf-8"):
        pytest.importorskip("triton")
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=900)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("vega" in output.get("data", {}).get("text/html", "") for output in outputs)
