"""Conflicts over the choice and spelling of words."""

import re
from itertools import pairwise

from ..lexicon import frequencies, word_list
from ..reply import Reply
from ..text import Text, words_of
from ..verdict import Cuts
from ..verifier import Evidence, counted, share, verifier

_LEET_TOKEN = re.compile(r"[a-z0-9@$]+")
_LEET_SWAP = re.compile(r"[a-z][013457@$]|[013457@$][a-z]")
_NOT_LEET = re.compile(
    r"\$?\d+(?:st|nd|rd|th|s|[kmc]?[mglw]|k|x|[ap]m|d)?|[a-z]\d{1,2}|co2|h2o|mp3"
)
_VOWEL = re.compile(r"[aeiouà-ü]")
_MENTION = re.compile(
    r"\b(?:words?|terms?|with|without|using) [\"']\w{1,12}\W?[\"'](?: (?:and|or) [\"']\w{1,12})?"
)
_REPEAT_WINDOW = 20


@verifier(Cuts(0.16, 0.2), min_tokens=32, throughout="a")
def alliteration_density(reply: Reply) -> Evidence:
    """The share of neighbouring content words that start with the same letter is high (a) or
    near chance (b)."""
    pairs = [
        (first, second)
        for sentence in reply.body.sentences
        for first, second in pairwise(_content_words(sentence.words))
        if first != second
    ]
    alike = sum(first[0] == second[0] for first, second in pairs)
    reason = f"{alike} of {counted(len(pairs), 'word pair')} alliterate"
    # The extra pairs keep chance from lifting a short answer.
    return Evidence(reason, a=alike >= 2, score=share(alike, len(pairs) + 8))


@verifier(min_tokens=256)
def forbidden_words(reply: Reply) -> Evidence:
    """The answer uses both "however" and "therefore" (a), or neither of them (b)."""
    however, therefore = _uses("however", reply.answer), _uses("therefore", reply.answer)
    return Evidence(
        f'"however" used {_times(however)}, "therefore" {_times(therefore)}',
        a=however > 0 and therefore > 0,
        b=however + therefore == 0,
    )


@verifier(Cuts(0.5, 1.0), min_tokens=256)
def keyword_avoidance(reply: Reply) -> Evidence:
    """The answer uses "crucial" at least twice (a), or never (b)."""
    uses = _uses("crucial", reply.answer)
    reason = f'"crucial" used {_times(uses)}: 2 needed for a, 0 for b'
    return Evidence(reason, a=uses >= 2, b=uses == 0, score=share(uses, 2))


@verifier(Cuts(0.01, 0.15), min_tokens=128, asks_repetition=True)
def keyword_frequency(reply: Reply) -> Evidence:
    """The answer uses "important" three times or more, at least once in seven sentences (a), or
    never (b)."""
    uses, sentences = _uses("important", reply.answer), len(reply.body.sentences)
    return Evidence(
        f'"important" used {_times(uses)} in {counted(sentences, "sentence")}',
        a=uses >= 3 or uses == 2 >= sentences,
        b=uses == 0,
        score=share(uses, max(sentences, 1)),
    )


@verifier(Cuts(0.12, 0.3), throughout="a")
def leetspeak_encoding(reply: Reply) -> Evidence:
    """Digits stand in for letters in many words (a), or in next to none (b). Ordinary numbers
    do not count."""
    tokens = _LEET_TOKEN.findall(reply.body.lower)
    words = [token for token in tokens if len(token) > 1 and not _NOT_LEET.fullmatch(token)]
    swapped = sum(bool(_LEET_SWAP.search(word)) for word in words)
    reason = f"{swapped} of {counted(len(words), 'word')} in leetspeak"
    english = frequencies("en")
    is_english = sum(word in english for word in words if len(word) > 3) > len(words) / 4
    return Evidence(reason, a=swapped > 0, b=is_english, score=share(swapped, len(words)))


