PYTHON ?= python3
ARGS ?=

.PHONY: env run test lint check-wheel benchmark soak

env:
	@$(PYTHON) tools/make_env.py

# Takes the launch file's arguments: make run ARGS="robots:=50 map:=warehouse"
run: env
	@exec .venv/bin/sim launch view:=true $(ARGS)

test: env
	.venv/bin/python -m pytest -n 2 $(ARGS)

lint: env
	.venv/bin/python -m ruff check .
	.venv/bin/python -m ruff format --check .
	.venv/bin/python -m mypy
	.venv/bin/lint-imports

# ARGS names other ways to install: make check-wheel ARGS="sdist git colcon symlink --remedies"
check-wheel: env
	.venv/bin/python tools/check_wheel.py $(ARGS)

benchmark: env
	.venv/bin/python -m pip install --quiet -r benchmarks/requirements.txt
	.venv/bin/python -m benchmarks.core $(ARGS)

soak: env
	.venv/bin/python -m benchmarks.soak $(ARGS)
