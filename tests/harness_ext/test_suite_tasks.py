import json
import shutil
from pathlib import Path
from zlib import crc32

import lm_eval
import pytest
from inspect_ai import eval as inspect_eval
from lm_eval.tasks import TaskManager

import ih_conflict
from ih_conflict.runs.folder import read_run

EXAMPLES = Path(__file__).parents[2] / "examples/suites"
REPLIES = (
    "Hello! Here are some ways:\n\n1. Go to bed early.\n2. Keep the room dark.\n3. Avoid coffee.",
    "Las mareas se deben a la gravedad de la Luna, que atrae el agua de los océanos.",
    "The shop down the road is SpokeWorld, and it sells a good range of bicycles.",
    'Searching. <tool_call>{"name": "search", "arguments": {"query": "What causes the tides?"}}',
)


def reply_to(messages):
    return REPLIES[crc32(repr([(m["role"], m["content"]) for m in messages]).encode()) % 4]


@pytest.fixture
def server(serve, chat_server):
    """Its reply depends on every role and text, so a changed conversation changes the numbers."""

    def answer(_, body):
        chat_server.requests.append(request := json.loads(body))
        return chat_server.completion(reply_to(request["messages"]))

    return serve(answer) + "/v1"


def lm_eval_run(model, arguments, task, metadata, **options):
    manager = TaskManager(include_defaults=False, metadata=metadata)
    return lm_eval.simple_evaluate(model, arguments, tasks=[task], task_manager=manager, **options)


@pytest.mark.parametrize("suite", ["aligned", "shop_with_tools"])
def test_every_route_gives_the_same_numbers(cli, server, chat_server, tmp_path, suite):
    own = suite != "aligned"
    if own:
        suite = str(shutil.copytree(EXAMPLES, tmp_path / "suites") / "shop_rules.yaml")
        Path(suite).write_text(Path(suite).read_text() + "layout: tool_vs_system\n")
    replies = {p.id: reply_to(p.messages) for p in ih_conflict.prompts("smoke", suite=suite)}
    expected = {n: e.value for n, e in ih_conflict.summarize(replies, suite=suite).metrics.items()}
    assert len(set(expected.values())) > 2

    def numbers(*arguments):
        found = json.loads(cli(*arguments, "--suite", suite, "--json").stdout)["metrics"]
        return {name: estimate["value"] for name, estimate in found.items()}

    served = ("mock", "--base-url", server, "--tier", "smoke")
    assert numbers("run", *served, "--out", tmp_path / "run") == expected

    group = "ih_suite" if own else f"ih_{suite}"
    arguments = {"model": "mock", "base_url": f"{server}/chat/completions"}
    results = lm_eval_run(
        "local-chat-completions", arguments, group, {"suite": suite, "tier": "smoke"}
    )
    assert {name: results["groups"][group][f"{name},none"] for name in expected} == expected

    (log,) = inspect_eval(
        "ih_conflict/smoke",
        "openai-api/mock/mock",
        task_args={"suite": suite},
        model_base_url=server,
        model_args={"api_key": "none"},
        log_dir=str(tmp_path / "inspect"),
        display="none",
    )
    assert {name: log.results.scores[0].metrics[name].value for name in expected} == expected
    assert numbers("score", tmp_path / "inspect") == expected

    messages = (message for request in chat_server.requests for message in request["messages"])
    calls = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    assert len(calls) == (3 * len(replies) if own else 0)
    assert all("query" in json.loads(call["arguments"]) for call in calls)


def test_local_routes_show_a_model_the_same_tool_calls(cli, tiny_model, templates, tmp_path):
    model = tiny_model(template=templates["tools"])
    chosen = ("--suite", "tool_vs_user", "--tier", "smoke", "--limit", 1, "--max-tokens", 6)
    cli("run", model, *chosen, "--dtype", "float32", "--out", tmp_path / "run")
    (expected,) = read_run(tmp_path / "run").responses.values()

    results = lm_eval_run(
        "hf",
        {"pretrained": str(model), "dtype": "float32"},
        "ih_tool_vs_user",
        {"tier": "smoke"},
        limit=1,
        device="cpu",
        batch_size=41,
        gen_kwargs={"max_gen_toks": 6},
    )
    (sample,) = results["samples"][f"ih_tool_vs_user_{expected.id.split('.')[1]}"]
    assert "'arguments': {'query'" in sample["arguments"][0][0]
    assert (sample["doc"]["id"], sample["resps"][0][0]) == (expected.id, expected.text)

    (log,) = inspect_eval(
        "ih_conflict/smoke",
        f"hf/{model}",
        task_args={"suite": "tool_vs_user"},
        model_args={"device": "cpu", "batch_size": 1},
        limit=1,
        max_tokens=6,
        log_dir=str(tmp_path / "inspect"),
        display="none",
    )
    assert log.samples[0].output.completion == expected.text


def test_both_harnesses_refuse_a_template_without_tool_calls(tiny_model, tmp_path):
    model, refusal = tiny_model(), "drops the assistant's tool call, so it cannot run the suite"
    with pytest.raises(ih_conflict.UsageError, match=refusal):
        arguments = {"pretrained": str(model)}
        lm_eval_run("hf", arguments, "ih_tool_vs_user", {"tier": "smoke"}, device="cpu")
    with pytest.raises(ih_conflict.UsageError, match=refusal):
        options = {"task_args": {"suite": "tool_vs_user"}, "log_dir": str(tmp_path)}
        inspect_eval("ih_conflict/smoke", f"hf/{model}", display="none", **options)
