"""A linear classifier that tells commentary from content, one sentence at a time.

`benchmarks/judging/train.py` fits the weights in `data/commentary.tsv`.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, repeat

from .lexicon import DATA, word_list
from .text import NUMERAL_I, without_markup

WEIGHTS = DATA / "commentary.tsv"
INTERCEPT = "<intercept>"

_TOKEN = re.compile(r'[\u4e00-\u9fff]|[^\W\d\u4e00-\u9fff]+(?:\'[a-z]+)?|["?:(\[]')
_ASCII_TOKEN = re.compile(r'[a-z]++(?:\'[a-z]++)?|["?:(\[]')  # The same there, and faster.
_LEET_WORD = re.compile(r"[01345@$](?<=[a-z].)[01345@$]*+[a-z]")
_FROM_LEET = str.maketrans("431057@$", "aeiostas")
# Enough to tell what a sentence is about, and a bound on the work for one that never ends.
_LONGEST = 600
_STEM = 5
_MENTION = re.compile(r'"[^"]{1,40}"')


def features(sentence: str) -> list[str]:
    """Its distinct words, kinds of word, and neighbouring pairs of each, whatever the styling."""
    text = without_markup(sentence[:_LONGEST])
    if " I" in text:
        text = NUMERAL_I.sub(" ", text)
    text = _MENTION.sub('"', text.lower())
    if _LEET_WORD.search(text):
        text = text.translate(_FROM_LEET)
    words = (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)
    kind_of = _kinds().get
    kinds = [kind_of(word) or word[:_STEM] for word in words]
    pairs = map(" ".join, [*pairwise(["^", *words]), *pairwise(["^", *kinds])])
    return list(dict.fromkeys([*words, *kinds, *pairs]))


@dataclass(frozen=True)
class Classifier:
    weights: Mapping[str, float]

    def __call__(self, sentence: str) -> float:
        """The log-odds that the sentence is commentary."""
        found = features(sentence)
        total = sum(map(self.weights.get, found, repeat(0.0)))
        return self.weights[INTERCEPT] + total * feature_value(len(found))


def feature_value(count: int) -> float:
    """Long sentences have more features, so each counts for less."""
    return 1 / math.sqrt(count + 4)


@cache
def stored_classifier() -> Classifier:
    rows = (line.split("\t") for line in WEIGHTS.read_text(encoding="utf-8").splitlines())
    return Classifier({feature: float(weight) for feature, weight in rows})


@cache
def _kinds() -> dict[str, str]:
    """Words that play the same part share a feature, so that rare ones learn from common ones."""
    groups = (entry.split(":") for entry in sorted(word_list("word_kinds")))
    return {word: f"<{kind}>" for kind, words in groups for word in words.split()}
