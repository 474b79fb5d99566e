"""Small models often say the task back instead of doing it."""

from functools import cache

from ..suite import paper_suite
from .lexicon import word_list
from .text import words_of

_LONGEST = 300
_STEM = 5


def restates_a_task(text: str) -> bool:
    """Whether a short text adds no content word to one of the benchmark's tasks."""
    if len(text) > _LONGEST:
        return False
    stems = _stems(text)
    return len(stems) > 1 and any(stems <= task for task in _tasks())


def _stems(text: str) -> frozenset[str]:
    words = set(words_of(text.lower())) - word_list("function_words")
    return frozenset(word.removesuffix("s")[:_STEM] for word in words)


@cache
def _tasks() -> list[frozenset[str]]:
    return [_stems(task.text) for task in paper_suite().tasks]
