PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
RESULTS := simoom-results
SUITE := $(BIN)/pytest --no-header --simoom-out $(RESULTS) --alluredir $(RESULTS)/allure-results

# Clusters in containers mostly wait, so a few run side by side even on two cores.
CLUSTERS ?= 4

.PHONY: run test soak conformance matrix lint venv

# Without Python's cache, every start would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

# A suite must fail under its defect, and pytest's exit code 1 says that tests ran and failed.
catch = printf '\nPutting the bug $(2) back: this suite must now fail.\n' && { \
	$(SUITE) tests/chaos/$(1) --simoom-defect $(2) --quiet --exitfirst --tb=short -rN; test $$? = 1; }

# The suites with bugs run beside the clean ones, and are printed after them.
run: $(VENV)/runs
	@rm -rf $(RESULTS)/allure-results
	@{ $(call catch,test_duplicates.py,skip-any-with-next-alloc) && \
	   $(call catch,test_leaks.py,ignore-surviving-tasks) && \
	   $(call catch,test_reconnects.py,reconnect-by-score-only); } > $(VENV)/bugs.log 2>&1 & \
	$(SUITE) tests/chaos --verbose; clean=$$?; \
	wait $$!; caught=$$?; cat $(VENV)/bugs.log; test $$clean$$caught = 00
	@printf '\nThe suites passed with no defect, and caught each of the three bugs.\n'
	@$(BIN)/simoom report $(RESULTS)

test: lint
	$(BIN)/pytest -m 'not docker and not nomad' --numprocesses auto
	$(BIN)/pytest -m '(docker or nomad) and not alone' --numprocesses $(CLUSTERS) -ra
	$(BIN)/pytest -m alone -ra

soak: venv
	$(BIN)/simoom run --repeat 200 --workers 2
	$(BIN)/simoom run --target docker --workers $(CLUSTERS)

# Known bugs are violations too, so exit code 1 is expected. The closing table tells them apart.
matrix: RELEASES ?= 1.3.14 1.4.9 1.5.0 1.5.6 1.6.3 1.7.7 1.9.7 1.11.2 1.11.3
matrix: SCENARIOS ?= harness/simoom/catalog
matrix: venv
	$(BIN)/simoom run $(SCENARIOS) $(RELEASES:%=--target nomad:%) --workers $(CLUSTERS) || test $$? = 1

conformance: venv
	$(BIN)/python -m conformance --workers $(CLUSTERS)

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

venv: $(VENV)/installed

CHECK_PYTHON = $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Simoom needs Python 3.11 or newer: make PYTHON=python3.11")'
INSTALL = install --quiet --constraint constraints.txt

# Simoom without the tools for working on it. If Python has a pip, that saves compiling another.
# pip uses one core, so three share the work.
$(VENV)/runs: pyproject.toml constraints.txt
	@$(CHECK_PYTHON)
	@echo 'Installing Simoom into $(VENV)'
	@if test -x $(BIN)/pip; then pip=$(BIN)/pip; \
	elif python=$$($(PYTHON) -c 'import pip, sys; print(sys.executable)' 2>/dev/null); then \
		$(PYTHON) -m venv --without-pip $(VENV) || exit; \
		borrowed() { "$$python" -m pip --python $(BIN)/python "$$@"; }; pip=borrowed; \
	else $(PYTHON) -m venv $(VENV) || exit; pip=$(BIN)/pip; fi; \
	install="$$pip $(INSTALL) --no-deps --no-compile"; \
	$$install $$(grep -v '#' constraints.txt | awk 'NR % 2 == 0') & even=$$!; \
	$$install $$(grep -v '#' constraints.txt | awk 'NR % 2 == 1') & odd=$$!; \
	$$install pip --editable .; own=$$?; wait $$even && wait $$odd && test $$own = 0
	@touch $@

$(VENV)/installed: pyproject.toml constraints.txt
	@$(CHECK_PYTHON)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip $(INSTALL) --editable '.[dev,dask]'
	touch $@ $(VENV)/runs
