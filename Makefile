PYTHON ?= python3
# The research data that the benchmarks read.
DATA ?= ../shared/data
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup demo test test-slow bench constraints

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt requirements-pke.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11, 4) and "ldkp needs Python 3.11.4 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --require-hashes -r requirements-pke.txt
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/ldkp run

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/pytest

# Debian's Chromium where the user may install it, and otherwise Playwright's own.
test-slow: $(INSTALLED)
	command -v chromium || (apt-get update && apt-get install -y chromium) || $(BIN)/playwright install chromium
	$(BIN)/pytest -m slow

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.interfaces $(DATA) $(if $(BESIDE),--beside $(BESIDE))

# Pins what .venv holds. A build label such as +cpu is not on PyPI.
constraints:
	$(BIN)/pip list --format=freeze --exclude ldkp --exclude pip | sed 's/+.*//' > constraints.txt
