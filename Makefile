PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST = $(BIN)/pytest --numprocesses 2 --dist loadscope

# The tests start hundreds of processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-system test-slow test-tuning kernels lint

# Serve on 127.0.0.1:8000 with the demo models. TAGWRIGHT_* variables change the settings.
run: $(VENV)/.runtime
	$(BIN)/tagwright serve --demo

test: kernels
	$(PYTEST) -m "not system and not slow and not tuning"

# These two need PostgreSQL, PgBouncer, SeaweedFS, rclone, docker-compose, Chromium and Firefox:
# see .ci/run.
test-system: kernels
	$(PYTEST) -m "system and not slow" -ra --no-loadscope-reorder

test-slow: kernels
	$(PYTEST) -m slow -ra

# The only tests that need PyTorch.
test-tuning: kernels $(VENV)/.tuning
	OMP_WAIT_POLICY=PASSIVE $(PYTEST) -m tuning -ra

kernels: $(VENV)/.development
	$(BIN)/python -m tagwright.training.precompile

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

$(VENV)/.tuning: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[tuning,test-tuning]"
	touch $@
