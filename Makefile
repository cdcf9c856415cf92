# Every target installs what it needs into .venv. Only Python 3.10+ and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
PYTEST = $(BIN)/python $(if $(COVER),-m coverage run) -m pytest -q
export DEEPEVAL_TELEMETRY_OPT_OUT := YES

.PHONY: demo test test-rest coverage lint pins test-install test-local-model bench

demo: .venv/base.done
	@$(BIN)/python examples/demo.py

test: .venv/dev.done
	$(PYTEST) -n 2 --dist loadfile --no-loadscope-reorder -m "not slow and not ci_only"

test-rest: .venv/dev.done
	$(PYTEST) -n 2 -m "ci_only and not slow" --dist loadfile

# After `make test test-rest COVER=1`.
coverage: .venv/dev.done
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: .venv/dev.done
	$(BIN)/nox

test-install: .venv/dev.done
	$(BIN)/python -m pytest -q -m slow tests/test_install.py

# Needs llama.cpp's llama-server on PATH, and downloads a small model.
test-local-model: .venv/judge-local.done
	$(BIN)/python -m pytest -q -m slow tests/judge/test_local_model.py

bench: .venv/bench.done
	$(BIN)/python benchmarks/pace.py
	$(BIN)/python benchmarks/edit_loop.py
	$(BIN)/python benchmarks/quota.py
	$(BIN)/python benchmarks/runs.py
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/judge.py
	$(BIN)/python benchmarks/reports.py

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements/uv.txt

.venv/%.done: pyproject.toml $(wildcard requirements/*.txt) | $(BIN)/uv
	$(INSTALL) --requirement requirements/$*.txt
	@touch $@
