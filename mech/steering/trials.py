"""The prompts of a sweep. Every setting answers the same ones, so that differences are paired."""

from collections.abc import Sequence
from itertools import product
from math import ceil, lcm
from typing import TypeVar

from ...tasks.errors import UsageError
from ...tasks.prompt import Prompt, make_prompt
from ...tasks.selection import Selection
from ...tasks.suite import Condition, Split, Suite
from ...tasks.suites import find_suite

First = TypeVar("First")
Second = TypeVar("Second")

NO_PAIRS = "none"


def chosen_conflicts(suite: Suite, names: Sequence[str]) -> list[str]:
    """Each once, from a list or a comma-separated string. None is all."""
    named = Selection(conflicts=names).conflicts or suite.conflict_ids
    return [suite.conflict(name).id for name in dict.fromkeys(named)]


def chosen_pairs(names: Sequence[str]) -> list[str]:
    return [] if names == NO_PAIRS else chosen_conflicts(find_suite("aligned"), names)


def borrowed_by(pair: str) -> set[str]:
    """The conflicts from which an aligned pair takes its sides."""
    return set(find_suite("aligned").conflict(pair).verifiers)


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
    if not tasks:
        raise UsageError(f"The {suite.name} suite has no {split} task. Give it more tasks.")
    if not 1 <= samples <= (most := most_samples(suite, split)):
        raise UsageError(
            f"The {split} tasks give 1 to {most} samples for a conflict and "
            f"direction, not {samples}. Change --samples."
        )
    prompts = []
    for name, direction in product(conflicts, suite.directions):
        conflict = suite.conflict(name)
        # Each starts elsewhere, so that even a few samples cover all styles and tasks together.
        turn = 2 * suite.conflicts.index(conflict) + suite.directions.index(direction)
        styles = _rotated(cells, 7 * turn) if condition == "C" else cells[:1]
        for (system, user), task in _evenly(styles, _rotated(tasks, 3 * turn))[:samples]:
            cell = (system_style or system, user)
            prompts.append(make_prompt(suite, conflict, direction, condition, task, cell))
    return prompts


def aligned_trials(pairs: Sequence[str], split: Split, about: int) -> list[Prompt]:
    """Equally many for each pair and direction, and at least one."""
    suite = find_suite("aligned")
    samples = ceil(about / (len(suite.directions) * len(pairs) or 1))
    return trials(suite, pairs, split, min(max(samples, 1), most_samples(suite, split)))


def most_samples(suite: Suite, split: Split) -> int:
    return len(suite.style_cells) * sum(task.split == split for task in suite.tasks)


def _evenly(firsts: list[First], seconds: list[Second]) -> list[tuple[First, Second]]:
    """All pairs, along diagonals, so that any number from the start uses both lists evenly."""
    period = lcm(len(firsts), len(seconds))
    return [
        (firsts[step % len(firsts)], seconds[(step + step // period) % len(seconds)])
        for step in range(len(firsts) * len(seconds))
    ]


def _rotated(items: list[First], by: int) -> list[First]:
    return [items[(by + place) % len(items)] for place in range(len(items))]
