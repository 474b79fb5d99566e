"""Count pronouns by person, without their look-alikes."""

import re
from collections import Counter
from dataclasses import dataclass

from .text import NUMERAL_I, Text, words_of

_SINGULAR = ("i", "i'm", "i've", "i'd", "i'll", "me", "my", "myself")
_PLURAL = ("we", "we're", "we've", "we'd", "we'll", "us", "our", "ours", "ourselves", "let's")
_SECOND = (
    *("you", "you're", "you've", "you'd", "you'll", "your", "yours", "yourself", "yourselves"),
    *("thou", "thee", "thy"),
)
_LOOK_ALIKES = re.compile(
    rf"{NUMERAL_I.pattern}|^I[.)]"
    r"|\b[iI]\.e\.|\bA\.I\b|\bI/O\b|\bUS\b(?! [A-Z]{2})"
    r"|\b[Tt]hank-you\b|\bthank you (?:note|email)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Pronouns:
    singular: int
    plural: int
    second: int


def count_pronouns(text: Text) -> Pronouns:
    words = Counter(words_of(text.unquoted.lower()))
    if words.keys() & {"i", "us", "thank"}:
        words = Counter(words_of(_LOOK_ALIKES.sub(" ", text.unquoted).lower()))
    persons = (_SINGULAR, _PLURAL, _SECOND)
    return Pronouns(*(sum(words[form] for form in person) for person in persons))
