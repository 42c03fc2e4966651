# Python 3.14 if it is installed, else the default one. That is looked up outside the checkout,
# where pyenv would insist on the version in .python-version.
WHERE := -c 'import sys; assert sys.version_info >= (3, 14); print(sys.executable)' 2>/dev/null
PYTHON ?= $(shell python3.14 $(WHERE) || (cd / && python3 $(WHERE)) || python3.15 $(WHERE))
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
MODELS := src/roadweather/models

.PHONY: help install demo test lint data reproduce bench models lock

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

ifeq ($(shell test -x $(BIN)/pip && $(BIN)/python $(WHERE)),) # missing, broken or too old
.PHONY: $(BIN)/python
endif
$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "roadweather needs Python 3.14 or newer." >&2; exit 1; }
	"$(PYTHON)" -m venv $(if $(wildcard $(VENV)/pyvenv.cfg),--clear) $(VENV)

$(INSTALLED): pyproject.toml constraints.txt $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

install: $(INSTALLED) ## create .venv with the tested versions

demo: $(INSTALLED) ## train both classifiers on generated scenes, then predict
	rm -rf outputs/demo
	$(BIN)/python src/train.py data=demo logger=csv hydra.run.dir=outputs/demo/weather
	$(BIN)/python src/train.py experiment=fog_demo logger=csv hydra.run.dir=outputs/demo/fog
	$(BIN)/roadweather scenes outputs/demo/scenes
	$(BIN)/roadweather predict outputs/demo/scenes --model outputs/demo/weather
	$(BIN)/roadweather predict outputs/demo/scenes/*fog* outputs/demo/scenes/*sunny* \
	  --model outputs/demo/fog --save outputs/demo/annotated

test: $(INSTALLED) ## run the tests
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: $(INSTALLED) ## run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

data: $(INSTALLED) ## download and build the open stand-in data
	$(BIN)/roadweather data

reproduce: $(INSTALLED) ## rerun both papers' experiments; PROFILE=smoke, cpu or paper
	$(BIN)/roadweather reproduce $(if $(PROFILE),--profile $(PROFILE))

bench: $(INSTALLED) ## time against the peers and rewrite docs/speed.md; PARTS=training ...
	$(BIN)/python -m benchmarks $(PARTS)

models: $(INSTALLED) ## retrain road-large and then road on the stand-in; meant for a GPU
	$(BIN)/python src/train.py experiment=road_large hydra.run.dir=outputs/models/road-large
	$(BIN)/roadweather export outputs/models/road-large --without-backbone -o $(MODELS)/road-large.onnx
	$(BIN)/python src/train.py experiment=road hydra.run.dir=outputs/models/road
	cp outputs/models/road/model.onnx $(MODELS)/road.onnx

lock: ## write the versions in .venv to constraints.txt
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia|cuda|triton)' > constraints.txt
