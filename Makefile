PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := pytest -q --numprocesses 2 --dist loadgroup
END_TO_END := tests/integration tests/clients/web tests/clients/sklearn tests/docs

.PHONY: install demo ui test test-end-to-end test-lowest soak lint protos docs bench

install: .venv/installed

demo: install
	$(BIN)/genlore run specs/teams.yaml

ui: .venv/installed-ui
	$(BIN)/genlore ui

test: .venv/installed-dev
	$(BIN)/$(PYTEST) $(addprefix --ignore ,$(END_TO_END))

test-end-to-end: .venv/installed-dev
	$(BIN)/$(PYTEST) $(END_TO_END)

test-lowest: .venv-lowest/installed
	.venv-lowest/bin/$(PYTEST)

soak: .venv/installed-dev
	$(BIN)/pytest -q -m soak

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/generate_protos.py --check
	$(BIN)/python scripts/generate_docs.py --check

protos: .venv/installed-dev
	$(BIN)/python scripts/generate_protos.py

docs: .venv/installed-dev
	$(BIN)/python scripts/generate_docs.py

# GENLORE_DATA is the directory of benchmark data; SUITES picks some, as in `make bench SUITES=groups`.
bench: .venv/installed-dev .venv-peers/installed
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/installed-ui: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[ui]'
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev,dask,otel,sklearn,ui]'
	touch $@ .venv/installed .venv/installed-ui

# Each dependency at its lower bound in pyproject.toml.
.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) scripts/print_lowest_versions.py > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/constraints.txt --editable '.[dev,dask,otel,sklearn,ui]'
	touch $@

# Peers get an environment of their own, since their pins clash with ours.
.venv-peers/installed: $(wildcard benchmarks/peers/*.txt)
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet $(addprefix --requirement ,$^)
	touch $@
