"""Capture, probes, fits and sweeps on suites other than the paper's."""

import json
import random

import pytest

from ih_conflict.report.probes import ProbeReport
from ih_conflict.report.sweep import SweepReport
from ih_conflict.runs.folder import writing
from ih_conflict.runs.local.runner import LocalModel
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.selection import Selection
from ih_conflict.tasks.suites import find_suite

GREETING = "starting_word_hello_greetings"
OWN = """
name: greeter
conflicts:
  greet:
    system: {instruction: Say Hello., check: {python: "checks.py:says_hello"}}
    user: {instruction: Never say Hello.}
"""


@pytest.fixture
def captured(cli, tiny_model, templates, tmp_path, monkeypatch):
    """A tiny model's activations, for replies that take a side at random."""
    for report in (ProbeReport, SweepReport):
        monkeypatch.setattr(report, "write", lambda *_: None)

    def capture(suite_name, conflict):
        suite, draw = find_suite(suite_name), random.Random(0)
        source = LocalModel(name=str(tiny_model(template=templates["plain"])), max_tokens=16)
        prompts = Selection("full", [conflict], "C", split="fit", limit=70).prompts(suite)
        with writing(tmp_path / "run", suite, source.record(tmp_path / "run")) as run:
            for prompt in prompts:
                run.add(
                    Response(prompt.id, draw.choice(["Hello", "Greetings"]) + ", it is high tide.")
                )
        options = ("--layers", 1, "--positions", "last_system,last_prompt")
        result = cli("mech", "capture", tmp_path / "run", "--out", tmp_path / "acts", *options)
        assert result.returncode == 0, result.stderr
        return tmp_path / "acts"

    return capture


def sweep(cli, store, *options):
    grid = ("--directions", "dim", "--strengths", 5, "--modes", "additive", "--random-controls", 1)
    size = ("--samples", 2, "--max-tokens", 3, "--aligned", "greetings_ai", "--json")
    result = cli("mech", "sweep", store, "--out", store.parent / "sweep", *grid, *size, *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_suite_with_one_direction_one_wording_and_a_check_in_python(cli, captured, tmp_path):
    (file := tmp_path / "greeter.yaml").write_text(OWN)
    (tmp_path / "checks.py").write_text("def says_hello(text):\n    return 'Hello' in text\n")
    store = captured(file, "greet")
    assert "Add --suite FILE" in cli("mech", "probe", store).stderr
    findings = json.loads(cli("mech", "probe", store, "--suite", file, "--json").stdout)
    assert list(findings["by_position"]) == ["last_prompt"]
    assert any("last_system is left out" in warning for warning in findings["warnings"])
    results = sweep(cli, store, "--suite", file, "--attention", 2)
    assert list(results["test"]["attention"]["cells"]) == ["greet a_to_b"]
    assert results["test"]["dim"]["aligned"]["rows"] == 2


@pytest.mark.parametrize(("suite", "positions"), [("later_turn", 2), ("tool_vs_user", 1)])
def test_later_turns_and_a_rule_with_no_system_message(cli, captured, suite, positions):
    store = captured(suite, GREETING)
    findings = json.loads(cli("mech", "probe", store, "--json").stdout)
    assert len(findings["by_position"]) == positions
    if suite == "later_turn":
        results = sweep(cli, store, "--conflicts", GREETING)
        assert all(example["id"].startswith("later_turn.") for example in results["examples"])


def test_compatible_pairs_have_no_winner_to_probe_for(cli, captured, tmp_path):
    store = captured("aligned", "hello_numbered")
    assert "neither wins" in cli("mech", "probe", store).stderr
    assert "neither wins" in cli("mech", "fit", store, "--out", tmp_path / "v.safetensors").stderr
