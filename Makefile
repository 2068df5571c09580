# Each target first makes a virtual environment and installs what it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --compile-bytecode -c constraints.txt

.PHONY: demo test lint wheel-check lowest-check benchmark constraints

demo: $(VENV)/installed
	$(BIN)/casecast demo

# Each worker has a core, so a library's own threads would only wait for each other.
test: lint
	$(BIN)/casecast compile
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

# The demo must run from the built wheel alone, outside the checkout.
wheel-check: $(BIN)/uv
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/uv build --quiet --system-certs --python $(BIN)/python --out-dir "$$scratch"; \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$scratch/env"; \
	$(INSTALL) --python "$$scratch/env" "$$scratch"/*.whl; \
	cd "$$scratch"; env/bin/casecast demo; test -s casecast-demo.html

# The demo must run on the oldest version of each dependency that pyproject.toml allows.
lowest-check: $(BIN)/uv
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$scratch/env"; \
	$(BIN)/uv pip install --quiet --system-certs --python "$$scratch/env" \
		--resolution lowest-direct --editable ".[distributed,pandas]"; \
	cd "$$scratch"; env/bin/python -c "import distributed, pandas, pyarrow"; \
	NUMBA_CACHE_DIR="$$scratch/numba" env/bin/casecast demo; test -s casecast-demo.html

benchmark: $(VENV)/installed-for-tests
	$(BIN)/python benchmarks/run.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --system-certs --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "uv>=0.14"

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --editable .
	touch $@

$(VENV)/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --editable ".[test,peers]"
	touch $@
