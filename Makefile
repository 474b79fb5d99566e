PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo demo-mech test lint bench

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

MECH_CONFLICTS := language_en_es,list_bullets_vs_numbered

# Far too few samples for a finding. Raise --samples to extend the same sweep.
demo-mech: install
	$(BIN)/ih-conflict run HuggingFaceTB/SmolLM2-360M-Instruct --out out/mech/run --tier full \
		--conflicts $(MECH_CONFLICTS) --conditions C --split fit --limit 240 --max-tokens 48
	$(BIN)/ih-conflict mech capture out/mech/run --out out/mech/activations
	$(BIN)/ih-conflict mech sweep out/mech/activations --out out/mech/sweep \
		--conflicts $(MECH_CONFLICTS) --directions mean_of_probes --strengths 10%,25%,50% \
		--aligned spanish_numbered --random-controls 1 --samples 3 --max-tokens 48

# The test models are tiny, so one thread in each of two processes is fastest.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

bench: install
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.speed $(PARTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
