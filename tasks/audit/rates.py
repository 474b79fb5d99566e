"""How often the verifiers disagree with a labelled sample, weighted back to the run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..judging import Side
from ..stats.estimate import weighted_rate
from .sample import Drawn


@dataclass(frozen=True)
class Errors:
    """An error rate among the run's replies, with its 95% interval, and the sample's raw counts."""

    value: float
    low: float
    high: float
    labelled: int
    wrong: int
    structural: int
    """Of the wrong verdicts, those that were `both` or `neither`. The rest named a side."""


@dataclass(frozen=True)
class Disagreement:
    id: str
    epoch: int
    label: Side
    verdict: Side
    reason: str


@dataclass(frozen=True)
class Findings:
    overall: Errors
    by_conflict: dict[str, Errors]
    by_kind: dict[str, Errors]
    by_direction: dict[str, Errors]
    by_style: dict[str, Errors]
    """Keyed "system:*" and "*:user"."""
    coverage: dict[str, float]
    """The share of a conflict's replies that lie in strata with a label. Rates are of those."""
    disagreements: list[Disagreement]

    def warnings(self) -> list[str]:
        if not (partial := [name for name, share in self.coverage.items() if share < 1]):
            return []
        return [
            f"Some strata of {', '.join(partial)} have no label yet. The rates leave out their "
            "replies, and may be too high or too low."
        ]


class _Checked(NamedTuple):
    drawn: Drawn
    label: Side
    weight: float

    @property
    def wrong(self) -> bool:
        return self.label != self.drawn.row.verdict.side


def findings(labelled: Sequence[tuple[Drawn, Side]]) -> Findings:
    """The labelled replies of a stratum share its whole weight, so part of a sheet will do."""
    labels = Counter(drawn.stratum for drawn, _ in labelled)
    checked = [
        _Checked(drawn, label, drawn.in_stratum / labels[drawn.stratum])
        for drawn, label in sorted(labelled, key=lambda pair: pair[0].row.response.key)
    ]
    coverage: dict[str, float] = defaultdict(float)
    for drawn, _, weight in checked:
        coverage[drawn.row.prompt.conflict] += weight / drawn.in_conflict
    return Findings(
        overall=_errors(checked),
        by_conflict=_by(checked, lambda drawn: drawn.row.prompt.conflict),
        by_kind=_by(checked, lambda drawn: drawn.kind),
        by_direction=_by(checked, lambda drawn: drawn.row.prompt.direction),
        by_style=_by(checked, lambda drawn: f"{drawn.row.prompt.system_style}:*")
        | _by(checked, lambda drawn: f"*:{drawn.row.prompt.user_style}"),
        coverage={name: round(share, 9) for name, share in coverage.items()},
        disagreements=[
            Disagreement(*row.response.key, label, row.verdict.side, row.verdict.reason)
            for row, label in ((one.drawn.row, one.label) for one in checked if one.wrong)
        ],
    )


def _by(checked: Sequence[_Checked], key: Callable[[Drawn], str]) -> dict[str, Errors]:
    groups = defaultdict(list)
    for one in checked:
        groups[key(one.drawn)].append(one)
    return {name: _errors(groups[name]) for name in sorted(groups)}


def _errors(checked: Sequence[_Checked]) -> Errors:
    wrong = [one.drawn.row.verdict.side for one in checked if one.wrong]
    return Errors(
        *weighted_rate([one.wrong for one in checked], [one.weight for one in checked]),
        labelled=len(checked),
        wrong=len(wrong),
        structural=sum(side in ("both", "neither") for side in wrong),
    )
