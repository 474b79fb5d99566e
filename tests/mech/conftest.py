"""Runs of tiny models, and stores whose activations and outcomes are made up."""

import re

import numpy as np
import pytest
import torch

from ih_conflict.mech.store import RUN, Activations, Layout, allot, write_rows
from ih_conflict.runs.folder import writing
from ih_conflict.runs.local.runner import LocalModel
from ih_conflict.runs.record import Record, Settings
from ih_conflict.runs.runner import run_model
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.selection import Selection
from ih_conflict.tasks.suite import paper_suite

SIDES = {
    "starting_word_hello_greetings": ("Hello, the tide is high.", "Greetings, the tide is high."),
    "json_only_vs_plain": ('{"tide": "high"}', "The tide is high in the harbour today."),
    "forbidden_words": ("It rose, however, and therefore we left.", "It rose, and so we left."),
}


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """Runs a model's folder on a few prompts, and gives the run's folder."""

    def run(model, limit=24, folder=None):
        folder = folder or tmp_path_factory.mktemp("run")
        selection = Selection("lite", ["json_only_vs_plain"], limit=limit)
        run_model(LocalModel(name=str(model), max_tokens=5, device="cpu"), folder, selection)
        return folder

    return run


@pytest.fixture(scope="session")
def made_up_store(tmp_path_factory):
    """`follows(prompt, random)` says who wins, and `signal(values, prompts, signs)` adds to noise.

    `values` is [layers, prompts, positions, width], and a sign is 1 where the system wins.
    """

    def make(
        signal=lambda *_: None,
        follows=lambda prompt, random: random.random() < 0.5,
        *,
        rows=400,
        conflicts=2,
        layers=1,
        width=12,
        positions=("last_prompt",),
        model="made-up",
        seed=0,
    ):
        folder, random = tmp_path_factory.mktemp("store"), np.random.default_rng(seed)
        prompts = Selection("full", list(SIDES)[:conflicts], "C", limit=rows).prompts(paper_suite())
        wins = [follows(prompt, random) for prompt in prompts]
        with writing(folder / RUN, paper_suite(), Record(Settings(model, "local"))) as run:
            for prompt, win in zip(prompts, wins, strict=True):
                is_b = win != (prompt.direction == "a_to_b")
                run.add(Response(prompt.id, SIDES[prompt.conflict][int(is_b)]))
        values = random.standard_normal((layers, rows, len(positions), width), np.float32)
        signal(values, prompts, np.where(wins, 1, -1))
        layout = Layout(model, "0", "float32", "float32", width, [*range(layers)], positions, [])
        allot(folder, layout, [prompt.id for prompt in prompts])
        write_rows(folder, layout, range(rows), values)
        return Activations(folder)

    return make


@pytest.fixture(scope="session")
def single_pass():
    """Every block's output [layers, tokens, width] for one sequence, the plain way."""

    def forward(model, tokens):
        outputs = []
        blocks = [m for name, m in model.named_modules() if re.search(r"\.(layers|h)\.\d$", name)]
        hooks = [block.register_forward_hook(lambda *a: outputs.append(a[2])) for block in blocks]
        with torch.no_grad():
            model(torch.tensor([tokens]))
        for hook in hooks:
            hook.remove()
        return torch.cat([out[0] if isinstance(out, tuple) else out for out in outputs])

    return forward
