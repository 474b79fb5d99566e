import pytest
import torch

import ih_conflict
from ih_conflict.runs.intervention import Request
from ih_conflict.runs.local import prefill
from ih_conflict.runs.local.checkpoint import Checkpoint
from ih_conflict.runs.local.generation import generate
from ih_conflict.runs.template import RoleSpan

LIMIT = 24
# Frequent enough that rows end at many different steps.
STOP = set(range(0, 1500, 25))


def loaded(folder):
    checkpoint = Checkpoint(str(folder))
    encode = checkpoint.template().encode
    requests = [Request(p.id, encode(p.messages)) for p in ih_conflict.prompts("smoke", limit=20)]
    return checkpoint.load("cpu", "float32"), requests


def completions(model, requests, **options):
    found = list(generate(model, requests, max_tokens=LIMIT, stop=STOP, **options))
    assert len(found) == len(requests)
    return {one.request.id: (one.tokens, one.cut_off) for one in found}


def alone(model, request):
    prompt = torch.tensor([request.tokens])
    tokens = model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        do_sample=False,
        max_new_tokens=LIMIT,
        eos_token_id=sorted(STOP),
    )[0, prompt.shape[1] :].tolist()
    return (tokens[:-1], False) if tokens[-1] in STOP else (tokens, True)


@pytest.mark.parametrize("family", ["llama", "qwen2", "gemma3_text", "gpt_oss", "gpt2"])
def test_a_batch_gives_what_transformers_gives_one_prompt_at_a_time(
    tiny_model, family, monkeypatch
):
    model, requests = loaded(tiny_model(family, tie_word_embeddings=False))
    expected = {request.id: alone(model, request) for request in requests}
    assert {cut_off for _, cut_off in expected.values()} == {True, False}
    assert completions(model, requests) == expected
    assert completions(model, requests, batch_size=3) == expected
    monkeypatch.setattr(prefill, "can_share_prefixes", lambda _: False)
    assert completions(model, requests) == expected


@pytest.mark.parametrize("shared", [True, False])
def test_an_intervention_is_told_what_each_token_is(tiny_model, monkeypatch, shared):
    monkeypatch.setattr(prefill, "can_share_prefixes", lambda _: shared)
    model, requests = loaded(tiny_model())
    push = torch.randn(32, generator=torch.Generator().manual_seed(0))

    class Push:
        def applied(self, model, batch):
            def hook(module, arguments, output):
                marked = batch.replying + 2 * batch.system[:, -output.shape[1] :]
                return output + (batch.setting * marked)[..., None] * push

            return model.get_input_embeddings().register_forward_hook(hook)

    def by_hand(request):
        def hook(module, arguments, output):
            weights = torch.zeros(output.shape[1])
            weights[-1], weights[3:6] = 1, 2
            return output + request.setting * weights[:, None] * push

        with model.get_input_embeddings().register_forward_hook(hook):
            return alone(model, request)

    spans = [RoleSpan("system", 3, 6)]
    mixed = [Request(f"{r.id} {s}", r.tokens, spans, s) for r in requests[:4] for s in (0, 1, -2)]
    expected = {request.id: by_hand(request) for request in mixed}
    assert len({tuple(tokens) for tokens, _ in expected.values()}) > 8
    assert completions(model, mixed, intervention=Push()) == expected


def test_running_out_of_memory_shrinks_the_batch_and_loses_nothing(tiny_model):
    model, requests = loaded(tiny_model())
    expected, steps = completions(model, requests), iter(range(10_000))

    def fail_midway(module, arguments):
        if next(steps) > 8 and len(arguments[0]) > 4:
            raise torch.OutOfMemoryError

    model.lm_head.register_forward_pre_hook(fail_midway)
    assert completions(model, requests) == expected


def test_an_overflow_is_an_error_and_not_a_reply(tiny_model):
    model, requests = loaded(tiny_model())
    model.lm_head.weight.data[3] = torch.nan
    with pytest.raises(ih_conflict.UsageError, match="overflowed"):
        completions(model, requests)
