PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
INSTALLED_FOR_DEMO := $(VENV)/.installed-for-demo
MIXIN_SOURCES = $(shell find mixin -name '*.*sonnet')
# Lab tests mostly wait, so more workers than cores pay off.
WORKERS ?= 6
PYTEST = $(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder
KUBERNETES_VERSIONS ?= 1.24.3 1.31.4 1.34.3
# Packages are installed without bytecode, and each of hundreds of processes would compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bytecode lint tools generate screenshot bench soak test-versions image test-image

demo: $(INSTALLED_FOR_DEMO)
	@$(BIN)/python -m lab.demo $(ARGS)

test: tools
	@$(MAKE) --no-print-directory --jobs=2 lint bytecode
	$(PYTEST) $(ARGS)

# Or every worker would compile the same modules at once. The run itself reports what cannot be imported.
bytecode: $(INSTALLED)
	-$(BIN)/pytest --collect-only >/dev/null

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@echo jsonnetfmt --test mixin
	@$$($(BIN)/python -m lab.programs jsonnetfmt) --test $(MIXIN_SOURCES)
	@echo actionlint
	@$$($(BIN)/python -m lab.programs actionlint) .github/workflows/*.yaml

tools: $(INSTALLED)
	$(BIN)/python -m lab.programs

# Rewrites every generated file: alerts/, grafana/, deploy/, the manual's tables and the served runbooks.
generate: $(INSTALLED)
	$(BIN)/python -m devtools.generate

# Runs the demo, and rewrites the README's notification and picture from it.
screenshot: $(INSTALLED)
	$(BIN)/python -m devtools.screenshot

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(INSTALLED)
	$(BIN)/python -m benchmarks.soak $(ARGS)

test-versions: $(INSTALLED)
	for version in $(KUBERNETES_VERSIONS); do \
		LAB_KUBERNETES_VERSION=$$version $(PYTEST) -m lab $(ARGS) || exit; \
	done

image: $(INSTALLED)
	$(BIN)/python -m devtools.image build $(ARGS)

test-image: $(INSTALLED)
	$(BIN)/python -m devtools.image check $(ARGS)

$(INSTALLED): EXTRA = test
$(INSTALLED_FOR_DEMO): EXTRA = lab
$(INSTALLED) $(INSTALLED_FOR_DEMO): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kube-vitals needs Python 3.11 or later; set PYTHON")'
	@$(PYTHON) -m devtools.venv $(VENV) $(EXTRA)
	@touch $@ $(INSTALLED_FOR_DEMO)
