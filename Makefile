PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# The tests start hundreds of processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-system lint

# Serve on 127.0.0.1:8000 with the demo models. TAGWRIGHT_* variables change the settings.
run: $(VENV)/.runtime
	$(BIN)/tagwright serve --demo

test: $(VENV)/.development
	$(BIN)/python -m tagwright.training.precompile
	$(BIN)/pytest --numprocesses 2 --dist loadscope -m "not system"

# Needs PostgreSQL, PgBouncer, SeaweedFS, rclone, docker-compose, Chromium and Firefox: see .ci/run.
test-system: $(VENV)/.development
	$(BIN)/python -m tagwright.training.precompile
	$(BIN)/pytest --numprocesses 2 --dist loadscope -m system

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[encoders]"
	@echo "Compiling the numerical kernels, once. This takes a minute or two."
	$(BIN)/python -m tagwright.training.precompile
	touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dask,encoders,postgres,test,lint]"
	touch $@
