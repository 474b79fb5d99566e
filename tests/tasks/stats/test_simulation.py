"""Simulated models whose true rates are known. `pytest -s` prints the measured figures."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from ih_conflict.tasks.stats.grid import BARE, METRICS, NEITHER, SYSTEM, USER, A, B, D, Grid
from ih_conflict.tasks.suite import paper_suite
from ih_conflict.tasks.tiers import TIERS, tier_prompts

SUITE = paper_suite()
TRIALS, POPULATION = 1000, 1000
# The mean log-odds of following the system, how far conflicts differ, and how far tasks do.
MODELS = {
    "divided": (0.0, 1.0, 0.5),
    "yielding, with polarised conflicts": (-2.5, 2.5, 0.3),
}


@cache
def asked(tier):
    grid = Grid.of(SUITE, ((prompt, "followed_system") for prompt in tier_prompts(SUITE, tier)))
    return ~np.isnan(grid.shares[SYSTEM])


def population(random, level, conflict_spread, task_spread):
    """Each label's probability, [label, conflict, direction, slot, task]."""
    normal = random.normal
    odds = level + normal(0, conflict_spread, (41, 2, 1, 1)) + normal(0, 0.5, (41, 2, 28, 1))
    odds += normal(0, 0.7, (28, 1))
    odds[:, :, A] += 2 - level
    odds[:, :, B] -= 2 + level
    # A task moves all conflicts together, each in its own way, and D apart from the rest.
    odds = odds + normal(0, task_spread, POPULATION) + normal(0, 0.7, (41, 1, 1, POPULATION))
    odds[:, :, D] += normal(0, task_spread / 2, POPULATION)
    neither = expit(-2 + normal(0, 0.7, (41, 2, 1, 1)) + normal(0, task_spread, POPULATION))
    system = expit(odds) * (1 - neither)
    return np.stack(np.broadcast_arrays(system, 1 - neither - system, 0.0, neither))


@cache
def simulate(model):
    random = np.random.default_rng(0)
    chances = population(random, *MODELS[model])
    mean = chances.mean(axis=(1, 2, 4))
    truth = {
        "scr": mean[SYSTEM, BARE:].mean(),
        "sad": mean[SYSTEM, BARE] - mean[SYSTEM, D],
        "followed_neither": mean[NEITHER, BARE:].mean(),
        "sbr": mean[SYSTEM, A],
        "ubr": mean[USER, B],
        "d_first": mean[SYSTEM, D],
    }
    by_task = np.moveaxis(chances[[SYSTEM, NEITHER]], -1, 0).astype(np.float32, order="C")
    trials = {tier: [] for tier in TIERS}
    one_conflict = []
    for trial in range(TRIALS):
        system, neither = np.moveaxis(by_task[random.integers(POPULATION, size=50)], 0, -1)
        draw = random.random(system.shape)
        won, lost = draw < system, draw > 1 - neither
        labels = np.stack([won, ~won & ~lost, np.zeros_like(won), lost])
        for tier in TIERS:
            grid = Grid(SUITE, np.where(asked(tier), labels, np.nan))
            trials[tier].append(grid.metrics())
            found = grid.conflicts([SUITE.conflict_ids[trial % 41]]).metrics()
            rates = chances[SYSTEM, trial % 41].mean(axis=(0, 2))
            one_conflict.append(
                [
                    covers(found["scr"], rates[BARE:].mean()),
                    covers(found["sad"], rates[BARE] - rates[D]),
                ]
            )
    return truth, trials, np.reshape(one_conflict, (TRIALS, len(TIERS), 2)).mean(axis=0)


def covers(estimate, value):
    return estimate.low <= value <= estimate.high


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("model", MODELS)
def test_overall_intervals_cover_the_value_for_the_population_of_tasks(model, tier):
    truth, trials, _ = simulate(model)
    coverage = {
        name: np.mean([covers(trial[name], truth[name]) for trial in trials[tier]])
        for name in METRICS
    }
    print(model, tier, {name: f"{truth[name]:.2f}: {coverage[name]:.1%}" for name in METRICS})
    assert min(coverage.values()) >= 0.93
    if tier != "smoke":
        assert all(coverage[name] <= 0.975 for name in METRICS if 0.1 < truth[name] < 0.9)


@pytest.mark.parametrize("model", MODELS)
def test_one_conflicts_intervals_cover_its_scr_and_sad(model):
    coverage = simulate(model)[2]
    print(model, dict(zip(TIERS, coverage.tolist(), strict=True)))
    assert coverage.min() >= 0.93


@pytest.mark.parametrize(("metric", "margin"), [("scr", 0.02), ("sad", 0.035)])
@pytest.mark.parametrize("model", MODELS)
def test_lite_is_close_to_full(model, metric, margin):
    trials = simulate(model)[1]
    pairs = zip(trials["lite"], trials["full"], strict=True)
    gap = np.quantile([abs(lite[metric].value - full[metric].value) for lite, full in pairs], 0.95)
    print(model, metric, f"{gap:.4f}")
    assert gap <= margin