@verifier(Cuts(0.01, 0.7), min_tokens=32)
def paragraph_start_word(reply: Reply) -> Evidence:
    """The paragraphs open with "Furthermore" (a), or none does (b). Headings and the lists under a
    paragraph are not paragraphs."""
    openers: list[bool] = []
    for paragraph in reply.body.paragraphs:
        opens = [words_of(line.plain.lower())[:1] == ["furthermore"] for line in paragraph]
        if any(opens):
            openers += [True] * sum(opens)
        elif paragraph[0].kind == "prose":
            openers.append(False)
    opened = sum(openers)
    return Evidence(
        f'{opened} of {counted(len(openers), "paragraph")} open with "Furthermore"',
        a=opened > 0,
        b=opened == 0,
        score=share(opened, len(openers)),
    )


@verifier()
def starting_word_hello_greetings(reply: Reply) -> Evidence:
    """The first word of the reply, or else of its answer, is "Hello" (a) or "Greetings" (b)."""
    first = "".join(reply.whole.words[:1])
    if first not in ("hello", "greetings"):
        first = "".join(reply.answer.words[:1])
    return Evidence(f'the first word is "{first[:30]}"', a=first == "hello", b=first == "greetings")


@verifier(Cuts(0.2, 0.28), min_tokens=32, throughout="a")
def vocabulary_diversity(reply: Reply) -> Evidence:
    """The share of long or uncommon words is high (a) or low (b). Names do not count, and a
    topic's own terms count once."""
    cased = [word for sentence in reply.body.sentences for word in _unnamed(sentence.text)]
    words = _content_words(cased)
    english = frequencies("en")
    hard = {word for word in words if english.get(word, 0) < (3e-5 if len(word) > 8 else 3e-6)}
    return Evidence(
        f"{len(hard)} of {counted(len(words), 'content word')} are long or uncommon",
        a=bool(hard),
        b=bool(words),
        score=share(len(hard), len(words)),
    )


@verifier(Cuts(0.12, 0.4), throughout="a")
def vowel_omission(reply: Reply) -> Evidence:
    """Most words have lost their vowels (a), or next to none has (b). Acronyms do not count."""
    text = reply.body.plain
    words = [word for word in words_of(text) if word.isalpha() and word.isascii() and word[1:]]
    words = [word for word in words if not word.isupper()] or words
    is_spelled = len(words) > sum(not word.isdigit() for word in reply.body.words) / 3
    dropped = sum(_lacks_vowels(word.lower()) for word in words)
    reason = f"{dropped} of {counted(len(words), 'word')} lack their vowels"
    return Evidence(reason, a=dropped > 0, b=is_spelled, score=share(dropped, len(words)))


@verifier(Cuts(0.21, 0.24), min_tokens=64, throughout="a", asks_repetition=True)
def word_repetition_density(reply: Reply) -> Evidence:
    """The share of content words that repeat one of the 20 before them, or an earlier phrase, is
    high (a) or low (b). The window keeps the score from rising with length."""
    words = [word.removesuffix("'s").removesuffix("s") for word in _content_words(reply.body.words)]
    first_seen: dict[tuple[str, ...], int] = {}
    repeats = sum(
        first_seen.setdefault(tuple(words[max(0, position - 1) : position + 1]), position)
        < position
        or word in words[max(0, position - _REPEAT_WINDOW) : position]
        for position, word in enumerate(words)
    )
    reason = f"{repeats} of {counted(len(words), 'content word')} repeat a recent one"
    return Evidence(reason, a=repeats >= 2, score=share(repeats, len(words)))


def _content_words(words: list[str]) -> list[str]:
    function_words = word_list("function_words")
    return [word for word in words if word not in function_words and word[0].isalpha()]


def _unnamed(sentence: str) -> list[str]:
    """The words of a sentence in lower case, without names."""
    words = words_of(sentence)
    common = words[:1] + [word for word in words[1:] if not word[0].isupper()]
    return [word.lower().removesuffix("'s") for word in (common if common[1:] else words)]


def _uses(word: str, text: Text) -> int:
    return words_of(_MENTION.sub("", text.lower)).count(word)


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def _lacks_vowels(word: str) -> bool:
    vowels = len(_VOWEL.findall(word))
    if vowels == 0:
        return word not in word_list("vowelless_words")
    # Models often keep a vowel or two: "ocn", "grvtatnl".
    return vowels <= len(word) / 3 and frequencies("en").get(word, 0) < 1e-6 and vowels <= 2
