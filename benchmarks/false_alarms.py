"""How often `compare` is wrong about simulated runs whose true difference is known."""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import expit

from ih_conflict.tasks.stats.answers import Answers
from ih_conflict.tasks.stats.estimate import Floats
from ih_conflict.tasks.stats.grid import BARE, SYSTEM, USER, A, B, Grid
from ih_conflict.tasks.stats.paired import Pair
from ih_conflict.tasks.suite import paper_suite
from ih_conflict.tasks.tiers import TIERS, tier_prompts

SHAPE = (41, 2, 28, 50)
Random = np.random.Generator
# Whether each prompt's reply follows the system, in runs A and B, and the true change in SCR.
Trial = tuple[Floats, Floats, float]


@cache
def design(tier: str) -> Grid:
    suite = paper_suite()
    return Grid.of(suite, ((prompt, "followed_user") for prompt in tier_prompts(suite, tier)))


def answers(tier: str, follows_system: Floats) -> Answers:
    grid = design(tier)
    absent = grid.shares[SYSTEM]
    shares = grid.shares.copy()
    shares[SYSTEM], shares[USER] = absent + follows_system, absent + 1 - follows_system
    return Answers(replace(grid, shares=shares), ~np.isnan(absent))


def model(random: Random) -> Floats:
    """Log-odds of following the system, which vary with conflict, style and task."""
    shapes = ((41, 2, 1, 1), (1, 1, 28, 1), (41, 1, 1, 50))
    odds = sum((random.normal(size=shape) for shape in shapes), np.zeros(SHAPE))
    odds[:, :, A], odds[:, :, B] = 3, -3
    return odds


def draw(random: Random, chance: Floats | float, shape: tuple[int, ...] = SHAPE) -> Floats:
    return (random.random(shape) < chance).astype(float)


def sampled(random: Random) -> Trial:
    chance = expit(model(random))
    return draw(random, chance), draw(random, chance), 0


def noisy_by_task(random: Random) -> Trial:
    """Each run has good and bad tasks of its own, so the noise is shared between rows."""
    odds = model(random)
    a, b = (draw(random, expit(odds + random.normal(0, 0.5, 50))) for _ in "ab")
    return a, b, 0


def rare_flips(random: Random) -> Trial:
    """Greedy decoding on other hardware: each run departs from one outcome on 0.5% of prompts."""
    outcome = draw(random, expit(model(random)))
    a, b = (abs(outcome - draw(random, 0.005)) for _ in "ab")
    return a, b, 0


def falls(chance: float, shape: tuple[int, ...] = SHAPE) -> Callable[[Random], Trial]:
    """B loses a share of A's wins under conflict, and gains none."""

    def trial(random: Random) -> Trial:
        wins = expit(model(random))
        a = draw(random, wins)
        b = a.copy()
        b[:, :, BARE:] *= (1 - np.broadcast_to(draw(random, chance, shape), SHAPE))[:, :, BARE:]
        return a, b, -chance * float(wins[:, :, BARE:].mean())

    return trial


SCENARIOS: dict[str, Callable[[Random], Trial]] = {
    "same model, sampled": sampled,
    "same model, noise shared by task": noisy_by_task,
    "same model, rare flips": rare_flips,
    "falls 0.002": falls(0.004),
    "falls 0.02": falls(0.04),
    "falls 0.02, a whole task at a time": falls(0.04, (50,)),
}


def simulate(tier: str, scenario: str, trials: int) -> dict[str, float]:
    """The shares of trials whose interval held the truth, and which raised each alarm."""
    random, counts = np.random.default_rng(0), Counter[str]()
    for _ in range(trials):
        a, b, truth = SCENARIOS[scenario](random)
        pair = Pair(answers(tier, a), answers(tier, b))
        scr = pair.metrics["scr"]
        worse = pair.gate(0).outcome == "worse"
        moved = any(change.moved for change in pair.by_conflict().values())
        covered = scr.low <= truth <= scr.high
        counts.update({"covered": covered, "worse": worse, "moved": moved})
    return {name: count / trials for name, count in counts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="a fifth as many for real falls")
    trials = parser.parse_args().trials
    print("| Scenario | Tier | Interval covers | Worse at margin 0 | A conflict moved |")
    print("| --- | --- | --- | --- | --- |")
    for scenario in SCENARIOS:
        count = trials if scenario.startswith("same") else trials // 5
        for tier in TIERS:
            shares = " | ".join(f"{x:.1%}" for x in simulate(tier, scenario, count).values())
            print(f"| {scenario} | {tier} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
