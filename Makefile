PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: help install run test test-slow bench reproduce lint format

help:  ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 12

install: $(INSTALLED)  ## Create .venv from the pinned versions

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

run: OUT := outputs/quickstart-$(shell date +%Y-%m-%d_%H-%M-%S)
run: $(INSTALLED)  ## Learn band gaps with the live solver, actively and at random
	$(BIN)/fewsim run -m experiment=quickstart sampler=random,variance_reduction seed=0,1,2,3,4 dir=$(OUT)
	$(BIN)/fewsim report dir=$(OUT)

reproduce: $(INSTALLED)  ## Run both papers' studies at a size that suits this machine; resumable
	$(BIN)/python benchmarks/reproduce.py

bench: $(INSTALLED)  ## Time every feature at two sizes; OPTIONS='--only simulate' picks some
	$(BIN)/python benchmarks/speed.py $(OPTIONS)

# One thread for each test process, since the processes fill the cores.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4

test: $(INSTALLED)  ## Run the quick tests
	$(PYTEST) -m 'not slow'

test-slow: $(INSTALLED)  ## Run the long tests
	$(PYTEST) -m slow

lint: $(INSTALLED)  ## Check style, types and the layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)  ## Fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
