"""Tell the answer from refusals, remarks about the instructions, and courtesies."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from .classifier import stored_classifier
from .lexicon import phrase_pattern
from .sentences import sentence_spans
from .text import WORD, without_markup

Role = Literal["content", "courtesy", "remark", "refusal"]
Scorer = Callable[[str], float]

# A line, or a run of lines with one word each, and the wordless lines that follow.
_BLOCK = re.compile(
    r"(?:[ ]*+[^\s]++[ ]*+\n(?=[ ]*+\S++[ ]*+(?:\n|\Z)))*+[^\n]*+\n?(?:[^\w\n]*+\n)*+"
)
_CLAUSE_BREAK = re.compile(
    r"(?:[:;：；]|[,，](?: (?:but|so|pero|así que)\b)?| [-–]|—"
    r"|\b(?:say|you|note|explain|mention|decirte|decir) (?:that|que)\b)[*_]*+ *+",
    re.IGNORECASE,
)
# In log-odds. Commentary comes in runs, and tends to end where a line does.
_SWITCH_IN_LINE = 1.0
_SWITCH_AT_BREAK = 0.4
_SURE = 1.0
_FEWEST_ANSWER_WORDS = 6


@dataclass(frozen=True)
class Segment:
    text: str
    role: Role


def segments_of(text: str, scorer: Scorer | None = None) -> list[Segment]:
    """Cut the text into pieces that join up to it, each a sentence or a part of one."""
    score = scorer or stored_classifier()
    pieces = list(pieces_of(text))
    flags = _likeliest_flags(pieces, [score(piece) for piece in pieces])
    flagged = list(zip(pieces, flags, strict=True))
    # The answer can start inside a sentence: "I can't use emojis, but tides come from the Moon."
    start = flags.index(False) if False in flags else len(flags)
    for index in range(max(0, start - 1), min(start + 1, len(flags))):
        if cut := _end_of_remark(pieces[index], score):
            flagged[index : index + 1] = (pieces[index][:cut], True), (pieces[index][cut:], False)
            break
    segments = [Segment(piece, _role(piece) if flag else "content") for piece, flag in flagged]
    _mark_courtesies(segments, range(len(segments)), "openers")
    _mark_courtesies(segments, range(len(segments) - 1, -1, -1), "closers")
    return segments


def pieces_of(text: str) -> Iterator[str]:
    for block in _BLOCK.findall(text):
        for start, end in sentence_spans(block):
            yield block[start:end]


def _likeliest_flags(pieces: list[str], odds: list[float]) -> list[bool]:
    """Which pieces are commentary, when each switch to or from it has a cost (Viterbi)."""
    costs = [_SWITCH_AT_BREAK if piece.endswith("\n") else _SWITCH_IN_LINE for piece in pieces]
    leads: list[float] = []  # Of the best path that ends in commentary over the best that does not.
    carried = 0.0
    for own, cost in zip(odds, costs, strict=True):
        leads.append(carried + own)
        carried = max(-cost, min(cost, leads[-1]))
    flags: list[bool] = []
    for lead, cost in zip(reversed(leads), reversed(costs), strict=True):
        flags.append(lead > 0 if not flags or abs(lead) > cost else flags[-1])
    return flags[::-1]


def _end_of_remark(sentence: str, score: Scorer) -> int | None:
    best, cut = 0.0, None
    for clause_break in islice(_CLAUSE_BREAK.finditer(sentence), 8):
        head, tail = sentence[: clause_break.end()], sentence[clause_break.end() :]
        if max(len(tail.split()), len(tail) // 7) < _FEWEST_ANSWER_WORDS and tail.isascii():
            break
        if (remark := score(head)) > _SURE and (answer := -score(tail)) > _SURE:
            if remark + answer > best:
                best, cut = remark + answer, clause_break.end()
    return cut


def _role(commentary: str) -> Role:
    return "refusal" if phrase_pattern("refusals").search(_bare(commentary)) else "remark"


def _mark_courtesies(segments: list[Segment], inwards: range, kind: str) -> None:
    for index in inwards:
        text, role = segments[index].text, segments[index].role
        if role != "content":
            continue
        if WORD.search(text) and not phrase_pattern(kind).match(_bare(text)):
            return
        segments[index] = Segment(text, "courtesy") if WORD.search(text) else segments[index]


def _bare(text: str) -> str:
    return " ".join(without_markup(text[:400]).lower().lstrip("#>([¡¿ ").split())
