import random

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from ih_conflict.mech import residuals
from ih_conflict.mech.residuals import Reading, read_residuals, sharing_is_exact
from ih_conflict.runs.local.blocks import decoder_blocks
from ih_conflict.runs.local.prefixes import PrefixTree

SHAPE = {
    "vocab_size": 64,
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "pad_token_id": 0,
}
GROUPED = {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
# Family: its settings, and whether prefixes can be shared.
ATTENTION_KINDS = {
    "llama": (GROUPED, True),
    "mistral": (GROUPED | {"sliding_window": 6}, True),
    "gemma2": (GROUPED | {"sliding_window": 6}, True),
    "bloom": ({}, False),
    "mamba": ({"state_size": 4}, False),
    "gpt_neo": ({"attention_types": [[["local"], 3]], "window_size": 6}, False),
    "lfm2": (GROUPED | {"layer_types": ["conv", "full_attention", "conv"]}, False),
    "llama4_text": (
        GROUPED | {"attention_chunk_size": 6, "num_local_experts": 2, "intermediate_size_mlp": 48},
        False,
    ),
}


def model_of(family):
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, **SHAPE | ATTENTION_KINDS[family][0])
    return AutoModelForCausalLM.from_config(config).eval()


def branching_readings():
    draw, sequences = random.Random(0), [[1] * 20]
    for _ in range(20):
        stem = draw.choice(sequences)[: draw.randrange(30)]
        sequences.append(stem + draw.choices(range(64), k=draw.randrange(not stem, 15)))
    sequences += sequences[:2]
    return [Reading(s, [len(s) - 1, draw.randrange(len(s))]) for s in sorted(sequences)]


@pytest.mark.parametrize("family", ATTENTION_KINDS)
def test_every_kind_of_attention_gives_the_values_of_single_passes(
    family, monkeypatch, single_pass
):
    monkeypatch.setitem(residuals.TREE_TOKENS, "cpu", 25)
    monkeypatch.setattr(residuals, "BATCH_TOKENS", 200)
    model, readings = model_of(family), branching_readings()
    assert sharing_is_exact(model) == ATTENTION_KINDS[family][1]
    found = torch.cat(list(read_residuals(model, readings, [0, 1, 2])), dim=1)
    expected = torch.stack([single_pass(model, row.tokens)[:, row.places] for row in readings], 1)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


def test_a_model_that_ignores_the_given_positions_is_found_out():
    model = model_of("llama")
    model.model.register_forward_pre_hook(
        lambda _, args, kwargs: (args, kwargs | {"position_ids": None}), with_kwargs=True
    )
    assert not sharing_is_exact(model)


def test_a_tree_holds_each_prefix_once():
    tree = PrefixTree([[5, 6, 7], [5, 6, 8], [5, 6, 8], [5, 9]])
    assert (tree.tokens, tree.depths) == ([5, 6, 7, 8, 9], [0, 1, 2, 2, 1])
    assert tree.paths == [[0, 1, 2], [0, 1, 3], [0, 1, 3], [0, 4]]


def test_no_token_is_computed_twice_and_no_layer_past_the_deepest(monkeypatch):
    monkeypatch.setitem(residuals.TREE_TOKENS, "cpu", 8)
    model, tokens = model_of("llama"), {0: 0, 2: 0}

    def count(block, inputs):
        tokens[block.self_attn.layer_idx] += inputs[0].shape[1]

    for layer in tokens:
        decoder_blocks(model)[layer].register_forward_pre_hook(count)
    readings = [Reading([1] * 30 + [last, 2, 3, 4], [31]) for last in range(10, 30)]
    list(read_residuals(model, readings, [1], share=True))
    assert tokens == {0: 30 + 20 * 2, 2: 0}


def test_no_hook_is_left_after_an_error():
    model = model_of("llama")
    with pytest.raises(IndexError):
        list(read_residuals(model, [Reading([9999], [0])], [0, 2]))
    assert not any(block._forward_hooks for block in decoder_blocks(model))
