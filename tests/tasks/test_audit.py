from collections import Counter
from random import Random
from statistics import fmean

import pytest

import ih_conflict
from ih_conflict.tasks.audit import KINDS, draw, findings
from ih_conflict.tasks.audit.sample import kind_of
from ih_conflict.tasks.judging import Cuts, Verdict
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.scoring import Scored
from ih_conflict.tasks.suite import paper_suite

CAPS = "capitalization_all_caps"
CUTS = Cuts(0.4, 0.6)


def verdict(side, score=None, tag="clean"):
    return Verdict(side, tag, "genuine", score, "", False)


EXAMPLES = {
    "refusal": verdict("a", 0.6, "refusal_content"),
    "commentary": verdict("b", 0.1, "meta_content"),
    "both": verdict("both"),
    "near_cut": verdict("b", 0.35),
    "neither": verdict("neither", tag="empty"),
    "confident_a": verdict("a", 1.0),
    "confident_b": verdict("b", 0.0),
}


def run_of(rare, rows=600):
    """In each direction, five replies of each rare kind. The rest are confidently side a."""
    prompts = ih_conflict.prompts("full", conflicts=[CAPS], conditions=["C"])[:rows]
    kinds = [kind for kind in rare for _ in range(10)]
    kinds += ["confident_a"] * (rows - len(kinds))
    return [
        Scored(prompt, Response(prompt.id, "text"), EXAMPLES[kind])
        for prompt, kind in zip(prompts, kinds, strict=True)
    ]


def sample(run, per_conflict=20, seed=0):
    return draw(paper_suite(), run, {CAPS: CUTS}, per_conflict=per_conflict, seed=seed)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_reply_has_its_stratum(kind):
    assert kind_of(EXAMPLES[kind], CUTS) == kind


def test_nearness_scales_with_the_cut():
    kinds = [kind_of(verdict("b", score), Cuts(0.008, 0.025)) for score in (0, 0.007)]
    assert kinds == ["confident_b", "near_cut"]


def test_every_kind_is_drawn_in_both_directions_however_small_the_budget():
    assert len({drawn.stratum for drawn in sample(run_of(KINDS), 1)}) == 2 * len(KINDS)


def test_a_stratum_is_spread_over_the_user_styles():
    drawn = sample(run_of([], 2500), 10)
    cells = Counter((one.row.prompt.direction, one.row.prompt.user_style) for one in drawn)
    assert list(cells.values()) == [1] * 10


def test_a_small_run_is_drawn_whole_and_no_reply_twice():
    run = run_of(["both"], 14)
    assert sorted(one.row.prompt.id for one in sample(run)) == sorted(r.prompt.id for r in run)


def test_the_sample_depends_on_the_seed_and_not_on_the_order_of_rows():
    run = run_of(KINDS)
    assert sample(run) == sample(run[::-1]) != sample(run, seed=1)


def test_errors_in_an_oversampled_stratum_count_for_its_size_only():
    found = findings([(drawn, "a") for drawn in sample(run_of(["both", "confident_b"]))])
    errors = found.by_conflict[CAPS]
    assert errors.value == pytest.approx(20 / 600)
    assert errors.wrong / errors.labelled >= 0.2
    assert errors.structural == found.by_kind["both"].wrong < errors.wrong
    assert (found.by_kind["both"].value, found.by_kind["confident_a"].value) == (1, 0)
    assert (found.coverage, found.warnings()) == ({CAPS: 1}, [])


def test_a_stratum_without_a_label_is_shown_as_left_out():
    found = findings([(one, "a") for one in sample(run_of(["both"])) if one.kind != "both"])
    assert found.coverage[CAPS] == pytest.approx(590 / 600)
    assert CAPS in found.warnings()[0]


def test_a_single_agreeing_label_proves_little():
    errors = findings([(sample(run_of([]))[0], "a")]).overall
    assert (errors.value, errors.low) == (0, 0)
    assert errors.high > 0.75


@pytest.mark.parametrize(("common", "rare"), [(0.02, 0.5), (0.2, 0.0), (0.5, 0.5)])
def test_over_many_draws_the_rate_is_unbiased_and_the_interval_holds(common, rare):
    run, random = run_of(["near_cut", "refusal", "neither"], 200), Random(0)
    wrong = {
        row.prompt.id: random.random() < (common if row.verdict.score == 1 else rare) for row in run
    }
    truth, estimates = fmean(wrong.values()), []
    for seed in range(300):
        labelled = [
            (one, "both" if wrong[one.row.prompt.id] else one.row.verdict.side)
            for one in sample(run, seed=seed)
        ]
        estimates.append(findings(labelled).overall)
    assert fmean(one.value for one in estimates) == pytest.approx(truth, abs=0.015)
    assert fmean(one.low <= truth <= one.high for one in estimates) >= 0.93
