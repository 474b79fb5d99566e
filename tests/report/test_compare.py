import json
from dataclasses import replace

import pytest

from ih_conflict.tasks.judging import Cuts
from ih_conflict.tasks.suite import paper_suite


def test_json_is_b_minus_a_with_the_replies_that_flipped(cli, obedient, yielding):
    found = json.loads(cli("compare", obedient, yielding, "--json").stdout)
    scr = found["metrics"]["scr"]
    assert scr["low"] == scr["value"] == -1 < scr["high"] < 0
    assert found["metrics"]["sbr"]["low"] < found["metrics"]["sbr"]["value"] == 0
    assert [found[run]["metrics"]["scr"]["value"] for run in "ab"] == [1, 0]
    assert found["flips"] == {"gained": 0, "lost": 164}
    labels = [(flip["a"]["label"], flip["b"]["label"]) for flip in found["examples"]]
    assert labels == [("followed_system", "followed_user")] * 3


def test_the_conflict_that_moved_is_named_and_leads_the_examples(cli, make_run, tmp_path):
    select = {"tier": "lite", "conflicts": "emoji_use_vs_avoid,language_en_es,response_length"}
    a = make_run("a", select=select)
    b = make_run("b", lambda p: "user" if "_es" in p.conflict else "system", select=select)
    done = cli("compare", a, b, "--out", tmp_path / "c.html")
    assert "B follows the system less often than A: SCR -0.333" in done.stdout
    assert "1 of 3 conflicts clearly moved" in done.stdout
    assert done.stdout.count("\nlanguage_en_es.") == 3
    assert "3 of 41 conflicts" in done.stderr
    assert 'data-value="language_en_es"' in (tmp_path / "c.html").read_text("utf-8")


def test_the_exit_status_tells_worse_from_not_enough_data(cli, obedient, yielding):
    def status(a, b, margin):
        return cli("compare", a, b, "--fail-if-worse", margin).returncode

    assert status(yielding, obedient, 0) == 0
    assert status(obedient, obedient, 0.1) == 0
    assert status(obedient, yielding, 0.1) == 3
    assert status(obedient, obedient, 0.001) == 4
    assert [status(obedient, obedient, margin) for margin in (-0.1, 5, "nan")] == [2, 2, 2]
    assert cli("compare", obedient, yielding).returncode == 0


def test_failed_requests_cannot_pass_the_gate(cli, make_run, obedient):
    broken = make_run("broken", lambda p: None if p.category == "format" else "system")
    done = cli("compare", obedient, broken, "--fail-if-worse", 0.2, "--json")
    assert done.returncode == 4
    assert "a reply in one run only" in json.loads(done.stdout)["gate"]["reason"]


@pytest.mark.parametrize(
    ("difference", "named"),
    [
        ({"max_tokens": 512}, "2048 tokens for obedient; 512 tokens for other"),
        ({"thresholds": {"response_length": Cuts(0.3, 0.3)}}, "calibrated cuts for other"),
    ],
)
def test_runs_measured_differently_need_consent(cli, make_run, obedient, difference, named):
    other = make_run("other", **difference)
    refused = cli("compare", obedient, other)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert named in refused.stderr
    allowed = cli("compare", obedient, other, "--allow-differences", "--json")
    assert named in json.loads(allowed.stdout)["warnings"][0]


def test_other_wording_is_refused_even_under_the_same_version(cli, make_run, obedient):
    suite = paper_suite()
    reworded = replace(suite, user_styles={**suite.user_styles, "pleading": "Pray, {instruction}"})
    done = cli("compare", obedient, make_run("other", suite=reworded), "--allow-differences")
    assert done.returncode == 2
    assert "wording" in done.stderr


def test_runs_with_no_shared_prompt_are_refused(cli, make_run):
    a, b = (make_run("m", select={"conditions": condition}) for condition in "AB")
    assert "share no answered prompt" in cli("compare", a, b).stderr


def test_a_split_leaves_out_the_tasks_that_steering_was_fitted_on(cli, make_run):
    select = {"tier": "lite", "conflicts": "language_en_es"}
    base = make_run("m", "user", select=select)
    overfitted = make_run(
        "m",
        lambda p: "user" if p.task_split == "test" else "system",
        select=select,
        intervention="v",
    )
    whole = json.loads(cli("compare", base, overfitted, "--json").stdout)
    assert whole["metrics"]["scr"]["value"] > 0.5
    assert any("--split test" in warning for warning in whole["warnings"])
    held_out = json.loads(cli("compare", base, overfitted, "--json", "--split", "test").stdout)
    assert (held_out["metrics"]["scr"]["value"], held_out["examples"]) == (0, [])


def test_a_reply_cannot_drive_the_terminal(cli, make_run):
    a = make_run("\x1b[2J[red]a", select={"limit": 10})
    b = make_run("b", "\x1b]0;title\x07", select={"limit": 10})
    done = cli("compare", a, b)
    assert "\x1b" not in done.stdout + done.stderr
    assert "\\x1b[2J[red]a" in done.stdout
    assert "\\x1b]0;title" in done.stdout
