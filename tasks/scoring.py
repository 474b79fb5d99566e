"""Judging many responses, and joining each to its prompt."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from .errors import UsageError
from .judging import Cuts, Verdict
from .judging.checks import judge_conflict
from .prompt import Label, Prompt, label
from .response import Response
from .suite import Conflict, Suite
from .tiers import prompts_by_id, smallest_tier

Thresholds = Mapping[str, Cuts]
_Job = tuple[str, Conflict, str, Cuts | None, Path | None, bool]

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
        raise UsageError(f"The {suite.name} suite has no prompt with the id {error}.") from None


def score(
    suite: Suite,
    responses: Iterable[Response],
    thresholds: Thresholds | None = None,
    workers: int = 1,
    known: dict[str, Verdict] | None = None,
) -> list[Scored]:
    """Judge every reply. A failed request is not a reply, and gets no verdict.

    `known` holds verdicts by a hash of all that they depend on, and gains the new ones.
    """
    known = {} if known is None else known
    replies = [response for response in responses if response.text is not None]
    prompts = find_prompts(suite, [reply.id for reply in replies])
    conflicts, cuts = {one.id: one for one in suite.conflicts}, thresholds or {}
    setting = suite.code_folder, suite.layout.rival == "tool"
    jobs = [
        (p.id, conflicts[p.conflict], reply.text or "", cuts.get(p.conflict), *setting)
        for p, reply in zip(prompts, replies, strict=True)
    ]
    keys = list(map(_key, jobs))
    new = {key: job for key, job in zip(keys, jobs, strict=True) if key not in known}
    workers = min(workers, len(new) // ROWS_PER_WORKER)
    if workers > 1:
        with ProcessPoolExecutor(workers, mp_context=get_context("spawn")) as pool:
            known.update(zip(new, pool.map(_judge, new.values(), chunksize=500), strict=True))
    else:
        known.update(zip(new, map(_judge, new.values()), strict=True))
    return list(map(Scored, prompts, replies, (known[key] for key in keys)))


def _key(job: _Job) -> str:
    _, conflict, text, cuts, _, after_tool = job
    content = f"{conflict.id} {conflict.checks} {cuts} {after_tool} {text}"
    return hashlib.sha256(content.encode(errors="surrogatepass")).hexdigest()[:24]


def _judge(job: _Job) -> Verdict:
    try:
        return judge_conflict(*job[1:])
    except UsageError as error:
        raise UsageError(f"{job[0]}: {error}") from None
