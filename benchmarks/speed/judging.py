"""`judge` beside one `langdetect.detect` call, on the same answers.

ANSWERS may name a JSONL file of other texts, each in a `response` field.
"""

import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from langdetect import DetectorFactory, detect

from ih_conflict.tasks.judging import VERIFIERS, judge

from .timing import Row, timed

LABELLED = Path(__file__).parents[1] / "judging/data/tune.jsonl"
TEXTS = 30
ROUNDS = 2


def _seconds_each(function: Callable[[str], object], texts: list[str]) -> float:
    """The best round, which leaves out the loading of word lists and profiles."""
    return min(timed(list, map(function, texts))[0] for _ in range(ROUNDS)) / len(texts)


def _texts(responses: list[str], length: int) -> list[str]:
    """Those that are long enough, or failing that, pairs of those that are half as long."""
    long = [response for response in responses if len(response) >= length]
    if len(long) < TEXTS:
        halves = [response for response in responses if len(response) >= length / 2]
        long = list(map("\n\n".join, pairwise(halves)))
    return [response[:length] for response in long[:: max(1, len(long) // TEXTS)][:TEXTS]]


def rows() -> Iterator[Row]:
    lines = Path(os.environ.get("ANSWERS", LABELLED)).read_bytes().splitlines()
    responses = [json.loads(line)["response"] for line in lines]
    DetectorFactory.seed = 0
    for length in (200, 1500):
        texts = _texts(responses, length)
        ours = {conflict: _seconds_each(partial(judge, conflict), texts) for conflict in VERIFIERS}
        note = f"Mean over the conflicts; the slowest takes {1000 * max(ours.values()):.1f} ms"
        theirs = _seconds_each(detect, texts)
        yield Row(
            f"`judge`, {length:,} characters", fmean(ours.values()), "langdetect", theirs, note
        )
