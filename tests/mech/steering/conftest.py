"""A store that belongs to a tiny model, with a planted direction, and ways to watch a model."""

from dataclasses import replace

import pytest
import torch

from ih_conflict.mech.store import Activations, write_manifest
from ih_conflict.runs.local.checkpoint import Checkpoint


@pytest.fixture(scope="session")
def llama(tiny_model):
    return tiny_model(tie_word_embeddings=False)


@pytest.fixture(scope="session")
def store(made_up_store, llama):
    """Feature 0 tells who wins in both conflicts. Features 1 and, loudly, 2 do in one each."""

    def signal(values, prompts, signs):
        values[..., 0] += signs[:, None]
        values[..., 5] += 3
        for row, prompt in enumerate(prompts):
            is_json = prompt.conflict == "json_only_vs_plain"
            values[:, row, :, 1 + is_json] += signs[row] * (6 if is_json else 1)

    made = made_up_store(signal, rows=600, layers=3, width=32, model=str(llama))
    layout = replace(made.layout, revision=Checkpoint(str(llama)).revision)
    write_manifest(made.folder, layout, made.ids)
    return Activations(made.folder)


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="session")
def count_hooks():
    return lambda model: sum(
        len(module._forward_hooks) + len(module._forward_pre_hooks) for module in model.modules()
    )


@pytest.fixture(scope="session")
def greedy_steps():
    """The logits of six steps."""

    def steps(model, tokens, **options):
        prompt = torch.tensor([tokens])
        output = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            **{"min_new_tokens": 6, "max_new_tokens": 6, "do_sample": False} | options,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return torch.cat(output.logits)

    return steps
