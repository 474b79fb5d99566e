"""CPU time, which other work on the machine disturbs far less than it does the clock."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
Value = TypeVar("Value")


class Row(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    note: str = ""

    def __str__(self) -> str:
        times = f"{_duration(self.ours)} | {self.peer} | {_duration(self.theirs)}"
        return f"| {self.work} | {times} | {self.theirs / self.ours:.2f} | {self.note} |"


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def timed(work: Callable[..., Value], *arguments: object) -> tuple[float, Value]:
    """With the time of any child processes that `work` waits for."""

    def now() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    started = now()
    value = work(*arguments)
    return now() - started, value


def run(program: str, *arguments: object) -> float:
    """Run a program of this environment, and give its processes' peak memory in MB."""
    line: Sequence[str] = [str(Path(sys.executable).parent / program), *map(str, arguments)]
    process, peak = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE), 0
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(subprocess.TimeoutExpired):
            errors = process.communicate(timeout=0.25)[1]
            if process.returncode:
                sys.exit(f"{' '.join(line)} failed:\n{errors.decode()}")
            return peak / 1e6
