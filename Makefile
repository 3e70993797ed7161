PYTHON ?= python3

.PHONY: demo test docs bench clean

demo: .venv-demo/installed
	.venv-demo/bin/weald demo

test: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports
	.venv-test/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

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
