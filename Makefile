# Every target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
CORE ?= mesh
PARAMS ?=
DEVICE ?= ecp5-85f
SIM ?= icarus verilator
BENCH ?=

BIN := $(VENV)/bin
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
FOLDERS := hdl toolchain sim boards cocotb_tests

.PHONY: help demo test lint verilog regress synth bench simulators browser clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.core ## Generate an 8x8 mesh, multiply on its RTL, and synthesise it for ECP5
	$(BIN)/python examples/demo.py

test: $(VENV)/.dev simulators browser ## Run the unit tests and the cocotb regression
	$(BIN)/pytest -n auto --dist worksteal

# Type checkers do not follow pyproject.toml's folder mapping, so the folders are linked into one tree.
lint: $(VENV)/.dev ## Run ruff on everything, and mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint && mkdir -p build/lint/systolith
	cd build/lint/systolith && ln -s ../../../systolith/* $(FOLDERS:%=../../../%) .
	cd build/lint && ln -s ../../benchmarks ../../examples . && "$(abspath $(BIN))/mypy" \
		--config-file ../../pyproject.toml --cache-dir ../mypy systolith benchmarks examples

verilog: $(VENV)/.core ## Export CORE (mesh) with PARAMS into build/verilog
	$(BIN)/systolith generate $(CORE) $(PARAMS) -o build/verilog

regress: simulators ## Run the bench of CORE with PARAMS on each SIM (icarus verilator)
	for sim in $(SIM); do $(BIN)/systolith verify $(CORE) $(PARAMS) --sim $$sim || exit; done

synth: $(VENV)/.core ## Place and route CORE with PARAMS on DEVICE (ecp5-85f)
	$(BIN)/systolith synth $(CORE) $(PARAMS) --device $(DEVICE)

bench: $(VENV)/.dev simulators ## Measure the figures in docs/performance.md, or only those of BENCH (such as mesh)
	$(BIN)/python -m benchmarks $(BENCH)

simulators: $(VENV)/.core
	$(BIN)/systolith tools install

# The viewer's page is tested in the `chromium` on PATH. Without apt, install it yourself.
browser:
	command -v chromium || { $(AS_ROOT) apt-get update -qq && $(AS_ROOT) env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --no-install-recommends chromium fonts-dejavu-core; }

clean: ## Remove the environment and build/
	rm -rf $(VENV) build

$(VENV)/.core: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.core
	$(BIN)/pip install --quiet --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
