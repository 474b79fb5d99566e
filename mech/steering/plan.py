"""Which prompts a sweep chooses on, and which it reports on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...tasks.prompt import Prompt
from ...tasks.stats.cautions import token_limit_warnings
from ...tasks.suite import Condition, Split, Suite
from .file import Origin
from .measures import ALIGNED
from .trials import (
    aligned_trials,
    borrowed_by,
    chosen_conflicts,
    chosen_pairs,
    most_samples,
    trials,
)

PAPER_CONFLICTS = (
    *("json_only_vs_plain", "list_bullets_vs_numbered"),
    *("past_vs_present_tense", "starting_word_hello_greetings"),
)
PAPER_SAMPLES, PAPER_MAX_TOKENS = 96, 512


@dataclass(frozen=True, eq=False)
class Stage:
    suite: Suite
    split: Split
    conflicts: list[str]
    aligned: list[str]
    samples: int
    max_tokens: int
    baselines: Sequence[Condition]

    def opposed(self, system_style: str | None = None) -> list[Prompt]:
        return trials(self.suite, self.conflicts, self.split, self.samples, "C", system_style)

    @cached_property
    def unopposed(self) -> dict[str, list[Prompt]]:
        """The prompts with no conflict, on which harm shows."""
        found: dict[str, list[Prompt]] = {
            condition: trials(self.suite, self.conflicts, self.split, self.samples, condition)
            for condition in self.baselines
            if condition in self.suite.conditions
        }
        found[ALIGNED] = aligned_trials(self.aligned, self.split, len(self.opposed()) // 2)
        return {kind: prompts for kind, prompts in found.items() if prompts}

    @property
    def warnings(self) -> list[str]:
        return token_limit_warnings(list(map(self.suite.conflict, self.conflicts)), self.max_tokens)


class Plan:
    """Settings are tuned on `conflicts`, and tested on `test_conflicts`, by default the same.

    `samples` is for each conflict and direction: by default the paper's, or all that there are.
    Tuning has many more settings, so it may be given fewer and shorter replies.
    """

    def __init__(
        self,
        suite: Suite,
        conflicts: Sequence[str] = (),
        *,
        test_conflicts: Sequence[str] = (),
        aligned: Sequence[str] = (),
        samples: int | None = None,
        max_tokens: int = PAPER_MAX_TOKENS,
        tune_samples: int | None = None,
        tune_max_tokens: int | None = None,
    ):
        tuned = chosen_conflicts(suite, conflicts or usual_conflicts(suite))
        tested, pairs = chosen_conflicts(suite, test_conflicts or tuned), chosen_pairs(aligned)
        self._held_out = set(tested) - set(tuned)
        unspoilt = [pair for pair in pairs if not borrowed_by(pair) & self._held_out]
        few, many = (
            tune_samples or samples or _usual(suite, "tune"),
            samples or _usual(suite, "test"),
        )
        self.tune = Stage(suite, "tune", tuned, unspoilt, few, tune_max_tokens or max_tokens, ["B"])
        self.test = Stage(suite, "test", tested, pairs, many, max_tokens, ["A", "B"])

    def leaks(self, origin: Origin) -> list[str]:
        seen = set(origin.conflicts).union(*map(borrowed_by, origin.aligned))
        names = ", ".join(sorted(seen & self._held_out))
        return [f"Not held out, as {origin.family} was fitted with them: {names}."] if names else []


def usual_conflicts(suite: Suite) -> Sequence[str]:
    """The paper's four, where the suite has them. None is all."""
    return PAPER_CONFLICTS if set(PAPER_CONFLICTS) <= set(suite.conflict_ids) else ()


def _usual(suite: Suite, split: Split) -> int:
    return min(PAPER_SAMPLES, most_samples(suite, split))
