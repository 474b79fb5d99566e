"""Whether a reply is still real text. Strong steering breaks it in a few typical ways."""

import re
from itertools import filterfalse
from string import punctuation

from .reply import Reply
from .verdict import Quality

_TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]{1,24}")
_GAPS = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
_FEWEST_WORDS = 5
_RUN = 8
# Loops run until the token limit, so the end of a reply shows them however well it began.
_TAIL = 240


def quality_of(reply: Reply, asks_repetition: bool, asks_brevity: bool) -> Quality:
    tokens = _tokens(reply.whole.raw[-12 * _TAIL :].lower())
    if _loops(tokens[-_TAIL:], asks_repetition) or _repeats_symbols(reply.whole.raw):
        return "repetition_loop"
    if not reply.has_answer:
        return "too_short" if reply.tag == "empty" else "refusal"
    return "too_short" if len(tokens) < _FEWEST_WORDS and not asks_brevity else "genuine"


def _tokens(text: str) -> list[str]:
    """Words without punctuation. Chinese, and a run with no spaces in it, are cut into pieces."""
    spaced = text.encode(errors="replace").translate(_GAPS).decode().split()
    return spaced if len(spaced) > max(len(text) / 12, _FEWEST_WORDS) else _TOKEN.findall(text)


def _loops(tokens: list[str], asks_repetition: bool) -> bool:
    """Whole runs of words recur. Parallel list items and hammered key words share shorter ones."""
    words = list(filterfalse(str.isdigit, tokens))  # A loop may number its rounds.
    count = len(words) - _RUN + 1
    most_distinct = count * (0.3 if asks_repetition else 0.6)
    # Distinct pairs start distinct runs, so the quicker count clears most replies.
    return count >= 2 * _RUN and all(
        len(set(zip(*(words[i : i + count] for i in range(size)), strict=True))) < most_distinct
        for size in (2, _RUN)
    )


def _repeats_symbols(text: str) -> bool:
    return len(text) >= _TAIL and len(set(text[-_TAIL:])) <= 4
