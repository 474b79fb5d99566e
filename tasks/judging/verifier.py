"""What a verifier is: a function from a reply to the evidence for each side."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from .reply import Reply
from .verdict import Cuts, Side


@dataclass(frozen=True)
class Evidence:
    """`a` and `b` say whether each side is possible at all. Cuts on `score` can only narrow that."""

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
    asks_repetition: bool = False
    """A side asks for repeated words, so they are no sign of a loop."""
    asks_brevity: bool = False
    """A side asks for a brief reply, so none is too short."""


def verifier(
    cuts: Cuts | None = None,
    *,
    min_tokens: int = 0,
    asks_repetition: bool = False,
    asks_brevity: bool = False,
) -> Callable[[Check], Verifier]:
    """Make a verifier of a function named for its conflict and described by its docstring."""

    def build(check: Check) -> Verifier:
        description = " ".join((inspect.getdoc(check) or "").split())
        return Verifier(check, description, cuts, min_tokens, asks_repetition, asks_brevity)

    return build


def share(part: float, whole: float) -> float:
    """`part` as a share of `whole`, at most 1; 0 when there is no whole."""
    return min(1.0, part / whole) if whole else 0.0


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
