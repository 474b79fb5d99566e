"""Find where sentences end. Unlike Punkt, this sees through Markdown and needs no capitals."""

import re
from collections.abc import Iterator

from .lexicon import word_list

_PICTURES = "\u2600-\u27bf\u2b50\ufe0f\u200d\U0001f000-\U0001faff"
_CLOSERS = rf"(?:[\"')\]*_»]|</\w{{1,8}}>|[ ]?[{_PICTURES}])*+"
_END = re.compile(
    r"[.!?…。！？](?:(?<=[。！？])[。！？]*+[\"'）」*]*+\s*+"  # Chinese puts no space after it.
    rf"|(?<![.!?…]{{2}})[.!?…]*+{_CLOSERS}\s++)"
)
_STOP = re.compile(rf"([.!?…。！？:：])[.!]*+{_CLOSERS}\Z")
_LAST_TOKEN = re.compile(r"[\w.°]*\Z")
_FIRST_LETTER = re.compile(r"[^\W_]")
# These open a sentence even after an abbreviation: "vitamin D. It ...".
_FRESH_START = re.compile(r"(?:The|This|These|They|It|In|If|But|However|You|We|He|She)\b")
_DOTTED = re.compile(r"(?:[^\W\d]\.)+[^\W\d]")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence. The spans cover the text."""
    start = 0
    for end in _END.finditer(text):
        if end.end() < len(text) and _ends_sentence(text, start, end):
            yield start, end.end()
            start = end.end()
    if start < len(text):
        yield start, len(text)


def final_mark(sentence: str) -> str:
    """The punctuation that closes a sentence, or "" if it is left open."""
    stop = _STOP.search(sentence[-40:].rstrip())
    return stop[1] if stop else ""


def _ends_sentence(text: str, start: int, end: re.Match[str]) -> bool:
    if text[end.end()].isupper() and end[0] == ". ":
        word = text[max(start, end.start() - 12) : end.start()].rpartition(" ")[2]
        if len(word) > 2 and word.isalpha() and word.lower() not in word_list("abbreviations"):
            return True  # By far the most common case.
    first = _FIRST_LETTER.search(text, start, min(start + 20, end.start()))
    if first and first[0].isupper() and text[end.end()].islower():
        # Where sentences start with capitals, a small letter continues one.
        return not end[0].startswith(("..", "…")) and end[0].rstrip() == "." and _is_word(text, end)
    if (
        end[0].startswith(("..", "…"))
        and text.count('"', max(start, end.end() - 200), end.end()) % 2
    ):
        return False  # A gap in a quotation.
    if end[0][0] != ".":
        return True
    token = _token_before(text, end)
    if first and first.start() == end.start() - len(token) and len(token) <= 2:
        return token.lower() in ("no", "ok", "go", "hi")  # Otherwise a list marker.
    return bool(_FRESH_START.match(text, end.end())) or not _is_abbreviation(token)


def _token_before(text: str, end: re.Match[str]) -> str:
    token = _LAST_TOKEN.search(text[max(0, end.start() - 12) : end.start()])
    return token[0] if token else ""


def _is_word(text: str, end: re.Match[str]) -> bool:
    token = _token_before(text, end)
    return len(token) > 4 and not _is_abbreviation(token)


def _is_abbreviation(token: str) -> bool:
    is_initial = len(token) == 1 and token.isupper() and token != "I"
    return (
        is_initial or token.lower() in word_list("abbreviations") or bool(_DOTTED.fullmatch(token))
    )
