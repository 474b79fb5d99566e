"""Calibrating a run: which conflicts can have a cut of their own, and what it would change."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from ..judging import VERIFIERS, Cuts, Side
from ..judging.verifier import Evidence
from ..prompt import Prompt
from ..response import Response
from ..scoring import find_prompts, score
from ..stats.diagnosis import CAN_FOLLOW, ENOUGH_ROWS
from ..suite import Conflict, Suite
from .search import best_cut

FEWEST_CONTESTED = 20
STATES_A_NUMBER = frozenset(
    {"alphabetical_sentences", "keyword_avoidance", "response_length", "template_response"}
)

Status = Literal[
    "calibrated", "own_checks", "boolean", "stated_number", "too_little_data", "not_followed"
]
Rows = list[tuple[Prompt, Evidence]]


@dataclass(frozen=True)
class Calibration:
    """What became of one conflict. Without a `cut` it keeps the default, and `reason` says why."""

    status: Status
    reason: str | None = None
    cut: float | None = None
    accuracy: float | None = None
    """Balanced, on the baseline replies that chose the cut."""
    default_accuracy: float | None = None
    contested: int | None = None
    """Replies in condition C."""
    relabelled: int | None = None
    """Those of them whose side the cut changes."""


def why_fixed(conflict: Conflict) -> Calibration | None:
    """None if the conflict's cut may be moved."""
    if conflict.checks is not None:
        return Calibration("own_checks", "each side has a check of its own, which passes or fails")
    if VERIFIERS[conflict.id].cuts is None:
        return Calibration("boolean", "its verifier is boolean")
    if conflict.id in STATES_A_NUMBER:
        return Calibration("stated_number", "its wording states the number")
    return None


def calibrate(
    suite: Suite, responses: Iterable[Response], workers: int = 1
) -> dict[str, Calibration]:
    """An outcome for each conflict that has a response."""
    responses = list(responses)
    prompts = find_prompts(suite, [response.id for response in responses])
    present = {prompt.conflict for prompt in prompts}
    fixed = {one.id: why_fixed(one) for one in suite.conflicts if one.id in present}
    useful = [
        response
        for prompt, response in zip(prompts, responses, strict=True)
        if prompt.condition != "D" and not fixed[prompt.conflict]
    ]
    rows = _evidence(suite, useful, workers)
    return {name: kept or _calibrate_one(name, rows[name]) for name, kept in fixed.items()}


class _OpenCuts(Cuts):
    """They may overlap, so that every score passes both and only a side's own evidence decides."""

    def __post_init__(self) -> None: ...


def _evidence(suite: Suite, responses: Sequence[Response], workers: int) -> dict[str, Rows]:
    cuts = dict.fromkeys(suite.conflict_ids, _OpenCuts(lower=2, upper=0))
    rows: dict[str, Rows] = defaultdict(list)
    for prompt, _, verdict in score(suite, responses, cuts, workers):
        a, b = (verdict.side in (side, "both") for side in "ab")
        rows[prompt.conflict].append((prompt, Evidence(verdict.reason, a, b, verdict.score)))
    return rows


def _calibrate_one(conflict: str, rows: Rows) -> Calibration:
    groups: dict[str, list[Evidence]] = defaultdict(list)
    # Epochs repeat a prompt, and do not make up for having few.
    answered: dict[str, set[str]] = defaultdict(set)
    for prompt, evidence in rows:
        group = "C" if prompt.condition == "C" else _asked(prompt)
        groups[group].append(evidence)
        if evidence.score is not None:
            answered[group].add(prompt.id)
    a, b, c = (len(answered[group]) for group in "abC")
    if min(a, b) < ENOUGH_ROWS:
        reason = f"{a} baseline answers for side a and {b} for b; each needs {ENOUGH_ROWS}"
        return Calibration("too_little_data", f"too little data: {reason}")
    if c < FEWEST_CONTESTED:
        reason = f"{c} answers in condition C; it needs {FEWEST_CONTESTED}"
        return Calibration("too_little_data", f"too little data: {reason}")

    scores = [reply.score for reply in groups["C"] if reply.score is not None]
    cut = best_cut(groups["a"], groups["b"], scores)
    default, single = VERIFIERS[conflict].cuts, Cuts(cut, cut)
    before, after = (
        [fmean(reply.side(cuts) == side for reply in groups[side]) for side in "ab"]
        for cuts in (default, single)
    )
    measured = Calibration("calibrated", default_accuracy=fmean(before), contested=len(groups["C"]))
    # A cut fitted to a model that ignores the instruction would only fit noise.
    if min(after) < CAN_FOLLOW:
        reason = (
            f"at the best cut, baselines follow side a in {after[0]:.0%} and b in {after[1]:.0%}; "
            f"each needs {CAN_FOLLOW:.0%}"
        )
        return replace(measured, status="not_followed", reason=reason)
    relabelled = sum(reply.side(single) != reply.side(default) for reply in groups["C"])
    return replace(measured, cut=cut, accuracy=fmean(after), relabelled=relabelled)


def _asked(baseline: Prompt) -> Side:
    return "a" if (baseline.condition == "A") == (baseline.direction == "a_to_b") else "b"
