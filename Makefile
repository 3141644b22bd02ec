PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo ready test lint generated

demo: .venv/installed
	$(BIN)/recalld model install
	$(BIN)/python examples/demo.py

ready: .venv/installed-dev
	.ci/system-packages
	$(BIN)/recalld model install
	$(BIN)/recalld model install --reranker

test: ready
	$(BIN)/pytest -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Files that are derived from the source. Tests fail while one is out of date.
generated: .venv/installed-dev
	$(BIN)/python -m recalld.config.example > config.example.yaml
	$(BIN)/python -m recalld.serve.tool_schemas > daemon/recalld/harnesses/dsh/tools.json
	$(BIN)/python -m tests.promises.surface

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
