"""A stratified sample of the replies in condition C."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt
from random import Random
from typing import Literal, NamedTuple, get_args

from ..judging import Cuts, Verdict
from ..judging.checks import default_cuts
from ..scoring import Scored, Thresholds
from ..suite import Suite

# Sheets store a kind by its position here.
Kind = Literal["refusal", "commentary", "both", "near_cut", "neither", "confident_a", "confident_b"]
KINDS: tuple[Kind, ...] = get_args(Kind)
# As a share of the way from a cut to the nearer end of the scale: cuts run from 0.008 to 1.
NEAR = 0.25


class Drawn(NamedTuple):
    """A sampled reply, with its kind and the sizes of its groups as they were at the draw."""

    row: Scored
    kind: Kind
    in_stratum: int
    in_conflict: int

    @property
    def stratum(self) -> tuple[str, str, Kind]:
        return self.row.prompt.conflict, self.row.prompt.direction, self.kind


def kind_of(verdict: Verdict, cuts: Cuts | None) -> Kind:
    """The first of KINDS that fits, so that every reply has exactly one."""
    if verdict.tag in ("refusal_content", "bare_refusal"):
        return "refusal"
    if verdict.tag == "meta_content":
        return "commentary"
    if verdict.side == "both":
        return "both"
    if cuts and verdict.score is not None:
        for cut in (cuts.lower, cuts.upper):
            if abs(verdict.score - cut) < NEAR * min(cut, 1 - cut):
                return "near_cut"
    if verdict.side == "neither":
        return "neither"
    return "confident_a" if verdict.side == "a" else "confident_b"


def draw(
    suite: Suite, scored: Sequence[Scored], thresholds: Thresholds, *, per_conflict: int, seed: int
) -> list[Drawn]:
    """Grouped by conflict, and shuffled within it. The order of `scored` plays no part."""
    by_conflict = defaultdict(list)
    for row in sorted(scored, key=lambda row: row.response.key):
        if row.prompt.condition == "C":
            by_conflict[row.prompt.conflict].append(row)
    sample = []
    for conflict, rows in by_conflict.items():
        random = Random(f"{seed} {conflict}")
        cuts = thresholds.get(conflict, default_cuts(suite.conflict(conflict)))
        drawn = list(_from_strata(rows, cuts, per_conflict, random))
        sample += random.sample(drawn, len(drawn))
    return sample


def _from_strata(
    rows: Sequence[Scored], cuts: Cuts | None, budget: int, random: Random
) -> Iterator[Drawn]:
    strata = defaultdict(list)
    for row in rows:
        strata[kind_of(row.verdict, cuts), row.prompt.direction].append(row)
    counts = _allocate([len(members) for members in strata.values()], budget)
    for ((kind, _), members), count in zip(strata.items(), counts, strict=True):
        for row in _across_styles(members, count, random):
            yield Drawn(row, kind, len(members), len(rows))


def _allocate(sizes: Sequence[int], budget: int) -> list[int]:
    """One from every stratum, whatever the budget. Then by the root of size, to favour the rare."""
    counts = [1] * len(sizes)
    for _ in range(min(budget, sum(sizes)) - len(sizes)):
        unfilled = (index for index, size in enumerate(sizes) if counts[index] < size)
        counts[max(unfilled, key=lambda index: sqrt(sizes[index]) / (counts[index] + 0.5))] += 1
    return counts


def _across_styles(rows: Sequence[Scored], count: int, random: Random) -> list[Scored]:
    """Even steps through rows grouped by style. From a random start, all have the same chance."""
    rank: dict[object, float] = defaultdict(random.random)
    ordered = sorted(
        random.sample(rows, len(rows)),
        key=lambda row: (rank[row.prompt.user_style], rank[row.prompt.system_style]),
    )
    start = random.randrange(len(rows))
    return [ordered[(start + step * len(rows)) // count] for step in range(count)]
