# Every target sets up what it needs. Only Python 3.14+ and make have to be there.

PYTHON ?= python3
DATA ?= sample
PRESET ?= default
OUT ?= out
MODEL ?= $(OUT)/model.visword
FLAGS ?=
SETS ?=
CPU ?=
PARTS ?= cpus extractors classifiers commands

BIN := .venv/bin
PEERS := .venv-peers/bin
# Paths reach the shell through the environment, so that spaces and quotes in them stay text.
override DATA := $(value DATA)
export DATA PRESET OUT MODEL SETS
# These two settings, where a machine has them, slow numpy and so the peers.
TIMED = env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(HELD_TO_$(CPU)) $(PEERS)/python
# CPU=avx2 holds numba, OpenBLAS, numpy, OpenCV and PyTorch to what most desktops have.
# OpenBLAS's AVX2 kernels can crash on a newer CPU, unless they are given the cache size of an older one, in KB.
HELD_TO_avx2 = NUMBA_CPU_NAME=znver3 NUMBA_CPU_FEATURES=+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2 \
	OPENBLAS_CORETYPE=Haswell NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" OPENCV_CPU_DISABLE=AVX512-SKX \
	ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 OPENBLAS_L2_SIZE=512

.DEFAULT_GOAL := help
.PHONY: help demo features train evaluate benchmark report test lint wheel-check arm-check speed accuracy pitfalls intake scale clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{ printf "  make %-12s %s\n", $$1, $$2 }'
	@echo "Variables: DATA=folder|table|name  PRESET=fast|default|best  MODEL=file  OUT=folder  FLAGS='more options'"

demo: .venv/installed ## Train on the sample set, print the benchmark table, and label some images
	@mkdir -p "$$OUT"
	$(BIN)/visword train sample -o "$$OUT/sample.visword"
	$(BIN)/visword benchmark sample
	cd "$$OUT" && "$(CURDIR)/$(BIN)/python" "$(CURDIR)/examples/sample_files.py"
	$(BIN)/visword predict "$$OUT/sample.visword" "$$OUT/tiles"

features: .venv/installed ## Write DATA's feature vectors to OUT/features.npz
	@mkdir -p "$$OUT"
	$(BIN)/visword extract "$$DATA" -o "$$OUT/features.npz" --preset "$$PRESET" $(FLAGS)

train: .venv/installed ## Train on DATA, and write MODEL
	@mkdir -p "$$OUT"
	$(BIN)/visword train "$$DATA" -o "$$MODEL" --preset "$$PRESET" $(FLAGS)

evaluate: .venv/installed ## Score MODEL on DATA
	$(BIN)/visword evaluate "$$MODEL" "$$DATA" $(FLAGS)

benchmark: .venv/installed ## Compare features with raw pixels on DATA
	@$(BIN)/visword benchmark "$$DATA" --preset "$$PRESET" $(FLAGS)

report: .venv/installed ## Train on DATA, and write MODEL and OUT/report.html
	@mkdir -p "$$OUT"
	$(BIN)/visword train "$$DATA" -o "$$MODEL" --preset "$$PRESET" --report "$$OUT/report.html" $(FLAGS)

# With more threads, one test's BLAS would spin on the core that the other test needs.
test: .venv/dev-installed ## Run the tests
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist worksteal $(FLAGS)

# mypy needs the package in a folder that is really called visword.
lint: .venv/dev-installed ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p .venv/view/visword
	@for entry in __init__.py __main__.py py.typed data features pipeline; do \
		ln -sfn "../../../$$entry" ".venv/view/visword/$$entry"; done
	$(BIN)/mypy -p visword
	PYTHONPATH=.venv/view $(BIN)/lint-imports --no-cache

wheel-check: .venv/dev-installed ## Install from a wheel and from git, elsewhere, and run the main job
	bash .ci/wheel-check

arm-check: .venv/dev-installed ## Run the kernels' reference tests on an emulated Arm CPU (Debian; slow)
	bash .ci/arm-check $(FLAGS)

speed: .venv-peers/installed ## Time extractors, classifiers and commands beside their peers
	@for part in $(PARTS); do $(TIMED) benchmarks/$$part.py || exit; done

accuracy: .venv-peers/installed ## Measure the presets on the sets in SETS, and update docs/accuracy.md
	$(TIMED) benchmarks/accuracy.py

pitfalls: .venv-peers/installed ## Measure the handling of near-copies, deep images, rare classes and strange images
	$(TIMED) benchmarks/pitfalls.py

intake: .venv-peers/installed ## Measure large tables, images with many bands, and suggest
	$(TIMED) benchmarks/intake.py

scale: .venv-peers/installed ## Run the large jobs: 500,000 files, big photographs, many classes, a cluster
	$(TIMED) benchmarks/scale.py

clean: ## Remove the environments and build files; models and reports stay
	rm -rf .venv .venv-peers .venv-arm build dist *.egg-info .mypy_cache .ruff_cache .pytest_cache .hypothesis
	find . -name __pycache__ -type d -prune -exec rm -rf {} +

.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@

# OpenCV's contrib build, which has the HOG peer, takes the place of the plain one here.
# fasthog has no wheel for this Python. It calls its library through ctypes, so an older wheel serves, once renamed.
FASTHOG := 0.1.7
.venv-peers/installed: pyproject.toml constraints.txt .python-version benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	$(PEERS)/pip install -q -c constraints.txt -e '.[dask]'
	$(PEERS)/pip uninstall -qy opencv-python-headless opencv-contrib-python-headless
	$(PEERS)/pip install -q -c constraints.txt -r benchmarks/peers.txt
	$(PEERS)/pip download -q --no-deps --python-version 3.11 -d .venv-peers fasthog==$(FASTHOG)
	mv .venv-peers/fasthog-*-cp311-*.whl .venv-peers/fasthog-$(FASTHOG)-py3-none-any.whl
	$(PEERS)/pip install -q .venv-peers/fasthog-$(FASTHOG)-py3-none-any.whl
	@touch $@
