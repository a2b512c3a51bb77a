ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
READY := .venv/.installed
NOTEBOOKS := $(wildcard notebooks/*.ipynb)

.PHONY: run lab test test-browser lint install figures identities baselines bench

# Train the three headline experiments afresh at quick scale.
run: $(READY)
	$(BIN)/python -m tools.overview

lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks/00_tour.ipynb $(LAB_OPTIONS)

# Many tests wait for a process of their own, so three workers keep two cores busy.
test: lint
	$(BIN)/pytest tests $(NOTEBOOKS) --nbval-lax --nbval-current-env --numprocesses 3 --dist loadscope

# JupyterLab in headless Chromium. ONLY is a notebook's number; screenshots go to papermill_runs/output/browser.
test-browser: $(READY)
	$(BIN)/pytest tests/project/test_browser.py -m browser $(if $(ONLY),-k "$(ONLY)_")

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Re-execute the notebooks in place on the recorded runs, and rewrite figures/ and the tables of results.
figures: $(READY)
	$(BIN)/python -m tools.publish $(NOTEBOOKS)
	$(BIN)/python -m tools.results
	$(BIN)/python -m tools.headlines

# After an edit to a study, or new records: check that the code would still train every recorded run.
identities: $(READY)
	$(BIN)/python -m tools.identities

# Record what `arith compare` lacks of its baselines, from a clean checkout. It takes hours, and goes on after a stop.
baselines: $(READY)
	for task in addition parity modular multiplication coupling; do $(BIN)/arith compare $$task --record || exit; done
	$(BIN)/arith compare modular inv_sqrt vernier auxiliary scale=full n_terms=64 steps=16000 --record

# PEERS is a folder outside this repository with the authors' checkouts; ONLY names some of the benchmarks.
bench: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(if $(PEERS),--peers "$(PEERS)") $(ONLY)

install: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: name one, as in make PYTHON=python3.12")'
	@$(PYTHON) tools/install.py
	touch $@
