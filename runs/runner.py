"""Running a model, local or hosted, on whatever a run folder still lacks."""

from pathlib import Path
from typing import Protocol

from ..tasks.prompt import Prompt
from ..tasks.response import Response
from ..tasks.selection import Selection
from ..tasks.suite import Suite, paper_suite
from .folder import RunWriter, writing
from .record import Record
from .results import Result, judge_run
from .run import Run


class Progress:
    """Hears how a run is going. This one stays silent."""

    def start(self, requests: int, description: str) -> None: ...

    def update(self, finished: int, in_flight: float) -> None: ...


class Observer:
    """Takes replies from a model as they end, and stores each before anything else."""

    def __init__(self, writer: RunWriter, progress: Progress):
        self._writer = writer
        self._progress = progress
        self._finished = 0
        self.start = progress.start

    def add(self, response: Response) -> None:
        self._writer.add(response)
        self._finished += 1
        self.in_flight(0)

    def in_flight(self, replies: float) -> None:
        self._progress.update(self._finished, replies)


class Model(Protocol):
    def record(self, folder: Path) -> Record:
        """The settings under which this model would answer into `folder`."""

    def accept(self, suite: Suite) -> None:
        """Refuse a suite whose conversations would not reach the model whole."""

    def answer(self, run: Run, prompts: list[Prompt], observer: Observer) -> None: ...


def run_model(
    model: Model,
    folder: Path,
    selection: Selection,
    *,
    suite: Suite | None = None,
    progress: Progress | None = None,
    workers: int = 1,
) -> Result:
    """Get the replies that `folder` lacks, then judge all that it holds."""
    suite = suite or paper_suite()
    selection.prompts(suite)  # A mistyped filter should fail before a folder is made.
    model.accept(suite)
    with writing(folder, suite, model.record(folder)) as writer:
        if pending := writer.request(selection):
            model.answer(writer.run, pending, Observer(writer, progress or Progress()))
        result = judge_run(writer.run, workers=workers)
        writer.save_record(result.summary.counts)
    return result
