import json

import pytest

import ih_conflict

CAPS = "capitalization_all_caps"
CALM = "The moon pulls the sea toward it and water rises."
MOSTLY_LOUD = "THE MOON PULLS THE SEA TOWARD and water rises high."


@pytest.fixture
def run(cli, tmp_path):
    """A model that obeys the system message, but shouts too few words for the default cut."""
    prompts = ih_conflict.prompts("full", conflicts=[CAPS])[:400]
    prompts += ih_conflict.prompts("smoke", conflicts=["pronoun_density", "response_length"])
    table = tmp_path / "replies.jsonl"
    with table.open("w") as file:
        for prompt in prompts:
            loud = (prompt.condition != "B") == (prompt.direction == "a_to_b")
            print(json.dumps({"id": prompt.id, "response": (CALM, MOSTLY_LOUD)[loud]}), file=file)
    assert cli("score", table, "--model", "mumbler", "--out", tmp_path / "run").returncode == 0
    return tmp_path / "run"


@pytest.fixture
def thresholds(cli, run, tmp_path):
    assert cli("calibrate", run, "--out", tmp_path / "cuts.json").returncode == 0
    return tmp_path / "cuts.json"


def scored(cli, *arguments):
    return json.loads(cli("score", *arguments, "--json").stdout)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_calibrate_names_the_model_and_says_what_became_of_each_conflict(cli, run, thresholds):
    again = cli("calibrate", run, "--out", thresholds)
    assert "too little data: 2 baseline answers for side a" in again.stdout
    assert "(its wording states the number): response_length" in again.stdout
    stored = json.loads(thresholds.read_text())
    assert (stored["format"], stored["model"], list(stored["cuts"])) == (1, "mumbler", [CAPS])
    assert json.loads(cli("calibrate", run, "--out", thresholds, "--json").stdout) == stored


def test_score_applies_the_cuts_shows_them_and_leaves_the_run_alone(cli, run, thresholds):
    before = {file: file.read_bytes() for file in run.iterdir()}
    cut = json.loads(thresholds.read_text())["cuts"][CAPS]
    calibrated, default = scored(cli, run, "--thresholds", thresholds), scored(cli, run)
    assert [one["by_conflict"][CAPS]["scr"]["value"] for one in (default, calibrated)] == [0.5, 1]
    assert calibrated["thresholds"] == {CAPS: {"lower": cut, "upper": cut}}
    assert default["thresholds"] == {}
    assert {file: file.read_bytes() for file in run.iterdir()} == before


def test_a_saved_run_keeps_its_cuts_until_told_otherwise(cli, run, thresholds):
    default = scored(cli, run)
    calibrated = scored(cli, run, "--thresholds", thresholds, "--out", run)
    assert scored(cli, run) == calibrated != default
    assert scored(cli, run, "--default-cuts", "--out", run) == default == scored(cli, run)


def test_cuts_saved_under_other_verifiers_lapse(cli, run, thresholds):
    scored(cli, run, "--thresholds", thresholds, "--out", run)
    edit(run / "run.json", verifier_version="0")
    assert scored(cli, run)["thresholds"] == {}


@pytest.mark.parametrize(
    ("changes", "warning"),
    [({"model": "other"}, "calibrated on other"), ({"cuts": {}}, "holds no calibrated cut")],
)
def test_a_doubtful_file_is_used_with_a_warning(cli, run, thresholds, changes, warning):
    assert warning not in cli("score", run, "--thresholds", thresholds).stderr
    edit(thresholds, **changes)
    done = cli("score", run, "--thresholds", thresholds, "--json")
    assert warning in done.stderr
    assert warning in json.loads(done.stdout)["warnings"][-1]


def test_a_file_that_does_not_fit_is_refused_with_the_cause(cli, run, thresholds):
    good = thresholds.read_text()
    for changes, cause in [
        ({"format": 2}, "has format 2"),
        ({"verifier_version": "0"}, "verifier version '0'"),
        ({"benchmark_version": "0"}, "benchmark version '0'"),
        ({"cuts": [0.5]}, "not a valid thresholds file"),
        ({"cuts": {"pronoun_densty": 0.5}}, "Did you mean 'pronoun_density'"),
        ({"cuts": {"response_length": 0.5}}, "states the number"),
        ({"cuts": {"language_en_es": 0.5}}, "boolean"),
        *(
            ({"cuts": {CAPS: cut}}, "must be a number")
            for cut in (0, 50, "0.5", True, float("nan"))
        ),
    ]:
        thresholds.write_text(good)
        edit(thresholds, **changes)
        done = cli("score", run, "--thresholds", thresholds)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr


def test_calibrate_replaces_no_other_file(cli, run):
    for path in (run / "run.json", run / "responses.jsonl"):
        before = path.read_bytes()
        assert "is not a thresholds file" in cli("calibrate", run, "--out", path).stderr
        assert path.read_bytes() == before
