import pytest
import torch

import ih_conflict
from ih_conflict.mech.steering.method import Mixture
from ih_conflict.runs.intervention import Request
from ih_conflict.runs.local.checkpoint import Checkpoint
from ih_conflict.runs.local.generation import generate

FAMILIES = ["llama", "qwen2", "gemma3_text", "gpt_oss", "gpt2"]
TOKENS = list(range(10, 40))
pytestmark = pytest.mark.usefixtures("no_gradients")


def load(folder):
    return Checkpoint(str(folder)).load("cpu", "float32")


@pytest.mark.parametrize("family", FAMILIES)
def test_the_layer_that_capture_reads_moves_by_exactly_the_vector(
    tiny_model, steering_for, single_pass, family
):
    folder = tiny_model(family)
    model, steering = load(folder), steering_for(folder, strength=3)
    direction, before = torch.tensor(steering.method.direction), single_pass(model, TOKENS)
    with steering.apply(model):
        added = single_pass(model, TOKENS)
    with steering_for(folder, strength=3, mode="projection", centre=1).apply(model):
        projected = single_pass(model, TOKENS)
    assert torch.equal(added[0], before[0])
    assert torch.allclose(added[1] - before[1], 3 * direction, atol=1e-4)
    expected = before[1] + (4 - before[1] @ direction)[:, None] * direction
    assert torch.allclose(projected[1], expected, atol=1e-4)
    assert torch.equal(single_pass(model, TOKENS), before)


def test_hooks_that_were_there_before_see_the_steered_stream(llama, steering_for):
    model, steering = load(llama), steering_for(llama)
    before = model(torch.tensor([TOKENS]), output_hidden_states=True).hidden_states[2]
    with steering.apply(model):
        after = model(torch.tensor([TOKENS]), output_hidden_states=True).hidden_states[2]
    assert torch.allclose(after - before, 20 * torch.tensor(steering.method.direction), atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_strength_zero_changes_nothing(llama, steering_for, greedy_steps, dtype):
    model = Checkpoint(str(llama)).load("cpu", dtype)
    with steering_for(llama, strength=0).apply(model):
        steered = greedy_steps(model, TOKENS)
    assert torch.equal(steered, greedy_steps(model, TOKENS))


@pytest.mark.parametrize("positions", ["all", "generated"])
@pytest.mark.parametrize("mode", ["additive", "projection"])
def test_the_cache_makes_no_difference_and_the_first_token_is_steered(
    llama, steering_for, greedy_steps, mode, positions
):
    model = load(llama)
    with steering_for(llama, mode=mode, positions=positions).apply(model):
        cached, uncached, chunked = (
            greedy_steps(model, TOKENS, **options)
            for options in ({}, {"use_cache": False}, {"prefill_chunk_size": 7})
        )
    assert torch.allclose(cached, uncached, atol=1e-3)
    assert torch.allclose(cached, chunked, atol=1e-3)
    assert not torch.allclose(cached[0], greedy_steps(model, TOKENS)[0], atol=0.1)


def test_steering_generated_tokens_leaves_the_prompt_alone(llama, steering_for):
    model, steering = load(llama), steering_for(llama, positions="generated")
    tokens = torch.tensor([TOKENS])

    def moved(prompt_length=None, **options):
        with steering.apply(model, prompt_length=prompt_length):
            steered = model(tokens, **options).logits
        return (steered != model(tokens, **options).logits).any(dim=-1)[0].nonzero()[:, 0].tolist()

    assert moved() == [29]
    assert moved(prompt_length=27) == [26, 27, 28, 29]
    assert moved(attention_mask=(tokens < 30).long())[0] == 19


def test_nothing_outlives_an_exception(llama, steering_for, count_hooks):
    model = load(llama)
    with pytest.raises(KeyError), steering_for(llama, positions="generated").apply(model):
        assert count_hooks(model)
        raise KeyError
    assert count_hooks(model) == 0
    assert "generate" not in vars(model)


@pytest.mark.parametrize("family", ["llama", "gemma3_text", "gpt2"])
def test_a_batch_of_mixed_settings_gives_what_each_gives_alone(
    tiny_model, steering_for, greedy_steps, family
):
    folder = tiny_model(family, tie_word_embeddings=False)
    model, encode = load(folder), Checkpoint(str(folder)).template().encode
    settings = [
        steering_for(folder, strength=0),
        steering_for(folder, layer=0),
        steering_for(folder, seed=1, mode="projection"),
        steering_for(folder, strength=-30, positions="generated"),
    ]
    prompts = [encode(prompt.messages) for prompt in ih_conflict.prompts("smoke", limit=3)]
    expected, requests = {}, []
    for setting, steering in enumerate(settings):
        for tokens in prompts:
            requests.append(Request(str(len(requests)), tokens, setting=setting))
            with steering.apply(model):
                logits = greedy_steps(model, tokens, min_new_tokens=0, eos_token_id=None)
            expected[requests[-1].id] = logits.argmax(dim=-1).tolist()
    mixture = Mixture([None, *(steering.method for steering in settings[1:])])
    found = generate(model, requests, max_tokens=6, stop=(), intervention=mixture)
    assert {one.request.id: one.tokens for one in found} == expected
    assert len(set(map(tuple, expected.values()))) > len(settings)


def test_another_model_is_refused_unless_the_user_insists(
    llama, tiny_model, steering_for, greedy_steps
):
    steering, other = steering_for(llama), load(tiny_model(seed=1))
    with pytest.raises(ih_conflict.UsageError, match="any_model=True"):
        steering.apply(other)
    with steering.apply(other, any_model=True):
        steered = greedy_steps(other, TOKENS)
    assert not torch.allclose(steered, greedy_steps(other, TOKENS))
    with pytest.raises(ih_conflict.UsageError, match="a width of 16"):
        steering.apply(load(tiny_model(hidden_size=16)), any_model=True)
