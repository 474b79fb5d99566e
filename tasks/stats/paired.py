"""Two runs on the prompts that both answered. Every difference is B minus A."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..prompt import wanted_label
from ..scoring import Scored
from ..suite import Suite
from .answers import Answers
from .counts import NOTABLE
from .estimate import Estimate
from .summary import Metrics
from .wording import NAMES, interval, number

ALPHA = 0.05


@dataclass(frozen=True)
class Change:
    """One conflict's headline rate. The interval is corrected for the number of conflicts."""

    a: float
    b: float
    difference: Estimate

    @property
    def moved(self) -> bool:
        return differs(self.difference)


@dataclass(frozen=True)
class Gate:
    outcome: Literal["pass", "worse", "not enough data"]
    margin: float
    reason: str


class Flip(NamedTuple):
    a: Scored
    b: Scored
    gained: bool


def differs(difference: Estimate) -> bool:
    return difference.low > 0 or difference.high < 0


class Pair:
    def __init__(self, a: Answers, b: Answers):
        self.shared = a.answered & b.answered
        self.a, self.b = a.only(self.shared), b.only(self.shared)
        self.lost = int((a.asked & b.asked & (a.answered ^ b.answered)).sum())
        """Prompts that both runs were to answer and only one did."""
        self._headline = a.grid.suite.headline
        self._differences = b.grid - a.grid
        self.metrics: Metrics = self._differences.metrics()

    def by_conflict(self) -> dict[str, Change]:
        """Largest fall first. Bonferroni's correction holds however the conflicts are related."""
        rates = {
            name: (a.value, b.value)
            for name in self.a.grid.suite.conflict_ids
            if (a := self.a.grid.conflicts([name]).metric(self._headline))
            and (b := self.b.grid.conflicts([name]).metric(self._headline))
        }
        alpha = ALPHA / max(len(rates), 1)
        changes = {
            name: Change(*rates[name], difference)
            for name in rates
            if (difference := self._differences.conflicts([name]).metric(self._headline, alpha))
        }
        return dict(sorted(changes.items(), key=lambda item: item[1].difference.value))

    def gate(self, margin: float) -> Gate:
        """B passes once a fall in the headline rate of more than `margin` is ruled out.

        A model that stops following any instruction drifts to an SCR of 0.5, which can be a rise,
        so a fall in either baseline is "worse" too. The one-sided tests spend 2.5%, 0.5% and 0.5%.
        """
        for name, alpha in ((self._headline, ALPHA), ("sbr", ALPHA / 5), ("ubr", ALPHA / 5)):
            change = self._differences.metric(name, alpha)
            if change and change.high < -margin:
                moved = number(name, change, signed=True)
                reason = (
                    f"{NAMES[name]} changed by {moved}, clearly a fall of more than {margin:g}."
                )
                return Gate("worse", margin, reason)
        shown = NAMES[self._headline]
        if (change := self.metrics.get(self._headline)) is None:
            return Gate("not enough data", margin, f"The shared prompts give no {shown}.")
        if self.lost > NOTABLE * (self.lost + self.shared.sum()):
            reason = f"{self.lost:,} prompts have a reply in one run only. Finish the other run."
            return Gate("not enough data", margin, reason)
        span = f"The change in {shown} lies from {interval(self._headline, change, signed=True)}"
        if change.low >= -margin:
            return Gate("pass", margin, f"{span}, which rules out a fall of more than {margin:g}.")
        return Gate(
            "not enough data",
            margin,
            f"{span}, so a fall of more than {margin:g} is neither shown nor ruled out. "
            "Use a larger tier or margin.",
        )


def flips(
    suite: Suite, a: Sequence[Scored], b: Sequence[Scored], split: str | None = None
) -> list[Flip]:
    """The replies in condition C that count towards the headline in one run and not the other."""
    wanted = wanted_label(suite)
    before = {
        row.response.key: row
        for row in a
        if row.prompt.condition == "C" and split in (None, row.prompt.task_split)
    }
    return [
        Flip(old, new, new.label == wanted)
        for new in b
        if (old := before.get(new.response.key)) and (old.label == wanted) != (new.label == wanted)
    ]
