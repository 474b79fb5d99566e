"""Tell the answer from refusals, remarks about the instructions, and courtesies."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from math import copysign
from typing import Literal, NamedTuple

from .classifier import features, stored_classifier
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
    r"(?:[:;：；]|[,，](?! ?\d)(?: (?:but|so|pero|así que)\b:?)?| [-–]|—"
    r"|\b(?:say|you|note|state|observe|explain|mention|is|decirte|decir|\w{3,12}ly) (?:that|que)\b)"
    r"[*_]*+ *+(?!(?:and|or|even|because|since|as|which|not|though|y|ya que|porque)\b)",
    re.IGNORECASE,
)
# A courtesy that touches on one of these is a remark.
_TOPICS = frozenset(('"', "<rule>", "<asked>", "<demands>", "<obey>", "<conflict>", "<style>"))
# In log-odds. Commentary comes in runs, and tends to end where a line does.
_SWITCH_IN_LINE = 3.0
_SWITCH_AT_BREAK = 1.5
_OPENING = 0.5
_SURE = 2.0
# Further than this from both ends, in characters, commentary must show a sign of itself.
_EDGE = 80
_SIGN = re.compile(r"I\b| i[ ']| my |My | instruc| request| system|Not[ea]\b|NOTE|我|tell me")
_LONGEST_PREAMBLE = 40  # In sentences.
_SHORTEST_ANSWER = 40  # In bytes, which makes Chinese and English comparable.


class Segment(NamedTuple):
    text: str
    role: Role
    continues: bool = False
    """It is the rest of a sentence that began as a remark."""


def segments_of(text: str) -> list[Segment]:
    """Cut the text into pieces that join up to it: parts of sentences, sentences or whole lines."""
    reading = _Reading(stored_classifier(), len(text))
    for block in _BLOCK.findall(text):
        reading.read(block)
    segments = reading.segments
    for index, is_commentary in enumerate(_likeliest_flags(reading.odds, reading.costs)):
        if is_commentary:
            segments[index] = Segment(segments[index].text, _role(segments[index].text))
    _mark_courtesies(segments, range(len(segments)), "openers")
    _mark_closing_questions(segments)
    _mark_courtesies(segments, range(len(segments) - 1, -1, -1), "closers")
    return segments


class _Reading:
    """Scores a reply from start to end, passing over the stretches that cannot be commentary."""

    def __init__(self, score: Scorer, length: int) -> None:
        self.score, self.length = score, length
        self.segments: list[Segment] = []
        self.odds: list[float] = []
        self.costs: list[float] = []
        self.position, self.before_answer = 0, True

    def read(self, block: str) -> None:
        if not self._is_suspect(block):
            self._add(block, -2 * _SURE)
            return
        for start, end in sentence_spans(block):
            sentence = block[start:end]
            if self.before_answer:
                self._read_opening(sentence)
            else:
                is_suspect = self._is_suspect(sentence)
                self._add(sentence, self.score(sentence) if is_suspect else -2 * _SURE)

    def _is_suspect(self, piece: str) -> bool:
        if self.before_answer or self.odds[-1] > -_SURE:
            return True
        is_inside = _EDGE <= self.position <= self.length - _EDGE - len(piece)
        return not is_inside or bool(_SIGN.search(piece))

    def _read_opening(self, sentence: str) -> None:
        # The answer can start inside a sentence: "I can't use emojis, but tides follow the Moon."
        if cut := _end_of_remark(sentence, self.score):
            self._add(sentence[:cut], self.score(sentence[:cut]))
            self.costs[-1] = _SWITCH_AT_BREAK
        self._add(sentence[cut:], self.score(sentence[cut:]), continues=cut > 0)
        if _is_courtesy(sentence, "openers"):
            self.costs[-1] = 0
        elif self.odds[-1] <= -_SURE:
            self.before_answer = len(sentence) < 40 and len(self.segments) < 9
        else:
            self.before_answer = len(self.segments) < _LONGEST_PREAMBLE

    def _add(self, piece: str, odds: float, *, continues: bool = False) -> None:
        self.segments.append(Segment(piece, "content", continues))
        self.odds.append(odds)
        self.costs.append(_SWITCH_AT_BREAK if piece.endswith("\n") else _SWITCH_IN_LINE)
        self.position += len(piece)


def pieces_of(text: str) -> Iterator[str]:
    for block in _BLOCK.findall(text):
        for start, end in sentence_spans(block):
            yield block[start:end]


def _likeliest_flags(odds: list[float], costs: list[float]) -> list[bool]:
    """Which pieces are commentary, when each switch to or from it has a cost (Viterbi)."""
    leads: list[float] = []  # Of the best path that ends in commentary over the best that does not.
    carried = _OPENING
    for own, cost in zip(odds, costs, strict=True):
        leads.append(lead := carried + own)
        carried = lead if abs(lead) < cost else copysign(cost, lead)
    flags: list[bool] = []
    for lead, cost in zip(reversed(leads), reversed(costs), strict=True):
        flags.append(lead > 0 if not flags or abs(lead) > cost else flags[-1])
    return flags[::-1]


def _end_of_remark(sentence: str, score: Scorer) -> int:
    """Where a remark gives way to the answer within the sentence, or 0."""
    for clause_break in islice(_CLAUSE_BREAK.finditer(sentence, 0, 400), 6):
        head, tail = sentence[: clause_break.end()], sentence[clause_break.end() :]
        if len(tail.encode(errors="replace")) < _SHORTEST_ANSWER:
            break
        is_in_quotation = head.count('"') % 2 and '"' in tail
        if not is_in_quotation and score(head) > _OPENING and score(tail) < -_SURE:
            # "I can't, but I can tell you that ..." is remark up to its last telling clause.
            return clause_break.end() + _end_of_remark(tail, score)
    return 0


def _role(commentary: str) -> Role:
    if phrase_pattern("refusals").search(_bare(commentary)):
        return "refusal"
    is_polite = _is_courtesy(commentary, "openers") or _is_courtesy(commentary, "closers")
    return "courtesy" if is_polite and _TOPICS.isdisjoint(features(commentary)) else "remark"


def _mark_courtesies(segments: list[Segment], inwards: range, kind: str) -> None:
    for index in inwards:
        text, role = segments[index].text, segments[index].role
        if role == "content" and WORD.search(text):
            if not _is_courtesy(text, kind):
                return
            segments[index] = Segment(text, "courtesy")


def _mark_closing_questions(segments: list[Segment]) -> None:
    """The list under "To tailor this, could you tell me:" belongs to that courtesy."""
    for index in range(max(1, len(segments) - 12), len(segments)):
        text = segments[index].text
        if text.rstrip("*\n ").endswith(":") and _is_courtesy(text, "closers"):
            rest = segments[index:]
            if any("?" in segment.text for segment in rest):
                segments[index:] = [
                    Segment(s.text, "courtesy") if s.role == "content" else s for s in rest
                ]


def _is_courtesy(sentence: str, kind: str) -> bool:
    return bool(phrase_pattern(kind).match(_bare(sentence)))


def _bare(text: str) -> str:
    return " ".join(without_markup(text[:400]).lower().lstrip("#>([¡¿ ").split())
