# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
# The tests and the benchmarks spread over the cores, so each process keeps to one thread.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: report test lint bench package lock setup python-version

report: .venv/.has-torch
	$(BIN)/lemmacheck report

test: setup
	$(ONE_THREAD) $(BIN)/pytest --numprocesses auto --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench
	$(ONE_THREAD) $(BIN)/python -m benchmarks $(ARGS)

package: setup
	bash .ci/check-package wheel wheel-torch git git-torch

# uv.lock records download addresses. This format holds only names and versions, so it works with any index.
lock: | $(UV)
	$(UV) pip compile pyproject.toml --all-extras --group dev --group bench --universal --upgrade \
		--no-annotate --custom-compile-command "make lock" --quiet --output-file requirements.lock

setup: .venv/.has-dev

.venv/.has-torch: SELECTION := ".[torch]"
.venv/.has-dev: SELECTION := ".[torch,examples,dask]" --group dev
.venv/.has-bench: SELECTION := ".[torch,examples]" --group bench
.venv/.has-%: pyproject.toml requirements.lock | $(UV)
	$(UV) pip install --quiet --python $(BIN)/python --constraints requirements.lock --editable $(SELECTION)
	touch $@

$(UV): | python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv

python-version:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("lemmacheck needs Python 3.15 or later, \
	but $(PYTHON) is " + sys.version.split()[0] + ". Install it, or name it: make PYTHON=python3.15")'
