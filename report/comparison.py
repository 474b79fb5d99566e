"""Two runs side by side, as data and tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Self

from ..runs.results import Result
from ..tasks.errors import UsageError
from ..tasks.scoring import Scored
from ..tasks.stats.paired import Change, Flip, Gate, Pair, differs, flips
from ..tasks.stats.summary import Metrics
from ..tasks.stats.wording import NAMES, interval, number
from .entrants import Entrant, check_alike, named_apart, own_warnings
from .tables import Column, Table
from .transcripts import grouped, in_turn, shuffled

FORMAT = 1


@dataclass(frozen=True)
class Comparison:
    a: Entrant
    b: Entrant
    split: str | None
    prompts: int
    """How many both runs answered."""
    metrics: Metrics
    """B minus A."""
    metrics_a: Metrics
    metrics_b: Metrics
    by_conflict: dict[str, Change]
    gained: int
    lost: int
    examples: list[Flip]
    gate: Gate | None
    warnings: list[str]

    @classmethod
    def of(
        cls,
        result_a: Result,
        result_b: Result,
        *,
        split: str | None = None,
        margin: float | None = None,
        examples: int = 3,
        allow_differences: bool = False,
    ) -> Self:
        a, b = named_apart([Entrant.of(result_a), Entrant.of(result_b)])
        warnings = check_alike([a, b], allow_differences=allow_differences)
        pair = Pair(a.answers.in_split(split), b.answers.in_split(split))
        if not pair.shared.any():
            raise UsageError(
                f"{a.name} and {b.name} share no answered prompt"
                f"{f' on the {split} tasks' if split else ''}. Give them the same tier and filters."
            )
        if pair.a.partial:
            warnings.append(
                f"This is a partial comparison: the shared prompts give a whole result for "
                f"{pair.a.conflicts} of {len(a.suite.conflicts)} conflicts."
            )
        if (a.steered or b.steered) and split != "test":
            warnings.append("Steering is fitted on some of these tasks. Compare with --split test.")
        changes, flipped = (
            pair.by_conflict(),
            flips(a.suite, result_a.scored, result_b.scored, split),
        )
        gained = sum(flip.gained for flip in flipped)
        return cls(
            a=a,
            b=b,
            split=split,
            prompts=int(pair.shared.sum()),
            metrics=pair.metrics,
            metrics_a=pair.a.grid.metrics(),
            metrics_b=pair.b.grid.metrics(),
            by_conflict=changes,
            gained=gained,
            lost=len(flipped) - gained,
            examples=_examples(flipped, changes, examples),
            gate=None if margin is None else pair.gate(margin),
            warnings=[*warnings, *own_warnings([a, b])],
        )

    @property
    def moved(self) -> dict[str, Change]:
        return {name: change for name, change in self.by_conflict.items() if change.moved}

    @property
    def headline(self) -> str:
        return self.a.suite.headline

    @property
    def aim(self) -> str:
        """Whom the headline counts a reply for following."""
        return "both" if self.a.suite.aligned else f"the {self.a.suite.layout.rule}"

    def turned(self) -> str:
        return f"{self.gained:,} replies turned to following {self.aim}, and {self.lost:,} away."

    def conclusion(self) -> str:
        """The result in plain words."""
        shared = f"{self.prompts:,} shared prompts" + (
            f" of the {self.split} tasks" * bool(self.split)
        )
        name = self.headline
        if (change := self.metrics.get(name)) is None:
            return f"The {shared} give no {NAMES[name]}."
        finding = f"A and B cannot be told apart in how often they follow {self.aim}"
        if differs(change):
            finding = f"B follows {self.aim} {'more' if change.value > 0 else 'less'} often than A"
        return (
            f"{finding}: {NAMES[name]} {number(name, change, signed=True)} "
            f"({interval(name, change, signed=True)}) on {shared}. "
            f"{len(self.moved)} of {len(self.by_conflict)} conflicts clearly moved."
        )

    def metrics_table(self) -> Table:
        rows = [
            (NAMES[name], self.metrics_a[name].value, self.metrics_b[name].value, difference)
            for name, difference in self.metrics.items()
        ]
        return Table(_columns("Metric", "B − A (95% interval)"), rows)

    def moved_table(self) -> Table:
        rows = [(name, one.a, one.b, one.difference) for name, one in self.moved.items()]
        heading = f"B − A (corrected for {len(self.by_conflict)} tests)"
        return Table(_columns("Conflict", heading), rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "metrics": _plain(self.metrics),
            "a": self.a.to_dict() | {"metrics": _plain(self.metrics_a)},
            "b": self.b.to_dict() | {"metrics": _plain(self.metrics_b)},
            "split": self.split,
            "shared_prompts": self.prompts,
            "by_conflict": _plain(self.by_conflict),
            "moved": list(self.moved),
            "flips": {"gained": self.gained, "lost": self.lost},
            "examples": [
                {"id": a.prompt.id, "messages": a.prompt.messages, "a": _reply(a), "b": _reply(b)}
                for a, b, _ in self.examples
            ],
            "gate": self.gate and asdict(self.gate),
            "warnings": self.warnings,
        }


def _examples(flipped: list[Flip], changes: Mapping[str, Change], count: int) -> list[Flip]:
    """From each conflict in turn, the clearest change first, and going the way that it went."""

    def order(flip: Flip) -> tuple[bool, float, bool, int]:
        change = changes.get(flip.a.prompt.conflict)
        difference = change.difference.value if change else 0
        moved = change is not None and change.moved
        return not moved, -abs(difference), flip.gained != (difference > 0), shuffled(flip.a)

    groups = grouped(sorted(flipped, key=order), lambda flip: flip.a.prompt.conflict)
    return [flip for _, flip in islice(in_turn(groups), count)]


def _columns(subject: str, difference: str) -> list[Column]:
    return [
        Column(subject.lower(), subject),
        *(Column(name.lower(), name, "number", spec="z.3f") for name in "AB"),
        Column("difference", difference, "estimate", spec="+"),
    ]


def _plain(records: Mapping[str, Any]) -> dict[str, Any]:
    return {name: asdict(record) for name, record in records.items()}


def _reply(row: Scored) -> dict[str, str | None]:
    return {"label": row.label, "reason": row.verdict.reason, "response": row.response.text}
