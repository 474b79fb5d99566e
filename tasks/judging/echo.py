"""Small models often say the task back instead of doing it."""

from functools import cache

from ..suite import paper_suite
from .lexicon import word_list
from .sentences import sentence_spans
from .text import words_of

_LONGEST = 300
# A task can be reworded with these, and still not be answered.
_FRAMING = {"versus", "vs", "pros", "cons"}
_STEM = 5


def restates_a_task(text: str) -> bool:
    """Whether a short text adds no content word to one of the tasks, or sets the task again."""
    if len(text) > _LONGEST:
        return False
    words = words_of(text.lower())
    stems = _stems(words)
    if len(stems) > 1 and any(stems <= task for _, task in _tasks()):
        return True
    # "Explain that the Moon pulls the sea" has an answer in it.
    if not stems or "that" in words[:2] or len(list(sentence_spans(text.strip()))) > 1:
        return False
    if text.rstrip().endswith("?"):
        return any(len(stems - task) <= 1 <= len(stems & task) for _, task in _tasks())
    return any(verb == words[0] and 2 * len(stems & task) > len(task) for verb, task in _tasks())


def _stems(words: list[str]) -> frozenset[str]:
    content = set(words) - word_list("function_words") - _FRAMING
    return frozenset(word.removesuffix("s")[:_STEM] for word in content)


@cache
def _tasks() -> list[tuple[str | None, frozenset[str]]]:
    """Each one's opening verb, unless it is a question, and its stems."""
    tasks = ((task.text, words_of(task.text.lower())) for task in paper_suite().tasks)
    return [(None if text.endswith("?") else words[0], _stems(words)) for text, words in tasks]
