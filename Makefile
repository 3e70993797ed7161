PYTHON ?= python3

.PHONY: demo test lint pytest docs bench clean

demo: .venv-demo/installed
	.venv-demo/bin/weald demo

test: .venv-test/installed
	$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

# Idle BLAS and OpenMP threads would otherwise spin on the cores that the other workers need.
pytest: .venv-test/installed
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive \
		.venv-test/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

docs: .venv-docs/installed
	rm -rf site docs/api
	.venv-docs/bin/sphinx-build --quiet --fail-on-warning docs site

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks$(PART:%=.%) $(ARGS)

clean:
	rm -rf .venv-demo .venv-test .venv-docs .venv-bench site docs/api

GROUPS_test = --group test
GROUPS_docs = --group docs
GROUPS_bench = --group test --group peers

# Dependency groups need pip 25.1.
.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet "pip>=25.1"
	.venv-$*/bin/python -m pip install --quiet --editable . $(GROUPS_$*)
	touch $@
