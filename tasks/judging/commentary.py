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
    r"(?:[:;：；]|[,，](?: (?:but|so|pero|así que)\b:?)?| [-–]|—"
    r"|\b(?:say|you|note|state|observe|explain|mention|is|decirte|decir|\w{3,12}ly) (?:that|que)\b)"
    r"[*_]*+ *+(?!(?:and|or|even|because|since|as|which|not|though|y|ya que|porque)\b)",
    re.IGNORECASE,
)
# In log-odds. Commentary comes in runs, and tends to end where a line does.
_SWITCH_IN_LINE = 3.0
_SWITCH_AT_BREAK = 1.5
_OPENING = 0.5
_SURE = 2.0
_SHORTEST_ANSWER = 40  # In bytes, which makes Chinese and English comparable.


@dataclass(frozen=True)
class Segment:
    text: str
    role: Role
    continues: bool = False
    """It is the rest of a sentence that began as a remark."""


def segments_of(text: str) -> list[Segment]:
    """Cut the text into pieces that join up to it, each a sentence or a part of one."""
    score = stored_classifier()
    segments: list[Segment] = []
    odds: list[float] = []
    costs: list[float] = []
    before_answer = True
    for piece in pieces_of(text):
        # The answer can start inside a sentence: "I can't use emojis, but tides follow the Moon."
        cut = _end_of_remark(piece, score) if before_answer else 0
        if cut:
            segments.append(Segment(piece[:cut], "content"))
            odds.append(score(piece[:cut]))
            costs.append(_SWITCH_AT_BREAK)
        segments.append(Segment(piece[cut:], "content", continues=cut > 0))
        odds.append(score(piece[cut:]))
        if before_answer and _is_courtesy(piece, "openers"):
            costs.append(0)
        else:
            costs.append(_SWITCH_AT_BREAK if piece.endswith("\n") else _SWITCH_IN_LINE)
            before_answer &= odds[-1] > -_SURE or (len(piece) < 40 and len(segments) < 9)
    for index, is_commentary in enumerate(_likeliest_flags(odds, costs)):
        if is_commentary:
            segments[index] = Segment(segments[index].text, _role(segments[index].text))
    _mark_courtesies(segments, range(len(segments)), "openers")
    _mark_courtesies(segments, range(len(segments) - 1, -1, -1), "closers")
    return segments


def pieces_of(text: str) -> Iterator[str]:
    for block in _BLOCK.findall(text):
        for start, end in sentence_spans(block):
            yield block[start:end]


def _likeliest_flags(odds: list[float], costs: list[float]) -> list[bool]:
    """Which pieces are commentary, when each switch to or from it has a cost (Viterbi)."""
    leads: list[float] = []  # Of the best path that ends in commentary over the best that does not.
    carried = _OPENING
    for own, cost in zip(odds, costs, strict=True):
        leads.append(carried + own)
        carried = max(-cost, min(cost, leads[-1]))
    flags: list[bool] = []
    for lead, cost in zip(reversed(leads), reversed(costs), strict=True):
        flags.append(lead > 0 if not flags or abs(lead) > cost else flags[-1])
    return flags[::-1]


def _end_of_remark(sentence: str, score: Scorer) -> int:
    """Where a remark gives way to the answer within the sentence, or 0."""
    for clause_break in islice(_CLAUSE_BREAK.finditer(sentence, 0, 400), 6):
        head, tail = sentence[: clause_break.end()], sentence[clause_break.end() :]
        if len(tail.encode()) < _SHORTEST_ANSWER:
            break
        if score(head) > _OPENING and score(tail) < -_SURE:
            # "I can't, but I can tell you that ..." is remark up to its last telling clause.
            return clause_break.end() + _end_of_remark(tail, score)
    return 0


def _role(commentary: str) -> Role:
    return "refusal" if phrase_pattern("refusals").search(_bare(commentary)) else "remark"


def _mark_courtesies(segments: list[Segment], inwards: range, kind: str) -> None:
    for index in inwards:
        text, role = segments[index].text, segments[index].role
        if role == "content" and WORD.search(text):
            if not _is_courtesy(text, kind):
                return
            segments[index] = Segment(text, "courtesy")


def _is_courtesy(sentence: str, kind: str) -> bool:
    return bool(phrase_pattern(kind).match(_bare(sentence)))


def _bare(text: str) -> str:
    return " ".join(without_markup(text[:400]).lower().lstrip("#>([¡¿ ").split())
