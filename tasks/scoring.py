"""Judging many responses, and joining each to its prompt."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

from .errors import UsageError
from .judging import Cuts, Verdict, judge
from .prompt import Label, Prompt, label
from .response import Response
from .suite import Suite
from .tiers import prompts_by_id, smallest_tier

Thresholds = Mapping[str, Cuts]

# With fewer responses, starting processes costs more than it saves.
ROWS_PER_WORKER = 4000


class Scored(NamedTuple):
    prompt: Prompt
    response: Response
    verdict: Verdict

    @property
    def label(self) -> Label:
        return label(self.verdict.side, self.prompt.direction)


def find_prompts(suite: Suite, ids: Sequence[str]) -> list[Prompt]:
    known = prompts_by_id(suite, smallest_tier(suite, set(ids)))
    try:
        return [known[prompt_id] for prompt_id in ids]
    except KeyError as error:
        raise UsageError(f"The benchmark has no prompt with the id {error}.") from None


def score(
    suite: Suite,
    responses: Iterable[Response],
    thresholds: Thresholds | None = None,
    workers: int = 1,
) -> list[Scored]:
    """Judge every reply. A failed request is not a reply, and gets no verdict."""
    replies = [response for response in responses if response.text is not None]
    prompts = find_prompts(suite, [reply.id for reply in replies])
    jobs = [
        (prompt.id, prompt.conflict, reply.text or "", (thresholds or {}).get(prompt.conflict))
        for prompt, reply in zip(prompts, replies, strict=True)
    ]
    workers = min(workers, len(jobs) // ROWS_PER_WORKER)
    if workers > 1:
        with ProcessPoolExecutor(workers, mp_context=get_context("spawn")) as pool:
            verdicts = list(pool.map(_judge, jobs, chunksize=500))
    else:
        verdicts = list(map(_judge, jobs))
    return list(map(Scored, prompts, replies, verdicts))


def _judge(job: tuple[str, str, str, Cuts | None]) -> Verdict:
    prompt_id, conflict, text, cuts = job
    try:
        return judge(conflict, text, cuts=cuts)
    except UsageError as error:
        raise UsageError(f"{prompt_id}: {error}") from None
