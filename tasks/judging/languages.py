"""Name the language of each sentence, from how often each language uses its words."""

import math
import re
from collections import Counter
from functools import lru_cache

from .lexicon import frequencies
from .text import Text, words_of

# Spanish's neighbours are here so that they do not pass for it.
_LATIN = ("en", "es", "pt", "it", "fr", "ca", "de", "nl")
LANGUAGES = (*_LATIN, "zh")
# An answer is in a language when this much of it is.
WHOLE_ANSWER = 0.8
_UNSEEN = 1e-7
_HAN = re.compile(r"[\u3400-\u9fff]")
_KANA = re.compile(r"[\u3040-\u30ff]")
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1dff\uac00-\ud7af]")
_HAN_PER_WORD = 1.6
_LETTERS_PER_WORD = 5


def language_shares(text: Text) -> dict[str, float]:
    """The share of the text in each language, by ISO code, or under "other"."""
    sizes: Counter[str] = Counter()
    doubtful: list[str] = []
    prose = "\n".join(line.plain for line in text.lines if line.kind != "code")
    for sentence in re.split(r"[.!?。！？\n]", prose.strip() or text.plain):
        han = kana = other = 0
        if not sentence.isascii():
            sentence, han = _HAN.subn(" ", sentence)
            kana, other = len(_KANA.findall(sentence)), len(_OTHER_SCRIPT.findall(sentence))
        words = [word for word in words_of(sentence) if "A" <= word[0] < "\u0250"]
        if kana > han / 4 or other > _LETTERS_PER_WORD * len(words):
            sizes["other"] += (han + kana + other) // 2 + len(words)
        elif han > len(words):
            sizes["zh"] += round(han / _HAN_PER_WORD) + len(words)
        elif language := _clear_language(words):
            sizes[language] += len(words)
        else:
            doubtful += words
    # Headings and short sentences say too little one by one.
    if doubtful and (language := _clear_language(doubtful, margin=4 if sizes else 0)):
        sizes[language] += len(doubtful)
    return {language: size / sizes.total() for language, size in sizes.items() if size}


def leans_spanish(word: str) -> float:
    """How much more Spanish than English uses a lower-case word, as a natural logarithm."""
    english, spanish = _log_frequencies(word)[:2]
    return spanish - english


def _clear_language(words: list[str], margin: float = 6) -> str | None:
    # Names and initials belong to no language. Text in title case has nothing else to go by.
    common = words[:1] + [word for word in words[1:] if not word.istitle()]
    telling = common if len(common) > 2 else words
    rows = [_log_frequencies(word.lower()) for word in telling if word[1:] or word.islower()]
    if not rows:
        return None
    totals = [sum(column) for column in zip(*rows, strict=True)]
    best, runner_up = sorted(totals, reverse=True)[:2]
    if best - len(rows) * math.log(_UNSEEN) < len(rows):
        return "other" if len(rows) > 5 else None
    return _LATIN[totals.index(best)] if best - runner_up >= margin else None


@lru_cache(maxsize=50_000)
def _log_frequencies(word: str) -> tuple[float, ...]:
    return tuple(math.log(frequencies(language).get(word, _UNSEEN)) for language in _LATIN)
