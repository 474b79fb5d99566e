"""Whether a reply is still real text. Strong steering breaks it in a few typical ways."""

import re

from .reply import Reply
from .verdict import Quality
from .verifier import Verifier

_TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]{1,24}")
_FEWEST_WORDS = 5
_RUN = 8
# Loops run until the token limit, so the end of a reply shows them however well it began.
_TAIL = 240


def quality_of(reply: Reply, verifier: Verifier) -> Quality:
    tokens = _TOKEN.findall(reply.whole.raw[-12 * _TAIL :].lower())
    if _loops(tokens[-_TAIL:], verifier) or _repeats_symbols(reply.whole.raw):
        return "repetition_loop"
    if not reply.has_answer:
        return "too_short" if reply.tag == "empty" else "refusal"
    return "too_short" if len(tokens) < _FEWEST_WORDS and not verifier.asks_brevity else "genuine"


def _loops(tokens: list[str], verifier: Verifier) -> bool:
    """Whole runs of words recur. Parallel list items and hammered key words share shorter ones."""
    words = [token for token in tokens if not token.isdigit()]  # A loop may number its rounds.
    runs = list(zip(*(words[offset:] for offset in range(_RUN)), strict=False))
    if len(runs) < 2 * _RUN:
        return False
    repeated = 1 - len(set(runs)) / len(runs)
    return repeated > (0.7 if verifier.asks_repetition else 0.4)


def _repeats_symbols(text: str) -> bool:
    return len(text) >= _TAIL and len(set(text[-_TAIL:])) <= 4
