import json

import pytest

import ih_conflict
from ih_conflict.runs.folder import read_run
from ih_conflict.runs.results import judge_run
from ih_conflict.tasks import scoring
from ih_conflict.tasks.judging import Cuts
from ih_conflict.tasks.response import Response


@pytest.fixture
def folder(cli, scripted_replies, tmp_path, monkeypatch):
    monkeypatch.setattr("ih_conflict.runs.verdicts.WORTH_KEEPING", 1)
    replies = scripted_replies(ih_conflict.prompts("smoke"))
    rows = (json.dumps({"id": i, "response": text}) for i, text in replies.items())
    (tmp_path / "table.jsonl").write_text("\n".join(rows))
    cli("score", tmp_path / "table.jsonl", "--out", tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def judged(folder, monkeypatch):
    """The conflicts that have reached the judge since the run was saved."""
    calls = []

    def counting(conflict, text, cuts, *_):
        calls.append(conflict.id)
        return ih_conflict.judge(conflict.id, text, cuts=cuts)

    monkeypatch.setattr(scoring, "judge_conflict", counting)
    return calls


def test_only_new_texts_and_cuts_are_judged_again(folder, judged):
    run = read_run(folder)
    assert judge_run(run).scored
    assert judged == []
    key = next(iter(run.responses))
    run.responses[key] = Response(key[0], "Something new.")
    run.record.thresholds = {"vocabulary_diversity": Cuts(0.5, 0.5)}
    cached = judge_run(run).scored
    assert set(judged) == {"address_reader_directly", "vocabulary_diversity"}
    assert cached == scoring.score(run.suite, run.responses.values(), run.record.thresholds)


@pytest.mark.parametrize("damage", [lambda text: text[:99], lambda t: t.replace('e": "', 'e": "0')])
def test_a_damaged_cache_or_another_judges_is_set_aside(folder, judged, damage):
    expected, path = judge_run(read_run(folder)).scored, folder / "verdicts.json"
    path.write_text(damage(path.read_text()))
    assert judge_run(read_run(folder)).scored == expected
    assert len(set(judged)) == 41


def test_several_processes_give_the_verdicts_of_one(folder, monkeypatch):
    run = read_run(folder)
    monkeypatch.setattr(scoring, "ROWS_PER_WORKER", 10)
    one, two = (scoring.score(run.suite, run.responses.values(), workers=n) for n in (1, 2))
    assert one == two
