# Each target sets up what it needs in .venv. The first build of llama.cpp takes several minutes; pip then caches it.
PYTHON ?= python3
BIN := .venv/bin
COMPILE := $(BIN)/python -m compileall -q cogg flows kernel schedules substrates
INSTALL := $(BIN)/pip install --constraint constraints.txt

.PHONY: run test lint bench

run: .venv/.local
	$(BIN)/python scripts/demo.py

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(BENCH)

.venv/.pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "cogg needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	@touch $@

.venv/.local: .venv/.pip pyproject.toml constraints.txt
	$(INSTALL) --editable ".[local]"
	@$(COMPILE)
	@touch $@

.venv/.dev: .venv/.pip pyproject.toml constraints.txt
	$(INSTALL) --quiet --editable ".[local,plots,postgres,semantic,testing]" --group dev
	@$(COMPILE)
	@touch $@

.venv/.bench: .venv/.dev
	$(INSTALL) --quiet --group bench
	@touch $@
