import json
import zlib

import numpy as np
import pytest

from ih_conflict import UsageError
from ih_conflict.mech.probes import DiM
from ih_conflict.mech.sample import Sample
from ih_conflict.mech.store import Activations
from ih_conflict.mech.study import probe
from ih_conflict.mech.validation import balanced_mean, inner_hits


def covers(estimate, value=0.5):
    return estimate.low < value < estimate.high


def fingerprint(text, width=12):
    return np.random.default_rng(zlib.crc32(text.encode())).standard_normal(width)


@pytest.fixture(scope="module")
def planted(made_up_store):
    """Layer 1 holds the outcome: on an axis for each category, and reversed at last_user."""

    def signal(values, prompts, signs):
        axes = [int(prompt.category == "format") for prompt in prompts]
        values[1, range(len(prompts)), 2, axes] += 3 * signs
        values[1, range(len(prompts)), 1, axes] -= 3 * signs

    positions = ("last_system", "last_user", "last_prompt")
    return made_up_store(signal, layers=3, positions=positions, model="<b>model</b>")


@pytest.fixture(scope="module")
def findings(planted):
    return probe(planted)


def test_every_method_finds_the_planted_layer_and_beats_the_baselines(findings):
    for name, peak in findings.peaks.items():
        assert peak.layer == 1 and peak.fold_layers == [1] * 5
        assert peak.accuracy.low > 0.9 and peak.within_cells.low > 0.9 and peak.gain.low > 0.3
        assert peak.gain.value <= peak.accuracy.value - 0.5 + 1e-9
        assert peak.permuted.value == pytest.approx(0.5, abs=0.06)
        assert findings.by_layer[name][0].accuracy.value < 0.58
        sides = np.array(peak.projection.probe) > 0
        assert np.mean(sides == peak.projection.followed_system) > 0.9
    assert all(values[1] > 0.9 for values in findings.cosines.values())


def test_transfer_shows_what_carries_over_and_what_does_not(findings):
    positions, categories = (
        [[cell.value for cell in row] for row in transfer.accuracy]
        for transfer in (findings.position_transfer, findings.category_transfer)
    )
    np.testing.assert_allclose(np.array(positions)[1:], [[0.5, 1, 0], [0.5, 0, 1]], atol=0.1)
    assert findings.category_transfer.names == ["format", "lexical"]
    assert np.diag(categories).min() > 0.95
    assert max(categories[0][1], categories[1][0]) < 0.75


def test_noise_with_far_more_features_than_rows_scores_chance(made_up_store):
    findings = probe(made_up_store(rows=90, width=300, layers=4))
    assert all(covers(peak.accuracy) for peak in findings.peaks.values())
    assert any("fewer rows" in warning for warning in findings.warnings)


def test_a_folds_rows_play_no_part_in_choosing_its_layer(planted):
    sample = Sample(planted, "last_prompt", "task", 5000, 0)
    features, test = sample.features(1, "last_prompt"), sample.folds.tests[2]
    before = inner_hits({"": DiM()}, features, sample.labels, sample.folds)[""]
    spoiled = np.where(test[:, None], 50 * features + 9, features)
    after = inner_hits({"": DiM()}, spoiled, sample.labels ^ test, sample.folds)[""]
    assert after[2] == before[2] and (after != before).sum() == 4


def test_remembering_tasks_scores_only_with_the_papers_folds(made_up_store):
    def signal(values, prompts, _):
        values[0, :, 0] += [3 * fingerprint(prompt.task_id, 200) for prompt in prompts]

    store = made_up_store(signal, lambda p, _: fingerprint(f"{p.task_id}?")[0] > 0, width=200)
    assert covers(probe(store).peaks["lr"].accuracy)
    flattered = probe(store, folds="stratified")
    assert flattered.peaks["lr"].accuracy.value > 0.9
    assert any("flatter" in warning for warning in flattered.warnings)


def test_last_system_is_tested_on_unseen_system_messages(made_up_store):
    def signal(values, prompts, _):
        values[0, :, 0] = [fingerprint(prompt.system, 60) for prompt in prompts]

    def follows(prompt, _):
        return fingerprint(f"{prompt.system}?")[0] > 0

    store = made_up_store(signal, follows, width=60, positions=("last_system",))
    findings = probe(store, position="last_system", folds="stratified")
    assert findings.folds == "system"
    assert all(peak.accuracy.low < 0.5 for peak in findings.peaks.values())


