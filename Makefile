PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
NEEDS = pyproject.toml constraints.txt | $(BIN)/pip

.PHONY: demo test test-containers lint bench

demo: .venv/.product
	$(BIN)/nbswarm demo iris

test: .venv/.tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not containers"

test-containers: .venv/.tests
	$(BIN)/pytest -m containers

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.tests
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: $(NEEDS)
	$(INSTALL) --editable .
	@touch $@

.venv/.tests: $(NEEDS)
	$(INSTALL) --editable ".[test]"
	@touch $@

.venv/.lint: $(NEEDS)
	$(INSTALL) --editable ".[test,lint]"
	@touch $@
