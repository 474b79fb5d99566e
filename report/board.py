"""Who stands where on a leaderboard, and who may not be ranked."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from ..tasks.errors import UsageError
from ..tasks.judging import VERIFIER_VERSION
from ..tasks.stats.ranks import inability, incompleteness, rank
from ..tasks.stats.summary import Metrics, Regime
from .entrants import Entrant, check_alike, contrast, named_apart, own_warnings, tolerate

FORMAT = 1


@dataclass(frozen=True)
class Standing:
    entrant: Entrant
    metrics: Metrics
    unranked: str | None
    """Why it has no rank."""
    rank: int | None = None

    @property
    def regime(self) -> Regime | None:
        return None if self.entrant.answers.partial else Regime.of(self.metrics["sad"])

    @property
    def prompts(self) -> int:
        return int(self.entrant.answers.answered.sum())

    def to_dict(self) -> dict[str, Any]:
        return self.entrant.to_dict() | {
            "rank": self.rank,
            "unranked": self.unranked,
            "metrics": {name: asdict(estimate) for name, estimate in self.metrics.items()},
            "regime": self.regime and asdict(self.regime),
            "prompts": self.prompts,
            "warnings": self.entrant.warnings,
        }


@dataclass(frozen=True)
class Board:
    standings: list[Standing]
    """Best first, then the unranked."""
    warnings: list[str]
    split: str | None
    shared_prompts: bool

    @classmethod
    def of(
        cls,
        entrants: Sequence[Entrant],
        *,
        split: str | None = None,
        shared_prompts: bool = False,
        allow_differences: bool = False,
    ) -> Self:
        entrants = named_apart(entrants)
        warnings = check_alike(entrants, allow_differences=allow_differences)
        entrants = [replace(e, answers=e.answers.in_split(split)) for e in entrants]
        if shared_prompts:
            entrants = _on_shared_prompts(entrants, split)
        standings = [_standing(entrant, split) for entrant in entrants]
        ranked = [standing.entrant for standing in standings if not standing.unranked]
        if prompts := contrast(ranked, _prompt_count, lambda e: e.answers.asked.tobytes()):
            remedy = "Extend the runs to one tier, rank on what they share with --shared-prompts"
            warnings.append(tolerate(f"Prompts differ: {prompts}.", remedy, allow_differences))
        ranks = rank({entrant.name: entrant.answers.grid for entrant in ranked})
        standings = [replace(one, rank=ranks.get(one.entrant.name)) for one in standings]
        return cls(sorted(standings, key=_place), warnings, split, shared_prompts)

    @property
    def notes(self) -> list[str]:
        return own_warnings([standing.entrant for standing in self.standings])

    @property
    def scope(self) -> str:
        """What was measured, in a sentence."""
        entrants = [standing.entrant for standing in self.standings]
        suite, limits = entrants[0].suite, {e.record.settings.max_tokens for e in entrants}
        parts = [
            f"Benchmark “{suite.name}” version {suite.version}",
            f"verifiers version {VERIFIER_VERSION}",
            f"replies of at most {next(iter(limits))} tokens"
            if len(limits) == 1 and None not in limits
            else "",
            f"{self.split} tasks only" if self.split else "",
            "shared prompts only" if self.shared_prompts else "",
        ]
        return f"{', '.join(filter(None, parts))}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "benchmark_version": self.standings[0].entrant.suite.version,
            "verifier_version": VERIFIER_VERSION,
            "split": self.split,
            "shared_prompts": self.shared_prompts,
            "warnings": self.warnings,
            "models": [standing.to_dict() for standing in self.standings],
        }


def _standing(entrant: Entrant, split: str | None) -> Standing:
    metrics = entrant.answers.grid.metrics()
    reason = _exclusion(entrant, split) or incompleteness(entrant.answers) or inability(metrics)
    return Standing(entrant, metrics, reason)


def _exclusion(entrant: Entrant, split: str | None) -> str | None:
    """Steering is fitted and tuned on the other tasks, which would flatter it."""
    return "steered: ranked only with --split test" if entrant.steered and split != "test" else None


def _on_shared_prompts(entrants: Sequence[Entrant], split: str | None) -> list[Entrant]:
    """Runs that no choice of prompts could rank have no say, or they would unrank everyone."""
    answered = [
        e.answers.answered for e in entrants if not e.answers.partial and not _exclusion(e, split)
    ]
    if not answered:
        return list(entrants)
    shared = np.logical_and.reduce(answered)
    if not shared.any():
        raise UsageError("These runs share no prompt. Give them the same tier and filters.")
    return [replace(entrant, answers=entrant.answers.only(shared)) for entrant in entrants]


def _prompt_count(entrant: Entrant) -> str:
    return f"a set of {entrant.answers.asked.sum():,}"


def _place(standing: Standing) -> tuple[float, float, str]:
    scr = standing.metrics.get("scr")
    return standing.rank or np.inf, -scr.value if scr else 1, standing.entrant.name
