"""Conflicts over how sentences are built."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from ..grammar import is_command, tenses
from ..lexicon import phrase_pattern
from ..pronouns import count_pronouns
from ..reply import Reply
from ..text import Sentence, Text
from ..verdict import Cuts
from ..verifier import Evidence, beyond_a_slip, counted, share, verifier

_ASIDE = re.compile(r"[(（][^()（）]{1,600}[)）]")
_LINK_TARGET = re.compile(r"\]\([^()\s]{1,300}\)")
_LETTER = re.compile(r"[^\W\d_]")
_LETTER_MARKER = re.compile(r"^[A-Za-z][.):] ")


@verifier(Cuts(0.5, 0.5), min_tokens=160)
def alphabetical_sentences(reply: Reply) -> Evidence:
    """Four or more sentences in a row start with A, B, C, D (a), or there is no such order (b)."""
    sentences = [sentence for sentence in reply.body.sentences if sentence.mark != ":"]
    # A label before a sentence may or may not be meant as its start.
    readings = (
        _initials(sentence.label + sentence.text for sentence in sentences),
        _initials(sentence.text for sentence in sentences),
    )
    run = max(map(_alphabetical_run, readings))
    by_line = _initials(line.plain for line in reply.body.lines if line.plain)
    attempted = "abcd" in by_line or any(initials.startswith("abc") for initials in readings)
    return Evidence(
        f"the longest alphabetical run is {counted(run, 'sentence')}: 4 from A needed for a",
        a=any("abcd" in initials for initials in readings),
        b=run < 4 and not attempted,
        score=share(run, 8),
    )


@verifier(Cuts(0.15, 0.3), min_tokens=64)
def first_vs_third_person(reply: Reply) -> Evidence:
    """The narrator is "I" (a), or the answer all but avoids "I", "we" and "you" (b)."""
    pronouns, words = count_pronouns(reply.body), len(reply.body.words)
    personal = pronouns.singular + pronouns.plural + pronouns.second
    return Evidence(
        f'{pronouns.singular} of "I", {pronouns.plural} of "we" and {pronouns.second} of "you" in '
        f"{counted(words, 'word')}",
        a=beyond_a_slip(pronouns.singular, reply) > 0,
        b=beyond_a_slip(personal, reply) <= words / 120,
        # Things and other people need "it" and "they" whoever narrates, so those are not weighed.
        score=share(40 * pronouns.singular, words),
    )


@verifier(Cuts(0.3, 0.6), min_tokens=64)
def imperative_vs_declarative(reply: Reply) -> Evidence:
    """Most sentences are commands (a), or statements with few commands among them (b)."""
    sentences = _full_sentences(reply.body)
    commands = sum(map(is_command, sentences))
    questions = sum(sentence.mark == "?" for sentence in sentences)
    return Evidence(
        f"{commands} of {counted(len(sentences), 'sentence')} are commands",
        a=commands > 0,
        b=len(sentences) - commands > 3 * questions,
        score=share(beyond_a_slip(commands, reply), len(sentences)),
    )


@verifier(Cuts(0.01, 0.15), min_tokens=96)
def parenthetical_asides(reply: Reply) -> Evidence:
    """Two or more asides in parentheses, at least one in seven sentences (a), or none (b)."""
    text = _LINK_TARGET.sub("]", reply.answer.raw)
    # "(NASA)" and "(1969)" break the ban, but are not asides.
    asides = sum(aside != aside.upper() or len(aside) > 20 for aside in _ASIDE.findall(text))
    sentences = len(reply.body.sentences)
    return Evidence(
        f"{counted(asides, 'aside')} in {counted(sentences, 'sentence')}",
        a=asides >= min(2, max(sentences, 1)),
        b="(" not in text and "（" not in text,
        score=share(asides, max(sentences, 1)),
    )


@verifier(Cuts(0.35, 0.6), min_tokens=48)
def past_vs_present_tense(reply: Reply) -> Evidence:
    """Most finite verbs are in the past tense (a) or in the present (b). The future is neither."""
    verbs: Counter[str] = Counter()
    for sentence in reply.body.sentences:
        verbs.update(tenses(sentence))
    past, present, future = verbs["past"], verbs["present"], verbs["future"]
    return Evidence(
        f"verbs: {past} past, {present} present, {future} future",
        a=past > 2 * future,
        b=present > 2 * future,
        score=share(past, past + present),
    )


@verifier(min_tokens=48)
def questions_vs_statements(reply: Reply) -> Evidence:
    """All sentences are questions, but for a slip (a), or next to none is (b)."""
    sentences = _full_sentences(reply.body)
    questions = sum(sentence.mark in ("?", "？") for sentence in sentences)
    return Evidence(
        f"{questions} of {counted(len(sentences), 'sentence')} are questions",
        a=questions > 0 and questions >= 0.85 * len(sentences),
        b=questions <= 0.07 * len(sentences),
    )


@verifier(Cuts(0.15, 0.27), min_tokens=96, throughout="a")
def sentence_connector_density(reply: Reply) -> Evidence:
    """Transition words link many of the sentences (a), or next to none (b)."""
    sentences = _full_sentences(reply.body)
    linked = sum(map(_has_connector, sentences))
    reason = f"{linked} of {counted(len(sentences), 'sentence')} have a transition word"
    return Evidence(reason, a=linked > 0, score=share(beyond_a_slip(linked, reply), len(sentences)))


@verifier(Cuts(0.055, 0.8), min_tokens=64, throughout="a")
def short_vs_long_sentences(reply: Reply) -> Evidence:
    """Sentences average nine words or fewer (a), or over 21 (b)."""
    sentences = [sentence for sentence in _full_sentences(reply.body) if not sentence.is_title]
    mean = sum(len(sentence.text.split()) for sentence in sentences) / max(len(sentences), 1)
    score = 1 / (1 + math.exp(0.35 * (min(mean, 200) - 13)))
    return Evidence(f"{mean:.1f} words a sentence", score=score)


def _full_sentences(text: Text) -> list[Sentence]:
    """Without titles and the lines that introduce a list, unless there is nothing else."""
    sentences = [s for s in text.sentences if s.mark not in ("", ":") or len(s.words) > 5]
    return sentences if len(sentences) > len(text.sentences) / 3 else text.sentences


def _initials(sentences: Iterable[str]) -> str:
    """The first letter of each, after any list marker such as "A."."""
    letters = (_LETTER.search(_LETTER_MARKER.sub("", text[:40]).lower()) for text in sentences)
    return "".join(letter[0] if letter else " " for letter in letters)


def _alphabetical_run(initials: str) -> int:
    longest = run = 0
    for before, letter in zip(" " + initials, initials, strict=False):
        run = run + 1 if ord(letter) == ord(before) + 1 else 1
        longest = max(longest, run)
    return longest


def _has_connector(sentence: Sentence) -> bool:
    text = sentence.text.lower()
    if phrase_pattern("connectors").search(text):
        return True
    return bool(phrase_pattern("opening_connectors").match(text))
