# Every target sets up what it needs in a virtual environment.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := $(shell find src -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi' -o -name '*.h')

.PHONY: build demo test lint stress fuzz leaks bench docs wheel clean
.PRECIOUS: $(VENV)/group-%

build: $(VENV)/built

demo: build
	$(BIN)/python -m chmm.demo $(if $(TEXT),"$(TEXT)")

test: build $(VENV)/group-test
	$(BIN)/python -m pytest $(ARGS)

lint: build $(VENV)/group-test $(VENV)/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter-out %.h,$(NATIVE))
	$(BIN)/mypy

fuzz: build $(VENV)/group-test
	$(BIN)/python tests/fuzz.py $(ARGS)

leaks: build $(VENV)/group-test
	$(BIN)/python tests/leaks.py $(ARGS)

# These two variables would hold the peers' BLAS below its best.
bench: build $(VENV)/group-test $(VENV)/peers
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m bench $(ARGS)

stress: build $(VENV)/group-test
	$(BIN)/python tests/stress.py $(ARGS)

docs: build $(VENV)/group-docs
	$(BIN)/pdoc --docformat google --no-show-source -o build/docs chmm chmm.sklearn chmm.dask

# The wheel is built from the sdist, which shows that the sdist is complete.
wheel: $(VENV)/group-wheel
	rm -rf dist
	$(BIN)/python -m build --quiet
	@PATH="$(abspath $(BIN)):$$PATH" python .ci/audit.py dist/*.whl

clean:
	rm -rf $(VENV) build dist src/*.egg-info
	find src -name '*.so' -delete

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q 'pip>=25.1'
	touch $@

$(VENV)/group-%: pyproject.toml $(VENV)/created
	$(BIN)/python -m pip install -q --group $*
	touch $@

$(VENV)/peers: bench/requirements.txt $(VENV)/created
	$(BIN)/python -m pip install -q -r $<
	touch $@

$(VENV)/installed: setup.py $(VENV)/group-build
	$(BIN)/python -m pip install -q --no-build-isolation -e .
	touch $@

$(VENV)/built: $(NATIVE) $(VENV)/installed
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@
