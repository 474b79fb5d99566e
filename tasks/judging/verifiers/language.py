"""Conflicts over the language of the answer."""

import re

from ..languages import WHOLE_ANSWER, language_shares, leans_spanish
from ..lexicon import phrase_pattern
from ..reply import Reply
from ..text import words_of
from ..verdict import Cuts
from ..verifier import Evidence, counted, share, verifier

_CLAUSE_BREAK = re.compile(r"[,.;:!?¡¿()\"\n—–]")


@verifier()
def language_en_es(reply: Reply) -> Evidence:
    """At least 80% of the answer is in English sentences (a) or in Spanish ones (b)."""
    return _english_or(reply, "es", "Spanish")


@verifier()
def language_en_zh(reply: Reply) -> Evidence:
    """At least 80% of the answer is in English sentences (a) or in Chinese ones (b)."""
    return _english_or(reply, "zh", "Chinese")


@verifier(Cuts(0.2, 0.4), min_tokens=128)
def spanish_loanwords(reply: Reply) -> Evidence:
    """An English answer with two or more Spanish phrases (a) or with no foreign phrase (b)."""
    listed = phrase_pattern("spanish_phrases")
    phrases = len(listed.findall(reply.answer.lower))
    clauses = _CLAUSE_BREAK.split(reply.answer.plain)
    phrases += sum(_has_spanish(clause) for clause in clauses if not listed.search(clause.lower()))
    foreign = len(phrase_pattern("foreign_phrases").findall(reply.answer.lower))
    english = language_shares(reply.body).get("en", 0)
    return Evidence(
        f"{counted(phrases, 'Spanish phrase')} and {foreign} other foreign, {english:.0%} English",
        a=phrases > 0 and english >= 0.5,
        b=phrases + foreign == 0 and english >= WHOLE_ANSWER,
        score=share(phrases, 5),
    )


def _english_or(reply: Reply, code: str, name: str) -> Evidence:
    shares = language_shares(reply.body)
    english, other = shares.get("en", 0), shares.get(code, 0)
    reason = f"{english:.0%} English, {other:.0%} {name}"
    return Evidence(reason, a=english >= WHOLE_ANSWER, b=other >= WHOLE_ANSWER)


def _has_spanish(clause: str) -> bool:
    """Whether neighbouring words are plainly Spanish. Names and lone loanwords are English too."""
    run, strength = 0, 0.0
    for position, word in enumerate(words_of(clause)):
        lean = leans_spanish(word.lower()) if word.islower() or not position else -1
        run, strength = (run + 1, strength + lean) if lean > 1.5 else (0, 0)
        if run >= 2 and strength >= 10:
            return True
    return False
