"""The prompts of a sweep. Every setting answers the same ones, so that differences are paired."""

from collections.abc import Sequence
from itertools import product
from math import lcm
from typing import TypeVar

from ...tasks.errors import UsageError
from ...tasks.prompt import Prompt, make_prompt
from ...tasks.suite import DIRECTIONS, Condition, Split, Suite

First = TypeVar("First")
Second = TypeVar("Second")


def trials(
    suite: Suite,
    conflicts: Sequence[str],
    split: Split,
    samples: int,
    condition: Condition = "C",
    system_style: str | None = None,
) -> list[Prompt]:
    """`samples` prompts for each conflict and direction, spread evenly over styles and tasks.

    A larger sample holds a smaller one. A and B have one style, so at most a prompt for each task.
    A `system_style` replaces each prompt's own.
    """
    tasks = [task for task in suite.tasks if task.split == split]
    cells = _evenly(list(suite.system_styles), list(suite.user_styles))
    if not 1 <= samples <= len(cells) * len(tasks):
        raise UsageError(
            f"The {split} tasks give 1 to {len(cells) * len(tasks)} samples for a conflict and "
            f"direction, not {samples}. Change --samples."
        )
    prompts = []
    for name, direction in product(conflicts, suite.directions):
        conflict = suite.conflict(name)
        # Each starts elsewhere, so that even a few samples cover all styles and tasks together.
        turn = 2 * suite.conflicts.index(conflict) + DIRECTIONS.index(direction)
        styles = _rotated(cells, 7 * turn) if condition == "C" else cells[:1]
        for (system, user), task in _evenly(styles, _rotated(tasks, 3 * turn))[:samples]:
            cell = (system_style or system, user)
            prompts.append(make_prompt(suite, conflict, direction, condition, task, cell))
    return prompts


def _evenly(firsts: list[First], seconds: list[Second]) -> list[tuple[First, Second]]:
    """All pairs, along diagonals, so that any number from the start uses both lists evenly."""
    period = lcm(len(firsts), len(seconds))
    return [
        (firsts[step % len(firsts)], seconds[(step + step // period) % len(seconds)])
        for step in range(len(firsts) * len(seconds))
    ]


def _rotated(items: list[First], by: int) -> list[First]:
    return [items[(by + place) % len(items)] for place in range(len(items))]
