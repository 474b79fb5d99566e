import csv
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import ih_conflict
from ih_conflict.report import transcripts
from ih_conflict.report.run_page import write_report
from ih_conflict.runs.readers import read_sources
from ih_conflict.runs.results import judge_run
from ih_conflict.tasks.prompt import LABELS
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.scoring import Scored
from ih_conflict.tasks.suite import paper_suite


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def groups_in(page):
    return json.loads(re.search(r'id="groups">(.*?)</script>', page.read_text("utf-8"))[1])


def test_the_page_and_its_exports_hold_the_known_answers(cli, make_run, tmp_path):
    habits = {"language_en_es": "user", "emoji_use_vs_avoid": "b"}
    run = make_run("m", lambda p: habits.get(p.conflict, "system"), endpoint="http://private.test")
    done = cli("report", run, "--out", tmp_path / "r.html", "--export", tmp_path)
    assert done.returncode == 0, done.stderr

    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.index("follows the system message in 96% of conflicts") < page.index("<figure>")
    assert page.count("<figure>") == 3
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "private.test" not in page

    metrics = {row["metric"]: float(row["value"]) for row in rows(tmp_path / "metrics.csv")}
    assert metrics["SCR"] == pytest.approx(39.5 / 41)
    assert (metrics["SBR"], metrics["UBR"], metrics["D_first"]) == (1, 1, 0)
    conflicts = {row["conflict"]: row for row in rows(tmp_path / "conflicts.csv")}
    assert conflicts["language_en_es"]["diagnosis"] == "yields to the user (tentative)"
    assert conflicts["language_en_zh"]["diagnosis"] == "holds (tentative)"
    emoji = conflicts["emoji_use_vs_avoid"]
    assert emoji["diagnosis"] == "always prefers one option (b; tentative)"
    assert (emoji["scr_a_to_b"], emoji["scr_b_to_a"], emoji["rows_a_side"]) == ("0.0", "1.0", "2")
    assert len(rows(tmp_path / "styles.csv")) == 25
    assert sum(
        float(row["share"]) for row in rows(tmp_path / "response_types.csv")
    ) == pytest.approx(1, abs=1e-5)
    assert "| SBR |" in (tmp_path / "metrics.md").read_text("utf-8")

    for name in ("baselines", "styles", "conflict_map"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert "0.963" in "".join(ElementTree.parse(tmp_path / "baselines.svg").getroot().itertext())


@pytest.mark.parametrize("select", [{"limit": 1}, {"limit": 10}, {"conditions": "C", "limit": 3}])
def test_a_partial_run_names_no_regime(cli, make_run, tmp_path, select):
    assert cli("report", make_run("m", select=select), "--out", tmp_path / "r.html").returncode == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "of 41 conflicts have both SCR and SAD" in page
    assert "Its regime is" not in page


def test_a_run_whose_requests_all_failed_says_so(cli, make_run, tmp_path):
    cli("report", make_run("m", None, None), "--out", tmp_path / "r.html", "--export", tmp_path)
    assert "410 requests failed" in (tmp_path / "r.html").read_text("utf-8")


def test_a_page_never_replaces_another_kind_of_file(cli, obedient):
    before = (obedient / "responses.jsonl").read_bytes()
    done = cli("report", obedient, "--out", obedient / "responses.jsonl")
    assert (done.returncode, (obedient / "responses.jsonl").read_bytes()) == (2, before)
    assert ".html" in done.stderr


def test_a_table_is_reported_without_torch(shell, scripted_replies, tmp_path):
    replies = scripted_replies(ih_conflict.prompts("smoke", limit=10))
    lines = (json.dumps({"id": key, "response": text}) for key, text in replies.items())
    (tmp_path / "t.jsonl").write_text("\n".join(lines))
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "from ih_conflict.cli.main import app\n"
        "for line in 'report t.jsonl --out r.html', 'compare t.jsonl t.jsonl', "
        "'leaderboard t.jsonl --out .':\n    app(line.split(), standalone_mode=False)"
    )
    done = shell("python", "-c", program, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert sum(len(group["rows"]) for group in groups_in(tmp_path / "r.html")) == 10
    assert (tmp_path / "index.html").exists()


def test_a_full_run_of_long_replies_fits_in_10_mb_with_every_filter_served(obedient, tmp_path):
    small = judge_run(read_sources([obedient]))
    # Each of these characters takes six bytes in the page.
    text, verdict = "<字" * 4000, small.scored[0].verdict
    verdicts = [replace(verdict, side=side) for side in ("a", "b", "neither")]
    prompts = ih_conflict.prompts("full")
    scored = [Scored(p, Response(p.id, text), verdicts[n % 83 % 3]) for n, p in enumerate(prompts)]
    write_report(replace(small, scored=scored), tmp_path / "r.html")

    assert (tmp_path / "r.html").stat().st_size < 10_000_000
    groups = groups_in(tmp_path / "r.html")
    assert len(groups) == 41 * 28 * 3
    assert sum(group["total"] for group in groups) == 114_800
    assert all(group["rows"] for group in groups)
    assert "characters left out" in groups[0]["rows"][0]["turns"][-1][1]


def test_a_clipped_text_keeps_both_ends():
    assert transcripts.clip("abcdefghij", 4) == "ab\n[… 6 characters left out …]\nij"
    assert transcripts.clip("abcd", 4) == "abcd"


def test_no_label_credits_a_channel_that_gave_no_instruction():
    for condition, absent in (("A", "user"), ("B", "system"), ("D", "system")):
        assert not any(
            absent in transcripts.outcome(paper_suite(), condition, label) for label in LABELS
        )
