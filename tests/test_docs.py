import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("name", ["model.md", "energy.md"])
def test_the_generated_tables_are_today_s(name):
    page = (DOCS / name).read_text(encoding="utf-8")
    assert runpy.run_path(str(DOCS / "generate.py"))["filled"](page) == page, "run `make docs`"
