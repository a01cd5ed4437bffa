PYTHON_VERSION := $(shell cat .python-version)
PYTHON := python$(PYTHON_VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# Without cached bytecode, every process that the service or a test starts would take twice as long to load.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve test lint FORCE

serve: .venv/.serve
	$(BIN)/swarmfit serve $(ARGS)

# pytest runs a process on every core, so further BLAS threads would only contend.
test: export OPENBLAS_NUM_THREADS = 1
test: .venv/.test .venv/.generator
	@# Otherwise each of the first test processes and servers would compile the same kernels.
	$(BIN)/python -c 'from swarmfit.learning.runner import warm_up_kernels; warm_up_kernels()'
	$(BIN)/pytest --numprocesses auto --dist loadgroup $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Recreates .venv unless it has a working pip on the required Python.
.venv/pyvenv.cfg: FORCE
	@$(BIN)/python -m pip --version 2>/dev/null | grep -qF '(python $(PYTHON_VERSION))' && exit; \
	$(PYTHON) -c 'import ensurepip, sys; sys.exit(not sys.version.startswith("$(PYTHON_VERSION)."))' 2>/dev/null || { \
	  echo 'Install Python $(PYTHON_VERSION) with its venv module, or run make with PYTHON=/path/to/python$(PYTHON_VERSION).' >&2; exit 1; }; \
	$(PYTHON) -m venv --clear .venv

.venv/.serve: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) --editable .
	touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) --no-compile --editable '.[$*]'
	touch $@

# The client generator is installed separately, because it requires an older typer than swarmfit does.
.venv/.generator: openapi/requirements.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --no-compile --no-warn-conflicts --upgrade --target .venv/generator --requirement $<
	touch $@
