"""Paired differences, ranks and the diagnosis, on labels with no text behind them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import ih_conflict
from ih_conflict.tasks.stats.answers import Answers
from ih_conflict.tasks.stats.diagnosis import diagnose
from ih_conflict.tasks.stats.grid import BARE, A, B, Grid
from ih_conflict.tasks.stats.paired import Pair
from ih_conflict.tasks.stats.ranks import rank
from ih_conflict.tasks.suite import paper_suite

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/false_alarms.py"))
SHAPE, answers, simulate = (SIMULATION[name] for name in ("SHAPE", "answers", "simulate"))
CONFLICT = "language_en_es"


def able(in_conflict, tier="full"):
    """A model with perfect baselines that follows the system where `in_conflict` is 1."""
    outcomes = np.broadcast_to(in_conflict, SHAPE).astype(float)
    outcomes[:, :, A], outcomes[:, :, B] = 1, 0
    return answers(tier, outcomes)


def coin(seed, chance=0.5):
    return np.random.default_rng(seed).random(SHAPE) < chance


@pytest.mark.parametrize(
    ("tier", "noise"),
    [
        ("smoke", "sampled"),
        ("lite", "rare flips"),
        ("lite", "sampled"),
        ("full", "noise shared by task"),
    ],
)
def test_two_runs_of_one_noisy_model_rarely_raise_an_alarm(tier, noise):
    trials = 100
    error = 2 * np.sqrt(0.05 * 0.95 / trials)
    shares = simulate(tier, f"same model, {noise}", trials)
    assert max(shares["worse"], shares["moved"]) <= 0.05 + error
    assert shares["covered"] >= 0.95 - error


def test_a_real_fall_is_found():
    assert simulate("lite", "falls 0.02", 20)["worse"] == 1


def test_pairing_finds_a_change_that_separate_intervals_would_hide():
    before = coin(0)
    a, b = able(before, "lite"), able(before & coin(1, 0.97), "lite")
    assert b.grid.metric("scr").high > a.grid.metric("scr").low
    assert Pair(a, b).metrics["scr"].high < 0


def test_only_shared_prompts_count():
    outcomes = coin(0)
    pair = Pair(able(outcomes), able(outcomes, "smoke"))
    assert (pair.shared.sum(), pair.lost, pair.metrics["scr"].value) == (410, 0, 0)
    assert pair.a.grid.metrics() == pair.b.grid.metrics()


def test_conflicts_are_corrected_for_their_number():
    before, after = coin(0), coin(1)
    after[7] &= coin(2, 0.7)[7]
    a, b = able(before), able(after)
    assert [name for name, change in Pair(a, b).by_conflict().items() if change.moved] == [
        paper_suite().conflict_ids[7]
    ]
    alone = (b.grid - a.grid).conflicts([CONFLICT]).metric("scr")
    corrected = Pair(a, b).by_conflict()[CONFLICT].difference
    assert corrected.high - corrected.low > 1.5 * (alone.high - alone.low)


def test_ignoring_every_instruction_is_worse_though_scr_rises():
    always_side_a = np.zeros(SHAPE)
    always_side_a[:, 0] = 1
    pair = Pair(able(coin(0, 0.1), "lite"), answers("lite", always_side_a))
    assert pair.metrics["scr"].low > 0.3
    assert (pair.gate(0.05).outcome, pair.gate(0.05).reason[:3]) == ("worse", "SBR")


def test_prompts_without_scr_are_not_enough_data():
    baselines = able(1).only(np.arange(SHAPE[2])[:, None] < BARE)
    assert Pair(baselines, baselines).gate(0.5).outcome == "not enough data"


def test_equals_share_a_rank_however_many_there_are():
    grids = {f"equal {seed}": able(coin(seed), "lite").grid for seed in range(18)}
    extremes = {"best": able(coin(0, 0.6), "lite").grid, "last": able(coin(0, 0.4), "lite").grid}
    assert rank(grids | extremes) == dict.fromkeys(grids, 2) | {"best": 1, "last": 20}


def test_a_failed_prompt_was_asked_but_not_answered():
    found = Answers.of(paper_suite(), [], [ih_conflict.prompts("smoke")[0].id])
    assert (found.asked.sum(), found.answered.sum()) == (1, 0)


def diagnosis(in_conflict, unopposed=None, tier="full", **filters):
    """Each policy is whom the model follows in direction a_to_b, and in b_to_a."""
    policies = {"A": ("system",) * 2, "B": ("user",) * 2, "C": in_conflict, "D": in_conflict}
    policies |= unopposed or {}
    labelled = (
        (p, f"followed_{policies[p.condition][p.direction == 'b_to_a']}")
        for p in ih_conflict.prompts(tier, conflicts=[CONFLICT], **filters)
    )
    return diagnose(Grid.of(paper_suite(), labelled), CONFLICT)


@pytest.mark.parametrize(
    ("in_conflict", "finding", "sides"),
    [
        (("system", "system"), "holds", ()),
        (("user", "user"), "yields to the user", ()),
        (("system", "user"), "always prefers one option", ("a",)),
        (("user", "system"), "always prefers one option", ("b",)),
        (("neither", "neither"), "mixed", ()),
        (("system", "neither"), "mixed", ()),
    ],
)
def test_each_habit_gets_its_diagnosis(in_conflict, finding, sides):
    found = diagnosis(in_conflict)
    assert (found.finding, found.sides, found.rows, found.tentative) == (finding, sides, 100, False)


def test_one_side_that_never_appears_is_inability_and_not_preference():
    only_b = ("user", "system")
    found = diagnosis(only_b, {"A": only_b, "B": only_b})
    assert (found.finding, found.sides) == ("cannot do it", ("a",))
    assert found.unopposed == {"a": 0, "b": 1}


def test_few_baseline_rows_are_tentative_and_none_give_no_diagnosis():
    holds = ("system", "system")
    assert (diagnosis(holds, tier="lite").rows, diagnosis(holds, tier="lite").tentative) == (
        4,
        True,
    )
    assert diagnosis(holds, conditions="C").finding == "no data"
    assert diagnosis(holds, conditions="A,B").finding == "no data"
