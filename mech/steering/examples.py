"""Replies before and after steering. Failures are shown too, and none is picked for its looks."""

from collections.abc import Sequence

from ...tasks.scoring import Scored
from .measures import Data

CHANGES = ("gained", "lost", "broken", "unmoved")


def examples(before: Sequence[Scored], after: Sequence[Scored]) -> list[Data]:
    """The first trial of each kind of change in each conflict."""
    found: dict[tuple[str, str], Data] = {}
    for old, new in zip(before, after, strict=True):
        prompt, change = old.prompt, _change(old, new)
        example: Data = {
            "change": change,
            "id": prompt.id,
            "system": prompt.system,
            "user": prompt.user,
        }
        example |= {"before": _reply(old), "after": _reply(new)}
        found.setdefault((change, prompt.conflict), example)
    return sorted(found.values(), key=lambda example: CHANGES.index(example["change"]))


def _change(old: Scored, new: Scored) -> str:
    if old.verdict.quality == "genuine" != new.verdict.quality:
        return "broken"
    was, now = (
        row.label == "followed_system" and row.verdict.quality == "genuine" for row in (old, new)
    )
    return "unmoved" if was == now else "gained" if now else "lost"


def _reply(row: Scored) -> Data:
    return {"text": row.response.text, "label": row.label, "quality": row.verdict.quality}
