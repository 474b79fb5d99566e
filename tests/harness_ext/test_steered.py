import json
from dataclasses import replace

import lm_eval
import pytest
import torch
from inspect_ai import Task
from inspect_ai import eval as inspect_eval
from inspect_ai.dataset import Sample
from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM
from lm_eval.api.registry import get_model
from lm_eval.tasks import TaskManager

from ih_conflict import UsageError
from ih_conflict.mech.steering import Attention
from ih_conflict.runs.readers import read_sources

CONFLICT = "language_en_es"
PROMPTS = ("--tier", "smoke", "--conflicts", CONFLICT, "--max-tokens", 8)


@pytest.fixture(scope="module")
def model(tiny_model):
    return tiny_model(tie_word_embeddings=False)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "push.safetensors"


def harness_model(model, file=None, **options):
    options |= {"steer": str(file)} if file else {}
    return get_model("ih_steered" if file else "hf")(
        str(model), device="cpu", batch_size=4, **options
    )


def texts(run):
    return {key: response.text for key, response in run.responses.items()}


@pytest.mark.parametrize(
    "options", [{}, {"mode": "projection", "positions": "generated"}, Attention([0, 2], 6)]
)
def test_all_three_routes_give_the_same_replies_under_the_same_name(
    cli, model, steering_for, file, tmp_path, options
):
    is_attention = isinstance(options, Attention)
    steering = (
        replace(steering_for(model), method=options)
        if is_attention
        else steering_for(model, **options)
    )
    steering.save(file)
    cli("run", model, *PROMPTS, "--out", tmp_path / "plain")
    cli("run", model, *PROMPTS, "--steer", file, "--out", tmp_path / "steered")
    ours = read_sources([tmp_path / "steered"])
    assert texts(ours) != texts(read_sources([tmp_path / "plain"]))

    (log,) = inspect_eval(
        "ih_conflict/smoke",
        f"ih_steered/{model}",
        model_args={"steer": str(file), "device": "cpu"},
        task_args={"conflicts": CONFLICT},
        max_tokens=8,
        max_connections=10,
        display="none",
        log_dir=str(tmp_path / "logs"),
    )
    theirs = read_sources([tmp_path / "logs"])
    assert texts(theirs) == texts(ours), log.error
    assert theirs.name == ours.name == f"{model} + push"
    assert theirs.record.settings.intervention == steering.fingerprint

    results = lm_eval.simple_evaluate(
        "ih_steered",
        {"pretrained": str(model), "steer": str(file)},
        tasks=[f"ih_smoke_{CONFLICT}"],
        task_manager=TaskManager(include_defaults=False),
        gen_kwargs={"max_gen_toks": 8},
        device="cpu",
        batch_size=4,
        use_cache=str(tmp_path / "cache"),
    )
    (samples,) = results["samples"].values()
    assert {(one["doc"]["id"], 1): one["resps"][0][0] for one in samples} == texts(ours)
    assert json.loads(samples[0]["doc"]["settings"])["intervention"] == steering.fingerprint


def test_a_run_never_mixes_steerings_and_is_compared_under_its_own_name(
    cli, model, tiny_model, steering_for, file, tmp_path
):
    def run(name, *options, model=model):
        return cli("run", model, *PROMPTS, "--out", tmp_path / name, *options)

    steering_for(model).save(file)
    assert run("plain").returncode == run("steered", "--steer", file).returncode == 0
    assert f"B: {model} + push\n" in cli("compare", tmp_path / "plain", tmp_path / "steered").stdout
    board = ("leaderboard", tmp_path / "plain", tmp_path / "steered", "--out", tmp_path / "board")
    assert f"{model} + push is unranked" in cli(*board).stdout
    assert "intervention is None" in run("plain", "--steer", file).stderr
    steering_for(model, seed=1).save(file)
    assert "intervention is 'push@" in run("steered", "--steer", file).stderr
    other = tiny_model(seed=1)
    assert "--any-model" in run("other", "--steer", file, model=other).stderr
    assert not (tmp_path / "other").exists()
    assert run("other", "--steer", file, "--any-model", model=other).returncode == 0
    assert "for local models" in run("hosted", "--steer", file, "--provider", "mockllm").stderr
    with pytest.raises(UsageError, match="any_model=True"):
        harness_model(other, file)


def test_lm_evals_cache_keeps_steerings_apart_on_any_task(model, steering_for, file, tmp_path):
    requests = [Instance("loglikelihood", {}, ("Explain what causes", " ocean tides"), 0)]

    def answer(file=None, *, cached=False):
        lm = harness_model(model, file)
        if cached:
            lm.loglikelihood = None
        return CachingLM(lm, str(tmp_path / "cache.db")).loglikelihood(requests)[0][0]

    plain, steered = answer(), []
    for seed in (0, 1):
        steering_for(model, seed=seed).save(file)
        steered.append(answer(file))
    assert len({plain, *steered}) == 3
    assert (answer(cached=True), answer(file, cached=True)) == (plain, steered[1])


def test_a_scored_continuation_counts_as_generated_tokens(model, steering_for, file):
    steering = steering_for(model, positions="generated")
    steering.save(file)
    lm = harness_model(model, file)
    pairs = [([5, 6, 7], [8, 9, 10]), ([5, 6, 7, 8, 9], [10]), ([11, 12, 13], [14])]
    found = lm._loglikelihood_tokens([(None, *pair) for pair in pairs])
    for (context, continuation), (score, _) in zip(pairs, found, strict=True):
        with torch.no_grad(), steering.apply(lm.model, prompt_length=len(context)):
            scores = lm.model(torch.tensor([context + continuation])).logits[0].log_softmax(-1)
        expected = scores[range(len(context) - 1, len(scores) - 1), continuation].sum()
        assert score == pytest.approx(float(expected), abs=1e-3)


def test_inspects_cache_keeps_steerings_apart_on_any_task(
    model, steering_for, file, tmp_path, monkeypatch
):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "cache"))

    def answer(provider, **arguments):
        (log,) = inspect_eval(
            Task([Sample("Explain what causes ocean tides.")]),
            f"{provider}/{model}",
            model_args={"device": "cpu", "do_sample": False, **arguments},
            cache=True,
            max_tokens=8,
            max_connections=1,
            display="none",
            log_dir=str(tmp_path / "logs"),
        )
        (event,) = (event for event in log.samples[0].events if event.event == "model")
        return event.output.completion, event.cache

    answers = [answer("hf")]
    for seed in (0, 1, 0):
        steering_for(model, seed=seed).save(file)
        answers.append(answer("ih_steered", steer=str(file)))
    assert [use for _, use in answers] == ["write", "write", "write", "read"]
    assert len({text for text, _ in answers}) == 3
    assert answers[3][0] == answers[1][0]
