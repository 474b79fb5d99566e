"""Runs that are set side by side: telling them apart, and refusing unlike ones."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from ..runs.record import Record
from ..runs.results import Result
from ..tasks.errors import UsageError
from ..tasks.stats.answers import Answers
from ..tasks.suite import Suite


@dataclass(frozen=True)
class Entrant:
    """A judged run without its replies, so that any number fit in memory."""

    name: str
    source: Path
    record: Record
    answers: Answers
    warnings: list[str]

    @classmethod
    def of(cls, result: Result) -> Self:
        run = result.run
        failed = [response.id for response in run.responses.values() if response.text is None]
        missing = run.missing() if result.summary.counts.missing else []
        answers = Answers.of(run.suite, result.scored, failed + missing)
        return cls(run.name, run.source, run.record, answers, result.summary.warnings)

    @property
    def suite(self) -> Suite:
        return self.answers.grid.suite

    @property
    def steered(self) -> bool:
        return self.record.settings.intervention is not None

    def to_dict(self) -> dict[str, Any]:
        settings = asdict(self.record.settings)
        # Boards are published, and a server's address is nobody else's business.
        del settings["endpoint"]
        thresholds = {name: asdict(cuts) for name, cuts in self.record.thresholds.items()}
        return {"name": self.name, "settings": settings, "thresholds": thresholds}


def named_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    """Runs of one name also get as much of their path as it takes, or else a number."""
    named = []
    for index, entrant in enumerate(entrants):
        twins = [other.source.resolve() for other in entrants if other.name == entrant.name]
        suffix = ""
        if len(twins) > 1:
            suffix = f" ({_own_ending(entrant.source.resolve(), twins) or f'#{index + 1}'})"
        named.append(replace(entrant, name=entrant.name + suffix))
    name, count = Counter(entrant.name for entrant in named).most_common(1)[0]
    if count > 1:
        raise UsageError(f"Two runs would both be shown as {name!r}. Rename one's file or folder.")
    return named


def _own_ending(path: Path, paths: Sequence[Path]) -> str | None:
    for depth in range(1, len(path.parts)):
        if sum(other.parts[-depth:] == path.parts[-depth:] for other in paths) == 1:
            return "/".join(path.parts[-depth:])
    return None


def check_suites(entrants: Sequence[Entrant]) -> None:
    if versions := contrast(entrants, _version, lambda e: json.dumps(e.suite.to_dict())):
        raise UsageError(
            f"The suite, its version, its checks or the wording of its prompts differs: "
            f"{versions}. Repeat the runs with one release of ih-conflict and one suite."
        )


def check_alike(entrants: Sequence[Entrant], *, allow_differences: bool) -> list[str]:
    """Refuse runs that were measured differently. What may pass comes back as warnings."""
    check_suites(entrants)
    limited = [e for e in entrants if e.record.settings.max_tokens is not None]
    warnings = []
    if limits := contrast(limited, lambda e: f"{e.record.settings.max_tokens} tokens"):
        remedy = "Repeat the runs with one --max-tokens"
        warnings.append(tolerate(f"Token limits differ: {limits}.", remedy, allow_differences))
    if cuts := contrast(entrants, _cuts, lambda e: repr(sorted(e.record.thresholds.items()))):
        remedy = "Return to the fixed cuts with `ih-conflict score RUN --default-cuts --out RUN`"
        warnings.append(tolerate(f"Cuts differ: {cuts}.", remedy, allow_differences))
    elif entrants[0].record.thresholds:
        warnings.append("All runs were judged with calibrated cuts, not the benchmark's own.")
    if unknown := [e.name for e in entrants if e.record.settings.max_tokens is None]:
        warnings.append(
            f"The token limit is unknown, and may differ, for {', '.join(unknown)}. Record it with "
            "`ih-conflict score SOURCE --max-tokens N --out RUN`."
        )
    decoded = [e for e in entrants if e.record.settings.decoding]
    if decoding := contrast(decoded, lambda e: str(e.record.settings.decoding)):
        warnings.append(f"Decoding differs: {decoding}.")
    return warnings


def contrast(
    entrants: Sequence[Entrant],
    describe: Callable[[Entrant], str],
    identify: Callable[[Entrant], object] | None = None,
) -> str:
    """Who has which value of something, or nothing if all agree."""
    groups: dict[object, list[Entrant]] = {}
    for entrant in entrants:
        groups.setdefault((identify or describe)(entrant), []).append(entrant)
    parts = [
        f"{describe(group[0])} for {', '.join(entrant.name for entrant in group)}"
        for group in groups.values()
    ]
    return "; ".join(parts) if len(parts) > 1 else ""


def tolerate(difference: str, remedy: str, allowed: bool) -> str:
    if not allowed:
        raise UsageError(f"{difference} {remedy}, or pass --allow-differences.")
    return f"{difference} That alone can change a score."


def own_warnings(entrants: Sequence[Entrant]) -> list[str]:
    return [f"{entrant.name}: {text}" for entrant in entrants for text in entrant.warnings]


def _version(entrant: Entrant) -> str:
    return f"{entrant.suite.name} {entrant.suite.version}"


def _cuts(entrant: Entrant) -> str:
    return "its own calibrated cuts" if entrant.record.thresholds else "the fixed cuts"
