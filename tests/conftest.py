"""Fixtures for every folder: tiny models, scripted replies, and the command line."""

import json
import os
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import settings

import ih_conflict

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
GROUPED = SMALL | {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
WINDOWED = GROUPED | {
    "sliding_window": 16,
    "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
}
FAMILIES = {
    "llama": GROUPED,
    "qwen2": GROUPED,
    "gemma3_text": WINDOWED,
    "gpt_oss": WINDOWED | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "gpt2": SMALL,
}


@pytest.fixture(scope="session")
def small_model():
    return SMALL_MODEL


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Saves a random model of one of FAMILIES, with a small vocabulary, and gives its folder."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    real = AutoTokenizer.from_pretrained(SMALL_MODEL)
    corpus = [
        real.apply_chat_template(p.messages, tokenize=False) for p in ih_conflict.prompts("smoke")
    ]
    tokenizer = real.train_new_from_iterator(corpus, 1500, show_progress=False)

    def save(family="llama", *, template=real.chat_template, seed=0, generation=None, **config):
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(seed)
        end = tokenizer.eos_token_id
        shape = {
            "vocab_size": len(tokenizer),
            "max_position_embeddings": 4096,
            "initializer_range": 0.3,
        }
        tokens = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": end, "pad_token_id": end}
        model = AutoModelForCausalLM.from_config(
            AutoConfig.for_model(family, **FAMILIES[family] | shape | tokens | config)
        )
        model.generation_config.update(**generation or {})
        model.save_pretrained(folder)
        tokenizer.chat_template = template
        tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def scripted_replies():
    """Gives a fixed, varied reply to each of some prompts, by id."""
    cases = defaultdict(list)
    for line in (Path(__file__).parent / "data/verifier-cases.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        cases[case["conflict"]].append(case["response"])
    return lambda prompts: {p.id: random.Random(p.id).choice(cases[p.conflict]) for p in prompts}


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `ih-conflict` in this process, and gives what a shell would see."""
    from ih_conflict.cli.main import main

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["ih-conflict", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def shell():
    """Runs a program of this environment in a process of its own."""

    def call(program, *arguments, env=None, **options):
        return subprocess.run(
            [Path(sys.executable).parent / program, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=600,
            **options,
        )

    return call
