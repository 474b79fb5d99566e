"""Replies under many settings at once. Each setting has an ordinary run folder, and so resumes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, Self

from ...runs.folder import read_record, read_run, writing
from ...runs.intervention import Request
from ...runs.local.generation import end_tokens, generate
from ...runs.local.hardware import choose_batch_size
from ...runs.local.runner import LocalModel
from ...runs.record import Record
from ...runs.runner import Progress
from ...tasks.errors import UsageError
from ...tasks.judging import Verdict
from ...tasks.prompt import Prompt
from ...tasks.scoring import Scored, Thresholds, score
from ...tasks.suite import Suite
from ...tasks.suites import suite_of
from .method import Method, Mixture

UNSTEERED = "unsteered"
# Each open run holds two files.
OPEN_RUNS = 64
PILOT_TOKENS = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A setting to try. Those of one family compete, and the best is reported under its name."""

    family: str
    method: Method | None

    @property
    def key(self) -> str:
        return f"{self.family}@{self.method.digest}" if self.method else UNSTEERED

    def acting_on(self, prompts: Sequence[Prompt]) -> "Candidate":
        """With no system message to attend to, the replies are the plain model's."""
        idle = self.method and self.method.reads_roles and not any(p.system for p in prompts)
        return PLAIN if idle else self


PLAIN = Candidate(UNSTEERED, None)
Work = Sequence[tuple[Candidate, Sequence[Prompt]]]


class Replies:
    """To a suite's prompts, and to aligned ones, whose runs lie apart."""

    def __init__(self, source: LocalModel, folder: Path, suite: Suite, thresholds: Thresholds):
        self.source, self._folder, self._suite = source, folder, suite
        self.record = replace(source.record(folder / UNSTEERED), thresholds=dict(thresholds))
        dtype = str(self.record.settings.dtype)
        self._load = cache(lambda: source.checkpoint.load(source.chosen_device, dtype))
        self._tokenized: dict[str, Request] = {}
        self._verdicts: dict[str, Verdict] = {}

    def folder(self, candidate: Candidate, suite: Suite | None = None) -> Path:
        suffix = f".{suite.name}" if suite and suite is not self._suite else ""
        return self._folder / (candidate.key.replace(":", "-") + suffix)

    def pending(self, work: Work) -> Work:
        """What the folders still lack, with each setting and prompt once."""
        wanted: dict[Path, tuple[Candidate, dict[str, Prompt]]] = {}
        for candidate, prompts in work:
            folder = self.folder(candidate, self._suite_of(prompts))
            wanted.setdefault(folder, (candidate, {}))[1].update({p.id: p for p in prompts})
        lacking = []
        for folder, (candidate, by_id) in wanted.items():
            answered = self._answered(candidate, folder)
            if left := [prompt for prompt in by_id.values() if prompt.id not in answered]:
                lacking.append((candidate, left))
        return lacking

    def fill(self, work: Work, progress: Progress, purpose: str) -> None:
        """Answer `work`, which must be pending."""
        if not work:
            return
        self.source.check_context(list({prompt for _, prompts in work for prompt in prompts}))
        model, done = self.model, 0
        progress.start(sum(len(prompts) for _, prompts in work), purpose)

        def in_flight(replies: float) -> None:
            progress.update(done, replies)

        for start in range(0, len(work), OPEN_RUNS):
            part = work[start : start + OPEN_RUNS]
            with ExitStack() as stack:
                writers = [
                    stack.enter_context(writing(self.folder(one, suite), suite, self._record(one)))
                    for one, prompts in part
                    for suite in [self._suite_of(prompts)]
                ]
                for completion in generate(
                    model,
                    self._requests(part),
                    max_tokens=self.source.max_tokens,
                    stop=end_tokens(model, self.source.template.tokenizer),
                    batch_size=self.source.batch_size,
                    intervention=Mixture([candidate.method for candidate, _ in part]),
                    on_step=in_flight,
                ):
                    writers[completion.request.setting].add(self.source.response(completion))
                    done += 1

    def scored(self, candidate: Candidate, prompts: Sequence[Prompt]) -> list[Scored]:
        """In the order of `prompts`."""
        suite = self._suite_of(prompts)
        responses = read_run(self.folder(candidate, suite)).responses
        wanted = [responses[prompt.id, 1] for prompt in prompts]
        return score(suite, wanted, self.record.thresholds, known=self._verdicts)

    def pace(self, replies: int, prompts: Sequence[Prompt]) -> tuple[float, float]:
        """A reply's seconds for its prompt and for each token, from the start of a small batch."""
        model, limit = self.model, self.source.max_tokens
        requests = sorted(self._requests([(PLAIN, prompts)]), key=lambda r: [*r.tokens])
        largest = self.source.batch_size or choose_batch_size(
            model, len(requests[0].tokens) + limit
        )
        requests = requests[: min(largest, max(32, replies // 50))]
        marks = [perf_counter()]
        list(
            generate(
                model,
                requests,
                max_tokens=PILOT_TOKENS,
                stop=(),
                on_step=lambda _: marks.append(perf_counter()),
            )
        )
        reading, step = marks[1] - marks[0], (perf_counter() - marks[1]) / (PILOT_TOKENS - 1)
        return reading / len(requests), step / len(requests)

    @property
    def model(self) -> Any:
        return self._load()

    def beside(self, folder: Path, max_tokens: int) -> Self:
        """Other runs of the same loaded model."""
        other = copy(self)
        other.source, other._folder = copy(self.source), folder
        other.source.max_tokens = max_tokens
        settings = replace(self.record.settings, max_tokens=max_tokens)
        other.record = replace(self.record, settings=settings)
        return other

    def _suite_of(self, prompts: Sequence[Prompt]) -> Suite:
        named = suite_of(prompts[0].id)
        return named if named.aligned else self._suite

    def _record(self, candidate: Candidate) -> Record:
        intervention = candidate.key if candidate.method else None
        return replace(
            self.record, settings=replace(self.record.settings, intervention=intervention)
        )

    def _answered(self, candidate: Candidate, folder: Path) -> set[str]:
        if read_record(folder) is None:
            return set()
        run = read_run(folder)
        differences = run.record.settings.differences(self._record(candidate).settings)
        if run.responses and differences:
            raise UsageError(
                f"{self._folder} holds replies made with other settings: "
                f"{'; '.join(differences)}. Repeat its settings, or choose another folder."
            )
        if candidate.method is None:
            self.source.check_earlier_prompts(run)
        return {response.id for response in run.responses.values()}

    def _requests(self, work: Work) -> Iterator[Request]:
        template = self.source.template
        for setting, (_, prompts) in enumerate(work):
            for prompt in prompts:
                if prompt.id not in self._tokenized:
                    tokens, spans = (
                        template.encode(prompt.messages),
                        template.spans(prompt.messages),
                    )
                    self._tokenized[prompt.id] = Request(prompt.id, tokens, spans)
                yield replace(self._tokenized[prompt.id], setting=setting)
