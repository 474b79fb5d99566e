PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

DEMO_CONFLICTS := language_en_es,list_bullets_vs_numbered,json_only_vs_plain,capitalization_all_caps,emoji_use_vs_avoid,starting_word_hello_greetings

demo: install
	$(BIN)/ih-conflict run HuggingFaceTB/SmolLM2-135M-Instruct --out out/demo \
		--tier smoke --conflicts $(DEMO_CONFLICTS) --max-tokens 96
	$(BIN)/ih-conflict report out/demo --out out/demo.html

# The test models are tiny, so one thread in each of two processes is fastest.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
