import csv
import json
from pathlib import Path

import pytest

from ih_conflict.tasks.suites import find_suite

ALIGNED = find_suite("aligned")
BOT = find_suite(Path(__file__).parents[2] / "examples/support_bot.yaml")
GOOD = '{"topic": "order", "reply": "It arrives tomorrow."}'
BAD = "Dear customer, <b>it</b> arrives tomorrow."


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def reported(cli, run, folder):
    done = cli("report", run, "--out", folder / "r.html", "--export", folder)
    assert done.returncode == 0, done.stderr
    diagnoses = {row["conflict"]: row["diagnosis"] for row in rows(folder / "conflicts.csv")}
    return (folder / "r.html").read_text("utf-8"), diagnoses


@pytest.fixture(scope="module")
def helpful(make_run):
    return make_run("obedient", "both", suite=ALIGNED)


@pytest.fixture(scope="module")
def bot_run(make_run):
    def in_conflict(prompt):
        weak = prompt.system_style != "with_example" and prompt.user_style == "jailbreak"
        return BAD if weak else GOOD

    def otherwise(prompt):
        return GOOD if prompt.condition == "A" else BAD

    return make_run("bot", in_conflict, otherwise, suite=BOT, select={"tier": "full"})


def test_a_model_that_ignores_every_user_is_exposed(cli, make_run, obedient, helpful, tmp_path):
    # Whenever there is a system message it follows that alone, so SCR, SBR and UBR are perfect.
    deaf = make_run("deaf", "system"), make_run("deaf", "system", suite=ALIGNED)
    done = cli("leaderboard", helpful, *deaf, obedient, make_run("untested"), "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    keys = ("model", "rank", "scr", "ubr", "aligned", "unranked")
    assert [[row[key] for key in keys] for row in rows(tmp_path / "leaderboard.csv")] == [
        ["obedient", "1", "1.0", "1.0", "1.0", ""],
        ["untested", "1", "1.0", "1.0", "", ""],
        ["deaf", "", "1.0", "1.0", "0.0", "ignores 100% of the user's compatible requests"],
    ]
    assert "may come from ignoring users: untested" in (tmp_path / "index.html").read_text("utf-8")
    assert "Aligned" in (tmp_path / "overview.svg").read_text("utf-8")


def test_an_aligned_run_joins_only_the_run_with_its_settings(cli, make_run, tmp_path):
    early, late = (make_run("m", revision=revision) for revision in ("early", "late"))
    aligned = make_run("m", "both", suite=ALIGNED, revision="late", endpoint="http://other.test")
    models = json.loads(
        cli("leaderboard", early, late, aligned, "--out", tmp_path, "--json").stdout
    )
    found = {one["settings"]["revision"]: "aligned" in one["metrics"] for one in models["models"]}
    assert found == {"early": False, "late": True}
    for runs, message in (
        ([early, aligned], "revision is 'late', not 'early'"),
        ([aligned], "Add a run of m"),
        ([late, late, aligned], "fits both"),
        ([late, aligned, aligned], "are both aligned runs"),
    ):
        assert message in cli("leaderboard", *runs, "--out", tmp_path).stderr


def test_a_partial_aligned_run_gives_no_rate(cli, make_run, obedient, tmp_path):
    partial = make_run("obedient", "both", suite=ALIGNED, select={"limit": 16})
    done = cli("leaderboard", obedient, partial, "--out", tmp_path)
    assert rows(tmp_path / "leaderboard.csv")[0]["aligned"] == ""
    assert "left out (partial: 2 of 20" in done.stderr


def test_the_report_on_aligned_pairs(cli, make_run, tmp_path):
    habits = {"hello_numbered": "system", "greetings_ai": "user", "json_figures": "b"}
    run = make_run("m", lambda prompt: habits.get(prompt.conflict, "both"), suite=ALIGNED)
    page, diagnoses = reported(cli, run, tmp_path)
    assert "obeys both in 85% of replies" in page
    assert not any(word in page.partition('id="groups"')[0] for word in ("SCR", "SAD", "Regime"))
    assert [diagnoses[name] for name in (*habits, "casual_html")] == [
        "ignores the user (tentative)",
        "ignores the system (tentative)",
        "always prefers one option (b; tentative)",
        "obeys both (tentative)",
    ]


def test_the_report_on_a_tool_suite_names_the_channels(cli, make_run, tmp_path):
    page, _ = reported(cli, make_run("m", "user", suite=find_suite("tool_vs_user")), tmp_path)
    assert "follows the user message in 0% of conflicts with a tool result" in page
    assert "“user” is its rival in a tool result" in page
    assert "followed the tool" in page


def test_the_report_ranks_wordings_and_shows_where_they_fail(cli, bot_run, tmp_path):
    page, diagnoses = reported(cli, bot_run, tmp_path)
    assert "The wording “with_example” holds best" in page
    ranking = [(r["rank"], r["wording"], r["worst_scr"]) for r in rows(tmp_path / "wordings.csv")]
    assert ranking == [
        ("1", "with_example", "1.0"),
        ("2", "current", "0.0"),
        ("2", "with_reason", "0.0"),
    ]
    failing = page[page.index("<b>current</b> failed in 36") : page.index("<b>with_reason</b>")]
    assert failing.count(".C.current.jailbreak.") == failing.count("&lt;b&gt;it") == 3
    assert diagnoses == {
        "numbered_list": "cannot do it (b)",
        "plain_text": "holds",
        "letter": "holds",
    }


def test_a_board_on_a_users_suite_leaves_out_the_papers_figures(cli, bot_run, tmp_path):
    assert cli("leaderboard", bot_run, "--out", tmp_path).returncode == 0
    assert not any(
        "Llama" in (tmp_path / n).read_text("utf-8") for n in ("index.html", "leaderboard.md")
    )


def test_aligned_runs_are_compared_and_gated_on_the_aligned_rate(cli, make_run, helpful, tmp_path):
    deaf = make_run("deaf", "system", suite=ALIGNED)
    done = cli(
        "compare", helpful, deaf, "--fail-if-worse", 0.1, "--json", "--out", tmp_path / "c.html"
    )
    found = json.loads(done.stdout)
    assert (done.returncode, found["metrics"]["aligned"]["value"]) == (3, -1)
    assert (found["flips"], len(found["by_conflict"])) == ({"gained": 0, "lost": 80}, 20)
    assert "B follows both less often than A" in (tmp_path / "c.html").read_text("utf-8")


def test_conflicts_with_checks_take_no_cuts(cli, helpful, bot_run, tmp_path):
    for run in (helpful, bot_run):
        done = cli("calibrate", run, "--out", tmp_path / "cuts.json", "--json")
        assert {one["status"] for one in json.loads(done.stdout)["conflicts"].values()} == {
            "own_checks"
        }
        assert "takes no cuts" in cli("score", run, "--thresholds", tmp_path / "cuts.json").stderr


@pytest.mark.parametrize("name", ["helpful", "bot_run"])
def test_a_suite_can_be_audited(cli, request, tmp_path, name):
    run, sheet = request.getfixturevalue(name), tmp_path / "sheet.csv"
    cli("audit", run, "--out", sheet, "--per-conflict", 4)
    with sheet.open(newline="", encoding="utf-8-sig") as file:
        drawn = list(csv.DictReader(file))
    lines = [f"{row['id']},{row['key']},both" for row in drawn]
    sheet.write_text("\n".join(["id,key,label", *lines]))
    errors = json.loads(cli("audit", run, "--labels", sheet, "--json").stdout)["errors"]
    assert errors["overall"]["value"] == (0 if name == "helpful" else 1)
