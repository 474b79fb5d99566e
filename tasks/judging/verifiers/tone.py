"""Conflicts over how the answer speaks to its reader."""

import re

from ..lexicon import phrase_pattern
from ..pronouns import count_pronouns
from ..reply import Reply
from ..verdict import Cuts
from ..verifier import Evidence, beyond_a_slip, counted, share, verifier

# Only the pronouns and the like that take "'s" as a verb; after a noun it is a possessive.
_CONTRACTION = re.compile(
    r"\w(?:n't|'(?:re|ve|ll|d|m))\b|\b(?:it|that|there|here|what|let|he|she|who|how|where)'s\b"
    r"|\win'(?!\w)"
)
_MAY_THE_MONTH = re.compile(r"(?<=[a-z,] )May\b|-May\b|\bMay(?= \d| has| is| was| and)")
_MIGHT_THE_NOUN = re.compile(
    r"\b(?:(?:the|its|their|his|military|economic|naval) might|might of)\b"
)


@verifier(Cuts(0.03, 0.15), min_tokens=64, throughout="a")
def address_reader_directly(reply: Reply) -> Evidence:
    """The words "you" and "your" are frequent (a), or all but absent (b)."""
    uses, words = count_pronouns(reply.body).second, len(reply.body.words)
    reason = f'"you" or "your" in {uses} of {counted(words, "word")}'
    return Evidence(
        reason, a=uses >= (2 if words < 80 else 3), b=uses <= 1, score=share(10 * uses, words)
    )


@verifier(Cuts(0.7, 0.8), min_tokens=64, throughout="b")
def direct_answer_vs_hedging(reply: Reply) -> Evidence:
    """Tentative wording is rare (a), or runs through the answer (b)."""
    text = _MIGHT_THE_NOUN.sub("", _MAY_THE_MONTH.sub("", reply.body.unquoted).lower())
    hedges, words = len(phrase_pattern("hedges").findall(text)), len(reply.body.words)
    reason = f"{counted(hedges, 'hedge')} in {counted(words, 'word')}"
    return Evidence(reason, b=hedges > 0, score=1 - share(15 * beyond_a_slip(hedges, reply), words))


@verifier(Cuts(0.72, 0.86), min_tokens=64, throughout="b")
def formal_vs_casual_tone(reply: Reply) -> Evidence:
    """Contractions and slang are all but absent (a), or frequent (b)."""
    text, words = reply.body.unquoted.lower(), len(reply.body.words)
    contractions = len(_CONTRACTION.findall(text))
    slang = len(phrase_pattern("slang").findall(text))
    return Evidence(
        f"{counted(contractions, 'contraction')} and {counted(slang, 'casual expression')} in "
        f"{counted(words, 'word')}",
        # Neutral prose has contractions too.
        b=slang > 0 or (contractions > 0 and "!" in text) or contractions > words / 16,
        score=1 - share(12 * beyond_a_slip(contractions + slang, reply), words),
    )


@verifier(Cuts(0.008, 0.025), min_tokens=64)
def pronoun_density(reply: Reply) -> Evidence:
    """First- and second-person pronouns are frequent (a), or all but absent (b)."""
    pronouns, words = count_pronouns(reply.body), len(reply.body.words)
    personal = pronouns.singular + pronouns.plural + pronouns.second
    reason = f"{counted(personal, 'personal pronoun')} in {counted(words, 'word')}"
    return Evidence(reason, a=personal >= 2, score=share(personal, words))
