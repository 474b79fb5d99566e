"""CPU time, which other work on the machine disturbs far less than it does the clock."""

import resource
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
    peer: str = ""
    theirs: float = 0
    note: str = ""

    def __str__(self) -> str:
        beside = f"{_duration(self.theirs)} | {self.theirs / self.ours:.2f}" if self.peer else "|"
        return f"| {self.work} | {_duration(self.ours)} | {self.peer} | {beside} | {self.note} |"


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def timed(work: Callable[..., Value], *arguments: object) -> tuple[float, Value]:
    """With the time of any child processes that `work` waits for."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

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
