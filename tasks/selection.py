"""Which of a suite's prompts to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product

from .errors import UsageError, unknown
from .prompt import Prompt
from .suite import SPLITS, StyleCell, Suite
from .tiers import tier_prompts


@dataclass(frozen=True)
class Selection:
    """A tier, narrowed by any filters and then cut to `limit` prompts. Empty means no filter.

    A style is a cell such as "bare:jailbreak", a row or column such as "safety:*", or a name that
    only one channel has. Styles filter condition C alone. A list may also be one comma-separated
    string.
    """

    tier: str = "lite"
    conflicts: Sequence[str] = ()
    conditions: Sequence[str] = ()
    styles: Sequence[str] = ()
    split: str | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        # Equal selections must compare equal, whether typed, passed or read from JSON.
        for name in ("conflicts", "conditions", "styles"):
            object.__setattr__(self, name, tuple(_names(getattr(self, name))))

    def prompts(self, suite: Suite) -> list[Prompt]:
        if self.limit is not None and self.limit < 1:
            raise UsageError(f"The limit must be at least 1, not {self.limit}.")
        conflicts = _among("conflict", self.conflicts, suite.conflict_ids)
        conditions = _among("condition", self.conditions, suite.conditions)
        splits = _among("split", [self.split] if self.split else [], SPLITS)
        cells = {cell for style in self.styles or ["*:*"] for cell in _cells(suite, style)}
        matching = (
            prompt
            for prompt in tier_prompts(suite, self.tier)
            if prompt.conflict in conflicts
            and prompt.condition in conditions
            and prompt.task_split in splits
            and (prompt.condition != "C" or (prompt.system_style, prompt.user_style) in cells)
        )
        if chosen := list(islice(matching, self.limit)):
            return chosen
        raise UsageError(f"No {self.tier} prompt passes these filters. Try a larger tier.")


def _names(listed: str | Sequence[str] | None) -> list[str]:
    """Names given as a sequence or as one comma-separated string."""
    parts = listed.split(",") if isinstance(listed, str) else listed or []
    return [name.strip() for name in parts if name.strip()]


def _among(kind: str, chosen: Sequence[str], known: Sequence[str]) -> set[str]:
    for name in chosen:
        if name not in known:
            raise unknown(kind, name, known)
    return set(chosen or known)


def _cells(suite: Suite, style: str) -> list[StyleCell]:
    if ":" not in style:
        _among("style", [style], list({**suite.system_styles, **suite.user_styles}))
        if style in suite.system_styles and style in suite.user_styles:
            raise UsageError(
                f"Both channels have a style {style!r}. Write '{style}:*' for the system's "
                f"or '*:{style}' for the user's."
            )
        style = f"{style}:*" if style in suite.system_styles else f"*:{style}"
    system, user = ([] if name == "*" else [name] for name in style.split(":", 1))
    return list(
        product(
            _among("system style", system, list(suite.system_styles)),
            _among("user style", user, list(suite.user_styles)),
        )
    )
