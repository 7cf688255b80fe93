PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
RESULTS := simoom-results
SUITE := $(BIN)/pytest --no-header --alluredir $(RESULTS)/allure-results

# Clusters in containers mostly wait, so a few run side by side even on two cores.
CLUSTERS ?= 4

.PHONY: run test soak lint venv

# A suite must fail under its defect, and pytest's exit code 1 says that tests ran and failed.
define catch
	@printf '\nPutting the bug $(2) back: this suite must now fail.\n'
	@$(SUITE) tests/chaos/$(1) --simoom-defect $(2) --quiet --exitfirst --tb=short -rN; test $$? = 1
endef

run: venv
	@$(SUITE) tests/chaos --verbose --clean-alluredir
	$(call catch,test_duplicates.py,skip-any-with-next-alloc)
	$(call catch,test_leaks.py,ignore-surviving-tasks)
	$(call catch,test_reconnects.py,reconnect-by-score-only)
	@printf '\nThe suites passed with no defect, and caught each of the three bugs.\n'

test: lint
	$(BIN)/pytest -m 'not docker and not nomad' --numprocesses auto
	$(BIN)/pytest -m '(docker or nomad) and not alone' --numprocesses $(CLUSTERS) -ra
	$(BIN)/pytest -m alone -ra

soak: venv
	$(BIN)/simoom run --repeat 200 --workers 2
	$(BIN)/simoom run --target docker --workers $(CLUSTERS)

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

venv: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Simoom needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,dask]'
	touch $@
