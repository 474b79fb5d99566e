"""A run together with its verdicts and its summary."""

from dataclasses import asdict, dataclass
from typing import Any

from ..tasks.scoring import Scored, score
from ..tasks.stats.summary import Summary, summarize_scored
from .run import Run


@dataclass(frozen=True)
class Result:
    run: Run
    scored: list[Scored]
    summary: Summary

    def to_dict(self) -> dict[str, Any]:
        record = asdict(self.run.record)
        return self.summary.to_dict() | {key: record[key] for key in ("settings", "thresholds")}


def judge_run(run: Run, *, workers: int = 1) -> Result:
    scored = score(run.suite, run.responses.values(), run.record.thresholds, workers)
    summary = summarize_scored(
        run.suite,
        scored,
        failed=len(run.responses) - len(scored),
        missing=len(run.missing()),
        max_tokens=run.record.settings.max_tokens,
    )
    return Result(run, scored, summary)
