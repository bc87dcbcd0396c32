PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

# Jupyter finds the kernel's python on the PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test lint lab outputs bench lock clean

book: $(READY)  ## run the chapters and render _build/html/index.html
	$(BIN)/jupyter-book build . --warningiserror --keep-going

test: $(READY)  ## the tests, then every chapter against its stored outputs
	$(BIN)/pytest $(PYTEST_FLAGS)
	$(BIN)/pytest --nbval book $(PYTEST_FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)  ## open the chapters in JupyterLab
	$(BIN)/jupyter lab book

outputs: $(READY)  ## refresh the stored outputs of all chapters, or of CHAPTERS
	$(BIN)/python book/_tools/refresh_outputs.py $(CHAPTERS)

bench: $(READY)  ## time the library beside its peers; BENCHMARKS picks some
	$(BIN)/pip install --quiet --upgrade --no-deps --target .venv/peers -r benchmarks/peers.txt
	PYTHONPATH=.venv/peers $(BIN)/python -m benchmarks $(BENCHMARKS)

lock: $(READY)  ## write requirements.txt from pyproject.toml
	echo "-e .[book,test]" | $(BIN)/uv pip compile - --quiet --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt

clean:
	rm -rf _build

$(READY): requirements.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or newer is needed: set PYTHON')"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@
