# A target builds the environment in .venv/ first, if it is missing or older than its definition.
# ENVIRONMENT=gpu builds it with CUDA, and later calls keep to that.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
ENVIRONMENT ?= $(if $(wildcard .venv/.built-gpu),gpu,main)
ENV := .venv/.built-$(ENVIRONMENT)
BIN := .venv/bin
PORT ?= 5000

export PATH := $(CURDIR)/$(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: demo env test test-slow test-gpu lint bench dashboard

demo: $(ENV)
	$(BIN)/snakemake --cores all

env: $(ENV)

test: $(ENV)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not slow"

test-slow: $(ENV)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder -m slow

# This one builds nothing: it takes .venv/ if that is there, and otherwise the Python on the PATH.
test-gpu:
	python -c "import sys, torch; torch.cuda.is_available() or sys.exit('PyTorch sees no GPU')"
	python -m pytest tests/gpu tests/models/test_cuda.py tests/datastore/test_devices.py tests/workflow/test_cuda_study.py
	PYTHONPATH=workflow python -m tests.benchmarks.gpu

lint: $(ENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakemake --lint

bench: $(ENV)
	$(BIN)/python -m tests.benchmarks $(if $(SENTENCES),--sentences $(SENTENCES))

dashboard: $(ENV)
	$(BIN)/gecflow dashboard --port $(PORT)

$(ENV): envs/$(ENVIRONMENT).yaml
	$(if $(CONDA),,$(error install micromamba, mamba or conda first))
	rm -rf .venv
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/.venv" --file $<
	$(if $(filter Darwin,$(shell uname)),"$(CONDA)" install --yes --quiet --prefix "$(CURDIR)/.venv" \
		--override-channels --channel conda-forge faiss-cpu=1.10.0)
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
