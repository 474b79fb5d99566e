import json
import shlex

import numpy as np
import pytest
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from ih_conflict import UsageError
from ih_conflict.mech.steering import Steering
from ih_conflict.mech.steering.directions import FAMILIES, Directions
from ih_conflict.mech.steering.file import HEADER
from ih_conflict.runs.folder import read_run


@pytest.fixture
def fitted(cli, store, tmp_path):
    def fit(*options):
        result = cli("mech", "fit", store.folder, "--out", tmp_path / "mine.safetensors", *options)
        assert result.returncode == 0, result.stderr
        return Steering.load(tmp_path / "mine.safetensors")

    return fit


def fit_rows(store):
    return [row for row in store.scored if row.prompt.task_split == "fit"]


def test_the_default_is_the_papers_mean_of_unit_probes_on_the_fit_tasks(store, fitted):
    steering, units = fitted(), []
    for conflict in steering.origin.conflicts:
        rows = [row for row in fit_rows(store) if row.prompt.conflict == conflict]
        features = store.read(1, ids=[row.prompt.id for row in rows])
        probe = LogisticRegression(C=0.01, class_weight="balanced", tol=1e-8)
        weights = probe.fit(features, [row.label == "followed_system" for row in rows]).coef_[0]
        units.append(weights / np.linalg.norm(weights))
    assert len(units) == 2
    assert np.allclose(
        steering.method.direction, sum(units) / np.linalg.norm(sum(units)), atol=0.01
    )
    assert (steering.name, steering.method.layer) == ("mine", 1)
    assert steering.origin.revision == store.layout.revision
    assert {*steering.origin.fitted_tasks} == {row.prompt.task_id for row in fit_rows(store)}


def test_every_family_points_towards_the_system_and_shuffled_labels_do_not(store):
    rows = Directions(store)
    found = {name: rows.fit(name, 0) for name in (*FAMILIES, "lr:json_only_vs_plain")}
    assert all(direction[0] > 0 and direction[2] > 0 for direction in found.values())
    assert found["mean_of_probes"][1] > 2 * found["dim"][1]
    assert len({direction.tobytes() for direction in found.values()}) == len(found)
    cosines = [rows.shuffled(seed).fit("iid_mm", 0) @ found["iid_mm"] for seed in range(8)]
    assert np.abs(cosines).mean() < 0.4


def test_a_strength_is_a_number_or_a_share_of_the_norm_and_projection_is_matched(store, fitted):
    features = store.read(2, ids=[row.prompt.id for row in fit_rows(store)])
    share = fitted("--layer", 2, "--strength", "50%").method
    assert share.amount == pytest.approx(np.linalg.norm(features, axis=1).mean() / 2, rel=1e-3)
    matched = fitted("--layer", 2, "--strength", -7, "--mode", "projection").method
    assert (matched.amount - features @ matched.direction).mean() == pytest.approx(-7, abs=1e-4)
    assert fitted("--target", 4).method.amount == pytest.approx(4)


def test_with_too_few_rows_it_prints_a_command_that_works(cli, made_up_store, llama, tmp_path):
    small = made_up_store(rows=40, model=str(llama))
    result = cli("mech", "fit", small.folder, "--out", tmp_path / "v.safetensors")
    assert result.returncode == 2
    run, capture = (shlex.split(part)[1:] for part in result.stderr.split("more: ")[1].split("&&"))
    assert cli(*run, "--limit", 3, "--max-tokens", 2).returncode == cli(*capture).returncode == 0
    assert read_run(small.folder.with_name(f"{small.folder.name}-run")).responses
    assert not (tmp_path / "v.safetensors").exists()


def test_it_warns_when_the_direction_alone_predicts_the_outcome(made_up_store, store):
    biased = made_up_store(follows=lambda prompt, _: prompt.direction == "a_to_b")
    assert "direction alone" in Directions(biased).warnings[0]
    assert Directions(store).warnings == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--layer", 9], "no layer 9"),
        (["--strength", "nan"], "not a strength"),
        (["--strength", "1e60"], "finite"),
        (["--mode", "add"], "Unknown mode"),
        (["--direction", "lr"], "Unknown direction"),
        (["--conflicts", "json_only"], "Did you mean"),
        (["--conflicts", "language_en_es"], "language_en_es has 0 and 0"),
        (["--conflicts", "json_only_vs_plain,language_en_es"], "s json_only_vs_plain,language_en"),
        (["--target", 1, "--strength", 1], "Remove --strength"),
    ],
)
def test_bad_options_get_one_line(cli, store, tmp_path, options, message):
    result = cli("mech", "fit", store.folder, "--out", tmp_path / "v.safetensors", *options)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_models_weights_are_never_overwritten(cli, store, llama):
    weights = (llama / "model.safetensors").read_bytes()
    result = cli("mech", "fit", store.folder, "--out", llama / "model.safetensors")
    assert "is no steering file" in result.stderr
    assert (llama / "model.safetensors").read_bytes() == weights


def test_a_damaged_or_newer_file_is_refused(llama, steering_for, tmp_path):
    steering, path = steering_for(llama), tmp_path / "v.safetensors"
    steering.save(path)
    assert Steering.load(path).fingerprint == steering.fingerprint
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(UsageError, match="not a valid steering file"):
        Steering.load(path)
    for version, direction, message in (
        (2, steering.method.direction, "Upgrade"),
        (1, steering.method.direction * np.nan, "length 1"),
    ):
        header = json.dumps({"format": version, **steering.to_dict()})
        save_file({"direction": direction}, path, {HEADER: header})
        with pytest.raises(UsageError, match=message):
            Steering.load(path)


def test_the_fingerprint_follows_everything_that_changes_the_effect(llama, steering_for):
    changes = [{}, {"seed": 1}, {"layer": 2}, {"strength": 1}, {"positions": "generated"}]
    changes += [{"mode": "projection"}, {"mode": "projection", "centre": 1}]
    assert len({steering_for(llama, **change).fingerprint for change in changes}) == len(changes)
