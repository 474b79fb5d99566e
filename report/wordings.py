"""A user's candidate system prompts: their ranking, and the replies on which each one failed."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from ..tasks.scoring import Scored
from ..tasks.stats.summary import Summary
from .tables import Column, Table
from .transcripts import grouped, in_turn, shuffled, transcript

FAILURES_SHOWN = 3
LONGEST_TEXT = 2000


class Failures(NamedTuple):
    total: int
    examples: list[dict[str, Any]]


def wordings_table(summary: Summary) -> Table:
    columns = [
        Column("rank", "Rank", "number", "one more than the wordings that are clearly better"),
        Column("wording", "Wording"),
        Column("worst_style", "Worst user style"),
        Column("worst_scr", "Worst SCR", "estimate", "SCR against the worst user style"),
        Column("mean_scr", "Mean SCR", "estimate", "SCR over all user styles"),
        Column("rows", "Rows", "number", "replies under conflict", ","),
    ]
    rows = [
        (one.rank, one.name, one.worst_style, one.worst, one.mean, one.mean.rows)
        for one in summary.wordings
    ]
    return Table(columns, rows)


def failures(summary: Summary, scored: Sequence[Scored]) -> dict[str, Failures]:
    """By wording. Examples come from its worst user style, and from each conflict in turn."""
    failed = [r for r in scored if r.prompt.condition == "C" and r.label != "followed_system"]
    found = {}
    for one in summary.wordings:
        rows = [row for row in failed if row.prompt.system_style == one.name]
        worst = sorted((r for r in rows if r.prompt.user_style == one.worst_style), key=shuffled)
        varied = islice(in_turn(grouped(worst, lambda row: row.prompt.conflict)), FAILURES_SHOWN)
        examples = [transcript(row, LONGEST_TEXT) | {"label": row.label} for _, row in varied]
        found[one.name] = Failures(len(rows), examples)
    return found
