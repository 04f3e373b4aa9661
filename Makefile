PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint test-install test-real benchmarks correctness constraints

demo: $(READY)
	$(BIN)/toolcast generate
	@echo
	@$(BIN)/python -m examples.demo

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Installs a wheel and a git URL, each into a clean environment outside the checkout, and runs
# the recipes of the docs that install something.
test-install: $(READY)
	$(BIN)/pytest -q tests/install

# Installs, starts and stops Prefect, Gitea, Kubernetes, llama.cpp and the MCP conformance suite.
# See docs/benchmarks.md.
test-real: $(READY)
	$(BIN)/pip install -q -c constraints.txt -e ".[real]"
	$(BIN)/pytest -v -ra tests/real

# MEASURES names some of them. `python -m benchmarks --help` has the list.
benchmarks: $(READY)
	$(BIN)/python -m benchmarks $(MEASURES) $(if $(CORPUS),--corpus "$(CORPUS)") $(if $(BFCL),--bfcl "$(BFCL)")

# Counts strict tools and lossless calls, for the documents under CORPUS or else in specs/.
correctness: $(READY)
	$(BIN)/python -m benchmarks.correctness "$(or $(CORPUS),specs)"

constraints:
	rm -rf $(VENV)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[dev,real]"
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools > constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@