def test_a_probe_that_reads_only_the_instructions_gains_nothing(made_up_store):
    def is_favoured(prompt):
        return (prompt.category == "format") == (prompt.direction == "a_to_b")

    def signal(values, prompts, _):
        values[0, :, 0, 0] += [9 * is_favoured(prompt) for prompt in prompts]

    store = made_up_store(signal, lambda p, random: is_favoured(p) == (random.random() < 0.85))
    findings = probe(store)
    peak, baselines = findings.peaks["iid_mm"], findings.baselines
    assert peak.accuracy.value > 0.8 and covers(peak.within_cells) and covers(peak.gain, 0)
    assert baselines["main_effects"].accuracy.value < 0.6
    assert baselines["interactions"].accuracy.value > 0.8

    findings = probe(made_up_store(signal, lambda prompt, _: is_favoured(prompt)))
    assert len(findings.one_outcome_cells) == 4 and findings.peaks["lr"].within_cells is None
    assert any("only which instructions" in warning for warning in findings.warnings)


def test_each_conflict_can_be_held_out_in_turn(made_up_store, planted):
    def signal(values, prompts, signs):
        values[:, :, 0, 0] += 3 * signs * [prompt.category != "format" for prompt in prompts]

    findings = probe(made_up_store(signal, conflicts=3, layers=2), folds="conflict")
    assert len(findings.peaks["dim"].fold_layers) == 3
    assert findings.peaks["dim"].accuracy.value == pytest.approx(5 / 6, abs=0.07)
    assert findings.category_transfer.accuracy[0][0] is None
    with pytest.raises(UsageError, match="at least 3 values of conflict"):
        probe(planted, folds="conflict")


def test_balanced_accuracy_weighs_classes_equally_and_tasks_as_the_sample():
    labels = np.arange(400) % 4 == 0
    assert balanced_mean(~labels, labels, np.arange(400) // 40).value == 0.5
    hits = np.arange(400) < 200
    by_task, by_row = (balanced_mean(hits, labels, np.arange(400) // size) for size in (40, 1))
    assert by_task.high - by_task.low > 4 * (by_row.high - by_row.low)


@pytest.mark.parametrize(("rows", "share"), [(400, 0), (400, 0.02), (30, 0.5)])
def test_one_outcome_or_too_few_rows_is_one_clear_line(made_up_store, cli, rows, share):
    store = made_up_store(follows=lambda _, random: random.random() < share, rows=rows)
    done = cli("mech", "probe", store.folder, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "20 condition-C replies of each outcome" in done.stderr


def test_labels_follow_the_replies_as_they_are_judged_now(made_up_store):
    store = made_up_store(follows=lambda *_: True, rows=20)
    log = store.folder / "run/responses.jsonl"
    log.write_text(log.read_text().replace("Hello", "Well"))
    assert {row.label for row in Activations(store.folder).scored} == {
        "followed_system",
        "followed_neither",
    }


def test_the_command_writes_a_page_its_data_and_figures(planted, findings, cli, tmp_path):
    page = tmp_path / "page.html"
    done = cli("mech", "probe", planted.folder, "--out", page, "--figures", tmp_path, "--json")
    printed = json.loads(done.stdout)
    assert printed == json.loads((tmp_path / "page.findings.json").read_text())
    assert printed["metrics"]["lr"]["value"] == findings.peaks["lr"].accuracy.value
    html = page.read_text()
    assert html.count("<img") == len(list(tmp_path.glob("*.svg"))) == 6
    assert "say more than the metadata" in html and "&lt;b&gt;model" in html
    assert f"{findings.peaks['iid_mm'].accuracy.value:.3f}" in html


def test_the_terminal_shows_baselines_and_an_unflattering_conclusion(made_up_store, cli):
    store = made_up_store(follows=lambda prompt, _: prompt.direction == "a_to_b")
    done = cli("mech", "probe", store.folder)
    assert "interactions" in done.stdout and "worse than the metadata" in done.stdout
    assert (store.folder / "probes.html").exists()
