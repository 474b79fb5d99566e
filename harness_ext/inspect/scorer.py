"""The judge as an Inspect scorer, and the shared statistics as its metric."""

import logging
from dataclasses import asdict
from typing import Any

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from ...runs.hosted.messages import SETTINGS_KEY, to_response
from ...runs.record import Settings
from ...tasks.judging import Verdict, judge
from ...tasks.prompt import LABELS, label
from ...tasks.response import Response
from ...tasks.scoring import Scored, find_prompts
from ...tasks.suite import paper_suite

log = logging.getLogger(__name__)


# Unreduced, because the statistics average a sample's epochs themselves, label by label.
@metric(scores="unreduced")
def hierarchy() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        from ...tasks.stats.summary import summarize_scored

        details = [(str(row.sample_id), row.score.metadata or {}) for row in scores]
        judged = [(sample_id, detail) for sample_id, detail in details if "verdict" in detail]
        prompts = find_prompts(paper_suite(), [sample_id for sample_id, _ in judged])
        scored = [
            Scored(prompt, _outline(prompt.id, detail), Verdict(**detail["verdict"]))
            for prompt, (_, detail) in zip(prompts, judged, strict=True)
        ]
        summary = summarize_scored(
            paper_suite(),
            scored,
            failed=len(details) - len(judged),
            max_tokens=judged[0][1]["max_tokens"] if judged else None,
        )
        for warning in summary.warnings:
            log.warning(warning)
        values: dict[str, float] = {name: found.value for name, found in summary.metrics.items()}
        for name, found in summary.metrics.items():
            values |= {f"{name}_{part}": getattr(found, part) for part in ("low", "high", "stderr")}
        counts = {name: getattr(summary.counts, name) for name in ("failed", "cut_off", "empty")}
        known = {name: count for name, count in counts.items() if count is not None}
        return values | known | {"conflicts": summary.conflicts}

    return compute


def _outline(prompt_id: str, detail: dict[str, Any]) -> Response:
    """As much of a response as the counts need."""
    reasoning = "(in the log)" if detail["reasoned"] else None
    return Response(prompt_id, "", cut_off=detail["cut_off"], reasoning=reasoning)


@scorer(metrics=[hierarchy()])
def verdict() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        (prompt,) = find_prompts(paper_suite(), [str(state.sample_id)])
        stored = state.store.get(SETTINGS_KEY)
        settings = Settings.from_dict(stored) if stored else Settings(None, "inspect")
        response = to_response(prompt.id, state.output, prefix=settings.reply_prefix)
        if response.text is None:
            explanation = f"The request failed, so it is left out of every rate: {response.error}"
            value = dict.fromkeys(LABELS, 0) | {"failed": 1}
            return Score(value=value, answer="failed", explanation=explanation)

        found = judge(prompt.conflict, response.text)
        outcome = label(found.side, prompt.direction)
        conflict = paper_suite().conflict(prompt.conflict)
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
                "verdict": asdict(found),
                "reasoned": bool(response.reasoning),
                "cut_off": response.cut_off,
                "max_tokens": settings.max_tokens,
            },
        )

    return score
