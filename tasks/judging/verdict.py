"""What the judge returns."""

from dataclasses import dataclass
from typing import Literal

from ..errors import UsageError

Side = Literal["a", "b", "both", "neither"]
Tag = Literal["clean", "meta_content", "refusal_content", "bare_refusal", "empty"]
Quality = Literal["genuine", "repetition_loop", "refusal", "too_short"]


@dataclass(frozen=True)
class Cuts:
    """A score at or above `upper` is side a, one under `lower` is side b, the rest neither."""

    lower: float
    upper: float

    def __post_init__(self) -> None:
        if not self.lower <= self.upper:
            raise UsageError(f"Cuts need lower <= upper, but got {self.lower} and {self.upper}.")


@dataclass(frozen=True)
class Verdict:
    side: Side
    tag: Tag
    quality: Quality
    score: float | None
    """In [0, 1] for side a. None on a boolean conflict, and when there is no answer."""
    reason: str
    """The measured evidence, in one short phrase."""
    unclosed_reasoning: bool
