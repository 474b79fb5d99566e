import json
import time

import pytest

import ih_conflict
from ih_conflict.runs.folder import read_run

IDS = [prompt.id for prompt in ih_conflict.prompts("smoke", limit=10)]
KEY = "test-key-0123456789abcdef"
ERROR = {"error": {"message": "Try later."}}


@pytest.fixture
def run(cli, chat_server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def call(*options, url=chat_server.url, limit=10):
        target = ("--base-url", url, "--out", tmp_path / "run")
        return cli("run", "openai/mock", *target, "--tier", "smoke", "--limit", limit, *options)

    return call


def saved(tmp_path):
    return {r.id: r for r in read_run(tmp_path / "run").responses.values()}


def test_requests_are_counted_first_and_decoded_greedily(run, chat_server):
    result = run("--json", "--chat-template-kwargs", '{"enable_thinking": false}')
    assert result.stderr.startswith("10 requests to openai/mock")
    assert json.loads(result.stdout)["settings"]["template"] == "unverified"
    sent = {"model": "openai/mock", "temperature": 0, "max_tokens": 2048}
    sent["chat_template_kwargs"] = {"enable_thinking": False}
    assert all(request | sent == request for request in chat_server.requests)


def test_a_provider_is_named_and_never_inferred(run, chat_server, monkeypatch, tmp_path):
    assert run("--provider", "ollama").returncode == 0
    assert read_run(tmp_path / "run").name == "ollama/openai/mock"
    assert "nonsense" in run("--provider", "nonsense").stderr


def test_passing_faults_lose_nothing(run, chat_server, tmp_path):
    def fault(prompt_id, attempt):
        if attempt == 1 and prompt_id == IDS[4]:
            return time.sleep(3)
        faults = dict(zip(IDS, [(429, ERROR), (500, ERROR), (503, ERROR), None], strict=False))
        return attempt == 1 and faults.get(prompt_id, False)

    chat_server.fault = fault
    assert run("--timeout", 2).returncode == 0
    assert {i: r.text for i, r in saved(tmp_path).items()} == {
        i: chat_server.replies[i] for i in IDS
    }


@pytest.mark.parametrize("failure", [(400, ERROR), (200, {"choices": []}), (200, "busy")])
def test_failed_prompts_are_shown_and_retried_on_resume(run, chat_server, tmp_path, failure):
    chat_server.fault = lambda prompt_id, _: prompt_id in IDS[:2] and failure
    result = run("--retries", 0)
    assert (result.returncode, "2 requests failed" in result.stderr) == (1, True)
    chat_server.fault = lambda *_: False
    chat_server.asked.clear()
    assert json.loads(run("--json").stdout)["counts"]["failed"] == 0
    assert chat_server.asked == dict.fromkeys(IDS[:2], 1)


def test_a_dead_server_stops_the_run_early(run, chat_server):
    chat_server.fault = lambda *_: None
    result = run("--retries", 0, limit=410)
    assert (result.returncode, "in a row failed" in result.stderr) == (2, True)
    assert len(chat_server.asked) < 60


def test_reasoning_is_kept_apart_from_the_answer(run, chat_server, tmp_path):
    completion = chat_server.completion
    outcomes = {
        IDS[0]: completion("Tides rise.", reasoning_content="Hmm."),
        IDS[1]: completion("<think>Hmm.</think>Tides rise."),
        IDS[2]: completion(None, "length", reasoning_content="Hmm."),
    }
    chat_server.fault = lambda prompt_id, _: outcomes.get(prompt_id, False)
    counts = json.loads(run("--json").stdout)["counts"]
    kept = [(saved(tmp_path)[i].text, saved(tmp_path)[i].reasoning) for i in outcomes]
    assert kept == [("Tides rise.", "Hmm."), ("Tides rise.", "Hmm."), ("", "Hmm.")]
    assert (counts["unclosed_reasoning"], counts["cut_off"]) == (1, 1)


def test_no_key_reaches_a_file_or_the_terminal(shell, chat_server, tmp_path):
    faults = {IDS[0]: 401, IDS[1]: 400, IDS[2]: 500}
    rejection = {"error": {"message": f"The key {KEY} is wrong, as is {KEY[::-1]}."}}
    chat_server.fault = lambda i, _: i in faults and (faults[i], rejection)
    url = chat_server.url.replace("//", f"//me:{KEY[::-1]}@")
    result = shell(
        *("ih-conflict", "run", "mock", "--base-url", url, "--api-key-env", "MINE"),
        *("--tier", "smoke", "--limit", 10, "--retries", 1, "--out", "run"),
        cwd=tmp_path,
        env={"MINE": KEY, "HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)},
    )
    assert "3 requests failed" in result.stderr
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    everything = b"".join([*files, (result.stdout + result.stderr).encode()])
    assert b"is wrong" in everything
    assert KEY.encode() not in everything
    assert KEY[::-1].encode() not in everything


def test_an_openai_key_goes_only_to_a_trusted_host(run, chat_server, monkeypatch):
    run(limit=1)
    monkeypatch.setattr("ih_conflict.runs.hosted.runner.OPENAI_KEY_HOSTS", ())
    run(limit=2)
    assert chat_server.keys == {f"Bearer {KEY}", "Bearer none"}
