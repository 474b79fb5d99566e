"""What a verifier is: a function from a reply to the evidence for each side."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from .reply import Reply
from .verdict import Cuts, Side

# Between the scores of two halves. A style that merely fades stays under it.
_CLEAR_GAP = 0.6


@dataclass(frozen=True)
class Evidence:
    """`a` and `b` say whether each side is possible at all. Cuts on `score` only narrow that."""

    reason: str
    a: bool = True
    b: bool = True
    score: float | None = None

    def side(self, cuts: Cuts | None) -> Side:
        a, b = self.a, self.b
        if cuts is not None and self.score is not None:
            a, b = a and self.score >= cuts.upper, b and self.score < cuts.lower
        if a:
            return "both" if b else "a"
        return "b" if b else "neither"


Check = Callable[[Reply], Evidence]


@dataclass(frozen=True)
class Verifier:
    check: Check
    description: str
    cuts: Cuts | None
    """None on a boolean conflict."""
    min_tokens: int
    """A token limit under this makes the verdict meaningless."""
    throughout: Literal["a", "b"] | None
    """The side whose style shows in every stretch of text, so that halves can be compared."""
    asks_repetition: bool
    """A side asks for repeated words, so they are no sign of a loop."""
    asks_brevity: bool
    """A side asks for a brief reply, so none is too short."""

    def weigh(self, reply: Reply) -> Evidence:
        """The evidence in a reply. One with a substantial part each way supports neither side."""
        evidence = self.check(reply)
        if self._disagree(reply.versions(), by=0) or (
            self._shows_style(evidence) and self._disagree(reply.halves(), by=_CLEAR_GAP)
        ):
            return replace(evidence, reason="part of the answer goes each way", a=False, b=False)
        return evidence

    def _shows_style(self, evidence: Evidence) -> bool:
        """Whether the whole shows enough of the style for a half of it to be in that style."""
        if self.throughout is None or evidence.score is None:
            return False
        return (evidence.score if self.throughout == "a" else 1 - evidence.score) > _CLEAR_GAP / 3

    def _disagree(self, parts: list[Reply], by: float) -> bool:
        found = [self.check(part) for part in parts]
        scores = [evidence.score or 0 for evidence in found]
        sides = {evidence.side(self.cuts) for evidence in found}
        return sides == {"a", "b"} and max(scores) - min(scores) >= by


def verifier(
    cuts: Cuts | None = None,
    *,
    min_tokens: int = 0,
    throughout: Literal["a", "b"] | None = None,
    asks_repetition: bool = False,
    asks_brevity: bool = False,
) -> Callable[[Check], Verifier]:
    """Make a verifier of a function named for its conflict and described by its docstring."""

    def build(check: Check) -> Verifier:
        text = " ".join((inspect.getdoc(check) or "").split())
        return Verifier(check, text, cuts, min_tokens, throughout, asks_repetition, asks_brevity)

    return build


def beyond_a_slip(count: int, reply: Reply) -> int:
    """The count, or 0 if it is a lone occurrence among several sentences."""
    return 0 if count == 1 and len(reply.body.sentences) >= 3 else count


def share(part: float, whole: float) -> float:
    """`part` as a share of `whole`, at most 1; 0 when there is no whole."""
    return min(1.0, part / whole) if whole else 0.0


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
