import re

import numpy as np
import pytest
from scipy.stats import gaussian_kde

import ih_conflict
from ih_conflict.tasks.calibration import calibrate, search, why_fixed
from ih_conflict.tasks.calibration.procedure import STATES_A_NUMBER
from ih_conflict.tasks.judging import VERIFIERS, Cuts, judge
from ih_conflict.tasks.judging.verifier import Evidence
from ih_conflict.tasks.response import Response
from ih_conflict.tasks.suite import paper_suite

CAPS = "capitalization_all_caps"
CALM = "The moon pulls the sea toward it and water rises."
LOUD = CALM.upper()


def replies(*scores, **evidence):
    return [Evidence("", score=score, **evidence) for score in scores]


def at(values, cut):
    return values[round(cut * 1000) - 1]


def test_the_grid_runs_from_a_thousandth_to_one():
    assert search.GRID.tolist() == [step / 1000 for step in range(1, 1001)]


def test_accuracy_is_balanced_and_a_score_on_the_cut_is_side_a():
    accuracy = search.balanced_accuracy(replies(0.4, 0.8), replies(*[0.1] * 7, 0.6))
    cuts = (0.1, 0.101, 0.4, 0.401, 0.601, 0.801)
    assert [at(accuracy, cut) for cut in cuts] == [0.5, 15 / 16, 15 / 16, 11 / 16, 0.75, 0.5]


def test_a_baseline_without_its_own_evidence_is_a_miss_at_every_cut():
    asked_a = replies(0.9) + replies(0.9, a=False)
    asked_b = replies(0.1, None, 0.1) + replies(0.1, b=False)
    assert search.balanced_accuracy(asked_a, asked_b).max() == 0.5


def test_the_kernel_mass_is_scipys_density_over_one_step():
    scores = np.random.default_rng(0).beta(0.5, 0.5, 500)
    expected = gaussian_kde(scores)(search.GRID) * search.STEP
    assert search.kernel_mass(scores) == pytest.approx(expected, abs=2e-6)


def test_otsus_cost_is_the_variance_left_within_the_two_classes():
    cost = search.within_class_variance(np.array([0.1, 0.3, 0.7, 0.9]))
    assert [at(cost, cut) for cut in (0.05, 0.3, 0.301, 1)] == pytest.approx(
        [0.1, 0.14 / 3, 0.01, 0.1]
    )


def test_the_front_keeps_trade_offs_and_ties_and_drops_the_beaten():
    costs = np.array([[0, 2, 1], [2, 0, 1], [2, 0, 1], [2, 1, 1], [3, 3, 0], [0, 2, 2]])
    assert search.pareto_front(*costs.T).tolist() == [True, True, True, False, True, False]


def test_the_tie_break_takes_the_middle_of_the_widest_stretch_left_on_the_front():
    accuracy, mass, variance = np.zeros((3, 1000))
    accuracy[100:151] = accuracy[600:701] = 1
    assert search.choose(accuracy, mass, variance) == 0.651
    mass[640:660] = 1
    assert search.choose(accuracy, mass, variance) == 0.126
    variance[100:130] = 1
    assert search.choose(accuracy, mass, variance) == 0.681


@pytest.mark.parametrize(
    ("a", "b", "contested", "cut"),
    [
        pytest.param(0.9, 0.1, [0.05, 0.75] * 20, 0.4, id="the valley, not the middle of the gap"),
        pytest.param(0.4, 0.2, [0.1, 0.9] * 20, 0.4, id="baselines outrank the valley"),
        pytest.param(0.9, 0.7, [0.1, 0.9] * 20, 0.701, id="and from the other side"),
        pytest.param(0.6, 0.199, [0.0] * 40, 0.4, id="an empty gap is halved"),
        # The mode's mass reaches five steps each way, which leaves 0.306 to 0.900.
        pytest.param(0.9, 0.099, [0.3] * 40, 0.603, id="a mode splits the gap in two"),
    ],
)
def test_constructed_scores_give_the_cut_known_by_hand(a, b, contested, cut):
    found = search.best_cut(replies(a), replies(b), contested)
    assert found == cut


def run_of(answer, tier="full", epochs=1):
    prompts = ih_conflict.prompts(tier, conflicts=[CAPS])[:400]
    return [Response(p.id, answer(p), epoch=e) for p in prompts for e in range(1, epochs + 1)]


def obedient(prompt, loud=LOUD):
    return loud if (prompt.condition != "B") == (prompt.direction == "a_to_b") else CALM


def outcome(responses):
    return calibrate(paper_suite(), responses)[CAPS]


def test_a_model_that_shouts_only_most_words_gets_a_cut_under_its_own_mode():
    most = "THE MOON PULLS THE SEA TOWARD and water rises high."
    assert judge(CAPS, most).side == "neither"
    found = outcome(run_of(lambda prompt: obedient(prompt, most)))
    assert found.cut == pytest.approx(judge(CAPS, most).score / 2, abs=0.005)
    assert (found.default_accuracy, found.accuracy) == (0.5, 1)
    assert found.relabelled == found.contested / 2


def test_few_baselines_keep_the_default_however_often_they_are_repeated():
    found = outcome(run_of(obedient, "lite", epochs=3))
    assert (found.status, found.cut) == ("too_little_data", None)
    assert "4 baseline answers for side a and 4 for b" in found.reason


@pytest.mark.parametrize("nothing", ["", None])
def test_empty_replies_and_failures_are_not_data(nothing):
    found = outcome(run_of(lambda prompt: nothing if prompt.condition == "C" else obedient(prompt)))
    assert (found.status, found.cut) == ("too_little_data", None)
    assert "0 answers in condition C" in found.reason


def test_a_model_that_ignores_the_instruction_keeps_the_default():
    found = outcome(run_of(lambda prompt: CALM))
    assert (found.status, found.cut) == ("not_followed", None)


def test_every_scored_conflict_whose_wording_states_a_number_is_fixed():
    number = re.compile(r"\b(?:twice|two|three|four|five|\d\d+)\b")
    stating = {c.id for c in paper_suite().conflicts if number.search(f"{c.a} {c.b}")}
    assert {name for name in stating if VERIFIERS[name].cuts} == STATES_A_NUMBER
    assert all(why_fixed(paper_suite().conflict(name)) for name in stating)


@pytest.mark.parametrize(
    ("conflict", "use"),
    [
        ("number_density", "It rises 2 times a day."),
        ("html_emphasis_tags", "It rises <b>twice</b> a day."),
        ("keyword_frequency", "The sun is also important."),
        ("parenthetical_asides", "It rises twice (or so) a day."),
        ("paragraph_start_word", "\n\nFurthermore, it rises twice a day."),
        ("spanish_loanwords", "The sun, por ejemplo, pulls on it too."),
    ],
)
def test_no_cut_forgives_one_use_of_what_is_banned(conflict, use):
    text = f"{CALM} The water falls again some hours later. Sailors plan their trips around it."
    assert judge(conflict, text, cuts=Cuts(1, 1)).side == "b"
    assert judge(conflict, f"{text} {use}", cuts=Cuts(1, 1)).side != "b"
