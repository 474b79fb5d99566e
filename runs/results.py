"""A run together with its verdicts and its summary."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ..tasks.judging import Verdict
from ..tasks.scoring import Scored, score
from ..tasks.stats.summary import Summary, summarize_scored
from .folder import RECORD
from .run import Run
from .verdicts import read_verdicts, write_verdicts


@dataclass(frozen=True)
class Result:
    run: Run
    scored: list[Scored]
    summary: Summary
    verdicts: dict[str, Verdict] = field(default_factory=dict, repr=False)
    """By content, as a run folder caches them."""

    def to_dict(self) -> dict[str, Any]:
        record = asdict(self.run.record)
        return self.summary.to_dict() | {key: record[key] for key in ("settings", "thresholds")}


def judge_run(run: Run, *, workers: int = 1) -> Result:
    known = read_verdicts(run.source)
    judged_before = len(known)
    scored = score(run.suite, run.responses.values(), run.record.thresholds, workers, known)
    if len(known) > judged_before and (run.source / RECORD).exists():
        write_verdicts(run.source, run.suite, known)
    summary = summarize_scored(
        run.suite,
        scored,
        failed=len(run.responses) - len(scored),
        missing=len(run.missing()),
        max_tokens=run.record.settings.max_tokens,
    )
    return Result(run, scored, summary, known)
