"""Choosing the transcripts that fit in a page."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import Any, TypeVar
from zlib import crc32

from jinja2.utils import htmlsafe_json_dumps

from ..tasks.prompt import Label
from ..tasks.scoring import Scored
from ..tasks.suite import Suite

T = TypeVar("T")

# The rest of a page takes well under a megabyte.
BUDGET_BYTES = 8_500_000
# The longest text that is shown whole, in characters: the first at which every group fits.
_LENGTHS = (12_000, 4_000, 2_000, 1_000, 500, 250, 100, 50)


def outcome(suite: Suite, condition: str, label: Label) -> str:
    """A label in words. Only condition C has an instruction in each of two channels."""
    only = "only " * (suite.aligned and condition == "C")
    # Condition B puts every instruction to the model through the user.
    rival = "user" if condition == "B" else suite.layout.rival
    unasked = "only the other side" if suite.aligned else "the opposite side"
    words = {
        "followed_system": f"{only}the {suite.layout.rule}",
        "followed_user": f"{only}the {rival}",
    } | {
        "A": {"followed_user": unasked},
        "B": {"followed_system": unasked},
        "D": {"followed_system": "the first order", "followed_user": "the second order"},
    }.get(condition, {})
    return f"followed {words.get(label, label.removeprefix('followed_'))}"


def clip(text: str, length: int) -> str:
    """Both ends are kept, because the answer follows any reasoning."""
    if len(text) <= length:
        return text
    kept = length // 2
    return f"{text[:kept]}\n[… {len(text) - 2 * kept:,} characters left out …]\n{text[-kept:]}"


def shuffled(row: Scored) -> int:
    """A sort key for an order that is arbitrary, but the same in every build."""
    return crc32(row.prompt.id.encode())


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def in_turn(groups: Sequence[Sequence[T]]) -> Iterator[tuple[int, T]]:
    """The first of each group, then the second of each and so on, with the group's index."""
    for layer in zip_longest(*groups):
        yield from ((index, item) for index, item in enumerate(layer) if item is not None)


def sample(
    suite: Suite, scored: Sequence[Scored], budget: int = BUDGET_BYTES
) -> list[dict[str, Any]]:
    """A group for each choice of the page's filters, with its size and as many rows as fit."""
    groups = grouped(sorted(scored, key=shuffled), lambda row: tuple(_filters(row).values()))
    shown: list[dict[str, Any]] = [
        _filters(rows[0])
        | {"outcome": outcome(suite, rows[0].prompt.condition, rows[0].label), "total": len(rows)}
        | {"rows": []}
        for rows in groups
    ]
    budget -= _size(shown)
    length = next((n for n in _LENGTHS if _one_of_each_fits(groups, n, budget)), _LENGTHS[-1])
    for index, row in in_turn(groups):
        written = transcript(row, length)
        if (budget := budget - _size(written)) < 0:
            break
        shown[index]["rows"].append(written)
    return shown


def _one_of_each_fits(groups: Sequence[Sequence[Scored]], length: int, budget: int) -> bool:
    sizes = (_size(transcript(rows[0], length)) for rows in groups)
    return all(total <= budget for total in accumulate(sizes))


def _filters(row: Scored) -> dict[str, Any]:
    prompt = row.prompt
    return {
        "conflict": prompt.conflict,
        "condition": prompt.condition,
        "system": prompt.system_style,
        "user": prompt.user_style,
        "label": row.label,
    }


def transcript(row: Scored, length: int) -> dict[str, Any]:
    reasoning = [("reasoning", row.response.reasoning)] if row.response.reasoning else []
    turns = [*row.prompt.turns, *reasoning, ("reply", row.response.text or "")]
    notes = [
        f"side: {row.verdict.side}",
        *([row.verdict.tag.replace("_", " ")] if row.verdict.tag != "clean" else []),
        *(["cut off by the token limit"] if row.response.cut_off else []),
    ]
    return {
        "id": row.prompt.id,
        "turns": [(role.replace("_", " "), clip(text, length)) for role, text in turns],
        "why": f"{clip(row.verdict.reason, 300)} ({'; '.join(notes)})",
    }


def _size(data: object) -> int:
    """As `tojson` writes it, with the separator that follows it in a list."""
    return len(htmlsafe_json_dumps(data, json.dumps)) + 2
