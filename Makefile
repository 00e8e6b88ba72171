PYTHON ?= python3
ARGS ?=

.PHONY: env run test lint benchmark

env:
	@$(PYTHON) tools/make_env.py

# Takes the launch file's arguments: make run ARGS="robots:=50 map:=warehouse"
run: env
	@exec .venv/bin/sim launch $(ARGS)

test: env
	.venv/bin/python -m pytest -n 2 $(ARGS)

lint: env
	.venv/bin/python -m ruff check .
	.venv/bin/python -m ruff format --check .
	.venv/bin/python -m mypy
	.venv/bin/lint-imports

benchmark: env
	.venv/bin/python -m pip install --quiet -r benchmarks/requirements.txt
	.venv/bin/python -m benchmarks.core $(ARGS)
