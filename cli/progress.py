"""A progress bar on a terminal, and a line now and then in a log."""

import time
from datetime import timedelta
from typing import Self

from rich import progress as bars

from ..runs.runner import Progress
from .console import err, note

LOG_SECONDS = 30


class ProgressBar(Progress):
    def __init__(self, unit: str = "requests to", *, resumes: bool = True) -> None:
        self._unit, self._resumes = unit, resumes
        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.TextColumn("{task.description}"),
            console=err,
            transient=True,
            disable=not err.is_terminal,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if err.is_terminal:
            self._bar.stop()
        if kind is KeyboardInterrupt and self._resumes:
            note("Stopped. Repeat the command to go on: nothing saved is lost.")

    def start(self, requests: int, description: str) -> None:
        note(f"{requests:,} {self._unit} {description}")
        self._total, self._done = requests, 0.0
        self._began = self._logged = time.monotonic()
        self._task = self._bar.add_task("starting", total=requests)
        self._bar.start()

    def update(self, finished: int, in_flight: float) -> None:
        now = time.monotonic()
        self._done = max(self._done, finished + in_flight)
        status = f"{finished:,} of {self._total:,} done in {_clock(now - self._began)}"
        # The first steps are mostly the reading of prompts, and predict nothing.
        if self._done >= min(10, self._total / 10):
            status += f", about {_clock((now - self._began) * (self._total / self._done - 1))} left"
        self._bar.update(self._task, completed=self._done, description=status)
        if not err.is_terminal and now - self._logged > LOG_SECONDS:
            self._logged = now
            note(status)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
