# make prepare [DATA=dir] [OUT=prepared] [PIPELINE=name] [JOBS=n] [SHARDS=k] [ARGS=...]
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DATA ?= examples/corpus
OUT ?= prepared
PIPELINE ?= default

# Paths reach the shell through its environment, so that no character in them needs quoting.
unexport DATA OUT PIPELINE
export DATAPREP_DATA := $(value DATA)
export DATAPREP_OUT := $(value OUT)
export DATAPREP_PIPELINE := $(value PIPELINE)
# Not every shell expands the ~ in DATA=~/speech.
path = "$$(case "$$$1" in "~/"*) printf %s "$$HOME/$${$1\#??}";; *) printf %s "$$$1";; esac)"

.PHONY: prepare install test lint docs bench

needs_vad = $(filter longform,$(DATAPREP_PIPELINE))$(findstring cut.method=pauses,$(ARGS))
needs_speakers = $(filter podcast,$(DATAPREP_PIPELINE))$(filter --speakers,$(ARGS))$(findstring listen.speakers,$(ARGS))
needs_remote = $(findstring ://,$(DATAPREP_DATA))
needs_quality = $(filter --quality,$(ARGS))
needs_listen = $(filter podcast,$(DATAPREP_PIPELINE))$(filter --check --align --transcribe,$(ARGS))$(findstring listen.,$(ARGS))

prepare: $(VENV)/.has-parquet $(if $(needs_vad),$(VENV)/.has-vad) $(if $(needs_listen),$(VENV)/.has-listen) \
		$(if $(needs_remote),$(VENV)/.has-remote) $(if $(needs_quality),$(VENV)/.has-quality) \
		$(if $(needs_speakers),$(VENV)/.has-speakers)
	@$(BIN)/dataprep prepare --pipeline $(call path,DATAPREP_PIPELINE) \
		$(if $(JOBS),--jobs $(JOBS)) $(if $(SHARDS),--shards $(SHARDS)) $(ARGS) \
		-- $(call path,DATAPREP_DATA) $(call path,DATAPREP_OUT)

install: $(VENV)/.has-torch

test: $(VENV)/.has-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# A warning, such as a broken link, is an error. Only a build from scratch shows them all.
docs: $(VENV)/.has-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs site
	@echo "Open site/index.html"

bench: $(VENV)/.has-dev
	@$(BIN)/python -m benchmarks $(if $(filter-out file,$(origin DATA)),--data $(call path,DATAPREP_DATA)) $(ARGS)

# Array tasks may all get here at once, so they take turns where flock exists.
$(VENV)/.has-%: pyproject.toml
	@mkdir -p $(VENV)
	@$(if $(shell command -v flock),flock $(VENV)/.lock) sh -c 'test $@ -nt $< || { \
		echo "Installing dataprep[$*] into $(VENV) ..." >&2 && \
		{ test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV); } && \
		$(BIN)/pip install --quiet --editable ".[$*]" >&2 && $(BIN)/python -m compileall -q dataprep && touch $@; }'
