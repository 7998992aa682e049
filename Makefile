# `make PYTHON=/path/to/python ...` chooses the interpreter.
CANDIDATES := $(or $(PYTHON),python3 python3.12 python3.13 python3.14 python3.15 python)
BIN := .venv/bin

.PHONY: install demo test test-thorough test-all test-lowest lint docs notebooks studies benchmark

install: .venv/installed

demo: install
	$(BIN)/bayes-srt demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-thorough: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "thorough and not slow" $(TESTS)

test-all: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m ""

# Each dependency at the lowest version that pyproject.toml admits. Such old ones use
# what their own dependencies have since deprecated.
test-lowest: install
	$(BIN)/python -m venv --clear .venv-lowest
	grep -oE '"[a-z0-9-]+(\[[a-z0-9]+\])?>=[0-9.]+' pyproject.toml \
		| sed -E 's/"//; s/\[.*\]//; s/>=/==/' > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/lowest.txt --editable '.[dev]'
	PYTENSOR_FLAGS=base_compiledir=$(CURDIR)/.venv-lowest/pytensor NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/numba \
		.venv-lowest/bin/pytest --numprocesses 2 --dist loadfile -W ignore::DeprecationWarning

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: install
	$(BIN)/sphinx-build --fail-on-warning docs docs/_build

notebooks: install
	$(BIN)/python notebooks/run.py

studies: install
	for name in calibration slopes anomaly_paper srt_paper search real_data; do $(BIN)/python -m validation $$name || exit; done

benchmark: install
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml constraints.txt
	@for python in $(CANDIDATES); do \
		if $$python -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then \
			exec $$python -m venv .venv; \
		fi; \
	done; \
	echo "bayes_srt needs Python 3.12 or newer, and found none. Install one from python.org, or" >&2; \
	echo "with 'pyenv install 3.12', 'uv python install 3.12' or 'conda create -n srt python=3.12'." >&2; \
	echo "Then run make again, adding PYTHON=/path/to/python if it is not on your PATH." >&2; \
	exit 1
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
