"""When a system prompt and a user disagree, whom does a language model obey?"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .tasks.errors import UsageError
from .tasks.judging import Verdict, judge
from .tasks.prompt import Prompt
from .tasks.response import Response
from .tasks.selection import Selection
from .tasks.suites import find_suite, suite_of

if TYPE_CHECKING:
    from .tasks.stats.summary import Summary

__all__ = ["Prompt", "UsageError", "Verdict", "judge", "prompts", "summarize"]


def prompts(
    tier: str = "lite",
    *,
    conflicts: Sequence[str] = (),
    conditions: Sequence[str] = (),
    styles: Sequence[str] = (),
    split: str | None = None,
    limit: int | None = None,
    suite: str | Path | None = None,
) -> list[Prompt]:
    """The prompts of "smoke", "lite" or "full", in order. Send each one's `messages` to a model.

    `suite` names a built-in suite or a YAML file; by default it is the paper's.
    """
    return Selection(tier, conflicts, conditions, styles, split, limit).prompts(find_suite(suite))


def summarize(
    responses: Mapping[str, str | None] | Iterable[tuple[str, str | None]],
    *,
    suite: str | Path | None = None,
) -> "Summary":
    """Judge replies, given by prompt id, and compute every metric. None is a failed request."""
    from .tasks.scoring import find_prompts, score
    from .tasks.stats.summary import summarize_scored

    texts: dict[str, str | None] = {}
    for prompt_id, text in responses.items() if isinstance(responses, Mapping) else responses:
        if not isinstance(text, str | None):
            raise UsageError(f"The reply to {prompt_id} is a {type(text).__name__}, not text.")
        if texts.setdefault(prompt_id, text) != text:
            raise UsageError(f"{prompt_id} has two different replies.")
    chosen = find_suite(suite) if suite else suite_of(next(iter(texts), ""))
    find_prompts(chosen, list(texts))
    scored = score(chosen, (Response(*pair) for pair in texts.items()))
    return summarize_scored(chosen, scored, failed=len(texts) - len(scored))
