PYTHON ?= python3
VENV ?= .venv
ADDONS_VENV ?= .venv-addons
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet $(PIP_FLAGS)
INSTALLED_FROM := pyproject.toml setup.py $(wildcard mek/native/*.[ch])
LAYER_TESTS := tests/layers tests/crf tests/addons tests/test_losses.py tests/test_metrics.py \
	tests/test_optimizers.py
# On tiny tensors nearly all of JAX's time is compiling. XLA's flags vary by version, so JAX is pinned.
QUICK_JAX := JAX_DISABLE_MOST_OPTIMIZATIONS=1 \
	XLA_FLAGS="--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"

.PHONY: demo test test-slow test-backends test-sanitised test-arm test-ray test-install test-oldest \
	lint docs addons-fixtures notebooks dist

demo: $(VENV)/.mek
	$(BIN)/mek demo
	@echo "To put mek on your path: source $(BIN)/activate"

test: $(VENV)/.dev
	KERAS_BACKEND=tensorflow $(BIN)/pytest --numprocesses=2 --dist=loadfile -m "not slow"

test-slow: $(VENV)/.dev
	KERAS_BACKEND=tensorflow $(BIN)/pytest -p no:cacheprovider -m slow

test-backends: $(VENV)/.backends
	KERAS_BACKEND=jax $(QUICK_JAX) $(BIN)/pytest -p no:cacheprovider $(LAYER_TESTS)
	KERAS_BACKEND=torch $(BIN)/pytest -p no:cacheprovider $(LAYER_TESTS)

# Builds the kernels apart, so that the checkout keeps its fast ones.
test-sanitised: $(VENV)/.dev
	rm -rf build/sanitised && mkdir -p build/sanitised
	cp -r mek tests pyproject.toml build/sanitised
	cd build/sanitised && gcc -shared -fPIC -g -O1 -fopenmp-simd -DPy_LIMITED_API=0x030B0000 \
		-fsanitize=address,undefined -fno-sanitize-recover=all \
		-I"$$($(abspath $(BIN))/python -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
		mek/native/*.c -o mek/native/_kernels.abi3.so
	cd build/sanitised && LD_PRELOAD=$$(gcc -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 \
		$(abspath $(BIN))/python -m pytest --capture=sys tests/native

test-arm: $(VENV)/.dev
	PYTHON=$(abspath $(BIN))/python .ci/check-arm

test-ray: $(VENV)/.dev
	$(INSTALL) --editable ".[ray]"
	MEK_TEST_RAY=1 unshare --net --map-root-user \
		sh -c "ip link set lo up && $(BIN)/pytest tests/experiments/test_ray.py"

test-install:
	PYTHON=$(PYTHON) .ci/check-install

test-oldest: $(VENV)/.dev
	$(INSTALL) uv
	$(BIN)/uv pip compile --quiet --no-deps --resolution=lowest pyproject.toml \
		--extra=contextual --extra=parquet --extra=serve --output-file=$(VENV)/oldest.txt
	$(BIN)/uv venv --quiet --clear --python=$(PYTHON) $(VENV)-oldest
	$(BIN)/uv pip install --quiet --python=$(VENV)-oldest --constraint=$(VENV)/oldest.txt --editable ".[dev]"
	$(VENV)-oldest/bin/pytest --numprocesses=2 --dist=loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

addons-fixtures: $(ADDONS_VENV)/.installed $(VENV)/.dev
	$(ADDONS_VENV)/bin/python tests/addons/record.py
	$(BIN)/pytest tests/addons

notebooks: $(VENV)/.notebooks
	$(BIN)/python -m nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False \
		notebooks/*.ipynb

dist: | $(BIN)/python
	$(INSTALL) build
	$(BIN)/python -m build

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.mek: $(INSTALLED_FROM) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(INSTALLED_FROM) | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@ $(VENV)/.mek

$(VENV)/.notebooks: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable ".[notebooks]"
	touch $@

$(VENV)/.backends: $(VENV)/.dev
	$(INSTALL) jax==0.10.2 torch==2.13.0
	touch $@

$(ADDONS_VENV)/.installed:
	python3.11 -m venv $(ADDONS_VENV)
	$(ADDONS_VENV)/bin/python -m pip install --quiet tensorflow-cpu==2.15.1 tensorflow-addons==0.23.0
	touch $@
