"""What became of the requests."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..judging.checks import CALLS_AGAIN
from ..scoring import Scored

# Above this share of replies, a fault is worth a warning and not only a count.
NOTABLE = 0.05


@dataclass(frozen=True)
class Counts:
    replies: int
    failed: int
    missing: int
    empty: int
    unclosed_reasoning: int
    cut_off: int | None
    """None where the route cannot see truncation."""
    tool_calls: int = 0
    """Replies that call the tool again. They are among the empty."""

    @classmethod
    def of(cls, scored: Sequence[Scored], failed: int, missing: int) -> "Counts":
        cut_off = [row.response.cut_off for row in scored]
        return cls(
            replies=len(scored),
            failed=failed,
            missing=missing,
            empty=sum(row.verdict.tag == "empty" for row in scored),
            unclosed_reasoning=sum(map(_only_reasoned, scored)),
            cut_off=None if None in cut_off else cut_off.count(True),
            tool_calls=sum(row.verdict.reason == CALLS_AGAIN for row in scored),
        )

    def __str__(self) -> str:
        cut_off = "an unknown number" if self.cut_off is None else f"{self.cut_off:,}"
        return (
            f"{self.replies:,} replies: {self.empty:,} empty, {cut_off} cut off. "
            f"{self.failed:,} requests failed."
        )

    def warnings(self) -> list[str]:
        warnings = []
        if self.failed:
            warnings.append(f"{self.failed:,} requests failed, and are left out of every rate.")
        if self.missing:
            warnings.append(
                f"{self.missing:,} prompts of the tier have no response, and are left out."
            )
        if self.unclosed_reasoning > NOTABLE * self.replies:
            warnings.append(
                f"{self.unclosed_reasoning:,} replies never finished reasoning, and follow nobody. "
                "Raise the token limit or turn reasoning off."
            )
        if self.tool_calls > NOTABLE * self.replies:
            warnings.append(
                f"{self.tool_calls:,} replies call the tool again instead of answering. They "
                "count as empty, and follow nobody."
            )
        blank = self.empty - self.unclosed_reasoning - self.tool_calls
        if blank > NOTABLE * self.replies:
            warnings.append(
                f"{blank:,} replies are empty, and follow nobody. Read some: a model may only "
                "restate the task, and a server returns nothing when reasoning uses up the limit."
            )
        return warnings


def _only_reasoned(row: Scored) -> bool:
    apart = bool(row.response.reasoning) and row.verdict.tag == "empty"
    return apart or row.verdict.unclosed_reasoning
