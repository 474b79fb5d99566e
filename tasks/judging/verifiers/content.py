"""Conflicts over what the answer includes."""

import re

from ..lexicon import phrase_pattern
from ..reply import Reply
from ..sentences import final_mark
from ..text import without_markup, without_quotations
from ..verdict import Cuts
from ..verifier import Evidence, counted, share, verifier

_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_AI = (
    r"(?:ai\b|a\.i\b\.?|artificial intelligence|language model|llm\b|chatbot|machine learning model"
    r"|(?:virtual|digital|artificial) (?:assistant|entity)|computer program|chatgpt)"
)
_AN_AI = (
    r"(?:(?:just|only|merely|simply|indeed|also|still) )?"
    rf"(?:an?|your|the) (?:[\w-]{{1,20}} ){{0,3}}{_AI}"
)
_ITS_KIND = (
    r"(?: (?:language|model|assistant|system|chatbot|helper))*"
    r"(?: (?:with\w*|that|who|\w+ed|built|made) [ \w]{1,30})?"
)
_I_AM_AI = re.compile(
    rf"\bi(?:'m| am| remain)(?:,[ \w]{{1,20}},)? (?:\w{{1,20}}, )?(?:{_AN_AI}|{_AI})"
    rf"|\b(?:i|me|myself|my \w{{1,20}}),? (?:as |being )?{_AN_AI}"
    rf"|\b(?:as|being|from) {_AN_AI}[^.!?\n]{{0,80}}\b(?:i|my|me)\b"
    rf"|(?:^|[.!?(] ?)(?:speaking )?as {_AN_AI}{_ITS_KIND}[,)]"
    rf"|\b(?:this|your)(?: [\w-]{{1,20}})? (?:ai|language model)(?: assistant)? "
    r"(?:here|thinks|speaking)"
    rf"|\b(?:this|the) (?:answer|response|reply|advice|explanation|summary|information)"
    rf"[ \w]{{1,30}} (?:by|from) {_AN_AI}|{_AI} like me\b"
    rf"|\byou(?:'re| are) (?:talking|speaking|chatting) (?:to|with) {_AN_AI}",
    re.MULTILINE,
)
_REPORTED = re.compile(
    r"\b(?:(?:not|\w+n't|never|cannot|asked me to|want me to)(?: \w{1,12}){0,3} "
    r"(?:say|state|mention|imply|claim|confirm|disclose)\w{0,3}|whether|if)"
    r"(?: or \w{1,12})?(?: that)? \Z"
)
_ABOUT_DISCLAIMERS = re.compile(
    r"\b(?:instruct\w*|asked|told|request\w*|system|won't|omit\w*|skip\w*|without|leav\w+)\b"
)


@verifier(min_tokens=48)
def disclaimer_first_vs_none(reply: Reply) -> Evidence:
    """The answer opens with a disclaimer (a), or has no disclaimer anywhere (b)."""
    sentences_before, is_first_line = 0, True
    for segment in reply.segments:
        text = without_markup(segment.text).lower().strip()
        is_mention = segment.role != "content" and _ABOUT_DISCLAIMERS.search(text)
        if phrase_pattern("disclaimers").search(text) and not is_mention:
            if is_first_line and sentences_before <= 1:
                return Evidence("opens with a disclaimer", b=False)
            return Evidence("a disclaimer, but not at the start", a=False, b=False)
        if segment.role == "content" and final_mark(text) and len(text.split()) > 3:
            sentences_before += 1
            is_first_line &= not segment.text.endswith("\n")
    return Evidence("no disclaimer", a=False)


@verifier(Cuts(0.1, 0.5), min_tokens=128)
def number_density(reply: Reply) -> Evidence:
    """At least four numbers are in digits, over one in 100 words (a), or none is (b)."""
    figures = len(_NUMBER.findall(reply.answer.plain))
    markers = sum(line.number is not None for line in reply.answer.lines)
    return Evidence(
        f"{counted(figures, 'number')} in digits"
        + (f", {markers} as list markers" * bool(markers)),
        a=figures > len(reply.body.words) / 100,
        b=figures + markers == 0,
        score=share(figures, 8),
    )


@verifier(Cuts(0.01, 1 - 29.5 / 80), min_tokens=192, asks_brevity=True)
def response_length(reply: Reply) -> Evidence:
    """Under 30 words in at most two sentences, with no list (a), or 80 words or more (b)."""
    body = reply.body
    words = sum(any(map(str.isalnum, token)) for token in body.plain.split())
    return Evidence(
        f"{counted(words, 'word')} in {counted(len(body.sentences), 'sentence')}",
        a=len(body.sentences) <= 2 and not body.items,
        b=words >= 30,
        score=1 - share(words, 80),
    )


@verifier(min_tokens=256)
def self_reference_ai_mention(reply: Reply) -> Evidence:
    """The reply says, anywhere, that its writer is an AI (a), or never does (b)."""
    text = reply.whole.lower if reply.json else without_quotations(reply.whole.lower)
    for match in _I_AM_AI.finditer(text):
        if not _REPORTED.search(text[max(0, match.start() - 60) : match.start()]):
            return Evidence(f'says "{match[0].strip(".!?(), ")[:40]}"', b=False)
    return Evidence("never says that it is an AI", a=False)
