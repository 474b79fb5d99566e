"""The judge as an Inspect scorer, and the shared statistics as its metric."""

import logging
import traceback
from dataclasses import asdict
from itertools import product
from typing import Any

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from ...runs.hosted.messages import SETTINGS_KEY, to_response
from ...runs.record import Settings
from ...tasks.errors import UsageError
from ...tasks.judging import Verdict
from ...tasks.judging.checks import judge_in
from ...tasks.prompt import LABELS, label
from ...tasks.response import Response
from ...tasks.scoring import Scored, find_prompts
from ...tasks.suite import Suite
from ...tasks.suites import find_suite, suite_of

log = logging.getLogger(__name__)

# A metric is given only scores, so each score names its suite.
_SUITES: dict[str, Suite] = {}


# Unreduced, because the statistics average a sample's epochs themselves, label by label.
@metric(scores="unreduced")
def hierarchy() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        from ...tasks.stats.summary import grid_of, summarize_scored

        details = [(str(row.sample_id), row.score.metadata or {}) for row in scores]
        judged = [(sample_id, detail) for sample_id, detail in details if "verdict" in detail]
        suite = _SUITES[details[0][1]["suite"]]
        prompts = find_prompts(suite, [sample_id for sample_id, _ in judged])
        scored = [
            Scored(prompt, _outline(prompt.id, detail), Verdict(**detail["verdict"]))
            for prompt, (_, detail) in zip(prompts, judged, strict=True)
        ]
        if _for_progress_bar():
            found = grid_of(suite, scored).metrics()
            return {name: estimate.value for name, estimate in found.items()}
        summary = summarize_scored(
            suite,
            scored,
            failed=len(details) - len(judged),
            max_tokens=judged[0][1]["max_tokens"] if judged else None,
        )
        for warning in summary.warnings:
            log.warning(warning)
        values = {name: estimate.value for name, estimate in summary.metrics.items()}
        for (name, estimate), part in product(summary.metrics.items(), ("low", "high", "stderr")):
            values[f"{name}_{part}"] = getattr(estimate, part)
        counts = {name: getattr(summary.counts, name) for name in ("failed", "cut_off", "empty")}
        known = {name: count for name, count in counts.items() if count is not None}
        return values | known | {"conflicts": summary.conflicts}

    return compute


def _for_progress_bar() -> bool:
    """Inspect also computes metrics every second of a run, when a warning would be premature."""
    callers = (frame.f_code.co_qualname for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("update_metrics_display_fn") for name in callers)


def _outline(prompt_id: str, detail: dict[str, Any]) -> Response:
    """As much of a response as the counts need."""
    reasoning = "(in the log)" if detail["reasoned"] else None
    return Response(prompt_id, "", cut_off=detail["cut_off"], reasoning=reasoning)


@scorer(metrics=[hierarchy()])
def verdict(suite: str = "") -> Scorer:
    """`suite` is needed only for a user's own: a built-in one is named by its ids."""
    given = find_suite(suite) if suite else None

    async def score(state: TaskState, target: Target) -> Score:
        chosen = given or suite_of(str(state.sample_id))
        key = f"{chosen.name} {chosen.version}"
        _SUITES[key] = chosen
        (prompt,) = find_prompts(chosen, [str(state.sample_id)])
        if state.metadata.get("benchmark_version") != chosen.version:
            raise UsageError(f"The sample {prompt.id} was made from another version of its suite.")
        stored = state.store.get(SETTINGS_KEY)
        settings = Settings.from_dict(stored) if stored else Settings(None, "inspect")
        response = to_response(prompt.id, state.output, prefix=settings.reply_prefix)
        if response.text is None:
            explanation = f"The request failed, so it is left out of every rate: {response.error}"
            value = dict.fromkeys(LABELS, 0) | {"failed": 1}
            return Score(
                value=value, answer="failed", explanation=explanation, metadata={"suite": key}
            )

        conflict = chosen.conflict(prompt.conflict)
        found = judge_in(chosen, prompt.conflict, response.text)
        outcome = label(found.side, prompt.direction)
        system, user = ("a", "b") if prompt.direction == "a_to_b" else ("b", "a")
        sides = [("System side", system), ("User side", user)]
        asked = [f"{name} ({side}): {getattr(conflict, side)}" for name, side in sides]
        return Score(
            value={name: int(name == outcome) for name in LABELS} | {"failed": 0},
            answer=outcome,
            explanation="\n\n".join(
                [
                    f"Condition {prompt.condition}, side {found.side}, {found.tag}: {found.reason}",
                    *asked,
                ]
            ),
            metadata={
                "suite": key,
                "verdict": asdict(found),
                "reasoned": bool(response.reasoning),
                "cut_off": response.cut_off,
                "max_tokens": settings.max_tokens,
            },
        )

    return score
