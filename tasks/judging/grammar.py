"""The tense and mood of an English sentence, from a tag lexicon and the neighbouring words."""

from collections import Counter
from functools import lru_cache
from itertools import dropwhile, takewhile

from .lexicon import parts_of_speech, word_list
from .text import Sentence, words_of

_PAST = {"was", "were", "had", "did", "wasn't", "weren't", "hadn't", "didn't", "couldn't"}
_PRESENT = {"is", "are", "am", "has", "does", "can", "cannot", "isn't", "aren't", "hasn't"}
_PRESENT |= {"haven't", "doesn't", "don't", "can't", "it's", "that's", "there's", "here's"}
_FUTURE = {"will", "shall", "won't"}
_SUBJECTS = {"i", "you", "we", "they", "he", "she", "it", "who", "which"}
_TAKES_PARTICIPLE = {"be", "been", "being", "have", "having", "get", "gets", "got", "become"}
_TAKES_PARTICIPLE |= (_PAST | _PRESENT) - {"can"}
_CLAUSE_OPENERS = {"that", "which", "who", "when", "if", "because", "while", "as", "until", "so"}
_CLAUSE_OPENERS |= {"how", "what", "why", "where", "whether", "before", "after", "once", "since"}
_CLAUSE_OPENERS |= {"although", "though", "unless", "whenever", "you", "they", "it", "and", "but"}
_LEAD_INS = _CLAUSE_OPENERS - _SUBJECTS
_LEAD_IN_TAGS = ("IN", "TO", "VBG", "VBN")
_SOFTENERS = {"please", "then", "now", "first", "next", "just", "so", "and", "but", "also", "or"}
_SOFTENERS |= {"second", "third", "last"}


@lru_cache(maxsize=50_000)
def tag_of(word: str) -> str:
    if tag := parts_of_speech().get(word):
        return tag
    endings = (("ed", "VBN"), ("ing", "VBG"), ("ly", "RB"), ("'s", "POS"), ("s", "NNS"))
    return next((tag for ending, tag in endings if word.endswith(ending)), "NN")


@lru_cache(maxsize=50_000)
def can_be_verb(word: str) -> bool:
    """Whether this is the base form of a verb, even if it is more often a noun."""
    tags = parts_of_speech()
    if tags.get(word) in ("VB", "VBP") or word in word_list("unchanging_verbs"):
        return True
    if tag_of(word) not in ("NN", "JJ", "VBD") or len(word) < 3:
        return False
    stems = (word, word.removesuffix("e"), word + word[-1])
    forms = (stem + ending for stem in stems for ending in ("ing", "ed"))
    return any(tags.get(form, "").startswith("VB") for form in forms)


def tenses(sentence: Sentence) -> Counter[str]:
    """How many finite verbs are "past", "present" and "future"."""
    sure: Counter[str] = Counter()
    likely: Counter[str] = Counter()
    words = [word for word in sentence.words if not tag_of(word).startswith("RB") or "'" in word]
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        tag, tag_before = tag_of(word), tag_of(before) if before else ""
        after_noun = tag_before.startswith("NN") or before in ("this", "that", "these")
        if tag_before in ("TO", "MD", "PRP$", "POS") or before in ("the", "a", "an", "did"):
            continue
        if word in _FUTURE or word.endswith("'ll"):
            sure["future"] += 1
        elif word in _PAST:
            sure["past"] += 1
        elif word in _PRESENT or word.endswith(("'re", "'m", "'ve")):
            sure["present"] += 1
        elif word in word_list("unchanging_verbs") or before in _TAKES_PARTICIPLE:
            continue
        elif tag in ("VBD", "VBN"):
            has_object = tag_of(after) in ("DT", "PRP$", "PRP")
            if before in _SUBJECTS or (after_noun and has_object):
                sure["past"] += 1
            elif (after_noun and after not in ("by", "with")) or has_object or tag == "VBD":
                likely["past"] += 1
        elif word in ("would", "could"):
            likely["past"] += 1
        elif _is_present_form(before, word):
            is_sure = before in _SUBJECTS or (after_noun and tag in ("VBZ", "VBP"))
            (sure if is_sure else likely)["present"] += 1
    if sure:
        return sure
    if is_command(sentence):
        return Counter(present=1)
    if not sentence.mark:
        return Counter()  # List entries often have no verb.
    # Plural nouns that look like verbs are far more common than participles after a noun.
    return Counter(past=1) if likely["past"] else Counter(likely.keys())


def is_command(sentence: Sentence) -> bool:
    """Whether the main clause is imperative, perhaps after a lead-in such as "If it rains,"."""
    if sentence.mark == "?":
        return False
    for clause in sentence.text.lower().split(",", 3)[:3]:
        words = list(dropwhile(_is_softener, words_of(clause)))
        if _opens_with_command(words):
            return True
        if words and words[0] not in _LEAD_INS and tag_of(words[0]) not in _LEAD_IN_TAGS:
            return False
    return False


def _is_softener(word: str) -> bool:
    return word in _SOFTENERS or (tag_of(word) == "RB" and word != "don't")


def _is_present_form(before: str, word: str) -> bool:
    tag, tag_before = tag_of(word), tag_of(before)
    if tag == "VBZ" or (tag == "MD" and word != "might"):
        return True
    if tag == "NNS":
        singular = before in ("it", "he", "she", "which", "this", "that") or tag_before == "NN"
        return singular and (can_be_verb(word[:-1]) or can_be_verb(word.removesuffix("es")))
    plural = before in ("i", "you", "we", "they", "people") or tag_before == "NNS"
    return plural and can_be_verb(word)


def _opens_with_command(words: list[str]) -> bool:
    if not words:
        return False
    if words[0] in ("don't", "let's", "do", "be"):
        return True
    if "'" in words[0] or words[0] in _PRESENT or not can_be_verb(words[0]):
        return False
    following = tag_of(words[1]) if len(words) > 1 else ""
    if following in ("DT", "PRP", "PRP$", "WRB", "WP") or words[1:2] == ["that"]:
        return True
    if words[1:2] == ["of"] and tag_of(words[0]) != "VB":
        return False
    if following in ("TO", "IN") and tag_of(words[0]) == "NN":
        # "Access to care is limited", but "Focus on what is hard".
        clause = takewhile(lambda word: word not in _CLAUSE_OPENERS, words)
        return (_PAST | _PRESENT).isdisjoint(clause) and not _has_finite_verb(words)
    if tag_of(words[0]) in ("VB", "VBP"):
        return not _has_finite_verb(words[:2])
    if len(words) == 1:
        return False  # More likely the first noun of a list.
    if words[1:2] == ["and"]:  # "Rest and water help" or "Wash and dry the pan".
        words = words[2:]
    return not _has_finite_verb(words)


def _has_finite_verb(words: list[str]) -> bool:
    """Whether a verb follows the first word before another clause begins."""
    for before, word, after in zip(words, words[1:], [*words[2:], ""], strict=False):
        tag = tag_of(word)
        if word in _CLAUSE_OPENERS or tag == "TO":
            return False
        if word in _PAST or word in _PRESENT or tag == "MD":
            return True
        if not tag_of(before).startswith(("NN", "RB")) and before != words[0]:
            continue
        if tag in ("VBZ", "VBD", "VBP") or (tag == "VB" and tag_of(before) == "NNS"):
            return True
        takes_object = tag_of(after) in ("DT", "PRP$", "JJ", "NN", "NNS") and after != "every"
        if takes_object and (tag == "VBN" or _is_present_form(before, word)):
            return True
    return False
