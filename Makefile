# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
LOWEST := $(VENV)-lowest
LOWEST_TESTS := tests/test_learners.py tests/test_pipeline.py tests/test_files.py tests/selection \
	tests/ensemble/test_estimator_checks.py tests/sampling/test_interface.py \
	tests/tables/test_write.py tests/cli/test_commands.py::test_study_predict_and_validate \
	tests/study/test_executors.py::test_two_jobs \
	tests/ensemble/test_ensembles.py::test_xgboost_survives_bags_that_lack_a_class

.PHONY: demo app test test-lowest lint benchmark clean

demo: $(VENV)/.base
	$(BIN)/evenfold demo

app: $(VENV)/.app
	$(BIN)/evenfold app

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

# Numba keeps one version's code at a time, so this environment has a cache of its own.
test-lowest: $(VENV)/.lowest
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[test]"
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/$(notdir $(BIN))/python -m pytest \
		-n auto --maxprocesses 4 --dist loadfile $(LOWEST_TESTS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(SUITES)

clean:
	rm -rf $(VENV) $(LOWEST) evenfold-demo benchmark-results dist

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
