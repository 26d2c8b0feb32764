PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
FOLDERS := cli workflow reports hil_tests deploy selection data firmware_templates core

.PHONY: demo test test-slow lint types layers check

demo: $(VENV)/.product
	$(BIN)/rigwatch demo --out out/demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto -m "not slow"

test-slow: $(VENV)/.test
	$(BIN)/pytest -n auto -m slow

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: $(VENV)/.lint build/src/rigwatch
	cd build/src && $(BIN)/mypy --config-file ../../pyproject.toml -p rigwatch

layers: $(VENV)/.lint build/src/rigwatch
	cd build/src && $(BIN)/lint-imports ../../pyproject.toml

check: lint types layers test

# mypy and import-linter need the folders under their import names.
build/src/rigwatch:
	mkdir -p $@
	for folder in $(FOLDERS); do ln -s ../../../$$folder $@/$$folder; done

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@

$(VENV)/.lint: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	touch $@
