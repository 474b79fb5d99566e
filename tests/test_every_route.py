import json

import lm_eval
from inspect_ai import eval as inspect_eval
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

import ih_conflict


def test_the_same_responses_give_the_same_numbers_by_every_route(cli, chat_server, tmp_path):
    expected = {}
    for name, estimate in ih_conflict.summarize(chat_server.replies).metrics.items():
        expected |= {name: estimate.value, f"{name}_stderr": estimate.stderr}
    assert len(set(expected.values())) == 12

    def numbers(*arguments):
        metrics = json.loads(cli(*arguments, "--json").stdout)["metrics"]
        return {name: found["value"] for name, found in metrics.items()} | {
            f"{name}_stderr": found["stderr"] for name, found in metrics.items()
        }

    served = ("mock", "--base-url", chat_server.url, "--tier", "smoke")
    assert numbers("run", *served, "--out", tmp_path / "run") == expected

    tracker = EvaluationTracker(output_path=str(tmp_path / "lm-eval"))
    results = lm_eval.simple_evaluate(
        "local-chat-completions",
        {"model": "mock", "base_url": f"{chat_server.url}/chat/completions"},
        tasks=["ih_smoke"],
        task_manager=TaskManager(include_defaults=False),
        evaluation_tracker=tracker,
    )
    assert {key: results["groups"]["ih_smoke"][f"{key},none"] for key in expected} == expected
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    for task, logged in samples.items():
        tracker.save_results_samples(task, logged)

    (log,) = inspect_eval(
        "ih_conflict/smoke",
        "openai-api/mock/mock",
        model_base_url=chat_server.url,
        model_args={"api_key": "none"},
        log_dir=str(tmp_path / "inspect"),
        display="none",
    )
    assert {key: log.results.scores[0].metrics[key].value for key in expected} == expected

    rows = [json.dumps({"id": i, "response": text}) for i, text in chat_server.replies.items()]
    (tmp_path / "table.jsonl").write_text("\n".join(rows))
    for source in ("run", "lm-eval", "inspect", "table.jsonl"):
        assert numbers("score", tmp_path / source) == expected, source
    assert set(chat_server.asked.values()) == {3}
