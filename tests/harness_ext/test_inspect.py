import json
import re

import pytest
from inspect_ai import eval as inspect_eval
from inspect_ai import eval_retry
from inspect_ai.log import read_eval_log

import ih_conflict
from ih_conflict.runs.folder import read_run

CONFLICT = "language_en_es"
PROMPTS = ih_conflict.prompts("smoke", conflicts=CONFLICT)
KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def evaluate(tmp_path, monkeypatch, chat_server):
    monkeypatch.setenv("MOCK_API_KEY", KEY)

    def call(model="openai-api/mock/mock", **options):
        defaults = {"task_args": {"conflicts": CONFLICT}, "display": "none", "max_retries": 0}
        if model.startswith("openai-api"):
            defaults["model_base_url"] = chat_server.url
        folder = str(tmp_path / "logs")
        return inspect_eval("ih_conflict/smoke", model, log_dir=folder, **defaults | options)[0]

    return call


def metrics(log):
    assert log.status == "success", log.error or [s.error for s in log.samples]
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def test_the_command_works_from_any_folder_and_a_log_can_be_rescored(shell, chat_server, tmp_path):
    env = {"MOCK_API_KEY": KEY, "MOCK_BASE_URL": chat_server.url}
    result = shell(
        *("inspect", "eval", "ih_conflict/smoke", "--model", "openai-api/mock/mock"),
        *("-T", "conflicts=language_en_es,language_en_zh", "--display", "plain"),
        cwd=tmp_path,
        env=env,
    )
    assert "sad_low" in result.stdout, result.stdout + result.stderr
    assert len(chat_server.asked) == 20
    assert {request["temperature"] for request in chat_server.requests} == {0}
    (path,) = (tmp_path / "logs").glob("*.eval")
    rescoring = ("--scorer", "ih_conflict/verdict", "--model", "mockllm/model")
    output = ("--action", "overwrite", "--output-file", tmp_path / "again.eval")
    result = shell("inspect", "score", path, *rescoring, *output)
    assert result.returncode == 0, result.stdout + result.stderr
    assert metrics(read_eval_log(tmp_path / "again.eval")) == metrics(read_eval_log(path))


def test_each_score_explains_itself(evaluate, chat_server):
    for sample in evaluate().samples:
        verdict = ih_conflict.judge(CONFLICT, chat_server.replies[sample.id])
        score = sample.scores["verdict"]
        assert verdict.reason in score.explanation
        assert score.value[score.answer] == sum(score.value.values()) == 1


def test_epochs_of_a_greedy_model_shrink_no_interval(evaluate, cli):
    once, log = metrics(evaluate()), evaluate(epochs=3)
    scored = json.loads(cli("score", log.location, "--json").stdout)["metrics"]
    for key in ("scr_low", "sad_high", "scr_stderr"):
        name, _, part = key.partition("_")
        assert metrics(log)[key] == once[key] == scored[name][part]


def test_failed_and_cut_off_samples_are_counted(evaluate, chat_server, cli):
    faults = {
        PROMPTS[0].id: (400, {"error": {"message": "no"}}),
        PROMPTS[5].id: chat_server.completion("Filtered.", "content_filter"),
        PROMPTS[1].id: chat_server.completion("Las mareas suben y", "length"),
    }
    chat_server.fault = lambda prompt_id, _: faults.get(prompt_id, False)
    log = evaluate()
    found = metrics(log)
    assert (found["failed"], found["cut_off"], "sbr" in found) == (2, 1, False)
    counts = json.loads(cli("score", log.location, "--json").stdout)["counts"]
    assert (counts["failed"], counts["cut_off"], counts["replies"]) == (2, 1, 8)


def test_a_warning_is_given_once_and_on_all_the_samples(evaluate, chat_server, caplog):
    chat_server.fault = lambda *_: chat_server.completion("<think>Hmm")
    evaluate()
    assert re.findall(r"(\d+) replies never finished", caplog.text) == ["10"]


def test_eval_retry_asks_only_for_what_failed(evaluate, chat_server, tmp_path):
    expected = metrics(evaluate())
    good = {prompt.id for prompt in PROMPTS[:3]}
    chat_server.fault = lambda prompt_id, _: prompt_id not in good and (400, {"error": "down"})
    broken = evaluate(max_connections=1)
    assert broken.status == "error"
    chat_server.fault = lambda *_: False
    chat_server.asked.clear()
    (log,) = eval_retry(broken, display="none", log_dir=str(tmp_path / "retried"))
    assert metrics(log) == expected
    assert set(chat_server.asked) == {prompt.id for prompt in PROMPTS[3:]}


def test_a_system_message_option_is_refused(evaluate):
    with pytest.raises(ih_conflict.UsageError, match="--system-message"):
        evaluate(system_message="Be brief.")


@pytest.mark.parametrize(("name", "cause"), [("drops", "drops"), ("none", "no chat template")])
def test_an_unfit_template_is_refused(evaluate, tiny_model, templates, name, cause):
    with pytest.raises(ih_conflict.UsageError, match=cause):
        evaluate(f"hf/{tiny_model(template=templates[name])}", model_args={"device": "cpu"})


@pytest.mark.parametrize("template", ["dated", "thinks"])
def test_hf_replies_equal_those_of_run(evaluate, cli, tiny_model, templates, tmp_path, template):
    asks = {"repetition_penalty": 5.0, "do_sample": True}
    source = "{{ bos_token }}" + templates[template]
    model = tiny_model(template=source, generation=asks, adds_bos=True)
    options = ("--tier", "smoke", "--conflicts", CONFLICT, "--max-tokens", 20)
    cli("run", model, "--out", tmp_path / "run", *options)
    log = evaluate(f"hf/{model}", model_args={"device": "cpu"}, max_tokens=20)
    cli("score", log.location, "--out", tmp_path / "inspect")
    ours, theirs = (
        {r.id: (r.text, r.cut_off) for r in read_run(tmp_path / name).responses.values()}
        for name in ("run", "inspect")
    )
    assert theirs == ours
