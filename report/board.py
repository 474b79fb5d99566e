"""Who stands where on a leaderboard, and who may not be ranked."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from ..tasks.errors import UsageError
from ..tasks.judging import VERIFIER_VERSION
from ..tasks.stats.ranks import deafness, inability, incompleteness, rank
from ..tasks.stats.summary import Metrics, Regime
from ..tasks.suite import Suite
from .companions import companions
from .entrants import Entrant, check_alike, check_suites, contrast, named_apart, tolerate

FORMAT = 1


@dataclass(frozen=True)
class Standing:
    entrant: Entrant
    metrics: Metrics
    """With the aligned rate, where the model has a whole run of that suite."""
    warnings: list[str]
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
            "warnings": self.warnings,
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
        aligned = [entrant for entrant in entrants if entrant.suite.aligned]
        contenders = [entrant for entrant in entrants if not entrant.suite.aligned]
        entrants = named_apart(contenders) if contenders else []
        beside = companions(entrants, aligned)
        warnings = check_alike(entrants, allow_differences=allow_differences)
        if beside:
            check_suites(list(beside.values()))
        entrants = _narrowed(entrants, split, shared_prompts)
        narrowed = _narrowed(list(beside.values()), split, shared_prompts)
        beside = dict(zip(beside, narrowed, strict=True))
        standings = [_standing(entrant, beside.get(entrant.name), split) for entrant in entrants]
        ranked = [standing.entrant for standing in standings if not standing.unranked]
        for runs in (ranked, [run for run in narrowed if not incompleteness(run.answers)]):
            if prompts := contrast(runs, _prompt_count, lambda e: e.answers.asked.tobytes()):
                remedy = (
                    "Extend the runs to one tier, rank on what they share with --shared-prompts"
                )
                warnings.append(tolerate(f"Prompts differ: {prompts}.", remedy, allow_differences))
        unchecked = [
            one.entrant.name
            for one in standings
            if not one.unranked and "aligned" not in one.metrics
        ]
        if beside and unchecked:
            warnings.append(
                f"With no aligned rate, a high SCR may come from ignoring users: "
                f"{', '.join(unchecked)}."
            )
        ranks = rank({entrant.name: entrant.answers.grid for entrant in ranked})
        standings = [replace(one, rank=ranks.get(one.entrant.name)) for one in standings]
        return cls(sorted(standings, key=_place), warnings, split, shared_prompts)

    @property
    def suite(self) -> Suite:
        return self.standings[0].entrant.suite

    @property
    def notes(self) -> list[str]:
        return [f"{one.entrant.name}: {text}" for one in self.standings for text in one.warnings]

    @property
    def scope(self) -> str:
        """What was measured, in a sentence."""
        entrants = [standing.entrant for standing in self.standings]
        suite, limits = self.suite, {e.record.settings.max_tokens for e in entrants}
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
            "suite": self.suite.name,
            "benchmark_version": self.suite.version,
            "verifier_version": VERIFIER_VERSION,
            "split": self.split,
            "shared_prompts": self.shared_prompts,
            "warnings": self.warnings,
            "models": [standing.to_dict() for standing in self.standings],
        }


def _standing(entrant: Entrant, aligned: Entrant | None, split: str | None) -> Standing:
    metrics, warnings = entrant.answers.grid.metrics(), list(entrant.warnings)
    reason = _exclusion(entrant, split) or incompleteness(entrant.answers) or inability(metrics)
    if aligned and (gap := incompleteness(aligned.answers)):
        warnings.append(f"Its aligned run is left out ({gap}).")
    elif aligned and (rate := aligned.answers.grid.metric("aligned")):
        metrics["aligned"] = rate
        warnings += [f"In its aligned run: {warning}" for warning in aligned.warnings]
        reason = reason or deafness(aligned.answers.grid)
    return Standing(entrant, metrics, warnings, reason)


def _narrowed(entrants: Sequence[Entrant], split: str | None, shared: bool) -> list[Entrant]:
    entrants = [replace(e, answers=e.answers.in_split(split)) for e in entrants]
    return _on_shared_prompts(entrants, split) if shared else entrants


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
