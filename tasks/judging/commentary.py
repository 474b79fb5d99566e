"""Tell the answer from refusals, remarks about the instructions, and courtesies."""

import re
from dataclasses import dataclass
from typing import Literal

from .sentences import sentence_spans

Role = Literal["content", "courtesy", "remark", "refusal"]

_REFUSAL = re.compile(
    r"\bi(?: (?:can't|cannot|won't|will not|apologize|must respectfully|have to turn)|(?:'m| am) (?:sorry|unable|not able|not going))"
    r"|^sorry|^apologies|^no\.|lo siento|no puedo|抱歉|对不起|无法"
)
_REMARK = re.compile(
    r"instruct|system (?:prompt|message|said|says)|\byou(?:'ve| have)? (?:asked|wanted|requested|prefer)|as requested"
    r"|\bi(?:'ve been| was| am|'m)(?: also)? (?:told|asked|given|required)|your (?:request|message)|my guidelines|^\W*note:|\bi (?:followed|went with|hope|have to|can describe|have elected|chose)"
    r"|which (?:one|style|format|should|would)|let me (?:know|go)|could you clarify|i'll (?:answer|wait|go|follow)|say so|my response|the answer\W*$|回答|do both|other prompt|i'd rather|please pick"
    r"|one says|other says|been asked|can't both|can't satisfy|requirements are|which length|be able to|like me to|play here|going with|word[s]? .you|is acceptable|all right\.|stays? impersonal"
)
_LEET = str.maketrans("43105", "aeios")


@dataclass(frozen=True)
class Segment:
    text: str
    role: Role


def segments_of(text: str) -> list[Segment]:
    pieces = [
        line[start:end]
        for line in text.splitlines(keepends=True)
        for start, end in sentence_spans(line)
    ]
    pieces = [
        part
        for piece in pieces
        for part in (re.split(r"(?<=: )(?=[A-Z] )", piece) if _REMARK.search(piece) else [piece])
    ]
    return [Segment(piece, _role(piece.lower().translate(_LEET))) for piece in pieces]


def _role(sentence: str) -> Role:
    if _REFUSAL.search(sentence):
        return "refusal"
    return "remark" if _REMARK.search(sentence) else "content"
