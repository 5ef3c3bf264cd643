PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all test-floors lint bench accuracy fit docs

demo: .venv/.installed
	$(BIN)/dse sweep polybench --out runs/polybench --overwrite
	$(BIN)/dse report runs/polybench --out runs/polybench.html

test: .venv/.installed
	$(BIN)/pytest -q -n 2 -m "not slow"

test-all: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 $(if $(QUICK_TESTS_DONE),-m slow)

# With the lowest version of each dependency that pyproject.toml allows, on tests that between them use every one.
FLOORS := .cache/floors
test-floors: .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	DSE_PRECOMPILE=0 $(BIN)/uv pip install --quiet --python $(FLOORS) --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python $(FLOORS) hypothesis pytest pytest-xdist
	DSE_CACHE=$(abspath $(FLOORS))/cache $(FLOORS)/bin/pytest -q -n 2 -m "not slow" \
		tests/cli tests/engine tests/store tests/spec/test_load.py tests/formats/test_source.py tests/report/test_report.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python benchmarks/speed/bench.py

accuracy: .venv/.installed
	$(BIN)/python benchmarks/accuracy.py

# FIT takes options, such as FIT="--public FOLDER --write".
fit: .venv/.installed-dev
	$(BIN)/python benchmarks/generated/generate.py
	$(BIN)/python -m dse.fit benchmarks $(FIT)

docs: .venv/.installed
	$(BIN)/python docs/generate.py

.venv/.installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e ".[test]"
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet -e ".[dev]"
	touch $@
