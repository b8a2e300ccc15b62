PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test lint benchmarks

run: .venv/has-service
	$(BIN)/casetwin demo --data-dir .demo

test: .venv/has-test
	$(BIN)/pytest -n 2

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/has-test .venv/has-benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-service: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing casetwin into .venv. The first time takes a minute or two."
	$(INSTALL) -e .
	@touch $@

.venv/has-%: .venv/has-service
	$(INSTALL) -e '.[$*]'
	@touch $@
