PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-tools wheel-test evidence benchmarks lock

demo:
	@$(PYTHON) tools/bootstrap.py demo
	$(BIN)/ccreport demo -o demo

test: lint
	$(BIN)/pytest --numprocesses=2

lint: test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-tools:
	@$(PYTHON) tools/bootstrap.py test

wheel-test: test-tools
	bash tools/try_wheel.sh

evidence: test-tools
	$(BIN)/python -m benchmarks.evidence

benchmarks: test-tools
	$(BIN)/pip install --quiet -c requirements.lock -e ".[benchmark]"
	$(BIN)/python -m benchmarks.speed

# Keeps the versions already locked. To take the newest: make lock UPGRADE=--upgrade
lock: test-tools
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --fork-strategy fewest \
		--no-annotate --custom-compile-command "make lock" --quiet --output-file requirements.lock $(UPGRADE)
