# Each target sets up what it needs in $(VENV). Only Python, make and a C compiler are assumed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
BUILD := $(VENV)/cmake
export PATH := $(BIN):$(PATH)
# Or each of the tests' many processes compiles the package anew.
unexport PYTHONDONTWRITEBYTECODE
# Little of what is installed is ever imported.
export PIP_COMPILE = false

# The instruction sets to build: a list, `all`, or the vector ones that this CPU runs.
ISAS ?= runnable
EXAMPLE ?= camera
LIGHT_EXAMPLES = camera everyday kalman normals spotlight terrain tracking
OP ?= multiply
SECONDS ?= 60
C_FILES = $(shell find csrc pycompute tests benchmarks -name '*.[ch]' -o -name '*.cl')
SOURCES = CMakeLists.txt $(shell find cmake csrc pycompute/_native -type f)

.PHONY: demo test test-device-paths test-device test-oracles test-models fuzz soak bench profile annotate lint format reference digests wheels install clean
.PRECIOUS: $(VENV)/group-%

demo: $(VENV)/installed-best $(VENV)/group-$(if $(filter $(EXAMPLE),$(LIGHT_EXAMPLES)),demo,examples) \
  $(if $(filter $(EXAMPLE),classify),$(VENV)/group-oracles)
	$(BIN)/python examples/$(EXAMPLE).py $(if $(IMAGE),"$(IMAGE)")

# PoCL builds twice as fast if it does not optimise. `test-device` and CI's small device let it.
test test-device-paths: export POCL_EXTRA_BUILD_FLAGS = -cl-opt-disable

# These device tests check the runtime, some with mock devices. The others check the launchers.
RUNTIME_TESTS = $(patsubst %,tests/opencl/test_%.py, \
  arrays capabilities contract examples kernel order released_store tuner)
LAUNCHER_TESTS = $(filter-out $(RUNTIME_TESTS),$(wildcard tests/opencl/test_*.py))

test: install $(VENV)/group-test
	@$(BIN)/python -m pytest -n auto $(LAUNCHER_TESTS:%=--ignore=%) $(ARGS)

# Fails unless real runs take every branch of the launchers.
test-device-paths: install $(VENV)/group-test
	PYCOMPUTE_TEST_DEVICE_CALLS=paths COVERAGE_FILE=$(VENV)/coverage \
	  $(BIN)/python -m pytest -n auto tests/opencl $(RUNTIME_TESTS:%=--ignore=%) \
	  --cov=pycompute/_backends/opencl/families --cov-branch --cov-report=term-missing:skip-covered \
	  --cov-fail-under=100 $(ARGS)

# Every call of every case, on the device that PYOPENCL_CTX names.
test-device: install $(VENV)/group-test
	PYCOMPUTE_TEST_DEVICE_CALLS=all $(BIN)/python -m pytest -n auto tests/opencl $(ARGS)

# Comparisons with torch and ONNX's own cases, and the examples that need them or a download.
test-oracles: install $(VENV)/group-test $(VENV)/group-oracles
	$(BIN)/python -m pytest -n auto tests/oracles $(ARGS)

# The ten models of the benchmarks, on the CPU and on a device. Making them takes a few minutes.
test-models: install $(VENV)/group-test $(VENV)/group-bench
	PYCOMPUTE_TEST_MODELS=all $(BIN)/python -m pytest tests/oracles/test_published_models.py $(ARGS)

fuzz: install $(VENV)/group-test
	PYTHONPATH=tests $(BIN)/python -m stress.fuzz --seconds $(SECONDS) $(ARGS)

soak: install $(VENV)/group-test
	PYTHONPATH=tests $(BIN)/python -m stress.soak --seconds $(SECONDS)
	PYTHONPATH=tests $(BIN)/python -m stress.memory_cap --every-operation

bench: install $(VENV)/group-bench
	$(BIN)/python -m benchmarks $(if $(FILTER),--filter "$(FILTER)") $(ARGS)

profile: install $(VENV)/group-bench
	$(BIN)/python -m benchmarks.profile "$(OP)" $(ARGS)

annotate: $(VENV)/group-dev
	mkdir -p build
	$(BIN)/cython --annotate -I pycompute/_native pycompute/_native/_pycompute.pyx -o build/_pycompute.c
	@echo "wrote build/_pycompute.html"

lint: $(VENV)/group-build $(VENV)/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/cython-lint $(shell find pycompute/_native -name '*.pyx' -o -name '*.pxd')
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: $(VENV)/group-lint
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet
	@$(BIN)/clang-format -i $(C_FILES)

# .ci/wheel says what this needs. Nothing is kept from an earlier build.
wheels: $(VENV)/group-build $(VENV)/group-wheels
	rm -rf dist build/x86_64/cmake build/aarch64/cmake
	.ci/wheel x86_64 build/x86_64 .
	.ci/wheel aarch64 build/aarch64 .
	mkdir dist && cp build/x86_64/dist/*.whl build/aarch64/dist/*.whl dist
	@wc -c dist/*.whl
	@test $$(cat dist/*x86_64.whl | wc -c) -lt 8000000 || { echo "the x86-64 wheel must stay under 8 MB"; exit 1; }

reference: install $(VENV)/group-test
	$(BIN)/python docs/make_reference.py

digests: install $(VENV)/group-test
	PYTHONPATH=tests $(BIN)/python -m support.digests

install: $(VENV)/installed-$(ISAS)

# Editable, incremental, and with the symbols that a profiler needs. Any build serves the demo.
$(VENV)/installed-%: $(SOURCES) $(VENV)/group-build
	rm -f $(VENV)/installed-*
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --editable . \
	  -Cbuild-dir=$(BUILD) -Cinstall.strip=false -Ccmake.define.PYCOMPUTE_ISAS=$*
	touch $@ $(VENV)/installed-best

$(VENV)/group-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --group $*
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'

clean:
	rm -rf build dist $(VENV)
