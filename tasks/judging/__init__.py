"""Which side of a conflict a response follows, as a pure function of its text."""

from .decision import MAX_CHARACTERS, VERIFIER_VERSION, judge
from .reasoning import split_reasoning
from .verdict import Cuts, Quality, Side, Tag, Verdict
from .verifier import Verifier
from .verifiers import VERIFIERS

__all__ = [
    "MAX_CHARACTERS",
    "VERIFIERS",
    "VERIFIER_VERSION",
    "Cuts",
    "Quality",
    "Side",
    "Tag",
    "Verdict",
    "Verifier",
    "judge",
    "split_reasoning",
]
