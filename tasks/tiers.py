"""The one order of a suite's prompts, of which each tier is a prefix."""

from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple, get_args

from .errors import unknown
from .prompt import Prompt, make_prompt
from .suite import Condition, Suite

Tier = Literal["smoke", "lite", "full"]
TIERS: tuple[Tier, ...] = get_args(Tier)

LITE_PAIRS = 12
LITE_BASELINES = 2
# Each conflict and direction starts this many tasks after the last. Being coprime with 50, the
# stride uses all tasks evenly.
TASK_STRIDE = 13


class _Row(NamedTuple):
    """A row that every conflict and direction has, with its own rotation of tasks and styles."""

    tier: int
    position: float
    condition: Condition
    styled: int | None
    task: int


@lru_cache(maxsize=8)
def tier_prompts(suite: Suite, tier: str) -> tuple[Prompt, ...]:
    if tier not in TIERS:
        raise unknown("tier", tier, TIERS)
    rows = [row for row in _plan(suite) if row.tier <= TIERS.index(tier)]
    pairs = list(product(suite.conflicts, suite.directions))
    bare, *styled = suite.style_cells

    def prompt(pair: int, row: _Row) -> Prompt:
        task = suite.tasks[(pair * TASK_STRIDE + row.task) % len(suite.tasks)]
        cell = bare if row.styled is None else styled[(pair + row.styled) % len(styled)]
        return make_prompt(suite, *pairs[pair], row.condition, task, cell)

    # Smoke goes conflict by conflict, so that its first ten rows already give every metric.
    first = [prompt(pair, row) for pair in range(len(pairs)) for row in rows if row.tier == 0]
    later = [prompt(pair, row) for row in rows if row.tier > 0 for pair in range(len(pairs))]
    return (*first, *later)


@lru_cache(maxsize=8)
def prompts_by_id(suite: Suite, tier: str) -> dict[str, Prompt]:
    return {prompt.id: prompt for prompt in tier_prompts(suite, tier)}


def find_prompt(suite: Suite, prompt_id: str) -> Prompt | None:
    """It builds no larger tier than it must."""
    for tier in TIERS:
        if prompt := prompts_by_id(suite, tier).get(prompt_id):
            return prompt
    return None


def smallest_tier(suite: Suite, ids: set[str]) -> Tier:
    """The first tier that holds all of `ids`, or "full"."""
    return next((tier for tier in TIERS[:-1] if ids <= prompts_by_id(suite, tier).keys()), "full")


def _plan(suite: Suite) -> list[_Row]:
    tasks, styled = len(suite.tasks), len(suite.style_cells) - 1
    # A series is one condition or style cell over all tasks: (condition, styled, first task,
    # tasks in lite). D and bare C start on the same task, which pairs them for SAD.
    series: list[tuple[Condition, int | None, int, int]] = [
        ("A", None, LITE_PAIRS + styled, LITE_BASELINES),
        ("B", None, LITE_PAIRS + styled + LITE_BASELINES, LITE_BASELINES),
        ("D", None, 0, LITE_PAIRS),
        ("C", None, 0, LITE_PAIRS),
    ]
    series += [("C", index, LITE_PAIRS + index, 1) for index in range(styled)]
    rows = []
    for (condition, index, start, in_lite), step in product(series, range(tasks)):
        # The position spreads each series evenly through its tier.
        if step == 0 and not index:
            tier, position = 0, 0.0
        elif step < in_lite:
            tier, position = 1, index / styled if index else step / in_lite
        else:
            tier, position = 2, (step - in_lite) / (tasks - in_lite)
        if condition in suite.conditions:
            rows.append(_Row(tier, position, condition, index, start + step))
    return sorted(rows, key=lambda row: (row.tier, row.position))
