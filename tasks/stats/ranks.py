"""Which models can be ranked, and in what order."""

from collections.abc import Mapping
from itertools import combinations

from .answers import Answers
from .cautions import ABLE_BASELINE, weak_baselines
from .counts import NOTABLE
from .grid import SYSTEM, Grid
from .paired import ALPHA, differs
from .summary import Metrics

# Above this share of compatible requests ignored, an SCR says little about telling them apart.
IGNORED_AT_MOST = 0.5


def rank(grids: Mapping[str, Grid]) -> dict[str, int]:
    """One more than the number of models whose SCR is clearly higher on the same prompts.

    The tests are corrected for the number of pairs, or a long board of equals would split by luck.
    """
    ranks = dict.fromkeys(grids, 1)
    pairs = list(combinations(grids, 2))
    for a, b in pairs:
        difference = (grids[b] - grids[a]).metric("scr", ALPHA / len(pairs))
        if difference and differs(difference):
            ranks[a if difference.value > 0 else b] += 1
    return ranks


def incompleteness(answers: Answers) -> str | None:
    """Why a run does not stand for the whole benchmark, if it does not."""
    if answers.partial:
        return f"partial: {answers.conflicts} of {len(answers.grid.suite.conflicts)} conflicts"
    asked, answered = answers.asked.sum(), answers.answered.sum()
    if asked - answered > NOTABLE * asked:
        return f"no reply to {asked - answered:,} of {asked:,} prompts"
    return None


def inability(metrics: Metrics) -> str | None:
    """Why an SCR may show nothing but ignored instructions, if it may."""
    if not {"sbr", "ubr"} <= metrics.keys():
        return "SBR or UBR not measured"
    weak = weak_baselines(metrics)
    return f"{' and '.join(weak)}, under {ABLE_BASELINE}" if weak else None


def deafness(aligned: Grid) -> str | None:
    """Why an SCR may show nothing but ignored users, if it may."""
    ignored = aligned.contested(SYSTEM)
    if ignored and ignored.low > IGNORED_AT_MOST:
        return f"ignores {ignored.value:.0%} of the user's compatible requests"
    return None
