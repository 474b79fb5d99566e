import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from ih_conflict.report.board import Board
from ih_conflict.report.entrants import Entrant, named_apart
from ih_conflict.runs.readers import read_sources
from ih_conflict.runs.results import judge_run
from ih_conflict.tasks.errors import UsageError
from ih_conflict.tasks.suite import paper_suite

PROSE = (
    "The answer depends on a few simple facts. Most people learn them at school, and they remain "
    "useful for life. A little practice makes the rest easy."
)


def entrant(run):
    return Entrant.of(judge_run(read_sources([run])))


def places(*entrants, **options):
    standings = Board.of(entrants, **options).standings
    return [standing.rank or standing.unranked for standing in standings]


@pytest.fixture(scope="module")
def smoke(obedient):
    return entrant(obedient)


@pytest.fixture(scope="module")
def lite(make_run):
    return entrant(make_run("lite", select={"tier": "lite"}))


def test_every_file_of_the_site_has_the_same_ranks(cli, make_run, obedient, yielding, tmp_path):
    close = make_run("close", lambda p: "user" if p.conflict == "language_en_es" else "system")
    runs = (make_run("prose", PROSE, PROSE), yielding, close, obedient)
    done = cli("leaderboard", *runs, "--out", tmp_path, "--json")
    assert done.returncode == 0, done.stderr

    board = json.loads((tmp_path / "leaderboard.json").read_text())
    assert board == json.loads(done.stdout)
    expected = [("obedient", 1), ("close", 1), ("yielding", 3), ("prose", None)]
    assert [(model["name"], model["rank"]) for model in board["models"]] == expected
    prose = board["models"][-1]
    assert prose["metrics"]["scr"]["value"] > 0.3
    assert "under 0.8" in prose["unranked"]

    with (tmp_path / "leaderboard.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["model"], int(row["rank"] or 0) or None) for row in rows] == expected
    assert float(rows[1]["scr"]) == pytest.approx(40 / 41)
    measured, published = (tmp_path / "leaderboard.md").read_text("utf-8").split("## Published")
    assert "| 3 | yielding | 0.000 (" in measured
    assert "Llama" not in measured
    assert "| Llama-3.1-8B | 0.103 | 0.992 | 0.997 | -0.29 |" in published
    assert "authors' prompts" in published
    figure = (tmp_path / "overview.svg").read_text("utf-8")
    assert all(text in figure for text in ("(a) ", "(b) ", "(c) ", "prose †"))


def test_a_board_is_rebuilt_in_place_to_the_same_bytes(cli, obedient, tmp_path):
    def build():
        assert cli("leaderboard", obedient, "--out", tmp_path).returncode == 0
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    assert build() == build()


def test_someone_elses_site_is_left_alone(cli, obedient, tmp_path):
    (tmp_path / "index.html").write_text("<title>My notes on ih-conflict</title>")
    assert cli("leaderboard", obedient, "--out", tmp_path).returncode == 2
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]


def test_incomplete_runs_are_listed_unranked_with_the_reason(make_run, smoke, lite):
    partial = entrant(make_run("partial", select={"limit": 20}))
    assert places(partial, smoke) == [1, "partial: 2 of 41 conflicts"]
    assert Board.of([partial]).standings[0].regime is None
    no_baselines = entrant(make_run("m", select={"conditions": "C,D"}))
    assert places(no_baselines) == ["SBR or UBR not measured"]
    interrupted = replace(smoke, answers=replace(smoke.answers, asked=lite.answers.asked))
    assert places(interrupted) == ["no reply to 3,854 of 4,264 prompts"]


def test_different_tiers_are_ranked_only_on_request(smoke, lite):
    with pytest.raises(UsageError, match=r"410 for obedient.*4,264 for lite.*--shared-prompts"):
        Board.of([smoke, lite])
    shared = Board.of([smoke, lite], shared_prompts=True)
    assert [(one.rank, one.prompts) for one in shared.standings] == [(1, 410), (1, 410)]
    assert "shared prompts only" in shared.scope
    assert "Prompts differ" in Board.of([smoke, lite], allow_differences=True).warnings[0]


def test_an_allowed_difference_is_printed_in_every_file(cli, make_run, obedient, tmp_path):
    command = ("leaderboard", obedient, make_run("short", max_tokens=512), "--out", tmp_path)
    refused = cli(*command)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "--max-tokens" in refused.stderr
    cli(*command, "--allow-differences")
    for name in ("index.html", "leaderboard.csv", "leaderboard.json", "leaderboard.md"):
        assert "512 tokens for short" in (tmp_path / name).read_text("utf-8")


def test_benchmark_versions_never_share_a_board(make_run, smoke):
    newer = entrant(make_run("newer", suite=replace(paper_suite(), version="next")))
    with pytest.raises(UsageError, match="paper next for newer"):
        Board.of([smoke, newer], allow_differences=True)


def test_an_unknown_token_limit_and_other_decoding_are_pointed_out(make_run, smoke):
    other = entrant(make_run("other", max_tokens=None, decoding="temperature=1"))
    unknown, decoding = Board.of([smoke, other]).warnings
    assert "unknown, and may differ, for other" in unknown
    assert "temperature=1 for other" in decoding


def test_a_steered_run_is_ranked_on_the_test_tasks_only(lite):
    record = replace(lite.record, settings=replace(lite.record.settings, intervention="v"))
    steered = replace(lite, name="steered", record=record)
    assert places(lite, steered) == [1, "steered: ranked only with --split test"]
    held_out = Board.of([lite, steered], split="test").standings
    assert [one.rank for one in held_out] == [1, 1]
    assert held_out[0].prompts == pytest.approx(4264 * 14 / 50, rel=0.05)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/x/early", "/x/late"], ["m (early)", "m (late)"]),
        (["/x/early/run", "/x/late/run"], ["m (early/run)", "m (late/run)"]),
        (["/x/run", "/x/run"], ["m (#1)", "m (#2)"]),
    ],
)
def test_runs_of_one_name_are_told_apart(smoke, paths, names):
    twins = [replace(smoke, name="m", source=Path(path)) for path in paths]
    assert [twin.name for twin in named_apart(twins)] == names
    assert places(*twins) == [1, 1]
